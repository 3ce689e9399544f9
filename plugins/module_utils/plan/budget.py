"""Fits checks into a time. Sweeps and training are cut short; nothing is made longer than its options say."""

from __future__ import annotations

import math
from dataclasses import replace

from ..checks.nccl.sweep import Allowance, Sweep, with_flags
from ..checks.shared.probe_kind import lasting, load_seconds
from ..errors import ReadinessError, some
from ..limits.expected import expect
from ..model.plan import Check, Plan
from ..units import format_duration
from .pairwise import measures_each_node

START_SECONDS = 45  # for a job's pods to start and go, with the images there
TRIAL_SECONDS = 10
_LEAST_SECONDS = 10
_EXIT_FLAG = "--exit-duration-in-mins"
# GB/s, until a pilot has run.
_GUESS_FOR_TCP, _GUESS_FOR_RDMA, _GUESS_IN_NODE = 0.5, 10.0, 5.0


def allow(check: Check, seconds: float) -> Check:
    """`seconds` are for all of its load, which may take several turns."""
    if not _can_be_cut(check):
        return check
    longest = check.training.seconds if check.training else check.seconds if check.probe else None
    uncut = check.allowance or Allowance(0, Sweep.of(check.workload.command), longest)
    # A job that runs at half speed should be called slow, not hung.
    patient = math.inf if check.probe and check.probe.spare else check.timeout / 2.5
    each = min(seconds / _turns(check), patient, uncut.longest or math.inf)
    return cut(replace(check, allowance=replace(uncut, seconds=each)), guess(check))


def cut(check: Check, busbw: float) -> Check:
    """To its allowance, on a fabric of that speed."""
    if not (allowance := check.allowance):
        return check
    if check.probe:
        return lasting(check, allowance.seconds)
    if not allowance.whole:
        return _cut_training(check, allowance.seconds)
    ranks = max(2, check.job_size * check.workload.gpus)
    # A threshold was written for the largest size.
    sweep = allowance.whole.cut_to(allowance.seconds, ranks, busbw, keep_size=bool(check.thresholds))
    return replace(with_sweep(check, sweep), seconds=sweep.seconds(ranks, busbw))


def with_sweep(check: Check, sweep: Sweep) -> Check:
    workload = replace(check.workload, command=sweep.written_into(check.workload.command))
    return replace(check, workload=workload, max_bytes=sweep.max_bytes, cycles=sweep.cycles)


def guess(check: Check) -> float:
    if check.job_size > 1 or check.through_nics:
        return _GUESS_FOR_RDMA if check.workload.nics.rdma else _GUESS_FOR_TCP
    figure = expect(check, 1, 1, 1 << 34)
    return figure.value if figure.firm else _GUESS_IN_NODE


def needs_pilot(check: Check) -> bool:
    if not check.groups or not check.allowance or not check.allowance.whole or check.allowance.piloted:
        return False
    return check.job_size > 1 or not expect(check, 1, 1, 1 << 34).firm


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
    command = check.workload.command
    if check.workload.own or not check.groups:
        return False
    if check.probe:
        return bool(load_seconds(command))
    return bool(Sweep.of(command)) if check.output == "nccl-tests" else bool(check.training) and _EXIT_FLAG in command


def _least(check: Check) -> float:
    return _turns(check) * (60 if check.training else _LEAST_SECONDS)


def _weight(check: Check) -> float:
    """A suite's times keep their proportions."""
    return check.allowance.seconds * _turns(check) if check.allowance else 60


def _cut_training(check: Check, seconds: float) -> Check:
    if not check.training:
        return check
    minutes = max(1, int(seconds // 60))
    workload = replace(check.workload, command=with_flags(check.workload.command, {_EXIT_FLAG: str(minutes)}))
    training = replace(check.training, seconds=60.0 * minutes)
    return replace(check, workload=workload, training=training, seconds=training.seconds)
