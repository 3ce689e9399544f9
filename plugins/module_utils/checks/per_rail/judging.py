"""Judges an all-reduce over one NIC at a time. A port that is down is its node's; a slow rail has two ends."""

from __future__ import annotations

from ...errors import counted
from ...limits.peers import floor_among
from ...logs.probes import Rail, RailEnd, Start
from ...model.assessment import Assessment, Details, Symptom
from ...model.measurement import Measurement
from ..shared.bus_bandwidth import ALL_REDUCE, bus_bandwidth
from ..shared.links import find_bad_ports, name_end
from ..shared.symptoms import CABLE, Probed, shortfall

METRIC = "railBusGBps"


def assess(job: Probed) -> Assessment:
    rails, start = job.scan.all(Rail), job.scan.first(Start)
    symptoms = [symptom for rail in rails for symptom in find_bad_ports(rail.ends)]
    live = [rail for rail in rails if not any(find_bad_ports(rail.ends))]
    speeds = {rail.rail: speed for rail in live if (speed := _speed(rail)) is not None}
    # Rails that NCCL chooses for itself may be TCP, whose speed varies far more.
    named = all(end.nic for rail in rails for end in rail.ends)
    among = floor_among(list(speeds.values()), _gap(job), 0) if named and len(speeds) > 1 else 0
    measurements: list[Measurement] = []
    leads, failures = [], []
    for rail in live:
        measurement = _measure(job, rail, speeds[rail.rail], among) if rail.rail in speeds else None
        measurements += filter(None, [measurement])
        if trouble := _trouble(rail, measurement):
            failures.append(f"{_name(rail)} {trouble}.")
            details = Details(advice=CABLE) if _wrong(rail) else _details(job, measurement, among)
            leads += [_lead(end, trouble, details) for end in rail.ends]
    whole = start and 0 < start.rails == len(rails)
    strangers = any(sorted(end.node for end in rail.ends) != sorted(job.nodes) for rail in rails)
    return Assessment(
        symptoms,
        failure=" ".join(failures[:2]) + f" So did {len(failures) - 2} more." * (len(failures) > 2) or None,
        gap=None if whole and not strangers else "Its log lacks some of the rails, or of their ends.",
        corrupt=any(_wrong(rail) for rail in live),
        slow=bool(failures) and all(rail.rail in speeds and not _wrong(rail) for rail in live),
        leads=leads if len(failures) < max(2, len(live)) else [],  # with every rail bad, it is no one NIC's doing
        measurements=measurements,
        unread=[]
        if named
        else ["NIC names: the job sees no InfiniBand or RoCE device, so each GPU used NCCL's choice"],
    )


def _gap(job: Probed) -> float:
    return max(job.limits.rail_gap, job.limits.peer_gap)


def _name(rail: Rail) -> str:
    """It names no node, since either end may be the faulty one."""
    parts = list(dict.fromkeys(map(name_end, rail.ends)))
    return f"The rail of {parts[0]}" if len(parts) == 1 else f"The rail between {' and '.join(parts)}"


def _details(job: Probed, measurement: Measurement | None, among: float) -> Details:
    """The other rails give the healthy figure only if they set the limit. Otherwise they may be slow too."""
    by_others = measurement and measurement.limit == f"value >= {among:.3g}"
    return Details(advice=CABLE, measurement=measurement, healthy=_usual(job, among) if by_others else None)


def _usual(job: Probed, among: float) -> float:
    return float(f"{among / (1 - _gap(job)):.3g}")


def _lead(end: RailEnd, trouble: str, details: Details) -> Symptom:
    """Without a NIC's name, its GPU shows which link is meant. That GPU is not the faulty part."""
    subject = f"Its {name_end(end)}" if end.nic else f"The network link of its {name_end(end)}"
    return Symptom(end.node, f"{subject} {trouble}. {CABLE}", "replace", nic=end.nic, details=details)


def _speed(rail: Rail) -> float | None:
    results = [end.result for end in rail.ends if end.result]
    if len(results) < max(1, len(rail.ends)):
        return None
    return bus_bandwidth(ALL_REDUCE, len(results), max(results, key=lambda each: each.seconds))


def _wrong(rail: Rail) -> int:
    return sum(end.result.wrong for end in rail.ends if end.result)


def _measure(job: Probed, rail: Rail, speed: float, among: float) -> Measurement:
    first, share, stated = rail.ends[0], job.limits.rail_share, job.standards.stated
    port, capped = first.gbps / 8, 0 < job.nic_cap < first.gbps / 8
    source = (
        f"the {job.nic_cap:g} GB/s that its GPU's PCIe link carries" if capped else f"the port's {first.gbps:g} Gb/s"
    )
    floor, basis = (job.nic_cap if capped else port) * share, f"{share:.0%} of {source}"
    if stated.network_bandwidth:
        floor = stated.network_bandwidth / job.gpus * stated.share
        basis = f"{stated.share:.0%} of one GPU's share of certify_expect.network_bandwidth"
    elif not job.nic_cap and speed < floor:
        floor, basis = 0, f"it is below {basis}, but nothing gives the speed of its GPU's PCIe link"
    if among > floor and (floor or speed < among):  # other rails alone can fail it, but are no limit
        floor, basis = among, f"{1 - _gap(job):.0%} of the {_usual(job, among):g} GB/s that the job's other rails carry"
    limit, passed = (f"value >= {floor:.3g}", speed >= float(f"{floor:.3g}")) if floor else (None, None)
    gpu, basis = None if first.nic else first.gpu, basis if floor or port else ""
    return Measurement(METRIC, speed, "GB/s", limit, passed, "expected", gpu, basis, nic=first.nic)


def _trouble(rail: Rail, measurement: Measurement | None) -> str | None:
    if wrong := _wrong(rail):
        return f"returned {counted(wrong, 'wrong value')}"
    if not measurement:
        return "gave no result"
    return f"carried {shortfall(measurement)}" if measurement.passed is False else None
