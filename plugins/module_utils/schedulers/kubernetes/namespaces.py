"""Takes our own objects out of the cluster, and nothing else."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Set

from ...errors import ReadinessError, some
from ...handoff.selection import targeted_by
from ...journal.failures import hand_on
from ...journal.journal import Journal
from ...verdicts.outcome import Outcome
from .api.client import Client, Object, in_parallel, path
from .api.refusals import ApiError, UnreachableError
from .objects.naming import JOURNAL_LABEL, MANAGED, RUN_LABEL
from .store import Store

_NAMESPACE_SECONDS = 60


def remove_runs(client: Client, outcome: Outcome, nodes: Set[str], say: Callable[[str], None]) -> None:
    """This run and every older one on these nodes alone, and then each namespace that was made for one."""
    stores = Store.within_reach(client, outcome.plan.namespace)
    own = [store for store in stores if store.run.id == outcome.run_id]
    leaving = [store for store in stores if store not in own and _is_superseded(store, outcome, nodes)] + own
    hand_on(leaving, [store for store in stores if store not in leaving])
    for store in leaving:  # its own goes last, so that a handoff which is killed here can be finished
        store.remove()
    going = [
        name for name in sorted({store.run.namespace for store in leaving}) if _remove_namespace(client, name, say)
    ]
    give_up_at = time.monotonic() + _NAMESPACE_SECONDS
    while going := [name for name in going if client.find(path("namespaces", name=name))]:
        if time.monotonic() > give_up_at:  # it admits nothing new meanwhile
            say(f"Namespace {some(going)} is deleted, but still terminating")
            break
        time.sleep(0.5)


def _is_superseded(store: Store, outcome: Outcome, nodes: Set[str]) -> bool:
    try:
        journal = None if store.running else Journal.read(store)
    except (ReadinessError, ValueError):  # damaged, or of a later release
        return False
    return journal is not None and journal.state.started < outcome.started and set(targeted_by(journal.plan)) <= nodes


def _remove_namespace(client: Client, name: str, say: Callable[[str], None]) -> bool:
    address = path("namespaces", name=name)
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
