"""Holds a collective's bandwidth against its limits, whichever tool measured it."""

from __future__ import annotations

from dataclasses import replace

from ... import cel
from ...errors import counted
from ...limits.expected import Figure, expect, stated
from ...limits.thresholds import judged, measure
from ...logs.nccl import Bandwidth, NcclScan
from ...logs.probes import Exchange
from ...model.measurement import Measurement
from ...model.results import Judgement
from ...reasons import WORKLOAD_FAILED
from ...units import format_size
from ..ended import Ended

ALL_REDUCE = "all_reduce"


def judge_bandwidth(job: Ended, largest: Bandwidth) -> Judgement:
    figures = {"busBandwidthGBps": largest.busbw, "algBandwidthGBps": largest.algbw}
    measurements = _with_figures(
        [measure(job.check, name, value, "GB/s") for name, value in figures.items()], job, largest
    )
    judgement = replace(judged(measurements, f" at {format_size(largest.size_bytes)}"), bandwidth=largest)
    if fallback := job.wrong_network:
        message = f"{fallback} {judgement.message}".strip()
        return replace(judgement, status="failed", reason=WORKLOAD_FAILED, message=message)
    doubt = (
        job.unproven_network
        if largest.busbw or (job.check.bandwidth_profile and largest.algbw)
        else "It measured no bandwidth. Raise maxBytes."
    )
    if doubt and judgement.status == "passed":
        return replace(judgement, status="unproven", reason="ResultUnproven", message=doubt)
    return judgement


def _with_figures(measurements: list[Measurement], job: Ended, largest: Bandwidth) -> list[Measurement]:
    """The bus bandwidth comes first. The other follows from it, so a threshold on either stands for both."""
    # Our own jobs always log their network. Another's log may not, and is then held to the NICs that were stated.
    unseen = not job.transports and not job.check.workload.own
    over_tcp = job.check.crosses_network(len(job.nodes)) and (unseen or "Socket" in job.transports)
    shape = job.check, len(job.nodes), job.racks, largest.size_bytes
    hardware, bus = expect(*shape, over_tcp=over_tcp), measurements[0]
    if not any(each.limit for each in measurements):
        measurements = [_against(bus, stated(*shape, over_tcp=over_tcp) or hardware), *measurements[1:]]
    return [_beside(each, hardware, each.value / bus.value) if bus.value else each for each in measurements]


def _against(measurement: Measurement, figure: Figure) -> Measurement:
    passed = measurement.value >= figure.floor
    if not figure.floor:
        return replace(measurement, basis=figure.basis)
    if figure.doubt and not passed:
        return replace(measurement, basis=f"it is below {figure.basis}, but {figure.doubt}")
    return replace(
        measurement, limit=f"value >= {figure.floor:g}", passed=passed, origin="expected", basis=figure.basis
    )


def _beside(measurement: Measurement, hardware: Figure, scale: float) -> Measurement:
    """Shows the hardware's figure beside a limit that lets less pass. `scale` turns bus bandwidth into its metric."""
    own = measurement.limit and measurement.basis != hardware.basis
    if not (own and hardware.floor and cel.holds(str(measurement.limit), 0.99 * hardware.floor * scale)):
        return measurement
    expected = float(f"{hardware.value * scale:.4g}")
    basis = f"{measurement.basis or 'a threshold'}, where this hardware is expected to give {expected:g} GB/s"
    return replace(measurement, basis=basis, expected=expected)


def wrong_values(scan: NcclScan) -> str | None:
    if scan.wrong:
        return f"The collective returned {counted(scan.wrong, 'wrong value')}."
    return "The collective returned wrong values: its own check ended in FAILED." if scan.failed_footer else None


def bus_bandwidth(name: str, ranks: int, exchange: Exchange) -> float:
    """As nccl-tests defines it."""
    factor = (2 if name == ALL_REDUCE else 1) * (ranks - 1) / ranks
    return float(f"{exchange.bytes / exchange.seconds / 1e9 * factor:.5g}")
