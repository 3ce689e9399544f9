"""Judges a GEMM soak GPU by GPU, on what each sustained. The harness itself looks only at the best sample."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, replace

from ...errors import counted, some
from ...logs.components import ComponentScan, Series
from ...model.measurement import Measurement
from ...model.results import Degraded, Judgement
from ...reasons import HARDWARE, NOT_STARTED, THRESHOLD_VIOLATION, WORKLOAD_FAILED
from ..base import details_of
from ..ended import Ended
from ..shared.exit_status import judge_by_exit


@dataclass(frozen=True)
class GemmDetails:
    floor_tflops: float | None = None
    floor_origin: str = "catalog"


def judge(job: Ended) -> Judgement:
    scan, floor = job.first.own or ComponentScan(), details_of(job.check, GemmDetails).floor_tflops
    gpus = sorted(scan.series.values(), key=lambda series: series.index)
    measurements = [_measurement(series, job) for series in gpus if series.values]
    broken = [
        f"GPU {s.index} ({s.component}) gave no result in {s.errors} of {s.samples} samples." for s in gpus if s.errors
    ]
    if job.check.workload.own:
        judgement = judge_by_exit(job)
        if judgement.status == "passed" and (broken or not gpus):
            status = Judgement("failed", WORKLOAD_FAILED) if broken else Judgement("unproven", "NotMeasured")
            judgement = replace(status, message=" ".join(broken) or "Its log has no NVCRE_ROW line.")
        return replace(judgement, measurements=judgement.measurements + measurements)
    if not measurements:
        message = f"The soak gave no result on any GPU. {job.failure or ''} See its log.".replace("  ", " ")
        return job.setup_fault() or Judgement("unproven", NOT_STARTED, message)
    slow = [
        f"GPU {m.gpu} sustained {m.value:g} TFLOP/s, below the floor of {floor:g}."
        for m in measurements
        if m.passed is False
    ]
    if broken or slow:
        # Beside a sound GPU of the same node, a bad one is no fault of the test.
        sound = any(m.passed is not False and not s.errors for m in measurements for s in gpus if s.index == m.gpu)
        reason = HARDWARE if sound else WORKLOAD_FAILED if broken else THRESHOLD_VIOLATION
        return Judgement("failed", reason, " ".join((broken + slow)[:4]), measurements)
    if job.failure:
        return Judgement("failed", WORKLOAD_FAILED, job.failure, measurements)
    if gap := _gap_in_proof(scan, job.check.workload.gpus):
        return Judgement("unproven", "ResultUnproven", gap, measurements)
    return Judgement("passed", measurements=measurements, degraded=_degraded(gpus, floor or 0))


def _measurement(series: Series, job: Ended) -> Measurement:
    """The median of the last quarter of the soak, when the GPU is as hot as it gets."""
    sustained = round(statistics.median(series.values[len(series.values) * 3 // 4 :]), 6)
    if job.check.workload.own:
        return Measurement(series.name, sustained, series.unit, None, None, gpu=series.index)
    floor = details_of(job.check, GemmDetails).floor_tflops
    limit, passed = (f"value >= {floor:g}", sustained >= floor) if floor else (None, None)
    return Measurement(
        "sustainedTFLOPS",
        sustained,
        "TFLOP/s",
        limit,
        passed,
        details_of(job.check, GemmDetails).floor_origin,
        series.index,
    )


def _gap_in_proof(scan: ComponentScan, gpus: int) -> str | None:
    if scan.announced is None:
        return "Its log is cut off: it ends before the soak's closing line."
    if len(scan.series) < gpus:
        return f"Its log shows {counted(len(scan.series), 'GPU')}, not the {gpus} that the job was given."
    if short := [str(series.index) for series in scan.series.values() if series.samples < scan.announced]:
        return f"Its log lacks some of the {scan.announced} samples of GPU {some(short)}."
    return None


def _degraded(gpus: list[Series], floor: float) -> list[Degraded]:
    return [
        Degraded(series.component, series.index, max(series.values), min(series.values), below)
        for series in gpus
        if (below := sum(value < floor for value in series.values))
    ]
