"""Looks at a cluster, and changes nothing."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from ..documents.request import read_settings
from ..documents.saved_nodes import load_nodes
from ..documents.target import Target
from ..errors import ReadinessError
from ..journal.failures import Failures, keep_latest, latest_failures
from ..provisioning.components import components
from ..reports.cluster import describe_cluster, render_cluster, with_standings
from ..schedulers.kubernetes.api.client import Client, path
from ..schedulers.kubernetes.api.refusals import ApiError
from ..schedulers.kubernetes.fleet.discovery import discover
from ..schedulers.kubernetes.fleet.nodes import read_node
from ..schedulers.kubernetes.fleet.survey import Survey
from ..schedulers.kubernetes.fleet.surveying import survey
from ..schedulers.kubernetes.marks import node_marks as marks
from ..schedulers.kubernetes.store import Store
from ..units import format_time, parse_duration
from .call import Call


def inspect(call: Call) -> dict[str, Any]:
    settings, notice = read_settings(call.params, call.catalog), _notice(call.params.get("expiring_within") or "7d")
    if call.nodes is None:
        objects = call.client.items(path("nodes"))
        stores = _stores(call.client)
        facts = {"kubernetes_version": call.client.get("/version")["gitVersion"], "runs": _runs(stores)}
        facts["components"] = components(call.client)
    else:
        call.say(f"Cluster: none; reading {call.params['nodes_file']}")
        objects = iter(load_nodes(call.nodes, call.params["nodes_file"]))
        stores = None
        facts = {"kubernetes_version": None, "runs": None, "components": None}
    surveyed = survey(call.client) if call.nodes is None else Survey()
    (failures, notes), standings = _failures(stores or []), dict[str, dict[str, Any]]()

    def note_standing(raw: Mapping[str, Any]) -> Mapping[str, Any]:
        """On the way, so that thousands of Node objects need not be held."""
        node, now = read_node(raw, call.catalog), time.time()
        state = marks.Standing.of(dict(raw), node, now, failures.get(node.name)).state(now, notice)
        standings[node.name] = {"standing": state, **marks.described(dict(raw))}
        return raw

    noted = map(note_standing, objects)
    found = discover(noted, Target(), call.catalog, settings.platform, settings.rack_label, survey=surveyed)
    info = with_standings(describe_cluster(found, call.catalog), standings) | facts
    info["notes"] += notes
    return info | {"changed": False, "_text": render_cluster(info) if call.params.get("show") else ""}


def _notice(given: str) -> float:
    try:
        return parse_duration(given)
    except ValueError as error:
        raise ReadinessError(f"expiring_within: {error}.") from None


def _stores(client: Client) -> list[Store] | None:
    try:
        return Store.all(client, None)
    except ApiError as error:
        if error.status == 403:
            return None
        raise


def _failures(stores: list[Store]) -> tuple[Failures, list[str]]:
    """A journal that cannot be read must not hide the rest of the cluster, so it becomes a note."""
    readable, notes = [], []
    for store in stores:
        try:
            readable.append(latest_failures([store]))
        except ReadinessError as error:
            notes.append(str(error))
    return keep_latest(readable), notes


def _runs(stores: list[Store] | None) -> list[dict[str, Any]] | None:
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
