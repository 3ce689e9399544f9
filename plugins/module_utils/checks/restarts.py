"""Decides whether a job that did not pass is started again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..model.plan import Training
from ..model.results import Interruption, Judgement
from ..reasons import GPU_BUSY
from .ended import Ended
from .shared.training_steps import nan_loss


def remedy(job: Ended, judgement: Judgement, earlier: Sequence[Interruption]) -> Literal["restart", "retry"] | None:
    check, kind = job.check, job.ending.kind
    used = [interruption.remedy for interruption in earlier]
    if kind == "timeout" or nan_loss(job):  # a second try would only hide these
        return None
    if judgement.reason == GPU_BUSY and not used:
        return "retry"
    cut_short = kind == "disrupted" or (judgement.status == "failed" and job.failure)
    if cut_short and used.count("restart") < check.max_restarts and (not check.training or _saved(job, check.training)):
        return "restart"
    return "retry" if judgement.status == "failed" and used.count("retry") < check.retries else None


def _saved(job: Ended, training: Training) -> bool:
    confirms = "checkpointDone" in training.profile["patterns"]
    return any(
        event.step != 0
        and (event.kind == "checkpoint_done" or (event.kind == "checkpoint_save" and (event.seconds or not confirms)))
        for attempt in job.attempts
        for event in attempt.events
    )
