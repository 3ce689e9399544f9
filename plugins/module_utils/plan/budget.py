"""Fits checks into a time. Sweeps and training are cut short; nothing is made longer than its options say."""

from __future__ import annotations

import math
from dataclasses import replace

from ..checks.kinds import kind_of
from ..errors import ReadinessError, some
from ..model.plan import Allowance, Check, Plan
from ..model.stages import TRIAL_SECONDS
from ..units import format_duration
from .pairwise import measures_each_node

START_SECONDS = 45  # for a job to start and go, with the images there
_LEAST_SECONDS = 10


def allow(check: Check, seconds: float) -> Check:
    """`seconds` are for all of its load, which may take several turns."""
    if not _can_be_cut(check):
        return check
    own = kind_of(check).load_seconds(check)
    uncut = check.allowance or Allowance(0, None if own == math.inf else own)
    # A job that runs at half speed should be called slow, not hung.
    patient = math.inf if check.spare else check.timeout / 2.5
    each = min(seconds / _turns(check), patient, uncut.longest or math.inf)
    return kind_of(check).cut(replace(check, allowance=replace(uncut, seconds=each)), each)


def needs_pilot(check: Check) -> bool:
    return bool(check.groups and check.allowance and not check.allowance.piloted and kind_of(check).needs_pilot(check))


def cut_by_pilot(check: Check, speed: float) -> Check:
    if not check.allowance:
        return check
    piloted = replace(check, allowance=replace(check.allowance, piloted=True))
    return kind_of(check).cut(piloted, check.allowance.seconds, speed)


def within_budget(plan: Plan, budget: float | None) -> Plan:
    if not budget:
        return plan
    checks = plan.runnable
    if unknown := [check.entry for check in checks if not _can_be_cut(check) and check.seconds is None]:
        raise ReadinessError(
            f"certify_time_budget cannot size {some(unknown)}, whose length is not known. Remove the budget, and "
            "set timeoutPerJob."
        )
    cuttable = [check for check in checks if _can_be_cut(check)]
    fixed = [check for check in checks if not _can_be_cut(check)]
    taken = _overhead([allow(check, 1) for check in checks]) + sum((c.seconds or 0) * _turns(c) for c in fixed)
    least = sum(map(_least, cuttable))
    if budget < taken + least:
        slowest = max(fixed, key=lambda check: check.seconds or 0, default=None)
        hint = f", or leave out {slowest.entry}" if slowest and len(checks) > 1 else ""
        raise ReadinessError(
            f"certify_time_budget is {format_duration(budget)}, but these checks need at least "
            f"{format_duration(math.ceil((taken + least) / 60) * 60)}. Raise it{hint}."
        )
    spare = (budget - taken - least) / (sum(map(_weight, cuttable)) or 1)
    return replace(plan, checks=[allow(check, _least(check) + spare * _weight(check)) for check in plan.checks])


def planned_seconds(plan: Plan) -> float | None:
    """At most, on a healthy cluster that has the images. None unless every check's length is known."""
    checks = plan.runnable
    if any(check.seconds is None for check in checks):
        return None
    loads = [max(check.seconds or 0, check.allowance.seconds if check.allowance else 0) for check in checks]
    return _overhead(checks) + sum(load * _turns(check) for load, check in zip(loads, checks, strict=True))


def _overhead(checks: list[Check]) -> float:
    searches = [check.search for index, check in enumerate(checks) if measures_each_node(checks, index)]
    # Within NVLink domains, the pairs run once more through the NICs.
    screening = sum(search.rounds * (2 if search.nvlink_domains else 1) for search in searches if search)
    trials = sum(map(needs_pilot, checks)) + screening
    return START_SECONDS * sum(map(_turns, checks)) + (START_SECONDS + TRIAL_SECONDS) * trials


def _turns(check: Check) -> int:
    """Jobs that cannot run side by side."""
    sharing = sum(group.name.endswith("-overflow") for group in check.groups)
    apart = len(check.groups) - sharing
    return check.repeats * max(1, math.ceil(apart / (check.max_concurrent or apart or 1)) + bool(sharing))


def _can_be_cut(check: Check) -> bool:
    return bool(check.groups and not check.workload.own and kind_of(check).load_seconds(check))


def _least(check: Check) -> float:
    return _turns(check) * (60 if check.training else _LEAST_SECONDS)


def _weight(check: Check) -> float:
    """A suite's times keep their proportions."""
    return check.allowance.seconds * _turns(check) if check.allowance else 60
