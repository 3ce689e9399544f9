"""When each node last failed, by any journal. A pass counts only if it is newer, so this outlives its own journal."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping

from ..errors import ReadinessError
from ..model.state import Failure
from ..verdicts.doubts import doubted_nodes
from .journal import Journal, read_state
from .store import StoredRun

Failures = dict[str, Failure]


def latest_failures(stores: Iterable[StoredRun]) -> Failures:
    return keep_latest(_failures_in(store) for store in stores)


def hand_on(leaving: Iterable[StoredRun], staying: Iterable[StoredRun]) -> None:
    """Before journals are removed: the older runs that stay must still know of the failures in them."""
    failures = keep_latest(inherited_from(store) for store in leaving)
    for store in staying if failures else ():
        with contextlib.suppress(ReadinessError, ValueError):  # a journal that cannot be read releases nothing
            journal = Journal.read(store)
            since = {name: each for name, each in failures.items() if journal and each.at > journal.state.started}
            if journal and since.keys() & set(journal.plan.nodes):
                journal.state.earlier_failures = keep_latest([journal.state.earlier_failures, since])
                journal.save()


def inherited_from(store: StoredRun) -> Failures:
    """Nothing from a damaged journal, since replacing or purging it is the way out."""
    try:
        return _failures_in(store)
    except ReadinessError:
        return {}


def _failures_in(store: StoredRun) -> Failures:
    run = store.run
    try:
        journal = Journal.read(store) if store.result in ("FAILED", "RUNNING") else None
        if not journal:
            return read_state(store).earlier_failures if store.result else {}
    except ValueError:
        raise ReadinessError(
            f"The journal of run {run.namespace}/{run.name} cannot be read, and may hold a node's failure. Upgrade the "
            "collection, or remove the run with readiness.gpu.cancel and certify_purge=true."
        ) from None
    failure = Failure(run.name, run.id, journal.state.ended or store.note("summary")["updated"])
    return keep_latest([journal.state.earlier_failures, dict.fromkeys(doubted_nodes(journal.outcome()), failure)])


def keep_latest(several: Iterable[Mapping[str, Failure]]) -> Failures:
    return dict(sorted((pair for each in several for pair in each.items()), key=lambda pair: pair[1].at))
