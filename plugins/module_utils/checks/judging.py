"""Judges an ended job by the rules for whichever tool it ran."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..documents.catalog import Signature
from ..errors import ReadinessError, some
from ..model.plan import Plan
from ..model.results import Ending, JobResult, Judgement
from ..reasons import NODE_UNHEALTHY, SETUP_FAILED
from .dcgm import judging as dcgm_verdict
from .ended import Ended
from .gemm import judging as gemm
from .nccl import judging as nccl
from .shared import exit_status as workload
from .shared import probe_judgement as probing
from .shared import training_steps as training

_NOT_THE_TEST_S_DOING = {
    "setup": Judgement("setup", SETUP_FAILED),
    "disrupted": Judgement("unproven", "Disrupted"),
    "unhealthy": Judgement("unproven", NODE_UNHEALTHY),
}


def judge_ending(ending: Ending) -> Judgement | None:
    """Some endings settle the matter whatever the log says."""
    judgement = _NOT_THE_TEST_S_DOING.get(ending.kind)
    return replace(judgement, message=ending.message) if judgement else None


def judge_job(job: Ended, signatures: Sequence[Signature]) -> Judgement:
    if settled := judge_ending(job.ending):
        return settled
    if scan := job.first.dcgm:
        return replace(dcgm_verdict.judge(job.check, job.ending, scan), devices=dcgm_verdict.serial_numbers(scan))
    try:
        if job.check.probe:
            return probing.judge(job, job.check.probe, signatures)
        tool = {"nccl-tests": nccl, "gemm": gemm}.get(job.check.output, workload)
        judgement: Judgement = tool.judge(job, signatures)
        if job.check.training:
            judgement = training.judge(job, job.check.training, judgement)
    except ReadinessError as error:
        judgement = Judgement("unproven", "InvalidThresholdExpression", str(error))
    return replace(judgement, transports=job.transports)


def credible(plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
    """Jobs on different nodes that report the same GPU reached the same host engine. They neither pass nor fail."""
    seen_from: dict[str, set[str]] = defaultdict(set)
    for result in results:
        for device in result.judgement.devices:
            seen_from[device].update(result.nodes(plan))

    def checked(result: JobResult) -> JobResult:
        shared = next((device for device in result.judgement.devices if len(seen_from[device]) > 1), None)
        if not shared:
            return result
        message = (
            f"GPU {shared} was reported from {some(sorted(seen_from[shared]))}, so they reached one host engine. "
            "Set dcgmHost to an address that leads to each node's own."
        )
        return replace(result, judgement=Judgement("unproven", "HostEngineShared", message))

    return [checked(result) for result in results]
