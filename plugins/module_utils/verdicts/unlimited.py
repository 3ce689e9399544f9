"""Finds the speeds that were held against nothing. Such a job shows that its nodes work, not that they are sound."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..checks.kinds import kind_of
from ..limits.thresholds import is_limited
from ..model.measurement import Measurement
from ..model.plan import Check, Plan
from ..model.results import JobResult


@dataclass(frozen=True)
class Unlimited:
    nodes: list[str]
    message: str


def unlimited(plan: Plan, results: Sequence[JobResult]) -> list[Unlimited]:
    """One for each check that has such jobs."""
    vouched = {"network": networked(plan, results), "compute": _limited_in_compute(plan, results), None: set()}
    loose: dict[int, set[str]] = defaultdict(set)
    messages: dict[int, str] = {}
    for result, speeds in _passed_speeds(results):
        check, index, nodes = plan.checks[result.key.check], plan.parent(result.key.check), result.nodes(plan)
        if not _needs_a_limit(check, result) or any(map(is_limited, speeds)):
            continue
        if left := set(nodes) - vouched[kind_of(check).vouched_by]:
            loose[index] |= left
            messages.setdefault(index, _message(check, speeds[0], len(nodes)))
    return [Unlimited(sorted(loose[index]), messages[index]) for index in sorted(loose)]


def networked(plan: Plan, results: Sequence[JobResult]) -> set[str]:
    """The nodes that have met a limit in a job with other nodes."""
    return {
        node
        for result, speeds in _passed_speeds(results)
        if len(result.nodes(plan)) > 1 and any(each.unit == "GB/s" and is_limited(each) for each in speeds)
        if kind_of(plan.checks[result.key.check]).vouches
        for node in result.nodes(plan)
    }


def _limited_in_compute(plan: Plan, results: Sequence[JobResult]) -> set[str]:
    return {
        node
        for result, speeds in _passed_speeds(results)
        if any(each.unit == "TFLOP/s" and each.gpu is not None and is_limited(each) for each in speeds)
        for node in result.nodes(plan)
    }


def _passed_speeds(results: Sequence[JobResult]) -> Iterator[tuple[JobResult, list[Measurement]]]:
    for result in (result for result in results if result.judgement.status == "passed"):
        if speeds := [each for each in result.judgement.measurements if each.unit in ("GB/s", "TFLOP/s")]:
            yield result, speeds


def _needs_a_limit(check: Check, result: JobResult) -> bool:
    """Training and the user's own workloads are loads, and claim nothing about speed unless they have a threshold."""
    found = result.judgement.assessment
    stands_in = bool(found and found.on_cpu) and check.workload.start == "alone"  # no CPU has a GPU's figures
    is_load = not kind_of(check).needs_limit or bool(check.training) or (check.workload.own and not check.ratings)
    return not (is_load or stands_in or (check.stage and not check.stage.own_shape))


def _message(check: Check, speed: Measurement, nodes: int) -> str:
    bandwidth = "network_bandwidth" if check.crosses_network(nodes) else "node_bandwidth"
    what = "the bus bandwidth of a healthy all-reduce, in GB/s"
    setting = kind_of(check).limit_advice or f"certify_expect.{bandwidth} to {what}"
    setting = "maxBytes to 1G or more" if "too small" in speed.basis else setting
    why = f": {speed.basis}" if speed.basis and speed.origin != "history" else ""
    return f"{check.entry} gave {speed.value:g} {speed.unit}, and had no limit{why}. Set {setting}."
