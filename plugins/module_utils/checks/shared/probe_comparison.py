"""What the probes' jobs show when taken together: among peers, and along a rail."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...documents.standards import Action
from ...errors import some
from ...limits.peers import floor_among
from ...model.assessment import Assessment, Details, Symptom
from ...model.measurement import Comparison, Measurement
from ...model.plan import Plan
from ...model.ports import shared_rails
from ...model.results import JobResult
from ...search.findings import FABRIC_FAULT, FabricFault, rail_name
from .probe_judgement import with_assessment
from .symptoms import DEVIATIONS

Assessed = Sequence[tuple[str, Assessment]]  # the jobs of one node each, with that node
Slowness = Mapping[str, tuple[str, str, Action]]  # by metric: what the GPU does at that speed, advice, and the action


def assessed_by_check(plan: Plan, results: Sequence[JobResult]) -> list[list[JobResult]]:
    """Return the results that have an assessment, each check's with those of its stages, in the checks' order."""
    checks: dict[int, list[JobResult]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.key):
        if result.judgement.assessment:
            checks[plan.parent(result.key.check)].append(result)
    return [checks[index] for index in sorted(checks)]


def find_slow_gpus(jobs: Assessed, slow: Slowness, gaps: Mapping[str, float]) -> list[Assessment]:
    """Hold each GPU against those of its model. `gaps` are the least shares by which one must lag, by metric."""
    speeds: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _, found in jobs:
        for each in found.measurements if not found.on_cpu else ():  # CPUs share their cores with other work
            if each.metric in slow:
                speeds[found.model, each.metric].append(each.value)
    floors = {
        key: float(f"{floor_among(values, gaps[key[1]], DEVIATIONS):.4g}")
        for key, values in speeds.items()
        if len(values) > 1
    }
    return [_speeds(node, found, floors, slow) for node, found in jobs]


def along_rails(plan: Plan, results: list[JobResult]) -> list[JobResult]:
    """A NIC that is faulty throughout a rack, or on most nodes, is no fault of theirs."""
    nics: dict[str, set[str]] = {node: set() for result in results for node in result.nodes(plan)}
    for own in (fault for result in results for fault in assessment_of(result).faults if fault.nic):
        nics.setdefault(own.node, set()).add(str(own.nic))
    said = {(fault.node, fault.nic): fault.message for result in results for fault in assessment_of(result).faults}
    rails: dict[tuple[str, str | None], FabricFault] = {}
    for (nic, rack), nodes in shared_rails(nics, plan.racks).items():
        where = f"all {len(nodes)} nodes of rack {rack}" if rack else f"{len(nodes)} of {len(nics)} nodes"
        message = f"{nic} is faulty on {where} ({some(nodes)}), so look at that rail's switch. {said[nodes[0], nic]}"
        fault = FabricFault("rail", rail_name(nic, rack), message, tuple(nodes))
        rails |= dict.fromkeys(((node, nic) for node in nodes), fault)
    return [_behind(result, rails) for result in results] if rails else results


def _behind(result: JobResult, rails: dict[tuple[str, str | None], FabricFault]) -> JobResult:
    found, judgement = assessment_of(result), result.judgement
    faults = list(dict.fromkeys(rails[key] for each in found.faults if (key := (each.node, each.nic)) in rails))
    if not faults:
        return result
    found = replace(found, symptoms=[each for each in found.symptoms if (each.node, each.nic) not in rails])
    judgement = replace(judgement, assessment=found, fabric_faults=faults)
    if not found.faults:
        judgement = replace(judgement, reason=FABRIC_FAULT, message=faults[0].message)
    return replace(result, judgement=judgement)


def assessment_of(result: JobResult) -> Assessment:
    return result.judgement.assessment or Assessment()


def reassessed(result: JobResult, found: Assessment) -> JobResult:
    return replace(result, judgement=with_assessment(result.judgement, found))


def _speeds(node: str, found: Assessment, floors: Mapping[tuple[str, str], float], slow: Slowness) -> Assessment:
    measurements: list[Measurement] = []
    symptoms = []
    for each in found.measurements:
        floor = floors.get((found.model, each.metric))
        comparisons = [Comparison("peers", floor, each.value >= floor)] if floor else []
        measurements.append(replace(each, comparisons=comparisons + each.comparisons))
        if floor and each.value < floor and each.passed is not False and each.gpu is not None:
            does, advice, action = slow[each.metric]
            says = f"{does} {each.value:g} {each.unit}, where its peers reach {floor:g} or more. {advice}"
            details = Details(found.uuids.get(each.gpu, ""), advice=advice, measurement=measurements[-1])
            symptoms.append(Symptom(node, f"{found.gpu(each.gpu)} {says}", action, each.gpu, details=details))
    return replace(found, measurements=measurements).showing(symptoms)
