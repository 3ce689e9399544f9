"""Finds how far the whole fleet has moved from its past, so that no node is blamed for that."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..errors import counted
from ..model.past import Norm
from ..model.readings import Reading, Shape

Cohort = tuple[Shape, str]  # and the conditions
_FEWEST_WITNESSES = 3
_NOTABLE = 0.4  # of the gap that fails a part


@dataclass(frozen=True)
class Shift:
    """Of the measurements that share a shape and their conditions. Levels are as in a Norm."""

    shape: Shape
    conditions: str
    earlier: str  # the known conditions that are most like these
    level: float | None  # that each part is held to; None if too few nodes show what these conditions do
    median: float
    drop: float  # against the earlier conditions; 0 unless nearly all nodes show one
    nodes: int

    @property
    def changed(self) -> bool:
        return self.conditions != self.earlier

    @property
    def differences(self) -> list[str]:
        before, after = json.loads(self.earlier), json.loads(self.conditions)
        names = [name for name in after if before.get(name) != after[name]]
        known = [name for name in names if before.get(name) and after[name]]
        return [f"{name} from {before.get(name) or 'unknown'} to {after[name] or 'unknown'}" for name in known or names]

    @property
    def message(self) -> str:
        what, nodes = f"{self.shape.entry}: {self.shape.metric}", counted(self.nodes, "node")
        change = f"the change of {' and of '.join(self.differences)}"
        if self.level is None:
            return f"{what} was not held against its history on {nodes}: too few show the effect of {change}."
        cause = f"since {change}" if self.changed else "than in its history, with no change of software to explain it"
        return f"{what} is {self.drop:.0%} worse across {nodes} {cause}. No node is blamed for that."


def share_of(usual: float, value: float, norm: Norm) -> float:
    """Return how much of the usual performance a value stands for."""
    return value / usual if norm.better == "higher" else usual / value


def at_level(usual: float, level: float, norm: Norm) -> float:
    return usual * level if norm.better == "higher" else usual / level


def find_shifts(norms: Mapping[Shape, Norm], readings: Iterable[Reading], known_nodes: int) -> dict[Cohort, Shift]:
    shares: dict[Cohort, dict[tuple[str, ...], list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in readings:
        if (norm := norms.get(each.shape)) and (usual := norm.parts.get(each.part) or norm.like) and each.value > 0:
            shares[each.shape, each.conditions][each.nodes].append(share_of(usual, each.value, norm))
    return {cohort: _shift(cohort, norms[cohort[0]], by_job, known_nodes) for cohort, by_job in shares.items()}


def _shift(cohort: Cohort, norm: Norm, shares: Mapping[tuple[str, ...], list[float]], known_nodes: int) -> Shift:
    shape, conditions = cohort
    earlier = _most_alike(conditions, norm.levels)
    ordered = sorted(statistics.median(own) for own in shares.values())
    nodes = len({node for job in shares for node in job})
    # Faults only slow things down, so the fleet has moved only as far as its faster quarter has.
    before, upper, median = norm.levels[earlier], ordered[len(ordered) * 3 // 4], statistics.median(ordered)
    if conditions == earlier and len(ordered) < _FEWEST_WITNESSES:
        return Shift(shape, conditions, earlier, before, median, 0, nodes)
    if conditions != earlier and nodes < min(_FEWEST_WITNESSES, known_nodes):
        return Shift(shape, conditions, earlier, None, median, 0, nodes)
    drop = 1 - median / before if 1 - upper / before > _NOTABLE * norm.own_gap else 0
    return Shift(shape, conditions, earlier, min(before, upper), median, drop, nodes)


def _most_alike(conditions: str, known: Iterable[str]) -> str:
    """The latest wins a tie."""
    facts = json.loads(conditions).items()
    return min(reversed(list(known)), key=lambda other: len(facts - json.loads(other).items()))
