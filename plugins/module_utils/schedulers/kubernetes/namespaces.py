"""Looks for a run's namespace, and removes one that was made for runs and holds nothing else."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence

from ...errors import some
from ...model.job import MANAGED, Object
from ...parallel import in_parallel
from .api.client import Client, url
from .api.refusals import ApiError, UnreachableError
from .objects.naming import JOURNAL_LABEL, RUN_LABEL

_NAMESPACE_SECONDS = 60


def remove_namespaces(client: Client, names: Sequence[str], say: Callable[[str], None]) -> None:
    going = [name for name in names if _remove_namespace(client, name, say)]
    give_up_at = time.monotonic() + _NAMESPACE_SECONDS
    while going := [name for name in going if client.find(url("namespaces", name=name))]:
        if time.monotonic() > give_up_at:  # it admits nothing new meanwhile
            say(f"Namespace {some(going)} is deleted, but still terminating")
            break
        time.sleep(0.5)


def _remove_namespace(client: Client, name: str, say: Callable[[str], None]) -> bool:
    address = url("namespaces", name=name)
    try:
        labels = (client.find(address) or {"metadata": {}})["metadata"].get("labels") or {}
    except ApiError as error:
        if error.status != 403:  # rights within a namespace imply that someone else made it
            raise
        return False
    if not MANAGED.items() <= labels.items():
        return False
    usual, client.patience = client.patience, 0  # an API that is down is not waited for
    try:
        why = f"it holds {some(found)}" if (found := _other_objects(client, name)) else ""
    except (ApiError, UnreachableError) as error:
        why = f"it may hold something of yours ({error})"
    finally:
        client.patience = usual
    if why:
        say(f"Namespace {name} admits privileged pods, and stays because {why}")
    else:
        client.delete(address)
    return not why


def _other_objects(client: Client, namespace: str) -> list[str]:
    def listed(kind: tuple[str, str]) -> list[str]:
        prefix, resource = kind
        items = client.items(f"{prefix}/namespaces/{namespace}/{resource}")
        return [f"{resource}/{item['metadata']['name']}" for item in items if not _is_disposable(resource, item)]

    return sorted(name for names in in_parallel(listed, _deletable_kinds(client)) for name in names)


def _deletable_kinds(client: Client) -> Iterator[tuple[str, str]]:
    """Every kind that deleting a namespace would take along, with its API's prefix."""
    prefixes = [
        "/api/v1",
        *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in client.get("/apis")["groups"]),
    ]
    for prefix, served in zip(prefixes, in_parallel(client.get, prefixes), strict=True):
        for each in served["resources"]:
            if each["namespaced"] and {"list", "delete"} <= set(each["verbs"]) and each["name"] != "events":
                yield prefix, each["name"]


def _is_disposable(resource: str, item: Object) -> bool:
    """What a run has left to the garbage collector, and what the cluster puts into every namespace."""
    metadata = item["metadata"]
    labels = metadata.get("labels") or {}
    if "deletionTimestamp" in metadata or (RUN_LABEL in labels and labels.get(JOURNAL_LABEL) != "head"):
        return True
    if resource == "serviceaccounts":
        return metadata["name"] == "default" and not item.get("imagePullSecrets") and not metadata.get("annotations")
    return resource == "configmaps" and metadata["name"] in ("kube-root-ca.crt", "openshift-service-ca.crt")


def namespace_missing(client: Client, namespace: str, *, wait_for_deletion: bool = False) -> bool:
    """With `wait_for_deletion`, one that is being deleted, as after a release, gets some time to go."""
    give_up_at = time.monotonic() + (_NAMESPACE_SECONDS if wait_for_deletion else 0)
    try:
        while found := client.find(url("namespaces", name=namespace)):
            if "deletionTimestamp" not in found["metadata"] or time.monotonic() >= give_up_at:
                return False
            time.sleep(0.5)
        return True
    except ApiError as error:
        if error.status == 403:  # rights within a namespace imply that someone made it
            return False
        raise
