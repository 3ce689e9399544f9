"""Holds measurements against their limits."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from .. import cel
from ..model.measurement import Measurement
from ..model.plan import Check
from ..model.results import Judgement
from ..reasons import THRESHOLD_VIOLATION

_LESS_IS_BETTER = ("avgStepTimeSec",)
_NEXT_TO_NOTHING = 1e-9


@functools.lru_cache(maxsize=256)
def can_fail(metric: str, threshold: str) -> bool:
    """Whether it would stop a job that hardly moves."""
    return not cel.holds(threshold, 1 / _NEXT_TO_NOTHING if metric in _LESS_IS_BETTER else _NEXT_TO_NOTHING)


def has_threshold(check: Check, metrics: Iterable[str]) -> bool:
    return any(can_fail(metric, check.thresholds[metric]) for metric in metrics if metric in check.thresholds)


def is_limited(measurement: Measurement) -> bool:
    """Peers are no limit, since all of them may be slow. Nor is the history, since they may always have been."""
    limit = None if measurement.origin == "history" else measurement.limit
    real = limit and (measurement.origin != "threshold" or can_fail(measurement.metric, limit))
    return bool(real) or any(each.origin == "baseline" for each in measurement.comparisons)


def measure(check: Check, metric: str, value: float, unit: str) -> Measurement:
    limit = check.thresholds.get(metric)
    passed = cel.holds(limit, value) if limit else None
    if limit and passed and not can_fail(metric, limit):
        return Measurement(metric, value, unit, None, None, basis=f"'{limit}' cannot fail, and so is no limit")
    return Measurement(metric, value, unit, limit, passed)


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
