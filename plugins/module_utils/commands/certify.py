"""Starts a run or resumes it, and drives it to its end."""

from __future__ import annotations

import contextlib
import secrets
import time
from typing import Any

from ..errors import ReadinessError, counted
from ..journal.failures import inherited_from
from ..journal.format import version_of
from ..journal.journal import Journal
from ..journal.store import DisplacedError, Lock
from ..model.job import RunIdentity
from ..model.plan import Plan
from ..model.state import RunState
from ..plan.planner import check_request
from ..reports.files import write_refusal
from .call import Call
from .plan import Planner


def certify(call: Call, planner: Planner = Call.make_plan) -> dict[str, Any]:
    check_request(call.request, call.catalog)
    _ = call.signing_key  # a bad key shows now, and not after the checks
    lock = call.scheduler.store.lock(call.holder, call.driver)
    try:
        _drive(call, journal := _start_or_resume(call, planner, lock))
    finally:
        lock.release()
    outcome = journal.outcome()
    # A handoff signs for the nodes that it releases.
    return call.reply(outcome, changed=True) | ({} if call.request.handoff else call.sign(outcome))


def _drive(call: Call, journal: Journal) -> None:
    try:
        call.drive(journal)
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


def _start_or_resume(call: Call, planner: Planner, lock: Lock) -> Journal:
    request, scheduler = call.request, call.scheduler
    scheduler.require_access(request.namespace)
    stored = scheduler.store.find(request.namespace, request.name)
    if stored and stored.result:
        version_of(stored)  # one of a later release is not replaced either
    if stored and stored.running and (earlier := Journal.read(stored, request.secrets)):
        lock.claim(earlier.plan)
        journal = _resume(call, earlier)
    else:
        plan = call.with_past(scheduler.admit(planner(call), request))
        call.output_dir.mkdir(parents=True, exist_ok=True)  # before anything is made in the cluster
        journal = _start(call, plan, lock)
    call.write_reports(journal.outcome())
    return journal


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


def _start(call: Call, plan: Plan, lock: Lock) -> Journal:
    # It starts with a letter, since Ansible reads an id such as 012345 from AWX as an octal number.
    run = RunIdentity(plan.name, plan.namespace, secrets.choice("abcdef") + secrets.token_hex(3)[1:])
    store = call.scheduler.store
    store.make_namespace(run.namespace)
    lock.claim(plan)
    state = RunState(call.request.digest(), time.time(), undecided=call.request.handoff)
    if earlier := store.find(run.namespace, run.name):
        if earlier.running:  # it began while this one was planning
            raise DisplacedError(earlier.run)
        known = {*plan.nodes, *plan.other_nodes}
        state.earlier_failures = {name: each for name, each in inherited_from(earlier).items() if name in known}
    journal = Journal.begin(store.create(run, call.holder, earlier), plan, state, call.request.secrets)
    if earlier:
        journal.store.remove_predecessors()
    jobs = counted(sum(check.jobs for check in plan.checks), "job")
    simulated = " (simulated)" if plan.simulated else ""
    call.say(
        f"Started run {run.namespace}/{run.name} ({run.id}): {jobs} on {counted(len(plan.nodes), 'node')}{simulated}"
    )
    return journal
