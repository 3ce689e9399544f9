"""Reads a job's progress from its logs, and turns an ended job into its result or its next attempt."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..checks.ended import Ended
from ..checks.judging import judge_job
from ..checks.log_gaps import with_gaps
from ..checks.nccl.judging import expected_rows
from ..checks.restarts import remedy
from ..checks.shared.stalls import grace, pace, silence_allowed, trial_patience
from ..logs.nccl import NcclScan
from ..logs.training_pods import joined
from ..logs.training_records import Attempt
from ..model.results import Ending, Interruption, JobResult, Judgement
from ..model.state import ActiveJob
from ..plan.budget import TRIAL_SECONDS
from ..schedulers.kubernetes.api.views import Pod
from ..schedulers.kubernetes.jobs.observing import Waiting, ending_of
from ..schedulers.run import Context
from ..units import format_duration
from .following import Following
from .trials import is_short


class Collecting:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.logs = Following(context)
        self._patience_at: tuple[int, float | None] = (-1, None)  # with so many results

    def progress(self, job: ActiveJob) -> str:
        logs = self.logs.so_far(job)
        if steps := [
            log.training.attempts[-1].steps[-1].step for log in logs.values() if log.training.attempts[-1].steps
        ]:
            return f", step {max(steps)}"
        rows = expected_rows(logs[0].nccl, self._context.plan.checks[job.key.check]) if 0 in logs else 0
        return f", row {logs[0].nccl.rows} of {rows}" if rows else ""

    def stall(self, job: ActiveJob, pods: Sequence[Pod]) -> Ending | None:
        """By the logs as far as they have been read. Also moves the job's clock of progress along."""
        check, now = self._context.plan.checks[job.key.check], time.time()
        if job.running_since is None:
            return None
        training, leader = check.training, next((pod for pod in pods if pod.index == 0), None)
        log = self.logs.so_far(job).get(0)
        patience = self._patience(job)
        if patience and now - job.running_since > patience + grace(log.nccl if log else NcclScan()):
            message = f"It was stopped after {format_duration(patience)}, five times as long as like jobs take."
            return ending_of("stalled", message, leader)
        if check.output == "nccl-tests" and not check.workload.own:
            return self._silent_sweep(job, now - job.running_since, leader)
        if not training or not training.stall_multiplier:
            return None
        found = pace(training, [log.training for log in self.logs.so_far(job).values()], now - job.running_since)
        if job.progressed is None or found.marks != job.marks:
            job.marks, job.progressed = found.marks, now
        if now - job.progressed <= found.allowance:
            return None
        stepping = self.logs.training_pods(job)[1]
        return ending_of(
            "stalled", found.complaint(now - job.progressed), next((p for p in pods if p.index == stepping), None)
        )

    def confirm_stall(self, job: ActiveJob, pods: Sequence[Pod]) -> Ending | None:
        """A log that lags or cannot be read is no stall."""
        if self.logs.catch_up(job, pods):
            job.progressed = None
        return self.stall(job, pods)

    def collect(self, job: ActiveJob, ending: Ending, pods: Sequence[Pod]) -> JobResult | ActiveJob | Waiting:
        """An ActiveJob is the next attempt."""
        context, (check, group) = self._context, self._context.plan.locate(job.key)
        job.ended, ending = job.ended or time.time(), replace(ending, message=context.secrets.blanked(ending.message))
        unread = self.logs.catch_up(job, pods, ending.index)
        if unread and ending.kind == "exited" and time.time() - job.ended < check.measurement_timeout:
            return Waiting(f"its log, which cannot be read ({unread})")
        nodes, logs = group.nodes or job.placed, self.logs.so_far(job)
        racks, addresses = context.plan.racks_spanned(nodes), {pod.address: pod.node for pod in pods if pod.node}
        ended = Ended(check, nodes, ending, logs, self._attempts(job, ending), racks, addresses)
        judgement = judge_job(ended, context.catalog.signatures.setup_faults)
        judgement = with_gaps(ended, judgement, self.logs.gaps(job, pods))
        if unread and ending.kind == "exited" and judgement.status != "failed":
            judgement = Judgement("unproven", "LogsUnavailable", f"Its log could not be read. {unread}")
        evidence = self.logs.evidence(job, passed=judgement.status == "passed")
        if again := remedy(ended, judgement, job.interruptions):
            interruption = Interruption(again, judgement.reason, judgement.message, list(evidence.values()))
            return ActiveJob(
                key=replace(job.key, attempt=job.key.attempt + 1),
                launched=time.time(),
                first_launched=job.first_launched or job.launched,
                interruptions=[*job.interruptions, interruption],
                history=list(ended.attempts) if again == "restart" else [],
            )
        telling = evidence.pop(ending.index, None)
        started, others = job.first_launched or job.launched, list(evidence.values())
        result = JobResult(
            job.key, ending, judgement, started, job.ended, telling, others, job.interruptions, job.placed
        )
        return replace(result, hints=_pointed_at(ended, pods)) if judgement.status == "failed" else result

    def _patience(self, job: ActiveJob) -> float | None:
        plan, results = self._context.plan, self._context.journal.results
        if not is_short(plan.checks[job.key.check]):
            return None
        if self._patience_at[0] != len(results):  # only one check is at work at a time
            like = {i for i, check in plan.stages(plan.parent(job.key.check)).items() if is_short(check)}
            passed = [r for r in results if r.key.check in like and r.judgement.status == "passed"]
            # A pilot moves less data than a trial may.
            pilots = {i for i in like if (stage := plan.checks[i].stage) and not stage.round}
            seconds = [r.finished - r.started + TRIAL_SECONDS * (r.key.check in pilots) for r in passed]
            self._patience_at = len(results), trial_patience(seconds)
        return self._patience_at[1]

    def _silent_sweep(self, job: ActiveJob, running: float, leader: Pod | None) -> Ending | None:
        log, now = self.logs.so_far(job).get(0), time.time()
        scan = log.nccl if log else NcclScan()
        if job.progressed is None or scan.rows != job.marks:
            job.marks, job.progressed = scan.rows, now
        silent = now - job.progressed
        if not (allowed := silence_allowed(scan, running - silent)) or silent <= allowed + grace(scan):
            return None
        return ending_of("stalled", f"It hung: no row for {format_duration(silent)}, after {scan.rows} rows.", leader)

    def _attempts(self, job: ActiveJob, ending: Ending) -> list[Attempt]:
        logs = self.logs.so_far(job)
        pods = [logs[index].training.attempts for index in self.logs.training_pods(job) if index in logs]
        if not self._context.plan.checks[job.key.check].training or not pods:
            return job.history
        attempts = joined(pods[0], pods[-1])
        last = attempts[-1]
        if ending.kind == "stalled" and last.steps and last.steps[-1].time and job.progressed:
            # The silence is lost work too, though no line marks its end.
            last.last_time = max(last.last_time or 0, last.steps[-1].time + time.time() - job.progressed)
        last.stopped |= ending.kind != "exited" or bool(ending.exit_code)
        return [*job.history, *attempts]


def _pointed_at(job: Ended, pods: Sequence[Pod]) -> list[str]:
    """The nodes whose ranks reported a CUDA failure, or else the one whose pod failed first."""
    hosts = {line.partition(":")[0].split(".")[0] for line in job.first.nccl.failures if "CUDA" in line}
    named = [pod.node for pod in pods if pod.node and pod.name.rpartition("-")[0] in hosts]
    return named or ([job.ending.node] if job.ending.node and job.check.workload.start == "each" else [])
