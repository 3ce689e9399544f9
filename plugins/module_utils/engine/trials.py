"""Writes trials and pilots out as checks, which the run loop starts like any other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..checks.kinds import kind_of
from ..model.job import Group
from ..model.plan import Check
from ..model.stages import Stage
from ..search.findings import Purpose
from ..search.trials import Trial

_PILOTS = 4
_FULL_LENGTH: tuple[Purpose, ...] = ("rerun", "bisection")


def pilot(check: Check, index: int) -> Check:
    """Several, since the fastest is the one to size by."""
    size = min(2, check.job_size)
    nodes = list(dict.fromkeys(node for group in check.groups for node in group.nodes))[: size * _PILOTS]
    starts = range(0, len(nodes) - size + 1, size)
    groups = [Group(f"pilot-{start // size}", nodes[start : start + size]) for start in starts]
    short = kind_of(check).pilot_form(_staged(check, Stage(index, 0, "pilot"), groups))
    return replace(short, ratings=None)


def stages(
    check: Check, index: int, number: int, trials: Sequence[Trial], sizes: set[int], speed: float
) -> list[Check]:
    """One round. The check's own shape has `sizes` nodes, and `speed` is the best GB/s that it has shown."""
    alike: dict[Stage, list[Group]] = defaultdict(list)
    for position, trial in enumerate(trials):
        long = trial.purpose in _FULL_LENGTH or check.job_size == 1
        own_shape = trial.purpose == "rerun" or (long and len(trial.nodes) in sizes)
        group = Group(f"round-{number}-{trial.purpose}-{position}", list(trial.nodes), partners=len(trial.partners))
        alike[Stage(index, number, trial.purpose, trial.nvlink, own_shape)].append(group)
    staged = [_staged(check, stage, groups) for stage, groups in alike.items()]
    if check.workload.own:  # the user's own command is never rewritten
        return staged
    return [kind_of(check).short_form(each, speed) if is_short(each) else each for each in staged]


def is_short(check: Check) -> bool:
    return bool(check.stage and not check.stage.own_shape and check.stage.purpose not in _FULL_LENGTH)


def _staged(check: Check, stage: Stage, groups: list[Group]) -> Check:
    staged = replace(check, stage=stage, groups=groups, scope=[], domains={}, repeats=1, retries=0, gap=None)
    staged = replace(staged, search=None, allowance=None, baseline={})
    staged = replace(staged, thresholds=check.thresholds if stage.own_shape else {})
    if stage.nvlink:
        return staged
    ratings = check.ratings and replace(check.ratings, nvlink_in_racks=False)
    return replace(staged, workload=staged.workload.with_variable("NCCL_MNNVL_ENABLE", "0"), ratings=ratings)
