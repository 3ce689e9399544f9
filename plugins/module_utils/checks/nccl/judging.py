"""Judges one NCCL job. It passes only if its log proves that every rank ran the whole sweep correctly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import cel
from ...documents.catalog import Signature
from ...errors import counted, some
from ...limits.expected import Figure, expect, stated
from ...limits.thresholds import judged, measure
from ...logs.nccl import Bandwidth, NcclScan
from ...model.measurement import Measurement
from ...model.plan import Check
from ...model.results import Judgement
from ...reasons import NOT_STARTED, WORKLOAD_FAILED
from ...units import format_size
from ..ended import Ended

_ROTATED = "If the kubelet rotated it, raise containerLogMaxSize."


def judge(job: Ended, signatures: Sequence[Signature]) -> Judgement:
    if wrong := wrong_values(job.first.nccl):
        return Judgement("failed", WORKLOAD_FAILED, wrong, corrupt=True)
    failure, gap = _failure(job), _gap_in_proof(job)
    if (failure or gap or job.wrong_network) and (fault := job.setup_fault(signatures)):
        return fault
    if failure and not job.first.nccl.recognised:
        return Judgement("unproven", NOT_STARTED, f"The test never printed its header. {failure} See its log.")
    if failure:
        return Judgement("failed", WORKLOAD_FAILED, failure)
    if gap:
        return Judgement("unproven", "ResultUnproven", gap)
    sizes = job.first.nccl.bandwidths()
    sweep = [(each.size_bytes, round(each.busbw, 3)) for each in sizes if each.size_bytes]
    return replace(judge_bandwidth(job, sizes[-1]), sweep=sweep)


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
    over_tcp = (len(job.nodes) > 1 or job.check.through_nics) and (unseen or "Socket" in job.transports)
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


def expected_rows(scan: NcclScan, check: Check) -> int:
    """Rows of a whole run, by the log's own header; 0 while there is none."""
    return _sweep(scan, check)[0] * check.cycles


def _sweep(scan: NcclScan, check: Check) -> tuple[int, int]:
    """The number of sizes up to the planned largest, or to what GPU memory allows, and that last size."""
    if not scan.sweep or scan.sweep.step < 1 + scan.sweep.multiplies:
        return 0, 0
    planned = check.max_bytes or scan.sweep.max_bytes
    limit = min(planned, scan.memory_cap or planned)
    size, step = max(1, min(scan.sweep.min_bytes, limit)), scan.sweep.step
    if not scan.sweep.multiplies:
        return (limit - size) // step + 1, limit - (limit - size) % step
    sizes = 1
    while size * step <= limit:
        size, sizes = size * step, sizes + 1
    return sizes, size


def wrong_values(scan: NcclScan) -> str | None:
    if scan.wrong:
        return f"The collective returned {counted(scan.wrong, 'wrong value')}."
    return "The collective returned wrong values: its own check ended in FAILED." if scan.failed_footer else None


def _failure(job: Ended) -> str | None:
    scan, failure = job.first.nccl, job.failure
    if job.ending.kind == "timeout":
        if not scan.rows:
            return f"{failure} It printed no result."
        return (
            f"{failure} It printed {scan.rows} of {expected_rows(scan, job.check)} rows. If the fabric is merely "
            "slow, lower maxBytes, numIterations or numCycles."
        )
    said = f" It reported: {scan.failures[0].rstrip('.')}." if scan.failures else ""
    if (failure or said) and scan.peers:
        said += f" NCCL lost its connection to {some(map(job.named, scan.peers))}."
    if (failure or said) and scan.nics:
        said += f" It names NIC {some(scan.nics)}."
    ended = "It exited with code 0, but failed." if job.ending.exit_code == 0 else ""
    return f"{failure or ended}{said}".strip() if failure or said else None


def _gap_in_proof(job: Ended) -> str | None:
    scan = job.first.nccl
    if not scan.recognised:
        return "Its log holds no nccl-tests output."
    if scan.runs > 1 and len(scan.ranks) == 1:
        return (
            f"Its log shows {scan.runs} lone one-rank runs, which exchanged no data. "
            "Use an image whose nccl-tests were built with MPI."
        )
    if not scan.complete:
        return "Its log is cut off: it ends before the test's closing lines."
    return _wrong_shape(job) or _short_sweep(job)


def _wrong_shape(job: Ended) -> str | None:
    scan, nodes, own = job.first.nccl, len(job.nodes), job.check.workload.own
    ranks = max(2, len(scan.ranks)) if own else nodes * job.check.workload.gpus  # its own flags decide how many
    if scan.runs != 1:
        return f"Its log holds {scan.runs} runs, not one."
    if not scan.sweep or not scan.ranks:
        return f"Its log is cut off: it lacks the header and the list of ranks. {_ROTATED}"
    if (len(scan.ranks), len(scan.hosts)) != (ranks, nodes):
        return (
            f"Its log shows {counted(len(scan.ranks), 'rank')} on {counted(len(scan.hosts), 'host')}, "
            f"not the {ranks} on {nodes} that were started."
        )
    if scan.collective and job.check.collective not in scan.collective:
        return f"Its log is of {scan.collective}, not of {job.check.collective}."
    return None if scan.validated or own else "It did not check its values, so wrong ones would have gone unseen."


def _short_sweep(job: Ended) -> str | None:
    scan = job.first.nccl
    sizes, last = _sweep(scan, job.check)
    if not sizes or scan.rows < sizes * job.check.cycles:
        return f"Its log has {scan.rows} of the sweep's {sizes * job.check.cycles} rows. {_ROTATED}"
    # Sizes are rounded down to suit the number of ranks, though never by half.
    if 2 * max(scan.sizes) <= last:
        return f"Its sweep ends at {format_size(max(scan.sizes))}, short of {format_size(last)}. Raise maxBytes."
    return None
