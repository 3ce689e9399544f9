"""Looks at a cluster, and changes nothing."""

from __future__ import annotations

import time
from typing import Any, cast

from ..errors import ReadinessError, SetupError
from ..handoff.standings import read_standings
from ..journal.failures import Failures, keep_latest, latest_failures
from ..journal.store import Store, StoredRun
from ..reports.cluster import describe_cluster, render_cluster, with_standings
from ..units import format_time, parse_duration
from .call import Call


def inspect(call: Call) -> dict[str, Any]:
    scheduler, notice = call.scheduler, _notice(call.params.get("expiring_within") or "7d")
    facts: dict[str, Any] = {"scheduler": call.settings.scheduler, "kubernetes_version": None, "components": None}
    facts |= scheduler.describe()
    if facts["kubernetes_version"]:
        from ..provisioning.components import components  # here, since only Kubernetes needs its libraries

        facts["components"] = components(cast(Any, scheduler).client)
    stored = _stored_runs(scheduler.store) if call.nodes is None else None
    (failures, notes), now = _failures(stored or []), time.time()
    standings = {
        name: {
            "standing": node.state(now, notice),
            "certified_until": node.until or None,
            "certified_suite": node.suite,
            "quarantine_reason": node.quarantine_reason,
            "marked_by": node.marked_by,
        }
        for name, node in read_standings(scheduler.marks, failures).items()
    }
    info: dict[str, Any] = with_standings(describe_cluster(scheduler.fleet, call.catalog), standings) | facts
    info |= {"runs": _runs(stored), "notes": info["notes"] + notes}
    return info | {"changed": False, "_text": render_cluster(info) if call.params.get("show") else ""}


def _notice(given: str) -> float:
    try:
        return parse_duration(given)
    except ValueError as error:
        raise ReadinessError(f"expiring_within: {error}.") from None


def _stored_runs(store: Store) -> list[StoredRun] | None:
    """Return None if the credentials may not list them."""
    try:
        return store.list_runs(None)
    except SetupError:
        return None


def _failures(stores: list[StoredRun]) -> tuple[Failures, list[str]]:
    """A journal that cannot be read must not hide the rest of the cluster, so it becomes a note."""
    readable, notes = [], []
    for store in stores:
        try:
            readable.append(latest_failures([store]))
        except ReadinessError as error:
            notes.append(str(error))
    return keep_latest(readable), notes


def _runs(stores: list[StoredRun] | None) -> list[dict[str, Any]] | None:
    if stores is None:
        return None
    return [
        {
            "name": store.run.name,
            "namespace": store.run.namespace,
            "run_id": store.run.id,
            "result": summary["result"],
            "jobs": summary["jobs"],
            "jobs_done": summary["jobsDone"],
            "started": format_time(summary["started"]),
            "updated": format_time(summary["updated"]),
        }
        for store in stores
        if (summary := store.note("summary"))
    ]
