"""The two steps of the handoff role: a round, which certifies and quarantines; and the release."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from ..certificates.coverage import Covered, coverage_of
from ..documents.handoff_policy import Policy, read_policy
from ..errors import ReadinessError, counted, some
from ..handoff import selection
from ..handoff.clearing import delete_finished_runs
from ..handoff.decision import Decision, decide
from ..handoff.standings import read_standings, with_coverage
from ..journal.failures import latest_failures
from ..journal.journal import Journal, read_state
from ..model.plan import Plan
from ..model.scope import Scope
from ..model.standing import Standing
from ..reports.files import CERTIFICATE, DECISION, put_aside, write
from ..units import format_duration, format_time, parse_duration
from ..verdicts.outcome import Outcome
from .call import MOST_NAMES, Call
from .certify import certify
from .plan import preview
from .report import rewrite
from .stored_runs import run_named

Reply = dict[str, Any]


def hand_over(call: Call) -> Reply:
    given = dict(call.params["_handoff"])
    step, number, run_id = given.pop("step"), int(given.pop("round", 1)), given.pop("run_id", "")
    hosts, limited = given.pop("hosts", None), given.pop("limited", False)  # the hosts are part of the request too
    if limited and not isinstance(hosts, list):
        raise ReadinessError("--limit can select the nodes to certify only if node_join is a component. Remove it.")
    handoff = Handoff(call, read_policy(given), frozenset(hosts if limited else ()))
    return handoff.release(run_id) if step == "release" else handoff.round(number)


@dataclass
class Handoff:
    call: Call
    policy: Policy
    only: Set[str]  # the nodes that --limit selects

    def round(self, number: int) -> Reply:
        call, _ = self.call, self.call.signing_key  # a bad key shows before anything is changed
        call.scheduler.marks.require_rights(self.policy)
        if call.check_mode and not self.policy.run:
            return preview(call, write=False, planner=lambda _: self._plan(1))
        if journal := self._approved() if self.policy.run else self._undecided(number):
            reply = rewrite(call, outcome := journal.outcome())
        else:
            reply = certify(call, planner=lambda _: self._plan(number))
            outcome = (journal := self._finished(reply["run_id"])).outcome()
        call.scheduler.wait_out_outages()
        nodes, earlier = self._standings(outcome.plan.namespace)
        decision = self._decide(outcome, nodes)
        reply["_text"] += _describe(decision, check_mode=call.check_mode)
        if not call.check_mode:
            reply["changed"] |= self._quarantine(outcome, decision, nodes)
            reply |= self._sign(outcome, decision, earlier)[0]
            self._write(outcome, decision, nodes, released=False)
            if not decision.again and not (decision.release and self.policy.release):
                close_handoff(journal)
        return reply | self._summary(outcome, decision, nodes, released=False)

    def release(self, run_id: str) -> Reply:
        """Decides once more, since the user's tasks have had their turn. The journal goes only when all is done."""
        call = self.call
        journal = run_named(call, run_id, "handoff_run") if self.policy.run else self._finished(run_id)
        outcome = journal.outcome()
        nodes, earlier = self._standings(outcome.plan.namespace)
        decision, until = self._decide(outcome, nodes), call.valid_until(outcome)
        if not decision.release:
            close_handoff(journal)
            raise ReadinessError(f"The cluster changed just before its release. {decision.refusal}")
        call.scheduler.wait_out_outages()
        call.reported = True
        reply = call.reply(outcome, changed=True) | self._summary(outcome, decision, nodes, released=True)
        signed, sealed = self._sign(outcome, decision, earlier)
        reply |= signed | {"_text": "", "certified_until": format_time(until)}
        marks = call.scheduler.marks
        marks.revoke(decision.revoke, outcome)
        marks.release(decision.release, until, sealed, outcome)
        self._write(outcome, decision, nodes, released=True)
        stamp = " (simulated)" if outcome.plan.simulated else ""
        call.say(f"Released {counted(len(decision.release), 'node')}{stamp}, certified until {format_time(until)}")
        if decision.held:
            call.say(f"Not released: {some(decision.held, 8)}. {call.output_dir / DECISION} says why")
        reply |= marks.admit_tenant(self.policy)
        scope = selection.scope_of(outcome.plan)
        delete_finished_runs(call.scheduler.store, outcome, {*scope.targeted, *scope.partners})
        return reply

    def _standings(self, namespace: str) -> tuple[dict[str, Standing], dict[str, Covered]]:
        scheduler, key = self.call.scheduler, self.call.signing_key
        nodes = read_standings(scheduler.marks, latest_failures(scheduler.store.within_reach(namespace)))
        return with_coverage(nodes, key, self.call.output_dir) if key else (nodes, {})

    def _sign(
        self, outcome: Outcome, decision: Decision, earlier: Mapping[str, Covered]
    ) -> tuple[Reply, dict[str, str]]:
        """One certificate for all that is released. Returns what it adds to the reply, and each new node's copy."""
        call, key = self.call, self.call.signing_key
        if not decision.release and (call.output_dir / CERTIFICATE).exists():  # `certify` signed it, for this same run
            put_aside(call.output_dir)
            call.write_reports(outcome)
        if not (key and decision.release):
            return {}, {}
        new = coverage_of(outcome, decision.release, call.output_dir, call.valid_until(outcome))
        gone = {*decision.release, *decision.quarantine, *decision.revoke}
        reply = call.issue(outcome, [*new, *(each for name, each in earlier.items() if name not in gone)])
        return reply, {each.node["name"]: each.sealed(key) for each in new}

    def _undecided(self, number: int) -> Journal | None:
        """The finished run of a handoff that was killed before it had acted on it."""
        call, request = self.call, self.call.request
        store = call.scheduler.store.find(request.namespace, request.name) if number == 1 else None
        if not store or store.result in ("", "RUNNING"):
            return None
        state = read_state(store)
        recent = time.time() - (state.ended or 0) <= parse_duration(self.policy.max_age)
        if not (state.undecided and recent and state.digest == request.digest()) or state.stopped:
            return None
        call.say(f"Finishing the handoff of run {request.namespace}/{request.name} ({store.run.id})")
        return Journal.read(store)

    def _plan(self, number: int) -> Plan:
        call, request = self.call, self.call.request
        whole, busy = call.make_plan(), call.scheduler.marks.busy_nodes()
        nodes, _ = self._standings(request.namespace)
        if number == 1:
            scope = selection.first_round(whole, nodes, busy, recertify=self.policy.recertify, only=self.only)
        else:
            last = self._finished(None).outcome()
            scope = selection.next_round(whole, nodes, busy, last.plan, self._decide(last, nodes).held, self.only)
            scope = _with_origins(scope, last)
        if scope.partners:
            call.say(f"Borrowing the released {some(scope.partners)} as partners")
        if not (scope.narrowed or scope.untestable or self.only):
            return replace(whole, scope=scope)
        return replace(call.make_plan(scope), scope=scope)

    def _finished(self, run_id: str | None) -> Journal:
        request = self.call.request
        store = self.call.scheduler.store.find(request.namespace, request.name)
        journal = store and Journal.read(store)
        if not journal or run_id not in (None, journal.run.id) or journal.state.phase != "finished":
            raise ReadinessError(f"Another playbook has replaced run {request.namespace}/{request.name}. Start again.")
        return journal

    def _approved(self) -> Journal:
        journal = run_named(self.call, self.policy.run, "handoff_run")
        run, ended = journal.run, journal.state.ended
        if journal.state.phase != "finished" or not ended:
            raise ReadinessError(f"handoff_run: run {run.namespace}/{run.name} has not finished. Resume it first.")
        if (age := time.time() - ended) > parse_duration(self.policy.max_age):
            raise ReadinessError(
                f"handoff_run: run {run.namespace}/{run.name} ended {format_duration(age)} ago, and handoff_max_age "
                f"is {self.policy.max_age}. Certify again."
            )
        return journal

    def _decide(self, outcome: Outcome, nodes: selection.Nodes) -> Decision:
        decision = decide(outcome, nodes, self.policy)
        if decision.release and self.call.valid_until(outcome) <= time.time():
            return replace(decision, release=[], refusal="certify_valid_for has passed since the run ended.")
        return decision

    def _quarantine(self, outcome: Outcome, decision: Decision, nodes: selection.Nodes) -> bool:
        marks = self.call.scheduler.marks
        changed = marks.quarantine(decision.quarantine, outcome) | marks.revoke(decision.revoke, outcome)
        if self.policy.drain:  # a dead node can never confirm that its workloads ended
            alive = {name for name in decision.quarantine if nodes[name].ready}
            marks.evict(alive, parse_duration(self.policy.drain_timeout))
        return changed

    def _summary(self, outcome: Outcome, decision: Decision, nodes: selection.Nodes, *, released: bool) -> Reply:
        return {
            "round": selection.scope_of(outcome.plan).round,
            "again": decision.again,
            "releasable": bool(decision.release),
            "released": released,
            "refusal": decision.refusal,
            "released_nodes": decision.release[:MOST_NAMES] if released else [],
            "quarantined_nodes": _in_quarantine(decision, nodes)[:MOST_NAMES],
            "held_nodes": list(decision.held)[:MOST_NAMES],
            "to_replace": sorted(decision.quarantine),
        }

    def _write(self, outcome: Outcome, decision: Decision, nodes: selection.Nodes, *, released: bool) -> None:
        scope = selection.scope_of(outcome.plan)
        record = {
            "formatVersion": 1,
            "name": outcome.plan.name,
            "runId": outcome.run_id,
            "simulated": outcome.plan.simulated,
            "round": scope.round,
            "released": released,
            "refusal": decision.refusal,
            "release": decision.release,
            "releasedEarlier": scope.released,
            "partners": scope.partners,
            "quarantined": _in_quarantine(decision, nodes),
            "revoked": decision.revoke,
            "held": [{"name": name, "message": why} for name, why in decision.held.items()],
        }
        write(self.call.output_dir / DECISION, json.dumps(record, indent=2) + "\n")


