"""Job results for tests of verdicts and reports."""

from ansible_collections.readiness.gpu.plugins.module_utils.checks.ended import Ended
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import judge_job
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import kind_of
from ansible_collections.readiness.gpu.plugins.module_utils.documents.log_profile import LogProfileSpec
from ansible_collections.readiness.gpu.plugins.module_utils.logs.nccl import Bandwidth
from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Profiles
from ansible_collections.readiness.gpu.plugins.module_utils.logs.training_tasks import joined
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.measurement import Measurement
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending, Evidence, JobResult, Judgement

from .builders import CATALOG


def ended(plan, ending, *logs):
    """The plan's first job, with the logs of its first pods."""
    return ended_on(plan.checks[0], plan.checks[0].groups[0].nodes, ending, *logs)


def ended_on(check, nodes, ending, *logs):
    given = (check.training and check.training.profile, check.bandwidth_profile)
    profiles = Profiles(*(data and LogProfileSpec.model_validate(data) for data in given))
    scans = {index: kind_of(check).new_scans(check) for index in range(len(logs))}
    for index, log in enumerate(logs):
        for line in log.split("\n"):
            scans[index].feed("", line, profiles)
    attempts = joined(
        scans[0].training.attempts, scans[0 if kind_of(check).output == "probe" else len(logs) - 1].training.attempts
    )
    return Ended(check, nodes, ending, scans, attempts, signatures=CATALOG.signatures.setup_faults)


def judge(plan, ending, *logs):
    return judge_job(ended(plan, ending, *logs))


def result(group=0, status="passed", *, check=0, repeat=0, busbw=None, limit=None, message="It broke.", log=""):
    figures = [Measurement("busBandwidthGBps", busbw, "GB/s", limit, limit and status == "passed")] if busbw else []
    reason = "" if status == "passed" else "ThresholdViolation" if limit else "WorkloadFailed"
    bandwidth = busbw and Bandwidth((1 << 34) - 512, busbw / 2, busbw, busbw, 10)
    return JobResult(
        key=JobKey(check, repeat, group),
        ending=Ending("exited", "", "pod", "node", 0),
        judgement=Judgement(status, reason, "" if status == "passed" else message, figures, bandwidth, ["IB"]),
        started=100.0,
        finished=454.0,
        evidence=Evidence(f"evidence/{check}-{repeat}-{group}.log", "0" * 64, log),
    )
