"""Starts a run or attaches to it, and advances it by one call's worth."""

from __future__ import annotations

import contextlib
import secrets
import time
from typing import Any

from ..engine.loop import advance
from ..errors import ReadinessError, counted
from ..journal.failures import inherited_from
from ..journal.journal import Journal
from ..model.plan import Plan
from ..model.state import RunState
from ..plan.planner import check_request
from ..reports.files import write_refusal
from ..schedulers.kubernetes.api.transport import MID_RUN
from ..schedulers.kubernetes.jobs import preflight
from ..schedulers.kubernetes.lease import Lease
from ..schedulers.kubernetes.objects.manifests import Manifests
from ..schedulers.kubernetes.objects.naming import RunIdentity
from ..schedulers.kubernetes.store import DisplacedError, Store
from ..schedulers.run import Context
from ..units import format_duration
from .call import Call
from .plan import Planner, fitted, plan_for_cluster


def certify(call: Call, planner: Planner = plan_for_cluster) -> dict[str, Any]:
    check_request(call.request, call.catalog)
    _ = call.signing_key  # a bad key shows now, and not after the checks
    lease, status = Lease(call.client, call.holder, call.driver, call.say), ""
    try:
        journal = _reattach(call, lease) if call.run_id else _start_or_resume(call, planner, lease)
        status = _advance(call, journal)
    finally:
        lease.end(release=not status)
    if status:
        call.say(f"[{format_duration(time.time() - journal.state.started)}] {status}")
        return {"changed": True, "result": "RUNNING", "run_id": journal.run.id, "_unfinished": True}
    outcome = journal.outcome()
    # A handoff signs for the nodes that it releases.
    return call.reply(outcome, changed=True) | ({} if call.request.handoff else call.sign(outcome))


def _advance(call: Call, journal: Journal) -> str:
    call.client.patience = MID_RUN
    try:
        return advance(Context(journal, call), call.seconds)
    except DisplacedError:
        raise
    except ReadinessError as error:
        raise ReadinessError(f"{error} The run is kept in the cluster; the same command resumes it.") from None


def record_refusal(call: Call, message: str, plan: Plan | None = None) -> None:
    """Replaces the last report in the output folder, which could otherwise pass for this attempt's."""
    if not plan:
        name, namespace = call.params.get("name") or "", call.params.get("namespace") or ""
        with contextlib.suppress(ReadinessError):
            name, namespace = call.request.name, call.request.namespace
        plan = Plan(name, namespace)
    write_refusal(call.output_dir, call.blanked(message), plan)
    call.reported = True


def _reattach(call: Call, lease: Lease) -> Journal:
    request = call.request
    store = Store.find(call.client, request.namespace, request.name)
    journal = store and Journal.read(store, request.secrets)
    if not journal or journal.holder != call.holder:
        raise DisplacedError(RunIdentity(request.name, request.namespace, str(call.run_id)))
    lease.claim(journal.plan)
    return journal


def _start_or_resume(call: Call, planner: Planner, lease: Lease) -> Journal:
    request = call.request
    preflight.require_permissions(call.client, request.namespace)
    store = Store.find(call.client, request.namespace, request.name)
    if earlier := store and _unfinished(store, call):
        lease.claim(earlier.plan)
        journal = _resume(call, earlier)
    else:
        plan = fitted(call, planner(call))
        call.output_dir.mkdir(parents=True, exist_ok=True)  # before anything is made in the cluster
        journal = _start(call, plan, lease)
    call.write_reports(journal.outcome())
    return journal


def _unfinished(store: Store, call: Call) -> Journal | None:
    return Journal.read(store, call.request.secrets) if store.running else None


def _resume(call: Call, journal: Journal) -> Journal:
    run = journal.run
    if journal.state.digest != call.request.digest():
        raise ReadinessError(
            f"Run {run.namespace}/{run.name} is unfinished, and was started with another spec. Resume it with that "
            "spec, stop it with readiness.gpu.cancel, or choose another certify_name."
        )
    journal = journal.take_over(call.holder)
    # Nobody was watching meanwhile, so what has not started yet gets its full time again.
    journal.state.phase_started = time.time()
    journal.state.unwell_since = {}
    for job in journal.state.active:
        job.stuck_since = job.queued_since = job.troubled_since = job.ended = job.progressed = None
        job.resumed = True
        if job.running_since is None:
            job.launched = time.time()
    call.say(f"Resuming run {run.namespace}/{run.name} ({run.id}): {counted(len(journal.results), 'job')} done")
    return journal


def _start(call: Call, plan: Plan, lease: Lease) -> Journal:
    # It starts with a letter, since Ansible reads an id such as 012345 from AWX as an octal number.
    run = RunIdentity(plan.name, plan.namespace, secrets.choice("abcdef") + secrets.token_hex(3)[1:])
    if preflight.namespace_missing(call.client, run.namespace, outwait=True):
        call.client.ensure(Manifests(run, plan, call.request.timeouts).namespace())
        call.say(f"Created namespace {run.namespace}, with Pod Security level privileged")
    lease.claim(plan)
    state = RunState(call.request.digest(), time.time(), undecided=call.request.handoff)
    if earlier := Store.find(call.client, run.namespace, run.name):
        if earlier.running:  # it began while this one was planning
            raise DisplacedError(earlier.run)
        known = {*plan.nodes, *plan.other_nodes}
        state.earlier_failures = {name: each for name, each in inherited_from(earlier).items() if name in known}
    store = earlier.succeeded_by(run, call.holder) if earlier else Store.create(call.client, run, call.holder)
    journal = Journal.begin(store, plan, state, call.request.secrets)
    if earlier:
        store.remove_predecessors()
    jobs = counted(sum(check.jobs for check in plan.checks), "job")
    simulated = " (simulated)" if plan.simulated else ""
    call.say(
        f"Started run {run.namespace}/{run.name} ({run.id}): {jobs} on {counted(len(plan.nodes), 'node')}{simulated}"
    )
    return journal
