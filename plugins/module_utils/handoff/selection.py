"""Chooses the nodes of one round. Released nodes are the tenant's, and two idle ones of a model may be borrowed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from ..model import drift
from ..model.nodes import Exclusion
from ..model.plan import Plan
from ..model.scope import Scope
from ..model.standing import Standing

Nodes = Mapping[str, Standing]
_PARTNERS = 2  # a conviction takes failures with two
_BUSY = "has GPUs that other workloads hold. Stop those, or drain it."
_ALONE = "needs a known-good partner, and no released node of its kind is idle. Free one, and run this again."


def targeted_by(plan: Plan) -> list[str]:
    return sorted({*plan.nodes, *(exclusion.node for exclusion in plan.excluded)})


def first_round(whole: Plan, nodes: Nodes, busy: Set[str], *, recertify: bool, only: Set[str] = frozenset()) -> Scope:
    """`whole` is the plan for all that the document targets. If all are released, they are certified anew."""
    targeted = [name for name in targeted_by(whole) if name in only or not only]
    released = [name for name in targeted if name in nodes and nodes[name].released and nodes[name].covered]
    anew = recertify or released == targeted
    scope = Scope(targeted, max(len(targeted), whole.expected_nodes), released=[] if anew else released)
    return _staffed(scope, nodes, busy, whole.racks)


def next_round(
    whole: Plan, nodes: Nodes, busy: Set[str], last: Plan, held: Mapping[str, str], only: Set[str] = frozenset()
) -> Scope:
    """Without the nodes that the last round held back, unless they have since been replaced or rebooted."""

    def renewed(name: str) -> bool:
        if name not in nodes or not nodes[name].ready or not (before := last.identities.get(name)):
            return name in nodes and name not in last.identities and name not in earlier.dropped  # it has joined
        return drift.replaced(before, nodes[name].identity) or drift.rebooted(before, nodes[name].identity)

    earlier, targeted = scope_of(last), [name for name in targeted_by(whole) if name in only or not only]
    dropped = {name: why for name, why in held.items() if name in targeted and not renewed(name)}
    released = [name for name in earlier.released if name in nodes and nodes[name].released]
    scope = Scope(targeted, earlier.needed, earlier.round + 1, [], released, dropped)
    return _staffed(scope, nodes, busy, whole.racks)


def scope_of(plan: Plan) -> Scope:
    """A run that `certify` started took all that it targeted."""
    targeted = targeted_by(plan)
    return plan.scope or Scope(targeted, max(len(targeted), plan.expected_nodes))


def _staffed(scope: Scope, nodes: Nodes, busy: Set[str], racks: Mapping[str, str]) -> Scope:
    untestable = [Exclusion(name, "untested", "Busy", _BUSY) for name in scope.nodes if name in busy]
    free = [name for name in scope.nodes if name in nodes and name not in busy]
    own, partners = {*scope.nodes, *scope.dropped}, []
    for group in _by_product(nodes, free):
        others = [name for name in _alike(nodes, group) if nodes[name].released and name not in own]
        idle = [name for name in others if name not in busy and nodes[name].ready and not nodes[name].cordoned]
        repaired = [name for name in group if nodes[name].quarantined]
        # Enough nodes that were never in quarantine are company for each other.
        wanted = _PARTNERS if repaired or len(group) <= _PARTNERS else 0
        borrowed = _nearest_first(idle, {racks.get(name) for name in group}, racks)[:wanted]
        if others and not borrowed and (len(group) == 1 or repaired == group):
            untestable += [Exclusion(name, "untested", "NoPartner", _ALONE) for name in group]
        partners += borrowed
    return replace(scope, partners=partners, untestable=untestable)


def _by_product(nodes: Nodes, names: Sequence[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[nodes[name].identity.get("gpuProduct")].append(name)
    return list(groups.values())


def _nearest_first(idle: Sequence[str], own: Set[str | None], racks: Mapping[str, str]) -> list[str]:
    """A partner of the same rack tells a node from its uplink. Partners of one other rack would share theirs."""
    taken: Counter[str | None] = Counter()
    order = {}
    for name in idle:
        rack = racks.get(name)
        order[name] = rack not in own, taken[rack]
        taken[rack] += 1
    return sorted(idle, key=order.__getitem__)


def _alike(nodes: Nodes, names: Sequence[str]) -> list[str]:
    """Those of the same GPU model, with the same count first: a faulty node may offer fewer."""
    models = {nodes[name].identity.get("gpuProduct") for name in names}
    counts = {nodes[name].identity.get("gpuCount") for name in names}
    found = [name for name, node in nodes.items() if node.identity.get("gpuProduct") in models]
    return sorted(found, key=lambda name: (nodes[name].identity.get("gpuCount") not in counts, name))
