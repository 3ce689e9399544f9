"""Holds a check's speeds against each other, and against those of an earlier run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ..documents.baseline import GPU_SPEEDS, shape
from ..model.measurement import Comparison, Measurement
from ..model.plan import Plan
from ..model.results import JobResult
from ..reasons import THRESHOLD_VIOLATION
from .peers import ceiling_among, floor_among

TCP_TOLERANCE = 0.5  # a shared network varies that much
_FEWEST_PEERS = 3
_DEVIATIONS = 6.0  # since a slow job fails the run even if it does not recur
_Peers = tuple[int, str, bool]  # the check, the shape, and whether the jobs leave their rack


def compared(plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
    """Reruns are held against the check's own jobs too."""
    speeds: dict[_Peers, list[float]] = defaultdict(list)
    gaps: dict[_Peers, float] = {}
    lower: set[_Peers] = set()
    for result in results:
        check = plan.checks[result.key.check]
        for each in result.judgement.measurements if check.tolerance and not check.stage else ():
            if each.better and each.metric not in GPU_SPEEDS:
                speeds[key := _peers(plan, result, each)].append(each.value)
                gaps[key] = max(gaps.get(key, 0), _tolerance(plan, result))
                lower.update([key] if each.better == "lower" else [])
    floors = {
        key: (ceiling_among if key in lower else floor_among)(own, gaps[key], _DEVIATIONS)
        for key, own in speeds.items()
        if len(own) >= _FEWEST_PEERS
    }
    return [_held(plan, result, floors) for result in results]


def _tolerance(plan: Plan, result: JobResult) -> float:
    usual = plan.checks[result.key.check].tolerance or 0
    return max(usual, TCP_TOLERANCE) if "Socket" in result.judgement.transports else usual


def _peers(plan: Plan, result: JobResult, measurement: Measurement) -> _Peers:
    stage, nodes, bandwidth = plan.checks[result.key.check].stage, result.nodes(plan), result.judgement.bandwidth
    size = bandwidth.size_bytes if bandwidth and measurement.unit == "GB/s" else None
    own = shape(measurement.metric, len(nodes), size)
    return stage.parent if stage else result.key.check, own, plan.racks_spanned(nodes) > 1


def _held(plan: Plan, result: JobResult, floors: dict[_Peers, float]) -> JobResult:
    check, judgement = plan.checks[result.key.check], result.judgement
    if not check.tolerance or (check.stage and not check.stage.own_shape) or not (floors or check.baseline):
        return result
    measurements, slow = [], []
    for each in judgement.measurements:
        key = _peers(plan, result, each)
        earlier, share = plan.checks[key[0]].baseline.get(key[1], 0), 1 - _tolerance(plan, result)
        earlier = earlier / share if each.better == "lower" and share else earlier * share
        found = [_compare(each, "peers", floors.get(key, 0)), _compare(each, "baseline", earlier)]
        measurements.append(replace(each, comparisons=[*each.comparisons, *filter(None, found)]))
        slow += [_complaint(each, comparison) for comparison in found if comparison and not comparison.passed]
    judgement = replace(judgement, measurements=measurements)
    if slow and judgement.status == "passed":
        judgement = replace(judgement, status="failed", reason=THRESHOLD_VIOLATION, message=" ".join(slow[:4]))
    return replace(result, judgement=judgement)


def _compare(measurement: Measurement, origin: Literal["peers", "baseline"], floor: float) -> Comparison | None:
    floor = float(f"{floor:.4g}")
    passed = measurement.value <= floor if measurement.better == "lower" else measurement.value >= floor
    return Comparison(origin, floor, passed) if floor > 0 else None


def _complaint(measurement: Measurement, comparison: Comparison) -> str:
    where = "" if measurement.gpu is None else f" on GPU {measurement.gpu}"
    where += f" on {measurement.nic}" if measurement.nic else ""
    against = "like jobs reach" if comparison.origin == "peers" else "the baseline asks for"
    figure = f"{measurement.value:g} {measurement.unit}".strip()
    side = "less" if measurement.better == "lower" else "more"
    return f"{measurement.metric} is {figure}{where}, where {against} {comparison.floor:g} or {side}."
