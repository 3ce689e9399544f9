"""Stops a run, and on request removes its journal."""

from __future__ import annotations

from typing import Any

from ..errors import ReadinessError
from ..journal.failures import hand_on
from ..journal.format import version_of
from ..journal.journal import Journal
from ..journal.store import StoredRun
from .call import Call
from .stored_runs import NoSuchRunError, locate_run


def cancel(call: Call, *, purge: bool) -> dict[str, Any]:
    try:
        store = locate_run(call, any_if_alone=False)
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
    if not purge and store.result:
        version_of(store)
    if running and (journal := _readable(store, purge)):
        reply = _stop(call, journal.take_over(call.holder))
    elif not purge:
        call.say(f"Run {run.namespace}/{run.name} has already finished")
    call.scheduler.store.unlock(run)
    if purge:
        call.scheduler.purge(run)
        runs = call.scheduler.store.within_reach(run.namespace)
        hand_on([each for each in runs if each.run == run], [each for each in runs if each.run != run])
        store.remove()
        call.say(f"Removed run {run.namespace}/{run.name} and its journal")
    return reply


def _readable(store: StoredRun, purge: bool) -> Journal | None:
    try:
        return Journal.read(store)
    except ReadinessError:
        if purge:  # purging is the way out of a damaged journal
            return None
        raise


def _stop(call: Call, journal: Journal) -> dict[str, Any]:
    call.scheduler.wait_out_outages()
    if not journal.state.ended:
        journal.enter("ending", stopped="The run was cancelled.")
    call.drive(journal)
    return call.reply(journal.outcome(), changed=True)
