"""One recheck: it certifies some idle nodes again, and renews, quarantines or revokes."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass, replace

from ..documents.recheck_policy import RecheckPolicy, read_recheck_policy
from ..errors import ReadinessError, counted, some
from ..handoff.decision import Decision
from ..handoff.rotation import Rotation, gave_way, turns_after
from ..handoff.selection import Nodes, targeted_by
from ..journal.journal import Journal
from ..model.plan import Plan
from ..model.scope import Scope
from ..plan.planner import check_request
from ..units import format_time, parse_duration
from ..verdicts.outcome import Outcome
from .call import MOST_NAMES, Call
from .certify import certify, record_refusal
from .handoff import Handoff, Reply, close_handoff
from .report import rewrite

_LISTS = ("checked_nodes", "renewed_nodes", "quarantined_nodes", "revoked_nodes", "yielded_nodes")


def recheck(call: Call) -> Reply:
    own = read_recheck_policy({name: value for name, value in call.params["_handoff"].items() if name != "step"})
    return Recheck(call, own.for_handoff, frozenset(), own).run()


@dataclass
class Recheck(Handoff):
    own: RecheckPolicy

    def run(self) -> Reply:
        call, _ = self.call, self.call.signing_key  # a bad key shows before anything is changed
        check_request(call.request, call.catalog)
        call.scheduler.marks.require_rights(self.policy)
        if not call.check_mode and (journal := self._undecided(1)):
            return self._act(journal, rewrite(call, journal.outcome()), [])
        whole, (nodes, _) = call.make_plan(), self._standings(call.request.namespace)
        scope = self._choose(whole, nodes)
        lapsed = [name for name in targeted_by(whole) if name in nodes and nodes[name].labelled > nodes[name].released]
        if call.check_mode:
            return self._without_a_run(whole, scope, lapsed)
        # First, so that an expired mark goes even if the checks then cannot run.
        call.scheduler.marks.revoke(lapsed, Outcome(whole, [], "", time.time(), None, None))
        stored = call.scheduler.store.find(call.request.namespace, call.request.name)
        if not scope.nodes and not (stored and stored.running):
            record_refusal(
                call, "No idle node is due for a recheck.", Plan(whole.name, whole.namespace, simulated=whole.simulated)
            )
            return self._without_a_run(whole, scope, lapsed)
        reply = certify(call, planner=lambda _: call.scheduler.yielding(replace(call.make_plan(scope), scope=scope)))
        return self._act(self._finished(reply["run_id"]), reply, lapsed)

    def _choose(self, whole: Plan, nodes: Nodes) -> Scope:
        call, valid_for = self.call, parse_duration(self.call.settings.valid_for)
        busy = call.scheduler.marks.busy_nodes()
        rotation = Rotation(whole, nodes, busy, self._earlier_turns(), self.own, valid_for, time.time())
        for reason, names in rotation.passed_over().items():
            call.say(f"Left alone, since they are {reason}: {some(names)}")
        return rotation.scope()

    def _earlier_turns(self) -> dict[str, float]:
        """Each recheck's journal hands them on, so they outlive an AWX container and need no history."""
        request = self.call.request
        stored = self.call.scheduler.store.find(request.namespace, request.name)
        with contextlib.suppress(ReadinessError, ValueError):  # without it, the marks still give an order
            if stored and (journal := Journal.read(stored)):
                return turns_after(journal.outcome())
        return {}

    def _without_a_run(self, whole: Plan, scope: Scope, lapsed: list[str]) -> Reply:
        acts = {"Would check": scope.nodes, "Would no longer be certified": lapsed}
        acts = acts if self.call.check_mode else {"No longer certified": lapsed}
        lines = [f"{act}: {some(names, 8)}" for act, names in acts.items() if names]
        lines += [] if scope.nodes else ["No idle node is due"]
        return {name: [] for name in _LISTS} | {
            "changed": bool(scope.nodes or lapsed),
            "simulated": whole.simulated,
            "checked_nodes": scope.nodes[:MOST_NAMES],
            "revoked_nodes": lapsed[:MOST_NAMES],
            "trouble": "",
            "_text": "\n".join([f"Recheck{' (simulated)' if whole.simulated else ''}", *lines]),
        }

    def _act(self, journal: Journal, reply: Reply, lapsed: list[str]) -> Reply:
        """The journal stays undecided until the end, so a recheck that is killed here is finished by the next."""
        call, outcome = self.call, journal.outcome()
        call.scheduler.wait_out_outages()
        nodes, earlier = self._standings(outcome.plan.namespace)
        decision, until = self._decide(outcome, nodes), call.valid_until(outcome)
        self._quarantine(outcome, decision, nodes)
        signed, sealed = self._sign(outcome, decision, earlier)
        call.scheduler.marks.release(decision.release, until, sealed, outcome)
        self._write(outcome, decision, nodes, released=bool(decision.release))
        close_handoff(journal)
        checked = [node.name for node in outcome.conclusion.nodes]
        revoked = sorted({*lapsed, *decision.revoke}.difference(decision.release, decision.quarantine))
        lists = checked, decision.release, sorted(decision.quarantine), revoked, gave_way(outcome)
        acts = "Checked", f"Renewed until {format_time(until)}", "Quarantined", "No longer certified", "Gave way"
        lines = [f"{act}: {some(names, 8)}" for act, names in zip(acts, lists, strict=True) if names]
        trouble = _trouble(outcome, decision)
        told = {"changed": True, "trouble": trouble, "_text": "\n".join([reply["_text"], "Recheck", *lines])}
        return reply | signed | {name: each[:MOST_NAMES] for name, each in zip(_LISTS, lists, strict=True)} | told


def _trouble(outcome: Outcome, decision: Decision) -> str:
    """Return what needs a person. Giving way to a tenant does not, nor does what that leaves unproven."""
    if outcome.conclusion.result == "FAILED":
        capped = any(node.verdict == "failed" for node in outcome.conclusion.nodes) and not decision.quarantine
        return f"{outcome.conclusion.reason} {decision.refusal if capped else ''}".strip()
    if outcome.stopped:
        return outcome.stopped
    left = [node.name for node in outcome.conclusion.nodes if node.name not in decision.release]
    if gave_way(outcome) or not left:
        return ""
    why = decision.held.get(left[0]) or decision.refusal.replace("handoff_allow_", "recheck_allow_")
    return f"{counted(len(left), 'node')} could not be renewed: {some(left)}. {why}"
