"""Chooses the idle nodes of one recheck, so that all get their turn. Nothing here touches the cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from ..documents.recheck_policy import RecheckPolicy
from ..model.plan import Plan
from ..model.scope import Scope
from ..reasons import BUSY, DISRUPTED
from ..units import parse_duration, parse_time
from ..verdicts.outcome import Outcome
from .selection import Nodes, scope_of, targeted_by


@dataclass(frozen=True)
class Rotation:
    whole: Plan  # for all that the document targets
    nodes: Nodes
    busy: Set[str]
    checked: Mapping[str, float]  # when each node last had its turn
    policy: RecheckPolicy
    valid_for: float
    now: float

    def scope(self) -> Scope:
        targeted = targeted_by(self.whole)
        chosen = self._choose(self.policy.most_nodes(len(targeted)))
        checked = {name: self.checked[name] for name in targeted if name in self.checked}
        others = [name for name in targeted if name not in chosen]
        return Scope(targeted, len(targeted), released=others, yields=True, checked=checked)

    def passed_over(self) -> dict[str, list[str]]:
        """Return the nodes that a recheck never takes, by the reason."""
        untestable = {each.node for each in self.whole.excluded if each.verdict == "untested"}
        found = defaultdict(list)
        for name in targeted_by(self.whole):
            node = self.nodes.get(name)
            reasons = {
                "in quarantine": node and node.quarantined,
                "waiting for their first handoff": node and node.gated,
                "busy": name in self.busy,
                "cordoned or down": not node or node.cordoned or not node.ready,
                "not testable, as `inspect` explains": name in untestable,
            }
            for reason in [reason for reason, holds in reasons.items() if holds][:1]:
                found[reason].append(name)
        return dict(found)

    def _choose(self, most: int) -> set[str]:
        """The first node of each GPU model brings a second, since its network cannot be proven alone."""
        unavailable = {name for names in self.passed_over().values() for name in names}
        idle = sorted(set(targeted_by(self.whole)) - unavailable, key=lambda name: (self._last_proof(name), name))
        by_model: dict[str | None, list[str]] = defaultdict(list)
        for name in idle:
            by_model[self._model(name)].append(name)
        chosen: set[str] = set()
        for name in filter(self._is_due, idle):
            taken: Sequence[str] = [name, *[each for each in by_model[self._model(name)][:2] if each != name][:1]]
            if len(chosen) + len(set(taken) - chosen) <= most:
                chosen.update(taken)
        return chosen

    def _model(self, name: str) -> str | None:
        return self.nodes[name].identity.get("gpuProduct")

    def _last_proof(self, name: str) -> float:
        """A mark that expires sooner than a new one would have counts as that much older."""
        node, checked = self.nodes[name], self.checked.get(name, 0)
        if checked > node.certified_since or not node.released:
            return checked
        return min(node.certified_since, parse_time(node.until) - self.valid_for)

    def _is_due(self, name: str) -> bool:
        return not self.policy.min_age or self.now - self._last_proof(name) >= parse_duration(self.policy.min_age)


def gave_way(outcome: Outcome) -> list[str]:
    """Return the nodes that a tenant took before their checks were done."""
    return [n.name for n in outcome.conclusion.nodes if n.verdict == "untested" and n.reason in (BUSY, DISRUPTED)]


def turns_after(outcome: Outcome) -> dict[str, float]:
    """A turn counts even if it proved nothing, or one troublesome node would be first for ever."""
    taken = set(gave_way(outcome))
    had = [n.name for n in outcome.conclusion.nodes if n.name not in taken]
    return scope_of(outcome.plan).checked | dict.fromkeys(had, outcome.started)
