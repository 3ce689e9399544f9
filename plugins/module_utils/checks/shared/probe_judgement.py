"""Turns what a probe's judge made of a job into that job's judgement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...documents.catalog import Signature
from ...documents.standards import Standards
from ...logs.nccl import Bandwidth
from ...logs.probes import Exchanges, ProbeScan
from ...model.assessment import Assessment, Probed, Symptom
from ...model.plan import Probe
from ...model.results import Judgement
from ...plan.screening import HARDWARE
from ...reasons import NOT_STARTED, STALLED, THRESHOLD_VIOLATION, WORKLOAD_FAILED
from ..collectives import kind as collectives
from ..ended import Ended
from ..nccl.judging import judge_bandwidth
from . import training_steps as training
from .probe_assessment import assess

_MOST_TOLD = 3


def judge(job: Ended, probe: Probe, signatures: Sequence[Signature]) -> Judgement:
    scan, others = job.first.probe or ProbeScan(), [log.probe for index, log in job.logs.items() if index and log.probe]
    gpus = probe.installed if job.nodes[0] in probe.short else job.check.workload.gpus
    standards, nic_cap = (
        Standards.model_validate(probe.standards),
        job.check.ratings.nic_cap if job.check.ratings else 0,
    )
    found = assess(probe.name, Probed(scan, job.nodes, gpus, standards, nic_cap), job.failure, others)
    if (found.failure or found.gap or job.wrong_network) and (fault := job.setup_fault(signatures)):
        return fault
    judgement = _apart_from_symptoms(job, found, scan)
    if job.check.training and scan.records:
        judgement = training.judge(job, job.check.training, judgement)
    if found.on_cpu and not probe.simulated and judgement.status == "passed":
        message = "It ran on CPUs, which says nothing of the GPUs. Remove PROBE_DEVICE from `env`."
        judgement = replace(judgement, status="unproven", reason="ResultUnproven", message=message)
    judgement = replace(
        judgement,
        measurements=judgement.measurements + found.measurements,
        transports=["Socket"] if found.on_cpu and len(job.nodes) > 1 else job.transports,  # gloo's
    )
    return with_assessment(judgement, found)


def with_assessment(judgement: Judgement, found: Assessment) -> Judgement:
    """Takes in what is new in it."""
    known = judgement.assessment.faults if judgement.assessment else []
    judgement = replace(judgement, assessment=replace(found, measurements=[]), corrupt=found.corrupt)
    if new := [fault for fault in found.faults if fault not in known]:
        message = f"{told(new)} {judgement.message if judgement.status == 'failed' else ''}".strip()
        return replace(judgement, status="failed", reason=HARDWARE, message=message)
    if found.failure and judgement.status == "passed":
        return replace(judgement, status="failed", reason=WORKLOAD_FAILED, message=found.failure)
    if found.gap and judgement.status == "passed":
        return replace(judgement, status="unproven", reason="ResultUnproven", message=found.gap)
    return judgement


def told(symptoms: Sequence[Symptom], *, naming_nodes: bool = True) -> str:
    sentences = [f"{each.node}: {each.message}" if naming_nodes else each.message for each in symptoms[:_MOST_TOLD]]
    return " ".join(sentences) + f" And {len(symptoms) - _MOST_TOLD} more." * (len(symptoms) > _MOST_TOLD)


def _apart_from_symptoms(job: Ended, found: Assessment, scan: ProbeScan) -> Judgement:
    if job.failure and not scan.records:
        return Judgement("unproven", NOT_STARTED, f"The probe never started. {job.failure} See its log.")
    if found.failure and found.slow and not (job.failure or job.wrong_network):
        return Judgement("failed", THRESHOLD_VIOLATION, found.failure)
    if failure := found.failure or job.wrong_network:
        return Judgement("failed", STALLED if job.ending.kind == "stalled" else WORKLOAD_FAILED, failure)
    if gap := found.gap or job.unproven_network:
        return Judgement("unproven", "ResultUnproven", gap)
    if ranks := scan.all(Exchanges):
        slowest = collectives.slowest(ranks, collectives.ALL_REDUCE)
        bus = collectives.bus_bandwidth(collectives.ALL_REDUCE, len(ranks), slowest)
        return judge_bandwidth(
            job, Bandwidth(slowest.bytes, round(slowest.bytes / slowest.seconds / 1e9, 4), bus, bus, 1)
        )
    return Judgement("passed")
