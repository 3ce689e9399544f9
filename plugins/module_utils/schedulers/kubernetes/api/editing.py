"""Changes objects that others may be changing too."""

from __future__ import annotations

import copy
from collections.abc import Callable

from ....model.job import Object
from .client import Client, url
from .refusals import ApiError, UnreachableError


def update(client: Client, address: str, edit: Callable[[Object], object]) -> bool:
    """Edits an object, afresh if someone else wrote it meanwhile. Returns whether that changed it."""
    tries_left = 8
    while True:
        before = client.get(address)
        edit(item := copy.deepcopy(before))
        try:
            return item != before and bool(client.request("PUT", address, None, item))
        except ApiError as error:
            if error.status != 409 or not (tries_left := tries_left - 1):
                raise


def evict_from(client: Client, nodes: set[str]) -> list[str]:
    """Asks each pod that a drain removes to leave, and says of each why it is still there."""
    pods = [pod for pod in client.items(url("pods")) if pod["spec"].get("nodeName") in nodes and _must_leave(pod)]
    usual, client.patience = client.patience, 0  # a disruption budget answers 429, which it would otherwise sit out
    try:
        return [
            f"pod {pod['metadata']['namespace']}/{pod['metadata']['name']} on {pod['spec']['nodeName']} "
            + _evict(client, pod["metadata"])
            for pod in pods
        ]
    finally:
        client.patience = usual


def _must_leave(pod: Object) -> bool:
    owners = {owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])}
    return not owners & {"DaemonSet", "Node"} and (pod.get("status") or {}).get("phase") not in ("Succeeded", "Failed")


def _evict(client: Client, pod: Object) -> str:
    if not pod.get("deletionTimestamp"):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["name"]}}
        try:
            client.request("POST", f"{url('pods', pod['namespace'], pod['name'])}/eviction", None, eviction)
        except UnreachableError as error:
            return "is held by its disruption budget" if "disruption budget" in str(error) else f"stays: {error}"
        except ApiError as error:
            if error.status != 404:
                raise
    return "has not ended"
