"""Judges an ended job by the rules for whichever tool it ran."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..errors import ReadinessError
from ..limits.comparisons import compared
from ..limits.learned import held_against_history
from ..model.plan import Plan
from ..model.results import Ending, JobResult, Judgement
from ..reasons import DISRUPTED, NODE_UNHEALTHY, SETUP_FAILED
from .ended import Ended
from .kinds import kind_of

_SETTLED_BY_ENDING = {
    "setup": Judgement("setup", SETUP_FAILED),
    "disrupted": Judgement("unproven", DISRUPTED),
    "unhealthy": Judgement("unproven", NODE_UNHEALTHY),
}


def judge_ending(ending: Ending) -> Judgement | None:
    """Some endings settle the matter whatever the log says."""
    judgement = _SETTLED_BY_ENDING.get(ending.kind)
    return replace(judgement, message=ending.message) if judgement else None


def judge_job(job: Ended) -> Judgement:
    if settled := judge_ending(job.ending):
        return settled
    try:
        return kind_of(job.check).judge(job)
    except ReadinessError as error:
        return Judgement("unproven", "InvalidThresholdExpression", str(error), transports=job.transports)


def compare_jobs(plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
    """Hold the jobs against each other: first as each kind does, and then by their speeds. The history comes last."""
    by_kind: dict[str, list[JobResult]] = defaultdict(list)
    for result in results:
        by_kind[plan.checks[result.key.check].kind].append(result)
    held = {
        result.key: result
        for own in by_kind.values()
        for result in kind_of(plan.checks[own[0].key.check]).compare(plan, own)
    }
    return held_against_history(plan, compared(plan, [held.get(result.key, result) for result in results]))
