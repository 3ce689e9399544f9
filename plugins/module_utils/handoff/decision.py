"""What becomes of each node after a run. Nothing here touches the cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..documents.handoff_policy import Policy
from ..errors import counted, some
from ..model import drift
from ..model.scope import Scope
from ..verdicts.doubts import doubted_nodes
from ..verdicts.outcome import Outcome
from .proof import Proof
from .selection import Nodes, scope_of

_ADDED = "It joined after the run began, and is untested."
_UNCOVERED = (
    "Released without this key, so no certificate can cover them. Let handoff certify them while they are idle, or "
    "leave certify_signing_key out."
)


@dataclass(frozen=True)
class Decision:
    release: list[str] = field(default_factory=list)
    quarantine: dict[str, str] = field(default_factory=dict)  # node -> why
    revoke: list[str] = field(default_factory=list)  # they only lose the label
    held: dict[str, str] = field(default_factory=dict)  # all that are not fit for release, and why
    refusal: str = ""  # why no node is released
    again: bool = False  # another round comes first


def decide(outcome: Outcome, nodes: Nodes, policy: Policy) -> Decision:
    scope, proof = scope_of(outcome.plan), Proof(outcome, nodes)
    lacks = {name: proof.lack_of(name) for name in scope.nodes}
    fit = [name for name, lack in lacks.items() if not lack]
    # A verdict is not held against another machine, nor against one that a later run has proven.
    current = {name for name in doubted_nodes(outcome) if _still_stands(outcome, nodes, name)}
    failed = {n.name: n.message for n in outcome.conclusion.nodes if n.verdict == "failed" and n.name in current}
    held = _held(outcome, scope, nodes, {name: lack.message for name, lack in lacks.items() if lack} | failed)
    unproven = {*held, *scope.targeted}.difference(fit)
    lapsed = current | {name for name in unproven if name in nodes and not nodes[name].released}
    revoke = sorted(name for name in lapsed if nodes[name].labelled)
    if refusal := _too_widespread(outcome, scope, nodes, policy, failed):
        return Decision(revoke=revoke, held=held, refusal=refusal)

    decision = Decision([], failed, [name for name in revoke if name not in failed], held)
    if refusal := _barred(outcome, policy):
        return replace(decision, refusal=refusal)
    # A node that was replaced is made up for by the count.
    excused = {name for name in scope.dropped if name not in nodes or nodes[name].quarantined}
    kept = [name for name in scope.targeted if name in nodes and nodes[name].released and name not in lapsed]
    ready = len({*fit, *(name for name in kept if name in scope.released)})
    needed = policy.min_nodes or scope.needed
    enough = bool(fit) and ready >= needed and (bool(policy.min_nodes) or held.keys() <= excused)

    lasting = any(lack and lack.lasting for lack in lacks.values())
    worth_it = (enough and outcome.conclusion.result == "FAILED") or (
        bool(policy.replace_tasks and failed) and not lasting
    )
    if worth_it and not policy.run and scope.round < policy.rounds:
        return replace(decision, again=True, refusal="The rest are certified again first.")
    if not enough:
        return replace(decision, refusal=_shortfall(ready, needed, held, lowered=bool(policy.min_nodes)))
    if uncovered := sorted({name for name in kept if not nodes[name].covered}.difference(fit)):
        return replace(decision, refusal=f"{some(uncovered)}: {_UNCOVERED}")
    return replace(decision, release=fit)


def _held(outcome: Outcome, scope: Scope, nodes: Nodes, unproven: Mapping[str, str]) -> dict[str, str]:
    known = {*outcome.plan.nodes, *outcome.plan.other_nodes, *scope.targeted}
    added = {name: _ADDED for name, node in nodes.items() if node.has_gpu and name not in known}
    return dict(sorted({**scope.dropped, **unproven, **added}.items()))


def _still_stands(outcome: Outcome, nodes: Nodes, name: str) -> bool:
    if name not in nodes or drift.replaced(outcome.plan.identities.get(name, {}), nodes[name].identity):
        return False
    return nodes[name].certified_since <= (outcome.ended or outcome.started)


def _too_widespread(outcome: Outcome, scope: Scope, nodes: Nodes, policy: Policy, failed: Mapping[str, str]) -> str:
    if fault := next((fault for fault in outcome.fabric_faults if fault.kind == "cluster"), None):
        return f"The fault is the whole cluster's, so no node is quarantined. {fault.message}"
    fleet, role = (scope.targeted, "recheck") if scope.yields else (list(scope.dropped), "handoff")
    earlier = {name for name in fleet if name in nodes and nodes[name].quarantined}
    going, most = len(earlier | failed.keys()), policy.most_quarantined(scope.needed)
    if going <= most or all(nodes[name].quarantined for name in failed):
        return ""
    return (
        f"{going} of {scope.needed} nodes would be in quarantine, and {role}_max_quarantine_share allows {most}, so "
        f"none is put there. Look for a cause that they share: {some(failed, 8)}."
    )


def _barred(outcome: Outcome, policy: Policy) -> str:
    if outcome.stopped:
        return f"The run ended early. {outcome.stopped}"
    if outcome.plan.simulated and not policy.allow_simulated:
        return "The result is simulated. To release a test cluster, set handoff_allow_simulated=true."
    return ""


def _shortfall(ready: int, needed: int, held: Mapping[str, str], *, lowered: bool) -> str:
    alike: dict[str, list[str]] = defaultdict(list)
    for name, why in held.items():
        alike[why.removeprefix(f"{name} ")].append(name)
    causes = [f"{some(names)}: {why}" for why, names in alike.items()]
    rule = f"handoff_min_nodes is {needed}" if lowered else "all must be, unless handoff_min_nodes allows fewer"
    count = f"{counted(ready, 'node')} {'is' if ready == 1 else 'are'} fit for release"
    start = f"{count} of {max(needed, ready + len(held))}, and {rule}." if ready < needed or not lowered else ""
    return " ".join([start or "No further node is fit for release.", *causes[:3]])
