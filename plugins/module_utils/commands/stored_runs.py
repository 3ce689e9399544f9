"""Finds the stored run that a command means."""

from __future__ import annotations

from ..documents.request import DEFAULT_NAME, DEFAULT_NAMESPACE, SOURCES
from ..errors import ReadinessError, some
from ..journal.journal import Journal
from ..journal.store import StoredRun
from .call import Call


class NoSuchRunError(ReadinessError):
    pass


def run_named(call: Call, wanted: str, variable: str) -> Journal:
    """The run with that name or id."""
    runs = _runs(call, call.settings.namespace)
    found = [store.run for store in runs if wanted in (store.run.name, store.run.id)]
    listed = some((f"{run.namespace}/{run.name} ({run.id})" for run in found or [store.run for store in runs]), 8)
    if len(found) > 1:
        raise ReadinessError(f"{variable}: several runs match: {listed}. Give an id, or certify_namespace.")
    store = call.scheduler.store.find(found[0].namespace, found[0].name) if found else None
    if not store or store.run != found[0] or not (journal := Journal.read(store)):
        there = f"There are: {listed}." if runs else "A release removes the run that it rests on."
        raise ReadinessError(f"{variable}: no run has the name or id '{wanted}'. {there}")
    return journal


def locate_run(call: Call, *, any_if_alone: bool) -> StoredRun:
    """The same variables that started a run find it. Failing that, a name alone finds it in any namespace."""
    settings = call.settings
    name, namespace = settings.name, settings.namespace
    if any(call.params.get(source) is not None for source in SOURCES):
        name, namespace = call.request.name, call.request.namespace
    if store := call.scheduler.store.find(namespace or DEFAULT_NAMESPACE, name or DEFAULT_NAME):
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
    return found[0]


def _runs(call: Call, namespace: str | None) -> list[StoredRun]:
    store = call.scheduler.store
    return store.list_runs(namespace) if namespace else store.within_reach(DEFAULT_NAMESPACE)
