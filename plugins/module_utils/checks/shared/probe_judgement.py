"""Turns what a probe's judge made of a job into that job's judgement."""

from __future__ import annotations

from dataclasses import replace

from ...logs.probes import ProbeScan
from ...model.assessment import Assessment, describe_symptoms
from ...model.results import Judgement
from ...reasons import HARDWARE, NOT_STARTED, STALLED, THRESHOLD_VIOLATION, WORKLOAD_FAILED
from ..ended import Ended


def with_assessment(judgement: Judgement, found: Assessment) -> Judgement:
    """Takes in what is new in it."""
    known = judgement.assessment.faults if judgement.assessment else []
    judgement = replace(judgement, assessment=replace(found, measurements=[]), corrupt=found.corrupt)
    if new := [fault for fault in found.faults if fault not in known]:
        message = f"{describe_symptoms(new)} {judgement.message if judgement.status == 'failed' else ''}".strip()
        return replace(judgement, status="failed", reason=HARDWARE, message=message)
    if found.failure and judgement.status == "passed":
        return replace(judgement, status="failed", reason=WORKLOAD_FAILED, message=found.failure)
    if found.gap and judgement.status == "passed":
        return replace(judgement, status="unproven", reason="ResultUnproven", message=found.gap)
    return judgement


def judge_without_symptoms(job: Ended, found: Assessment, scan: ProbeScan, shows_nccl: bool) -> Judgement | None:
    """Return None if the job ran to its end and its log is whole."""
    wrong_network, unproven_network = (job.wrong_network, job.unproven_network) if shows_nccl else (None, None)
    if job.failure and not scan.records:
        return Judgement("unproven", NOT_STARTED, f"The probe never started. {job.failure} See its log.")
    if found.failure and found.slow and not (job.failure or wrong_network):
        return Judgement("failed", THRESHOLD_VIOLATION, found.failure)
    if failure := found.failure or wrong_network:
        return Judgement("failed", STALLED if job.ending.kind == "stalled" else WORKLOAD_FAILED, failure)
    if gap := found.gap or unproven_network:
        return Judgement("unproven", "ResultUnproven", gap)
    return None
