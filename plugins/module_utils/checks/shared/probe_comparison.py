"""What the probes' jobs show when taken together: among peers, before and after the load, and along a rail."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...documents.standards import Standards
from ...errors import some
from ...model.assessment import Assessment, Inventory
from ...model.plan import Plan
from ...model.ports import shared_rails
from ...model.results import JobResult
from ...schedulers.kubernetes.objects.naming import JobKey
from ...search.findings import FABRIC_FAULT, FabricFault, rail_name
from ..inventory import counters
from ..inventory import versions as fleet
from .probe_judgement import with_assessment


def across_jobs(plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
    checks: dict[int, list[JobResult]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.key):
        if result.judgement.assessment:
            checks[plan.parent(result.key.check)].append(result)
    changed: dict[JobKey, JobResult] = {}
    before: dict[str, Inventory] = {}
    for index in sorted(checks):
        own = _after_load(plan, _among_peers(plan, index, checks[index]), before)
        changed |= {result.key: result for result in _on_rails(plan, own)}
    return [changed.get(result.key, result) for result in results]


def _among_peers(plan: Plan, index: int, results: list[JobResult]) -> list[JobResult]:
    check = plan.checks[index]
    if not check.probe or check.workload.start != "alone":
        return results
    jobs = [
        (result.nodes(plan)[0], replace(_of(result), measurements=result.judgement.measurements)) for result in results
    ]
    held = fleet.compared(jobs, Standards.model_validate(check.probe.standards).cards.limits)
    return [
        _with(replace(result, judgement=replace(result.judgement, measurements=found.measurements)), found)
        for result, found in zip(results, held, strict=True)
    ]


def _after_load(plan: Plan, results: list[JobResult], before: dict[str, Inventory]) -> list[JobResult]:
    """Holds each inventory against the node's last one, which it then replaces in `before`."""
    held = []
    for result in results:
        found, node = _of(result), result.nodes(plan)[0]
        if found.inventory and not found.gap:
            if node in before:
                changes, gap = (
                    counters.changes(node, before[node], found.inventory),
                    counters.unseen(before[node], found.inventory),
                )
                result = _with(result, replace(found.showing(changes), gap=gap))
            before[node] = found.inventory
        held.append(result)
    return held


def _on_rails(plan: Plan, results: list[JobResult]) -> list[JobResult]:
    """A NIC that is faulty throughout a rack, or on most nodes, is no fault of theirs."""
    nics: dict[str, set[str]] = {node: set() for result in results for node in result.nodes(plan)}
    for own in (fault for result in results for fault in _of(result).faults if fault.nic):
        nics.setdefault(own.node, set()).add(str(own.nic))
    said = {(fault.node, fault.nic): fault.message for result in results for fault in _of(result).faults}
    rails: dict[tuple[str, str | None], FabricFault] = {}
    for (nic, rack), nodes in shared_rails(nics, plan.racks).items():
        where = f"all {len(nodes)} nodes of rack {rack}" if rack else f"{len(nodes)} of {len(nics)} nodes"
        message = f"{nic} is faulty on {where} ({some(nodes)}), so look at that rail's switch. {said[nodes[0], nic]}"
        fault = FabricFault("rail", rail_name(nic, rack), message, tuple(nodes))
        rails |= dict.fromkeys(((node, nic) for node in nodes), fault)
    return [_behind(result, rails) for result in results] if rails else results


def _behind(result: JobResult, rails: dict[tuple[str, str | None], FabricFault]) -> JobResult:
    found, judgement = _of(result), result.judgement
    faults = list(dict.fromkeys(rails[key] for each in found.faults if (key := (each.node, each.nic)) in rails))
    if not faults:
        return result
    found = replace(found, symptoms=[each for each in found.symptoms if (each.node, each.nic) not in rails])
    judgement = replace(judgement, assessment=found, fabric_faults=faults)
    if not found.faults:
        judgement = replace(judgement, reason=FABRIC_FAULT, message=faults[0].message)
    return replace(result, judgement=judgement)


def _of(result: JobResult) -> Assessment:
    return result.judgement.assessment or Assessment()


def _with(result: JobResult, found: Assessment) -> JobResult:
    return replace(result, judgement=with_assessment(result.judgement, found))
