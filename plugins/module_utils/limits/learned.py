"""Holds each measurement against its part's own past, and against that of like hardware."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..model.assessment import Inventory
from ..model.measurement import Comparison, Measurement
from ..model.past import Norm
from ..model.plan import Plan
from ..model.readings import Load, Machine, Reading, Shape, load_facts, settings_of
from ..model.results import JobResult
from ..reasons import THRESHOLD_VIOLATION
from .comparisons import TCP_TOLERANCE
from .shifts import Cohort, Shift, at_level, find_shifts

HISTORY = "history"
_APART = 0.04  # between the margin of one GPU and that of its node's others


def machines_of(plan: Plan, results: Sequence[JobResult]) -> dict[str, Machine]:
    """Each node with its first inventory, as the report gives it."""
    first: dict[str, Inventory] = {}
    inventories = [r for r in results if r.judgement.assessment and r.judgement.assessment.inventory]
    for result in sorted(inventories, key=lambda result: (plan.parent(result.key.check), result.key)):
        if (found := result.judgement.assessment) and found.inventory:
            first.setdefault(result.nodes(plan)[0], found.inventory)
    names = {*plan.nodes, *(each.node for each in plan.excluded)}
    return {name: Machine(name, plan.identities.get(name, {}), plan.racks.get(name), first.get(name)) for name in names}


def held_against_history(plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
    if not (plan.past and plan.past.norms):
        return list(results)
    return _Run(plan, results).held()


def fleet_shifts(plan: Plan, results: Sequence[JobResult]) -> list[Shift]:
    """Return those that a reader should know of."""
    shifts = _Run(plan, results).shifts.values() if plan.past and plan.past.norms else ()
    return [shift for shift in shifts if shift.drop or shift.level is None]


def lagging_gpus(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Return the GPUs' figures that missed a learned limit, unless the node's other GPUs have lost nearly as much."""
    margins = [(each, margin) for each in measurements if each.gpu is not None and (margin := _margin(each))]
    return [
        each
        for each, margin in margins
        if each.origin == HISTORY and each.passed is False
        for others in [[theirs for other, theirs in margins if other.metric == each.metric and other is not each]]
        if not others or statistics.median(others) - margin > _APART
    ]


def _margin(measurement: Measurement) -> float | None:
    """Return its performance as a multiple of its learned limit."""
    limits = [each.floor for each in measurement.comparisons if each.origin == HISTORY]
    limits += [float(str(measurement.limit).split()[-1])] if measurement.origin == HISTORY else []
    if not limits:
        return None
    return measurement.value / limits[0] if measurement.better == "higher" else limits[0] / measurement.value


