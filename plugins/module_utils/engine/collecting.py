"""Reads a job's progress from its logs, and turns an ended job into its result or its next attempt."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..checks.ended import Ended
from ..checks.judging import judge_job
from ..checks.kinds import kind_of
from ..checks.log_gaps import with_gaps
from ..checks.restarts import remedy
from ..checks.shared.stalls import grace, trial_patience
from ..logs.training_records import Attempt
from ..logs.training_tasks import joined
from ..model.results import Ending, Interruption, JobResult, Judgement
from ..model.stages import TRIAL_SECONDS
from ..model.state import ActiveJob
from ..schedulers.base import Jobs, Sighting, Task, Waiting, ending_of
from ..schedulers.run import RunContext
from ..units import format_duration
from .following import Following
from .trials import is_short


class Collecting:
    def __init__(self, context: RunContext, jobs: Jobs) -> None:
        self._context, self._jobs = context, jobs
        self.logs = Following(context, jobs)
        self._patience_at: tuple[int, float | None] = (-1, None)  # with so many results

    def progress(self, job: ActiveJob) -> str:
        check = self._context.plan.checks[job.key.check]
        described = kind_of(check).describe_progress(check, self.logs.so_far(job))
        return described and f", {described}"

    def stall(self, job: ActiveJob, seen: Sighting) -> Ending | None:
        """Look for one in the logs as far as they have been read. This also moves the job's clock of progress along."""
        check, now = self._context.plan.checks[job.key.check], time.time()
        if job.running_since is None:
            return None
        kind, logs, running = kind_of(check), self.logs.so_far(job), now - job.running_since
        patience = self._patience(job)
        if patience and running > patience + (grace(logs[0].nccl) if 0 in logs else 0):
            message = f"It was stopped after {format_duration(patience)}, five times as long as like jobs take."
            return ending_of("stalled", message, seen.task(0))
        if (marks := kind.count_progress(check, logs)) != job.marks or job.progressed is None:
            job.marks, job.progressed = marks, now
        complaint = kind.find_stall(check, logs, running, now - job.progressed)
        return ending_of("stalled", complaint, seen.task(self.logs.training_tasks(job)[1])) if complaint else None

    def confirm_stall(self, job: ActiveJob, seen: Sighting) -> Ending | None:
        """A log that lags or cannot be read is no stall."""
        if self.logs.catch_up(job, seen.tasks):
            job.progressed = None
        return self.stall(job, seen)

    def collect(self, job: ActiveJob, ending: Ending, seen: Sighting) -> JobResult | ActiveJob | Waiting:
        """An ActiveJob is the next attempt."""
        context, (check, group) = self._context, self._context.plan.locate(job.key)
        job.ended, ending = (
            job.ended or time.time(),
            replace(ending, message=self._jobs.secrets.blanked(ending.message)),
        )
        unread = self.logs.catch_up(job, seen.tasks, ending.index)
        if unread and ending.kind == "exited" and time.time() - job.ended < check.measurement_timeout:
            return Waiting(f"its log, which cannot be read ({unread})")
        nodes, logs = group.nodes or job.placed, self.logs.so_far(job)
        racks, addresses = context.plan.racks_spanned(nodes), {t.address: t.node for t in seen.tasks if t.node}
        signatures = context.catalog.signatures.setup_faults
        ended = Ended(check, nodes, ending, logs, self._attempts(job, ending), racks, addresses, signatures)
        judgement = with_gaps(ended, judge_job(ended), self.logs.gaps(job, seen.tasks))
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
        return replace(result, hints=_pointed_at(ended, seen.tasks)) if judgement.status == "failed" else result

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

    def _attempts(self, job: ActiveJob, ending: Ending) -> list[Attempt]:
        logs = self.logs.so_far(job)
        tasks = [logs[index].training.attempts for index in self.logs.training_tasks(job) if index in logs]
        if not self._context.plan.checks[job.key.check].training or not tasks:
            return job.history
        attempts = joined(tasks[0], tasks[-1])
        last = attempts[-1]
        if ending.kind == "stalled" and last.steps and last.steps[-1].time and job.progressed:
            # The silence is lost work too, though no line marks its end.
            last.last_time = max(last.last_time or 0, last.steps[-1].time + time.time() - job.progressed)
        last.stopped |= ending.kind != "exited" or bool(ending.exit_code)
        return [*job.history, *attempts]


def _pointed_at(job: Ended, tasks: Sequence[Task]) -> list[str]:
    """The nodes whose ranks reported a CUDA or HIP failure, or else the one whose task failed first."""
    of_gpus = [line for line in job.first.nccl.failures if "CUDA" in line or "Test HIP" in line]
    hosts = {line.partition(":")[0].split(".")[0] for line in of_gpus}
    named = [task.node for task in tasks if task.node and task.host in hosts]
    return named or ([job.ending.node] if job.ending.node and job.check.workload.start == "each" else [])
