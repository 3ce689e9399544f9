"""Judges a training job from its steps."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import replace

from ...documents.options import TRAINING_METRICS
from ...errors import ReadinessError
from ...limits.thresholds import judged, measure
from ...logs.goodput import Goodput, measure_goodput
from ...logs.training_records import Attempt
from ...model.measurement import Measurement
from ...model.plan import Check, Training
from ...model.results import Judgement
from ...reasons import NOT_STARTED, WORKLOAD_FAILED
from ..ended import Ended

_TIME_IS_UP = "exiting program after"  # Megatron's line for exitDurationMins


def judge_training(job: Ended, training: Training, so_far: Judgement) -> Judgement:
    """`so_far` is what its ending and its network say."""
    if nan := nan_loss(job):
        return Judgement("failed", WORKLOAD_FAILED, nan, corrupt=True)
    started = any(log.training.recognised for log in job.logs.values())
    if so_far.status == "failed" and job.failure and not started and not job.check.workload.own:
        return Judgement("unproven", NOT_STARTED, f"Training never started. {so_far.message} See its log.")
    try:
        goodput, unmeasured = measure_goodput(job.attempts), "Its log does not give it."
    except ReadinessError as error:
        goodput, unmeasured = None, str(error)
    if job.failure or so_far.status == "setup":  # limits are for whole runs
        return replace(so_far, goodput=goodput)
    if gap := _gap_in_proof(job, training):
        own = Judgement("unproven", "ResultUnproven", gap)
    else:
        own = judged(_measurements(job.check, job.attempts, goodput))
        missing = job.check.thresholds.keys() & set(TRAINING_METRICS) - {each.metric for each in own.measurements}
        if missing and own.status == "passed":
            message = f"{min(missing)} has a threshold, but was not measured. {unmeasured}"
            own = replace(own, status="unproven", reason="NotMeasured", message=message)
    worst = min((so_far, own), key=lambda judgement: ("failed", "unproven", "passed").index(judgement.status))
    return replace(
        worst,
        message=" ".join(each.message for each in (so_far, own) if each.status == worst.status).strip(),
        measurements=so_far.measurements + own.measurements,
        bandwidth=so_far.bandwidth,
        goodput=goodput,
    )


def nan_loss(job: Ended) -> str | None:
    nan = next((nan for log in job.logs.values() for nan in log.training.faults.nans), None)
    return f"The loss became NaN{'' if nan.step is None else f' at step {nan.step}'}: {nan.message}" if nan else None


def _gap_in_proof(job: Ended, training: Training) -> str | None:
    steps = [step.step for attempt in job.attempts for step in attempt.steps]
    if not steps:
        return "Its log shows no training step. Check its LogProfile's trainingStep against the log."
    out_of_time = any(_TIME_IS_UP in line for line in job.first.tail)
    if training.steps and max(steps) < training.steps and not out_of_time:
        return f"Its log ends at step {max(steps)} of {training.steps}."
    return None


def _measurements(check: Check, attempts: Sequence[Attempt], goodput: Goodput | None) -> list[Measurement]:
    steps = [step for attempt in attempts for step in attempt.steps]
    seconds = [step.seconds for step in steps if step.seconds is not None and not step.warmup]
    tflops = [step.tflops for step in steps if step.tflops is not None]
    steady, by_the_clock = (goodput.steady_state, goodput.step_seconds) if goodput else (None, None)
    figures = [
        ("goodputRatio", goodput.ratio if goodput else None, ""),
        ("avgTFLOPsPerGPU", statistics.fmean(tflops) if tflops else None, "TFLOP/s"),
        ("avgStepTimeSec", statistics.fmean(seconds) if seconds else by_the_clock, "s"),
        ("steadyGoodputRatio", steady.ratio if steady else None, ""),
        ("steadyTFLOPsPerGPU", steady.tflops if steady else None, "TFLOP/s"),
    ]
    return [measure(check, metric, round(value, 6), unit) for metric, value, unit in figures if value is not None]


def with_steps(job: Ended, judgement: Judgement) -> Judgement:
    """Add what a log profile finds, if the check has one, and the networks that NCCL names."""
    if job.check.training:
        judgement = judge_training(job, job.check.training, judgement)
    return replace(judgement, transports=job.transports)
