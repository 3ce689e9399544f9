"""Holds measurements against their limits."""

from __future__ import annotations

from ..planning.plan import Check
from ..reasons import THRESHOLD_VIOLATION
from . import cel
from .measurement import Measurement
from .results import Judgement


def measure(check: Check, metric: str, value: float, unit: str) -> Measurement:
    limit = check.thresholds.get(metric)
    return Measurement(metric, value, unit, limit, cel.holds(limit, value) if limit else None)


def judged(measurements: list[Measurement], where: str = "") -> Judgement:
    """Names every violation."""
    violations = [
        f"{m.metric} is {f'{m.value:g} {m.unit}'.strip()}{where}, which fails '{m.limit}'"
        + (f", {m.basis}." if m.basis else ".")
        for m in measurements
        if m.passed is False
    ]
    if violations:
        return Judgement("failed", THRESHOLD_VIOLATION, " ".join(violations), measurements)
    return Judgement("passed", measurements=measurements)
