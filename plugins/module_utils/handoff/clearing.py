"""Removes the journals that a release has made needless."""

from __future__ import annotations

from collections.abc import Set

from ..errors import ReadinessError
from ..journal.failures import hand_on
from ..journal.journal import Journal
from ..journal.store import Store, StoredRun
from ..verdicts.outcome import Outcome
from .selection import targeted_by


def delete_finished_runs(store: Store, outcome: Outcome, nodes: Set[str]) -> None:
    """Delete this run and every older one on these nodes alone, and then each namespace that was made for one."""
    runs = store.within_reach(outcome.plan.namespace)
    own = [each for each in runs if each.run.id == outcome.run_id]
    leaving = [each for each in runs if each not in own and _is_superseded(each, outcome, nodes)] + own
    hand_on(leaving, [each for each in runs if each not in leaving])
    for each in leaving:  # its own goes last, so that a handoff which is killed here can be finished
        each.remove()
    store.drop_namespaces(sorted({each.run.namespace for each in leaving}))


def _is_superseded(store: StoredRun, outcome: Outcome, nodes: Set[str]) -> bool:
    try:
        journal = None if store.running else Journal.read(store)
    except (ReadinessError, ValueError):  # damaged, or of a later release
        return False
    return journal is not None and journal.state.started < outcome.started and set(targeted_by(journal.plan)) <= nodes
