"""Judges a job that is no benchmark of ours: by how it ended, and by the network that it used."""

from __future__ import annotations

from ...logs.training_summary import mean_bandwidths
from ...model.results import Judgement
from ...reasons import STALLED, WORKLOAD_FAILED
from ..ended import Ended
from .bus_bandwidth import judge_bandwidth, wrong_values


def judge_by_exit(job: Ended) -> Judgement:
    if wrong := wrong_values(job.first.nccl):
        return Judgement("failed", WORKLOAD_FAILED, wrong, corrupt=True)
    if (job.failure or job.wrong_network) and (fault := job.setup_fault()):
        return fault
    if job.failure:
        return Judgement("failed", STALLED if job.ending.kind == "stalled" else WORKLOAD_FAILED, job.failure)
    if job.check.bandwidth_profile:
        if not (bandwidths := mean_bandwidths(job.first.bandwidth)):
            return Judgement("unproven", "NotMeasured", "No line of its log matches its LogProfile's bandwidthResult.")
        return judge_bandwidth(job, bandwidths[-1])
    if job.wrong_network:
        return Judgement("failed", WORKLOAD_FAILED, job.wrong_network)
    if job.unproven_network:
        return Judgement("unproven", "ResultUnproven", job.unproven_network)
    return Judgement("passed")
