"""Acts on a run that is already in the cluster: rewrites its reports, or cancels it."""

from __future__ import annotations

from typing import Any

from ..documents.request import DEFAULT_NAME, DEFAULT_NAMESPACE, SOURCES, read_settings
from ..engine.loop import advance
from ..errors import ReadinessError, some
from ..journal.failures import hand_on
from ..journal.journal import Journal
from ..schedulers.kubernetes import lease
from ..schedulers.kubernetes.api.transport import MID_RUN
from ..schedulers.kubernetes.jobs.launchers import remove_workloads
from ..schedulers.kubernetes.store import Store
from ..schedulers.run import Context
from ..verdicts.outcome import Outcome
from .call import Call


class NoSuchRunError(ReadinessError):
    pass


def report(call: Call) -> dict[str, Any]:
    store = _locate(call, any_if_alone=True)
    journal = Journal.read(store)
    if not journal:
        raise ReadinessError(f"Run {store.run.namespace}/{store.run.name} died before it had a plan. Start it again.")
    outcome = journal.outcome()
    return rewrite(call, outcome) | call.sign(outcome)


def rewrite(call: Call, outcome: Outcome) -> dict[str, Any]:
    changed = call.check_mode or call.write_reports(outcome)
    return call.reply(outcome, changed=changed)


def named(call: Call, wanted: str, variable: str) -> Journal:
    """The run with that name or id."""
    runs = _runs(call, read_settings(call.params, call.catalog).namespace)
    found = [store.run for store in runs if wanted in (store.run.name, store.run.id)]
    listed = some((f"{run.namespace}/{run.name} ({run.id})" for run in found or [store.run for store in runs]), 8)
    if len(found) > 1:
        raise ReadinessError(f"{variable}: several runs match: {listed}. Give an id, or certify_namespace.")
    store = Store.find(call.client, found[0].namespace, found[0].name) if found else None
    if not store or store.run != found[0] or not (journal := Journal.read(store)):
        there = f"There are: {listed}." if runs else "A release removes the run that it rests on."
        raise ReadinessError(f"{variable}: no run has the name or id '{wanted}'. {there}")
    return journal


def cancel(call: Call, *, purge: bool) -> dict[str, Any]:
    try:
        store = _locate(call, any_if_alone=False)
    except NoSuchRunError as error:
        call.say(f"Nothing to cancel. {error}")
        return {"changed": False}
    if call.cancelling and store.holder != call.holder:  # Ctrl-C came before this playbook had a run of its own
        raise ReadinessError("It was interrupted.")
    run, running = store.run, store.running
    reply: dict[str, Any] = {
        "changed": running or purge,
        "name": run.name,
        "namespace": run.namespace,
        "run_id": run.id,
    }
    if call.check_mode:
        return reply
    if running and (journal := _readable(store, purge)):
        reply = _stop(call, journal.take_over(call.holder))
    elif not purge:
        call.say(f"Run {run.namespace}/{run.name} has already finished")
    lease.drop(call.client, run.namespace, run.name)
    if purge:
        remove_workloads(call.client, "job", run)  # any TrainJobs go with the owner
        runs = Store.within_reach(call.client, run.namespace)
        hand_on([each for each in runs if each.run == run], [each for each in runs if each.run != run])
        store.remove()
        call.say(f"Removed run {run.namespace}/{run.name} and its journal")
    return reply


def _readable(store: Store, purge: bool) -> Journal | None:
    try:
        return Journal.read(store)
    except ReadinessError:
        if purge:  # purging is the way out of a damaged journal
            return None
        raise


def _stop(call: Call, journal: Journal) -> dict[str, Any]:
    call.client.patience = MID_RUN
    if not journal.state.ended:
        journal.enter("ending", stopped="The run was cancelled.")
    advance(Context(journal, call), 0)
    return call.reply(journal.outcome(), changed=True)


def _locate(call: Call, *, any_if_alone: bool) -> Store:
    """The same variables that started a run find it. Failing that, a name alone finds it in any namespace."""
    settings = read_settings(call.params, call.catalog)
    name, namespace = settings.name, settings.namespace
    if any(call.params.get(source) is not None for source in SOURCES):
        name, namespace = call.request.name, call.request.namespace
    if store := Store.find(call.client, namespace or DEFAULT_NAMESPACE, name or DEFAULT_NAME):
        return store
    runs = _runs(call, namespace)
    found = [store for store in runs if store.run.name == (name or DEFAULT_NAME)]
    if not found and not name and any_if_alone:
        found = runs
    listed = some((f"{store.run.namespace}/{store.run.name}" for store in found or runs), 8)
    if len(found) > 1:
        raise ReadinessError(f"Several runs match: {listed}. Choose one with certify_name and certify_namespace.")
    if not found:
        there = f"There are: {listed}. Choose one with certify_name." if runs else "No run has been started there."
        raise NoSuchRunError(f"There is no run '{name or DEFAULT_NAME}' in {namespace or 'the cluster'}. {there}")
    return Store.find(call.client, found[0].run.namespace, found[0].run.name) or found[0]  # checks its format


def _runs(call: Call, namespace: str | None) -> list[Store]:
    return Store.all(call.client, namespace) if namespace else Store.within_reach(call.client, DEFAULT_NAMESPACE)
