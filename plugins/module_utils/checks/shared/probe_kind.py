"""What the kinds have in common whose command is one of catalog/probes/."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from ...documents.standards import Limits, Standards
from ...logs.probes import Error, OfGpu, ProbeScan
from ...model.assessment import Assessment
from ...model.job import Object
from ...model.plan import Check, Plan
from ...model.results import JobResult, Judgement
from ..base import Draft, Kind, details_of, with_details
from ..ended import Ended
from .flags import with_flag
from .probe_assessment import assess_fully
from .probe_comparison import Assessed, along_rails, assessed_by_check, assessment_of, reassessed
from .probe_judgement import judge_without_symptoms, with_assessment
from .symptoms import Probed
from .training_steps import judge_training

_SECONDS_FLAG = "--seconds"


@dataclass(frozen=True)
class ProbeDetails:
    standards: Object  # catalog/cards.yml and xids.yml
    simulated: bool = False  # only then may CPUs stand in for GPUs
    settings: Object = field(default_factory=dict)


class ProbeKind(Kind):
    """A subclass assesses the probe's records. This class checks that none is missing, and makes the judgement."""

    reader = ProbeScan
    shows_nccl = True
    owed: ClassVar[type[OfGpu] | None] = None  # the record that every GPU must give
    spare_seconds: ClassVar[float | None] = None  # that its default timeout leaves beside its load

    @property
    def output(self) -> str:
        return "probe"

    def assess(self, job: Probed) -> Assessment:
        raise NotImplementedError

    def judge_speed(self, job: Ended, scan: ProbeScan) -> Judgement:
        """Judge a job in which nothing else is wrong."""
        return Judgement("passed")

    def gpus_owed(self, job: Ended) -> int:
        return job.check.workload.gpus

    def hold_against_peers(self, jobs: Assessed, limits: Limits) -> list[Assessment]:
        return [found for _, found in jobs]

    def complete(self, check: Check, draft: Draft) -> Check:
        catalog, expected = draft.catalog, draft.request.expect
        standards = {"cards": catalog.cards.dumped(), "xids": catalog.xids.dumped()}
        if check.workload.vendor == "amd" and catalog.amdgpu:
            standards["amdgpu"] = catalog.amdgpu.dumped()
        standards["cards"]["limits"]["peerGap"] = draft.request.tolerance
        standards["stated"] = {
            "tflops": expected.gpu_tflops,
            "hostBandwidth": expected.host_bandwidth,
            "networkBandwidth": expected.network_bandwidth,
            "share": catalog.figures.pass_share,
        }
        simulated = all(node.simulated for node in draft.nodes)
        check = with_details(check, ProbeDetails(standards, simulated, dict(draft.options.settings)))
        check = replace(check, spare=None if draft.options.timeout_per_job else self.spare_seconds)
        return self.cut(check, self.load_seconds(check) or 0)

    def notes(self, check: Check, draft: Draft) -> list[str]:
        too_short = check.timeout <= (self.load_seconds(check) or 0)
        return ["timeoutPerJob is shorter than its load; raise it, or lower exitDurationMins"] if too_short else []

    def load_seconds(self, check: Check) -> float | None:
        value = dict(itertools.pairwise(check.workload.command)).get(_SECONDS_FLAG, "")
        return (float(value) or None) if value.isdecimal() else None

    def cut(self, check: Check, seconds: float, speed: float = 0) -> Check:
        if not self.load_seconds(check):
            return check
        whole = max(1, int(seconds))
        training = check.training and replace(check.training, seconds=whole)
        timeout = whole + check.spare if check.spare else check.timeout
        return replace(with_flag(check, _SECONDS_FLAG, whole), training=training, seconds=whole, timeout=timeout)

    def judge(self, job: Ended) -> Judgement:
        details, scan = details_of(job.check, ProbeDetails), job.first.own or ProbeScan()
        nic_cap = job.check.ratings.nic_cap if job.check.ratings else 0
        standards = Standards.model_validate(details.standards)
        probed = Probed(scan, job.nodes, self.gpus_owed(job), standards, nic_cap, details.settings, job.check.details)
        scans = [log.own for log in job.logs.values()]
        found = assess_fully(self.assess, self.owed, probed, job.failure, scans)
        if (found.failure or found.gap or (self.shows_nccl and job.wrong_network)) and (
            fault := job.setup_fault(_error_messages(scans))
        ):
            return fault
        judgement = judge_without_symptoms(job, found, scan, self.shows_nccl) or self.judge_speed(job, scan)
        if job.check.training and scan.records:
            judgement = judge_training(job, job.check.training, judgement)
        if found.on_cpu and not details.simulated and judgement.status == "passed":
            message = "It ran on CPUs, which says nothing of the GPUs. Remove PROBE_DEVICE from `env`."
            judgement = replace(judgement, status="unproven", reason="ResultUnproven", message=message)
        judgement = replace(
            judgement,
            measurements=judgement.measurements + found.measurements,
            transports=["Socket"] if found.on_cpu and len(job.nodes) > 1 else job.transports,  # gloo's
        )
        return with_assessment(judgement, found)

    def compare(self, plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
        held = (self.among_peers(plan, own) for own in assessed_by_check(plan, results))
        return [result for own in held for result in along_rails(plan, own)]

    def among_peers(self, plan: Plan, results: list[JobResult]) -> list[JobResult]:
        check = plan.checks[plan.parent(results[0].key.check)]
        if check.workload.start != "alone":
            return results
        limits = Standards.model_validate(details_of(check, ProbeDetails).standards).cards.limits
        jobs = [(r.nodes(plan)[0], replace(assessment_of(r), measurements=r.judgement.measurements)) for r in results]
        return [
            reassessed(replace(result, judgement=replace(result.judgement, measurements=found.measurements)), found)
            for result, found in zip(results, self.hold_against_peers(jobs, limits), strict=True)
        ]


def _error_messages(scans: Sequence[ProbeScan]) -> list[str]:
    return [str(record.get("message")) for scan in scans for record in scan.records.get(Error.kind, [])]
