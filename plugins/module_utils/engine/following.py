"""Reads the logs of a job's pods: in the background while it runs, and to their end on demand."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..documents.log_profile import LogProfileSpec
from ..logs.scans import Profiles, Scans
from ..logs.training_pods import telling_pods
from ..model.results import Evidence
from ..model.state import ActiveJob, LogState
from ..schedulers.kubernetes.api.client import Object
from ..schedulers.kubernetes.api.logs import LogSource
from ..schedulers.kubernetes.api.refusals import ApiError, UnreachableError
from ..schedulers.kubernetes.api.views import Pod
from ..schedulers.kubernetes.objects.naming import JobKey
from ..schedulers.run import Context
from ..units import parse_time
from .evidence import ROTATION_SECONDS, LogReader, evidence_of, evidence_path

_MOST_FOLLOWED = 32  # logs grow with ranks, and only a few large jobs fit a cluster at once
_FOLLOW_AFTER = 1.0


class Following:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._readers: dict[JobKey, dict[int, LogReader]] = {}
        self._profiles = [
            Profiles(_profile(check.training.profile if check.training else None), _profile(check.bandwidth_profile))
            for check in context.plan.asked
        ]

    def training_pods(self, job: ActiveJob) -> tuple[int, int]:
        """The indices of the pod with the lifecycle's lines, and of that with the steps."""
        (check, group), profile = self._context.plan.locate(job.key), self._profiles_of(job).training
        # mpirun gathers every rank's output in the first pod.
        return (
            telling_pods(profile.worker_strategy, group.size) if profile and check.workload.start == "each" else (0, 0)
        )

    def follow(self, job: ActiveJob, pods: Sequence[Pod]) -> None:
        running = job.running_since is not None and time.time() - job.running_since > _FOLLOW_AFTER
        if running and job.key not in self._readers and len(self._readers) < _MOST_FOLLOWED:
            self._readers[job.key] = {pod.index: self._reader(job, pod) for pod in self._telling(job, pods)}
            for reader in self._readers[job.key].values():
                reader.follow()

    def stop(self, job: ActiveJob) -> None:
        for index, reader in self._readers.pop(job.key, {}).items():
            reader.stop()
            job.logs[index] = reader.state

    def note_progress(self, job: ActiveJob) -> None:
        """Puts how far its logs are read into the state, while the reading goes on."""
        job.logs |= {index: reader.snapshot() for index, reader in self._readers.get(job.key, {}).items()}

    def gaps(self, job: ActiveJob, pods: Sequence[Pod]) -> list[tuple[int, int]]:
        found = [gap for state in job.logs.values() for gap in state.cursor.gaps]
        found += [gap for pod in pods if pod.index in job.logs and (gap := lost_start(job.logs[pod.index], pod))]
        return sorted(set(found))

    def so_far(self, job: ActiveJob) -> dict[int, Scans]:
        states = job.logs | {index: reader.state for index, reader in self._readers.get(job.key, {}).items()}
        return {index: state.scans for index, state in states.items()}

    def catch_up(self, job: ActiveJob, pods: Sequence[Pod], also: int = 0) -> str:
        """Reads the logs that tell of the job, and that of pod `also`. Returns why one could not be read."""
        self.stop(job)
        trouble = ""
        for pod in self._telling(job, pods, also):
            reader = self._reader(job, pod)
            try:
                reader.read()
            except (ApiError, UnreachableError) as error:
                trouble = f"{error} Check that `kubectl logs` works for pods on {pod.node}."
            job.logs[pod.index] = reader.state
        return trouble

    def evidence(self, job: ActiveJob, *, passed: bool) -> dict[int, Evidence]:
        found = {
            index: evidence_of(self._context.output_dir, self._path(job, index), state, passed=passed)
            for index, state in sorted(job.logs.items())
        }
        return {index: evidence for index, evidence in found.items() if evidence}

    def _profiles_of(self, job: ActiveJob) -> Profiles:
        return self._profiles[self._context.plan.parent(job.key.check)]

    def _telling(self, job: ActiveJob, pods: Sequence[Pod], also: int = 0) -> list[Pod]:
        wanted = {0, also, *self.training_pods(job)}
        return [pod for pod in pods if pod.index in wanted and pod.node]

    def _path(self, job: ActiveJob, index: int) -> str:
        return evidence_path(self._context.run, self._context.plan, job.key, index)

    def _reader(self, job: ActiveJob, pod: Pod) -> LogReader:
        context, check = self._context, self._context.plan.checks[job.key.check]
        container = pod.container if pod.initialising else check.log_container
        watched = 0.0 if job.resumed else job.running_since or job.launched
        state = job.logs.get(pod.index) or LogState(Scans.of(check.output), watched=watched)
        file = context.output_dir / self._path(job, pod.index)
        source = LogSource(context.run.namespace, pod.name, container)
        return LogReader(context.client, source, file, state, self._profiles_of(job), context.secrets)


def lost_start(log: LogState, pod: Pod) -> tuple[int, int] | None:
    """A log that was not read from the start, and begins late or is empty, may have been rotated meanwhile."""
    if not (log.late and pod.started):
        return None
    started = round(parse_time(pod.started))
    until = log.cursor.began or round(parse_time(pod.finished) if pod.finished else time.time())
    return (started, until) if until - started > ROTATION_SECONDS else None


def _profile(data: Object | None) -> LogProfileSpec | None:
    return LogProfileSpec.model_validate(data) if data else None