class _Run:
    def __init__(self, plan: Plan, results: Sequence[JobResult]) -> None:
        self._plan, self._results = plan, results
        self._machines, self._loads = machines_of(plan, results), _loads(plan)
        self._readings = [self._read(result) for result in results]
        stored, known = (plan.past.norms, plan.past.known_nodes) if plan.past else ({}, 0)
        shapes = {each.shape for own in self._readings for each in own.values()}
        self._norms: Mapping[Shape, Norm] = {shape: stored[shape.key] for shape in shapes if shape.key in stored}
        # The search runs doubted nodes again, so its jobs are no sample of the fleet.
        sample = [own for r, own in zip(results, self._readings, strict=True) if not plan.checks[r.key.check].stage]
        self.shifts: Mapping[Cohort, Shift] = find_shifts(self._norms, (r for s in sample for r in s.values()), known)

    def held(self) -> list[JobResult]:
        return [self._hold(result, own) for result, own in zip(self._results, self._readings, strict=True)]

    def _read(self, result: JobResult) -> dict[int, Reading]:
        """By the position of the measurement."""
        plan, bandwidth = self._plan, result.judgement.bandwidth
        stage, load = plan.checks[result.key.check].stage, self._loads.get(plan.parent(result.key.check))
        if not load or (stage and not stage.own_shape):
            return {}
        readings = {}
        for position, each in enumerate(result.judgement.measurements):
            if each.better and each.value > 0:
                names = [each.node] if each.node in self._machines else result.nodes(plan)
                size = bandwidth.size_bytes if bandwidth and each.unit == "GB/s" else 0
                machines = [self._machines[str(name)] for name in names]
                readings[position] = load.read(machines, each.metric, each.value, size, each.gpu, each.nic)
        return readings

    def _hold(self, result: JobResult, readings: Mapping[int, Reading]) -> JobResult:
        judgement, complaints = result.judgement, []
        measurements = list(judgement.measurements)
        for position, reading in readings.items():
            if not (found := self._limit(reading, over_tcp="Socket" in judgement.transports)):
                continue
            before = measurements[position]
            measurements[position] = after = _with_limit(before, *found)
            if after.passed is False and after.origin == HISTORY:
                complaints.append(_complaint(after, reading))
        judgement = replace(judgement, measurements=measurements)
        if complaints and judgement.status == "passed":
            message = " ".join(complaints[:4])
            judgement = replace(judgement, status="failed", reason=THRESHOLD_VIOLATION, message=message)
        return replace(result, judgement=judgement) if readings else result

    def _limit(self, reading: Reading, *, over_tcp: bool) -> tuple[float, str] | None:
        """Return the stricter of the two limits, and its basis."""
        if not (norm := self._norms.get(reading.shape)):
            return None
        shift = self.shifts.get((reading.shape, reading.conditions))
        if not (level := shift.level if shift else norm.levels.get(reading.conditions)):
            return None
        least = TCP_TOLERANCE if over_tcp and reading.shape.shared else 0
        references = [
            (norm.parts.get(reading.part, 0), max(least, norm.own_gap), "it gave in its first runs"),
            (norm.like, max(least, norm.like_gap), "like hardware has given"),
        ]
        limits = [(at_level(u, level * (1 - gap), norm), u, gap, said) for u, gap, said in references if u and gap < 1]
        if not limits:
            return None
        limit, usual, gap, said = max(limits) if norm.better == "higher" else min(limits)
        allowing = "" if abs(level - 1) < 0.01 else f", times {level:.2f} as the whole fleet has moved"
        return float(f"{limit:.4g}"), f"{gap:.0%} worse than the {usual:.4g} that {said}{allowing}"


def _loads(plan: Plan) -> dict[int, Load]:
    """By check. A user's own workload may compute something else each time, so it has no past."""
    seen: Counter[str] = Counter()
    loads = {}
    for index, check in enumerate(plan.asked):
        seen[check.title] += 1
        if not check.workload.own:
            entry = check.entry if seen[check.title] == 1 else f"{check.entry} #{seen[check.title]}"
            facts = load_facts(check.workload.images, plan.suite, settings_of(check))
            loads[index] = Load(entry, check.model or plan.architecture, check.workload.gpus, check.job_size, facts)
    return loads


def _with_limit(measurement: Measurement, limit: float, basis: str) -> Measurement:
    """The learned limit becomes the measurement's own if it is the one that was missed, or if there is no other."""
    higher = measurement.better == "higher"
    passed = measurement.value >= limit if higher else measurement.value <= limit
    if measurement.passed is False or (passed and measurement.limit):
        return replace(measurement, comparisons=[*measurement.comparisons, Comparison("history", limit, passed)])
    expression = f"value {'>=' if higher else '<='} {limit:g}"
    return replace(measurement, limit=expression, passed=passed, origin=HISTORY, basis=basis, expected=None)


def _complaint(measurement: Measurement, reading: Reading) -> str:
    part = measurement.nic or ("" if measurement.gpu is None else f"GPU {measurement.gpu}")
    serial = f" ({reading.part.partition(' ')[2]})" if reading.part else ""
    where = f" on {part}{serial}" if part else ""
    figure = f"{measurement.value:g} {measurement.unit}".strip()
    return f"{measurement.metric} is {figure}{where}, which fails '{measurement.limit}', {measurement.basis}."
