"""Joins the logs of a job's pods. Megatron prints checkpoints from its first rank, and steps from its last."""

from __future__ import annotations

from dataclasses import replace

from ..documents.log_profile import WorkerStrategy
from .training_records import Attempt, Event


def telling_tasks(strategy: WorkerStrategy, pods: int) -> tuple[int, int]:
    """The indices of the pod with the lifecycle's lines, and of that with the steps."""
    if strategy.type == "Single":
        return 0, 0
    index = {"first": 0, "last": pods - 1}
    return index[strategy.lifecycle_pod], index[strategy.training_step_pod]


def joined(lifecycle: list[Attempt], stepping: list[Attempt]) -> list[Attempt]:
    """The second pod's steps with the first pod's events."""
    if lifecycle is stepping or not any(attempt.steps for attempt in stepping):
        return [replace(attempt) for attempt in lifecycle]
    events = [event for attempt in lifecycle for event in attempt.events]
    attempts = [replace(attempt, events=[] if events else attempt.events) for attempt in stepping]
    for event in events:
        begun = [each for each in attempts[1:] if (each.first_time or 0) <= (event.time or 0)]
        attempt = (begun or attempts[:1])[-1]
        attempt.events.append(replace(event, steps_before=_steps_before(event, attempt)))
    first, last = attempts[0], attempts[-1]
    first.first_time = min(filter(None, (first.first_time, lifecycle[0].first_time)), default=None)
    last.last_time = max(filter(None, (last.last_time, lifecycle[-1].last_time)), default=None)
    last.stopped |= lifecycle[-1].stopped
    return attempts


def _steps_before(event: Event, attempt: Attempt) -> int:
    """By the step's number where the line has one, since the two nodes' clocks may differ."""
    if event.kind not in ("checkpoint_save", "checkpoint_done"):
        return 0
    if event.step is not None:
        return sum(step.step <= event.step for step in attempt.steps)
    return sum((step.time or 0) <= (event.time or 0) for step in attempt.steps)
