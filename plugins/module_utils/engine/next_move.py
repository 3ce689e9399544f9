"""Chooses what the run does next. No I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import replace

from ..checks.kinds import kind_of
from ..errors import some
from ..model.job import JobKey
from ..model.plan import Amendment, Check, Plan
from ..model.results import JobResult
from ..plan import budget
from ..plan.census import rated_by_inventory
from ..plan.grouping import regrouped
from ..verdicts.outcome import Outcome
from .inquiry import Inquiry
from .trials import pilot


def next_move(so_far: Outcome) -> list[JobKey] | Amendment:
    """Checks run in order: the pilot, each repeat, and then the search's rounds. No jobs means that all is done."""
    plan, done = so_far.plan, {result.key for result in so_far.results}
    results: dict[int, list[JobResult]] = defaultdict(list)
    for result in so_far.results:
        results[plan.parent(result.key.check)].append(result)
    for index, check in enumerate(plan.asked):
        if not check.groups or check.findings:
            continue
        stages = plan.stages(index)
        if not (stages or results[index] or index in so_far.running) and (amendment := _before(so_far, index)):
            return amendment
        if left := _left(plan, stages, 0, done):
            return left
        if budget.needs_pilot(check):
            return _sized(check, index, results[index])
        if left := next(filter(None, (_left(plan, [index], repeat, done) for repeat in range(check.repeats))), []):
            return left
        if not stages and (looks := kind_of(check).follow_up(plan, index)):
            return Amendment(dict(enumerate(looks, len(plan.checks))))
        if check.search:
            inquiry = Inquiry(plan, index, check.search, results[index], {each.node for each in so_far.health})
            if inquiry.due:
                return inquiry.step()
    return []


def startable(plan: Plan, left: list[JobKey], active: Collection[JobKey], occupied: Set[str]) -> list[JobKey]:
    """No node is in two jobs at once. `occupied` nodes still hold a finished job."""
    if not left:
        return []
    taken = {node for key in active for node in plan.locate(key)[1].nodes} | set(occupied)
    room = (plan.checks[left[0].check].max_concurrent or len(left)) - len(active)
    chosen: list[JobKey] = []
    for key in left:
        nodes = plan.locate(key)[1].nodes
        if len(chosen) < room and taken.isdisjoint(nodes):
            chosen.append(key)
            taken.update(nodes)
    return chosen


def _left(plan: Plan, checks: Iterable[int], repeat: int, done: Set[JobKey]) -> list[JobKey]:
    keys = (JobKey(index, repeat, group) for index in checks for group in range(len(plan.checks[index].groups)))
    return [key for key in keys if key not in done]


def _before(so_far: Outcome, index: int) -> Amendment | None:
    """A node that is known to be bad would only fail the others' jobs."""
    plan, check = so_far.plan, so_far.plan.checks[index]
    nodes = {node for group in check.groups for node in group.nodes}
    if check.fewest_nodes and (out := sorted(nodes & _known_bad(so_far, check))):
        rest = sorted(nodes.difference(out))
        groups = regrouped(check, rest)
        left_out = sorted(set(rest).difference(*(group.nodes for group in groups)))
        gap = check.gap or (f"without {some(out)}, too few nodes are left for {some(left_out)}" if left_out else None)
        return Amendment({index: replace(check, groups=groups, gap=gap)}, notes=_left_out(so_far, check, out))
    verdicts = so_far.conclusion.nodes if check.ratings else []
    inventories = [node.signals.inventory for node in verdicts if node.name in nodes and node.signals.inventory]
    if (rated := rated_by_inventory(plan, check, inventories)) != check:
        return Amendment({index: rated})
    return Amendment({len(plan.checks): pilot(check, index)}) if budget.needs_pilot(check) else None


def _left_out(so_far: Outcome, check: Check, nodes: Sequence[str]) -> list[str]:
    blamed = {node.name for node in so_far.conclusion.nodes if node.verdict in ("failed", "suspect")}
    why = {
        "already found faulty": [node for node in nodes if node in blamed],
        "which could no longer be tested": [node for node in nodes if node not in blamed],
    }
    return [f"{check.entry} ran without {some(names)}, {reason}." for reason, names in why.items() if names]


def _known_bad(so_far: Outcome, check: Check) -> set[str]:
    bad = {node.name for node in so_far.conclusion.nodes if node.verdict == "failed"}
    kinds = ("rack", "group", "path") if check.job_size > 1 else ("rack",)
    behind = {node for fault in so_far.fabric_faults if fault.kind in kinds for node in fault.nodes}
    # Also where it is no node's own fault: a load would only repeat what the inventory has said.
    unfit = [
        r
        for r in so_far.results
        if r.judgement.explained and r.judgement.assessment and r.judgement.assessment.inventory
    ]
    bad.update(node for result in unfit for node in result.nodes(so_far.plan))
    return bad | behind | {finding.node for finding in so_far.health}


def _sized(check: Check, index: int, pilots: Sequence[JobResult]) -> Amendment:
    speed = max((each.judgement.bandwidth.busbw for each in pilots if each.judgement.bandwidth), default=0)
    return Amendment({index: budget.cut_by_pilot(check, speed)})
