"""nccl-tests: a collective over a sweep of message sizes."""

from __future__ import annotations

import math
from dataclasses import astuple, replace
from typing import cast

from ...documents.catalog import Entry
from ...documents.options import BANDWIDTH_METRICS
from ...limits.expected import expect
from ...logs.nccl import NcclScan
from ...model.plan import Check
from ...model.results import Judgement
from ...model.stages import TRIAL_SECONDS
from ...units import format_duration, format_size, parse_size
from ..base import NCCL_OPTIONS, Draft, Kind, Logs, details_of, with_details
from ..ended import Ended
from ..shared.stalls import grace
from ..shared.training_steps import with_steps
from . import judging
from .progress import expected_rows, silence_allowed
from .sweep import NcclDetails, Sweep

_TRIAL_BYTES, _PILOT_BYTES = 2 << 30, 64 << 20
_LONGEST_TRIAL = 600.0
# GB/s, until a pilot has run.
_GUESS_FOR_TCP, _GUESS_FOR_RDMA, _GUESS_IN_NODE = 0.5, 10.0, 5.0


class NcclEntry(Entry):
    collective: str = ""


class Nccl(Kind):
    name = "nccl-tests"
    entry_model = NcclEntry
    entry_fields = ("mpirun", "throughNics")
    options = NCCL_OPTIONS
    metrics = BANDWIDTH_METRICS
    reads = ("nccl-bandwidth", "nccl-loopback")
    runs_nccl = rated = searched = screens_in_pairs = True

    def complete(self, check: Check, draft: Draft) -> Check:
        options, collective = draft.options, cast(NcclEntry, draft.entry).collective
        max_bytes = parse_size(options.max_bytes) if options.max_bytes else None
        check = replace(check, ratings=check.ratings and replace(check.ratings, collective=collective))
        return with_details(check, NcclDetails(collective, max_bytes, options.num_cycles or 1))

    def load_seconds(self, check: Check) -> float | None:
        return math.inf if Sweep.of(check.workload.command) else None

    def cut(self, check: Check, seconds: float, speed: float = 0) -> Check:
        details = details_of(check, NcclDetails)
        if not (whole := Sweep(*details.whole) if details.whole else Sweep.of(check.workload.command)):
            return check
        ranks, speed = max(2, check.job_size * check.workload.gpus), speed or _guess_speed(check)
        # A threshold was written for the largest size.
        sweep = whole.cut_to(seconds, ranks, speed, keep_size=bool(check.thresholds))
        check = with_details(check, replace(details, whole=list(astuple(whole))))
        return replace(_with_sweep(check, sweep), seconds=sweep.seconds(ranks, speed))

    def needs_pilot(self, check: Check) -> bool:
        return check.job_size > 1 or not expect(check, 1, 1, 1 << 34).firm

    def pilot_form(self, check: Check) -> Check:
        return _shortened(super().short_form(check, 0), _PILOT_BYTES, iterations=2)

    def short_form(self, check: Check, speed: float) -> Check:
        ranks, largest = max(2, 2 * check.workload.gpus), Sweep(8, _TRIAL_BYTES, 5, 1)
        if not _trial_has_a_figure(check):
            largest = largest.cut_to(TRIAL_SECONDS, ranks, speed or _guess_speed(check))
        return _shortened(super().short_form(check, speed), largest.max_bytes, iterations=5)

    def describe_load(self, check: Check) -> str:
        sweep = Sweep.of(check.workload.command)
        return (
            f"its sweep to up to {format_size(sweep.max_bytes)}, -n {sweep.iterations}, -N {sweep.cycles}"
            if sweep
            else ""
        )

    def describe_progress(self, check: Check, logs: Logs) -> str:
        rows = expected_rows(logs[0].nccl, check) if 0 in logs else 0
        return super().describe_progress(check, logs) or (f"row {logs[0].nccl.rows} of {rows}" if rows else "")

    def count_progress(self, check: Check, logs: Logs) -> int:
        return super().count_progress(check, logs) if check.workload.own else _scan(logs).rows

    def find_stall(self, check: Check, logs: Logs, running: float, silent: float) -> str | None:
        if check.workload.own:
            return super().find_stall(check, logs, running, silent)
        scan = _scan(logs)
        if not (allowed := silence_allowed(scan, running - silent)) or silent <= allowed + grace(scan):
            return None
        return f"It hung: no row for {format_duration(silent)}, after {scan.rows} rows."

    def judge(self, job: Ended) -> Judgement:
        return with_steps(job, judging.judge(job))

    def reports_bandwidth(self, check: Check) -> bool:
        return True


def _scan(logs: Logs) -> NcclScan:
    return logs[0].nccl if 0 in logs else NcclScan()


def _guess_speed(check: Check) -> float:
    if check.crosses_network(check.job_size):
        return _GUESS_FOR_RDMA if check.workload.nics.rdma else _GUESS_FOR_TCP
    figure = expect(check, 1, 1, 1 << 34)
    return figure.value if figure.firm else _GUESS_IN_NODE


def _trial_has_a_figure(check: Check) -> bool:
    return bool(Sweep.of(check.workload.command) and expect(check, 2, 0, _TRIAL_BYTES).firm)


def _shortened(check: Check, max_bytes: int, iterations: int) -> Check:
    if not (sweep := Sweep.of(check.workload.command)):
        return check
    largest = max_bytes if _trial_has_a_figure(check) else min(max_bytes, sweep.max_bytes)
    short = _with_sweep(check, Sweep(sweep.min_bytes, max(largest, sweep.min_bytes), iterations, 1))
    return replace(short, timeout=min(check.timeout, _LONGEST_TRIAL))


def _with_sweep(check: Check, sweep: Sweep) -> Check:
    details = replace(details_of(check, NcclDetails), max_bytes=sweep.max_bytes, cycles=sweep.cycles)
    workload = replace(check.workload, command=sweep.written_into(check.workload.command))
    return with_details(replace(check, workload=workload), details)


KIND = Nccl()
