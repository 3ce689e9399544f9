"""Writes trials and pilots out as checks, which the run loop starts like any other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..checks.nccl.sweep import Sweep, with_flags
from ..checks.shared.probe_kind import lasting
from ..limits.expected import expect
from ..model.plan import Check, Group
from ..model.stages import Stage
from ..plan.budget import TRIAL_SECONDS, with_sweep
from ..search.findings import Purpose
from ..search.trials import Trial

_TRIAL_BYTES = 2 << 30
_PILOT_BYTES = 64 << 20
_PILOTS = 4
_TRIAL_STEPS = 50  # of training
_TRIAL_TRAINING_SECONDS = 30
_LONGEST_TRIAL = 600.0
_FULL_LENGTH: tuple[Purpose, ...] = ("rerun", "bisection")


def pilot(check: Check, index: int) -> Check:
    """Several, since the fastest is the one to size by."""
    size = min(2, check.job_size)
    nodes = list(dict.fromkeys(node for group in check.groups for node in group.nodes))[: size * _PILOTS]
    starts = range(0, len(nodes) - size + 1, size)
    groups = [Group(f"pilot-{start // size}", nodes[start : start + size]) for start in starts]
    short = _short(_staged(check, Stage(index, 0, "pilot"), groups), _PILOT_BYTES, iterations=2)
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
    return [_short(each, _trial_bytes(check, speed), iterations=5) if is_short(each) else each for each in staged]


def is_short(check: Check) -> bool:
    return bool(check.stage and not check.stage.own_shape and check.stage.purpose not in _FULL_LENGTH)


def _trial_has_a_figure(check: Check) -> bool:
    return bool(Sweep.of(check.workload.command) and expect(check, 2, 0, _TRIAL_BYTES).firm)


def _staged(check: Check, stage: Stage, groups: list[Group]) -> Check:
    staged = replace(check, stage=stage, groups=groups, scope=[], domains={}, repeats=1, retries=0, gap=None)
    staged = replace(staged, search=None, allowance=None, baseline={})
    staged = replace(staged, thresholds=check.thresholds if stage.own_shape else {})
    if stage.nvlink:
        return staged
    ratings = check.ratings and replace(check.ratings, nvlink_in_racks=False)
    return replace(_with_variable(staged, "NCCL_MNNVL_ENABLE", "0"), ratings=ratings)


def _short(check: Check, max_bytes: int, iterations: int) -> Check:
    """The user's own command is never rewritten."""
    if check.workload.own:
        return check
    if check.probe and check.training:
        return replace(lasting(check, min(check.seconds or 1, _TRIAL_TRAINING_SECONDS)), max_restarts=0)
    if check.training:
        steps = min(check.training.steps or _TRIAL_STEPS, _TRIAL_STEPS)
        command = with_flags(check.workload.command, {"--train-iters": str(steps)})
        workload, training = replace(check.workload, command=command), replace(check.training, steps=steps)
        return replace(check, workload=workload, training=training, max_restarts=0)
    if "NCCL_ALGO" not in check.workload.env:  # on two nodes a tree sends half as much, and would hide a slow NIC
        check = _with_variable(check, "NCCL_ALGO", "Ring")
    if not (sweep := Sweep.of(check.workload.command)):
        return check
    largest = max_bytes if _trial_has_a_figure(check) else min(max_bytes, sweep.max_bytes)
    short = with_sweep(check, Sweep(sweep.min_bytes, max(largest, sweep.min_bytes), iterations, 1))
    return replace(short, timeout=min(check.timeout, _LONGEST_TRIAL))


def _trial_bytes(check: Check, speed: float) -> int:
    if _trial_has_a_figure(check):
        return _TRIAL_BYTES
    return Sweep(8, _TRIAL_BYTES, 5, 1).cut_to(TRIAL_SECONDS, max(2, 2 * check.workload.gpus), speed).max_bytes


def _with_variable(check: Check, name: str, value: str) -> Check:
    workload = check.workload
    passed_on = ["-x", name] if workload.mpirun and name not in workload.env else []
    return replace(
        check, workload=replace(workload, env=workload.env | {name: value}, mpirun=workload.mpirun + passed_on)
    )
