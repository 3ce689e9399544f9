"""Says which side is at fault where groups pass within themselves and fail with each other."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from ..errors import some
from .findings import FabricFault
from .survey import Survey
from .trials import Observation, grouped

_CORE_FACTOR = 2  # a side that is so many times as large as any other is the fabric itself


def faults_between_groups(survey: Survey, cut_off: Sequence[str]) -> list[FabricFault]:
    """`cut_off` are lone nodes with no good node in their rack. Each cannot be told from that rack's uplink."""
    faults = []
    for island in survey.islands:
        zones = [zone for zone in survey.zones if survey.island(zone[0]) == island]
        lone = list(grouped((node for node in cut_off if survey.island(node) == island), survey.rack).values())
        if len(zones) + len(lone) > 1 and island in survey.mapped_islands:
            faults += _faults(survey, zones, lone)
    return faults


def _faults(survey: Survey, zones: list[list[str]], lone: list[list[str]]) -> list[FabricFault]:
    core = _core(survey, zones)
    if core:
        return [_side(survey, zone, core) for zone in zones if zone is not core] + [_lone(survey, n) for n in lone]
    if not all(survey.rack(node) for zone in zones for node in zone):
        return [_side(survey, zone, None) for zone in zones] + [_lone(survey, nodes) for nodes in lone]
    nodes = sorted(node for side in (*zones, *lone) for node in side)
    racks = sorted(survey.case.racks_of(nodes))
    message = (
        f"Jobs between {some(racks)} fail. {_evidence(survey, (lone or zones)[0])} Check those racks' uplinks and the "
        "switches above them, or state certify_expect.oversubscription. A job with a further rack would tell which "
        "side is at fault."
    )
    if alone := [node for side in lone for node in side]:
        message += f" So would a good node in the rack of {some(alone)}, which may itself be the cause."
    return [FabricFault("cluster", "between racks", message, tuple(nodes))]


def _core(survey: Survey, zones: list[list[str]]) -> list[str] | None:
    """The side that is not behind one uplink, if the results show one."""
    if all(survey.rack(node) for zone in zones for node in zone):
        zones = [zone for zone in zones if len(survey.case.racks_of(zone)) > 1]
    largest, *others = sorted(zones, key=len, reverse=True) or [[]]
    return largest if largest and all(len(largest) >= _CORE_FACTOR * len(other) for other in others) else None


def _side(survey: Survey, nodes: list[str], core: list[str] | None) -> FabricFault:
    rack, *more = {survey.rack(node) for node in nodes}
    evidence = _evidence(survey, nodes)
    if core and rack and not more:
        message = (
            f"The nodes of rack {rack} pass with each other, but fail with {some(sorted(survey.case.racks_of(core)))}, "
            f"which pass between themselves. {evidence} Check its uplinks."
        )
        return FabricFault("rack", rack, message, tuple(nodes))
    message = f"{len(nodes)} nodes ({some(nodes)}) pass with each other, but fail with the others. {evidence}"
    advice = "Check the uplink of the switch that they share."
    if not core:
        advice = (
            "The uplink of either side would cause that. The switches' port counters, or a job with nodes on a "
            "further switch, would tell which."
        )
    return FabricFault("group", some(nodes, 1), f"{message} {advice}", tuple(nodes))


def _lone(survey: Survey, nodes: list[str]) -> FabricFault:
    rack = survey.rack(nodes[0])
    message = (
        f"Every job of {some(nodes)} with other racks fails, and rack {rack} has no good node to try instead. "
        f"{_evidence(survey, nodes)} The node and that rack's uplink would both cause that. A job with a good node "
        "in the same rack would tell which."
    )
    return FabricFault("rack", rack, message, tuple(nodes))


def _evidence(survey: Survey, side: list[str]) -> str:
    inside, speeds = set(side), survey.speeds
    jobs = [job for node in side for job in survey.jobs_of[node] if _leaves(survey, job, inside)]
    measured = [job.speed for job in jobs if job.speed]
    broken = [job for job in jobs if not job.speed]
    if not measured or not speeds.full:
        return speeds.says(jobs[-1])
    found = f"Such jobs reach about {statistics.median(measured):.4g} {speeds.unit}, against {speeds.full:.4g}."
    return f"{found} {len(broken)} of them broke. {broken[-1].says}" if broken else found


def _leaves(survey: Survey, job: Observation, side: set[str]) -> bool:
    return any(node not in side and node in survey.groups.of for node in job.nodes)
