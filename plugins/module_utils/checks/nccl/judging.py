"""Judges one NCCL job. It passes only if its log proves that every rank ran the whole sweep correctly."""

from __future__ import annotations

from dataclasses import replace

from ...errors import counted, some
from ...model.results import Judgement
from ...reasons import NOT_STARTED, WORKLOAD_FAILED
from ...units import format_size
from ..base import details_of
from ..ended import Ended
from ..shared.bus_bandwidth import judge_bandwidth, wrong_values
from .progress import expected_rows, planned_sizes
from .sweep import NcclDetails

_ROTATED = "If a kubelet rotated it, raise containerLogMaxSize."


def judge(job: Ended) -> Judgement:
    if wrong := wrong_values(job.first.nccl):
        return Judgement("failed", WORKLOAD_FAILED, wrong, corrupt=True)
    failure, gap = _failure(job), _gap_in_proof(job)
    if (failure or gap or job.wrong_network) and (fault := job.setup_fault()):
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
    if scan.collective and details_of(job.check, NcclDetails).collective not in scan.collective:
        return f"Its log is of {scan.collective}, not of {details_of(job.check, NcclDetails).collective}."
    return None if scan.validated or own else "It did not check its values, so wrong ones would have gone unseen."


def _short_sweep(job: Ended) -> str | None:
    scan = job.first.nccl
    sizes, last = planned_sizes(scan, job.check)
    if not sizes or scan.rows < expected_rows(scan, job.check):
        return f"Its log has {scan.rows} of the sweep's {expected_rows(scan, job.check)} rows. {_ROTATED}"
    # Sizes are rounded down to suit the number of ranks, though never by half.
    if 2 * max(scan.sizes) <= last:
        return f"Its sweep ends at {format_size(max(scan.sizes))}, short of {format_size(last)}. Raise maxBytes."
    return None