def _with_origins(scope: Scope, last: Outcome) -> Scope:
    """Notes which run's reports say why each node was held back."""
    earlier, latest = selection.scope_of(last.plan).dropped_by, (last.run_id, last.ended or 0.0)
    return replace(scope, dropped_by={name: earlier.get(name, latest) for name in scope.dropped})


def close_handoff(journal: Journal) -> None:
    """The next handoff then starts a run of its own."""
    if journal.state.undecided:
        journal.state.undecided = False
        journal.save()


def _in_quarantine(decision: Decision, nodes: selection.Nodes) -> list[str]:
    return [
        name for name in decision.held if name in decision.quarantine or (name in nodes and nodes[name].quarantined)
    ]


def _describe(decision: Decision, *, check_mode: bool) -> str:
    acts = {
        "Quarantine": list(decision.quarantine),
        "No longer certified": decision.revoke,
        "Held back": [name for name in decision.held if name not in decision.quarantine],
        "Fit for release": decision.release,
    }
    lines = [f"{act}: {some(names, 8)}" for act, names in acts.items() if names]
    if not decision.release:
        lines.append("Next: certify the rest" if decision.again else "No node is released")
    return "".join(f"\n{line}" for line in [f"Handoff{' (check mode: nothing is changed)' * check_mode}", *lines])
