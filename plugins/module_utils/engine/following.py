"""Reads the logs of a job's tasks: in the background while it runs, and to their end on demand."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial

from pydantic import TypeAdapter

from ..checks.kinds import kind_of
from ..documents.log_profile import LogProfileSpec
from ..errors import ReadinessError
from ..logs.scans import Profiles, Scans
from ..logs.training_tasks import telling_tasks
from ..model.job import JobKey, Object
from ..model.results import Evidence
from ..model.state import ActiveJob, LogState
from ..schedulers.base import Jobs, Task
from ..schedulers.run import RunContext
from .evidence import LogReader, evidence_of, evidence_path

_MOST_FOLLOWED = 32  # logs grow with ranks, and only a few large jobs fit a cluster at once
_FOLLOW_AFTER = 1.0


class Following:
    def __init__(self, context: RunContext, jobs: Jobs) -> None:
        self._context, self._jobs = context, jobs
        for job in context.state.active:  # the journal holds each kind's reader as plain data
            for scans in (log.scans for log in job.logs.values()):
                if (reader := kind_of(context.plan.checks[job.key.check]).reader) and isinstance(scans.own, dict):
                    scans.own = TypeAdapter(reader).validate_python(scans.own)
        self._readers: dict[JobKey, dict[int, LogReader]] = {}
        self._profiles = [
            Profiles(_profile(check.training.profile if check.training else None), _profile(check.bandwidth_profile))
            for check in context.plan.asked
        ]

    def training_tasks(self, job: ActiveJob) -> tuple[int, int]:
        """The indices of the task with the lifecycle's lines, and of that with the steps."""
        (check, group), profile = self._context.plan.locate(job.key), self._profiles_of(job).training
        # mpirun gathers every rank's output in the first task.
        return (
            telling_tasks(profile.worker_strategy, group.size) if profile and check.workload.start == "each" else (0, 0)
        )

    def follow(self, job: ActiveJob, tasks: Sequence[Task]) -> None:
        running = job.running_since is not None and time.time() - job.running_since > _FOLLOW_AFTER
        if running and job.key not in self._readers and len(self._readers) < _MOST_FOLLOWED:
            self._readers[job.key] = {task.index: self._reader(job, task) for task in self._telling(job, tasks)}
            for reader in self._readers[job.key].values():
                reader.follow()

    def stop(self, job: ActiveJob) -> None:
        for index, reader in self._readers.pop(job.key, {}).items():
            reader.stop()
            job.logs[index] = reader.state

    def note_progress(self, job: ActiveJob) -> None:
        """Puts how far its logs are read into the state, while the reading goes on."""
        job.logs |= {index: reader.snapshot() for index, reader in self._readers.get(job.key, {}).items()}

    def gaps(self, job: ActiveJob, tasks: Sequence[Task]) -> list[tuple[int, int]]:
        read = [task for task in tasks if task.index in job.logs]
        return sorted({gap for task in read for gap in self._jobs.log_gaps(job, task, job.logs[task.index])})

    def so_far(self, job: ActiveJob) -> dict[int, Scans]:
        states = job.logs | {index: reader.state for index, reader in self._readers.get(job.key, {}).items()}
        return {index: state.scans for index, state in states.items()}

    def catch_up(self, job: ActiveJob, tasks: Sequence[Task], also: int = 0) -> str:
        """Reads the logs that tell of the job, and that of task `also`. Returns why one could not be read."""
        self.stop(job)
        trouble = ""
        for task in self._telling(job, tasks, also):
            reader = self._reader(job, task)
            try:
                reader.read()
            except ReadinessError as error:
                trouble = str(error)
            job.logs[task.index] = reader.state
        return trouble

    def evidence(self, job: ActiveJob, *, passed: bool) -> dict[int, Evidence]:
        found = {
            index: evidence_of(self._context.output_dir, self._path(job, index), state, passed=passed)
            for index, state in sorted(job.logs.items())
        }
        return {index: evidence for index, evidence in found.items() if evidence}

    def _profiles_of(self, job: ActiveJob) -> Profiles:
        return self._profiles[self._context.plan.parent(job.key.check)]

    def _telling(self, job: ActiveJob, tasks: Sequence[Task], also: int = 0) -> list[Task]:
        wanted = {0, also, *self.training_tasks(job)}
        return [task for task in tasks if task.index in wanted and task.node]

    def _path(self, job: ActiveJob, index: int) -> str:
        return evidence_path(self._context.run, self._context.plan, job.key, index)

    def _reader(self, job: ActiveJob, task: Task) -> LogReader:
        kind = kind_of(self._context.plan.checks[job.key.check])
        watched = 0.0 if job.resumed else job.running_since or job.launched
        state = job.logs.get(task.index) or LogState(
            kind.new_scans(self._context.plan.checks[job.key.check]), watched=watched
        )
        file = self._context.output_dir / self._path(job, task.index)
        return LogReader(
            partial(self._jobs.open_log, job, task), file, state, self._profiles_of(job), self._jobs.secrets
        )


def _profile(data: Object | None) -> LogProfileSpec | None:
    return LogProfileSpec.model_validate(data) if data else None
