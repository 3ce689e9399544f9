"""Reads the state of a job from what its runners have written. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...documents.request import Timeouts
from ...errors import some
from ...model.results import Ending
from ...model.state import ActiveJob
from ...units import format_duration
from ..base import START_MARGIN, Sighting, Task, Waiting, ending_of, wait_in_queue


@dataclass(frozen=True)
class Status:
    """One runner's, from catalog/hosts/runner.py. The first three are by node."""

    checked: dict[str, str] = field(default_factory=dict)  # its own set-up is done -> its host name
    ready: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # -> why it cannot be set up
    said: list[str] = field(default_factory=list)  # the last lines of its log
    stopped: str = ""  # by a "signal", at its "deadline", or for a "tenant"
    gave_way_to: str = ""  # that tenant's process
    code: int | None = None
    ended: float = 0
    size: int = 0  # of its whole log
    scheduler: str = ""  # what that said when the task had failed


@dataclass(frozen=True)
class Progress:
    """All that is known of a job on hosts."""

    name: str
    nodes: Sequence[str]
    tasks: Sequence[Task]
    statuses: Mapping[int, Status]  # by task
    working: int  # so many of the first tasks run the command, and the others serve them
    launcher: Status | None = None  # of a runner that starts the tasks' runners
    queued: str | None = None  # the scheduler's reason
    ending: Ending | None = None  # if the scheduler knows better than the runners
    settled: bool = True  # False: the scheduler may yet say that it ended the job itself
    lost: str = ""  # why its runners will write no more

    def merged(self, part: str) -> dict[str, str]:
        return {node: text for status in self.statuses.values() for node, text in getattr(status, part).items()}

    def task(self, index: int) -> Task | None:
        return next((task for task in self.tasks if task.index == index), None)


def sight(job: ActiveJob, seen: Progress, timeout: float, timeouts: Timeouts, now: float) -> Sighting:
    """Also moves the job's clocks along. Exits are looked at before clocks, so a finished job is never late."""
    ends = [seen.statuses.get(index, Status()) for index in range(seen.working)]
    if all(status.code == 0 and status.ready and not status.stopped for status in ends):
        return Sighting(ending_of("exited", "", seen.task(0)), seen.tasks, succeeded=True)
    state = seen.ending or _ended(seen) or _by_the_clock(job, seen, timeout, timeouts, now)
    if not (isinstance(state, Ending) and state.kind == "setup"):
        return Sighting(state, seen.tasks)
    refused = seen.merged("refused").keys()
    sound = seen.merged("checked").keys() - refused
    # If the first node reaches none of the others, the fault may be its own.
    cut_off = refused and refused <= seen.merged("checked").keys() and len(sound) < 2
    troubled = sorted(set(seen.nodes) - sound) if sound and not cut_off else []
    over = seen.lost or seen.ending or (seen.launcher or ends[0]).code is not None
    return Sighting(state, seen.tasks, troubled=troubled, unclear=not over and bool(set(seen.nodes) - sound - refused))


def _ended(seen: Progress) -> Ending | Waiting | None:
    for tenant in filter(None, (status.gave_way_to for status in seen.statuses.values())):
        return _disrupted(seen, f"It gave way to {tenant}.")
    for node, why in sorted(seen.merged("refused").items()):
        task = next((task for task in seen.tasks if task.node == node), seen.task(0))
        return replace(ending_of("setup", f"{node} could not be set up: {why}", task), node=node)
    runners = [*seen.statuses.items(), *([(0, seen.launcher)] if seen.launcher else [])]
    ended = [(index, status) for index, status in runners if status.code or (status.code == 0 and status.stopped)]
    if not ended:
        return _disrupted(seen, seen.lost) if seen.lost else None
    if not seen.settled:
        return Waiting("the scheduler to say how the job ended")
    # The others fail for want of the first, or are stopped because of it.
    index, first = min(ended, key=lambda each: (each[1].stopped == "signal", each[1] is seen.launcher, each[1].ended))
    task = seen.task(index)
    if first.stopped == "signal":
        return _disrupted(seen, f"It was stopped from outside, on {task.node if task else some(seen.nodes)}.")
    if len(seen.merged("ready")) < len(seen.nodes) and not (first.ready and seen.working > 1):
        said = " ".join(first.said).rstrip(".") or f"exit code {first.code}"
        return _setup_fault(seen, f"Job {seen.name} could not start on {some(seen.nodes)}: {said}.", task)
    if first.stopped:
        return ending_of("timeout", "", task)
    if len(seen.tasks) == 1 or (index == 0 and seen.working == 1):
        return ending_of("exited", "", task)
    return replace(
        ending_of("exited", f"Its task on {task and task.node} exited with code {first.code}.", task),
        exit_code=first.code,
    )


def _by_the_clock(job: ActiveJob, seen: Progress, timeout: float, timeouts: Timeouts, now: float) -> Ending | Waiting:
    if seen.queued is not None and not seen.statuses:
        return wait_in_queue(job, seen.name, seen.queued, timeouts.queue, now)
    unready = sorted(set(seen.nodes) - seen.merged("ready").keys())
    if job.running_since is None and not unready:
        job.running_since = now
    if job.running_since is not None:
        return (
            ending_of("timeout", "", seen.task(0))
            if now - job.running_since > timeout
            else Waiting("the test to finish")
        )
    if now - job.launched <= timeouts.start + START_MARGIN:
        return Waiting(f"the set-up on {some(unready)}")
    late = f"did not start on {some(unready)} within {format_duration(timeouts.start)}"
    return _setup_fault(seen, f"Job {seen.name} {late}. Put that right, or raise certify_start_timeout.", seen.task(0))


def _setup_fault(seen: Progress, message: str, task: Task | None) -> Ending:
    return replace(ending_of("setup", message, task), node=seen.nodes[0] if len(seen.nodes) == 1 else None)


def _disrupted(seen: Progress, message: str) -> Ending:
    return ending_of("disrupted", f"{message} That says nothing about the nodes; run the check again.", seen.task(0))
