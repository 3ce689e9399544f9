"""Says who drives a run and on which nodes, so that a second playbook is refused and a dead one blocks nothing."""

from __future__ import annotations

import contextlib
import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from ...errors import ReadinessError
from ...journal.holders import RENEW_SECONDS, SILENT_SECONDS, Driver, describe_holder, held_error, is_known_dead
from ...journal.store import Lock
from ...model.job import MANAGED, Object
from ...model.plan import Plan
from .api.client import Client, url
from .api.refusals import ApiError
from .objects.naming import RUN_LABEL

_GIVING_WAY_SECONDS = 4 * RENEW_SECONDS
_LABEL, _DRIVER, _NODES = "readiness.gpu/lease", "readiness.gpu/driver", "readiness.gpu/nodes"


def _digest(node: str) -> str:
    """Thousands of whole names would not fit an annotation."""
    return hashlib.sha256(node.encode()).hexdigest()[:12]


def _noted(lease: Object, key: str) -> str:
    return str((lease["metadata"].get("annotations") or {}).get(key, ""))


def _driver(lease: Object) -> Driver:
    try:
        return {str(key): str(value) for key, value in json.loads(_noted(lease, _DRIVER)).items()}
    except (ValueError, AttributeError):
        return {}


def _url(lease: Object) -> str:
    return url("leases", lease["metadata"]["namespace"], lease["metadata"]["name"])


def _seniority(lease: Object) -> tuple[str, str]:
    """Orders two leases alike for both of their holders."""
    return lease["metadata"]["creationTimestamp"], lease["metadata"]["uid"]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Lease(Lock):
    def __init__(self, client: Client, holder: str, driver: Driver, say: Callable[[str], None]) -> None:
        self._client, self._holder, self._driver, self._say = client, holder, driver, say
        self._own: Object | None = None
        self._stopping = threading.Event()

    def claim(self, plan: Plan) -> None:
        """It is made before the others are looked at, so of two that start together at least one sees the other."""
        namespace, name, nodes = plan.namespace, plan.name, plan.nodes
        notes = {_DRIVER: json.dumps(self._driver), _NODES: " ".join(map(_digest, nodes))}
        labels = MANAGED | {RUN_LABEL: name, _LABEL: "true"}
        manifest = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": f"{name}.run", "namespace": namespace, "labels": labels, "annotations": notes},
            "spec": {"holderIdentity": self._holder, "renewTime": _now()},
        }
        found = self._client.find(_url(manifest))
        while not (found and self._is_ours(found)):
            if found:
                self._wait_for_stale_leases([found], nodes)
            found = self._client.ensure(manifest)
        self._own = found
        threading.Thread(target=self._renew, args=(found,), daemon=True).start()
        ours = set(notes[_NODES].split())
        others = (each for each in self._all(namespace) if _url(each) != _url(found))
        self._wait_for_stale_leases([each for each in others if ours.intersection(_noted(each, _NODES).split())], nodes)

    def release(self) -> None:
        self._stopping.set()
        if self._own:
            usual, self._client.patience = self._client.patience, RENEW_SECONDS
            with contextlib.suppress(ReadinessError):  # a lease that stays goes stale
                self._remove(self._own)
            self._client.patience = usual

    def _is_ours(self, lease: Object) -> bool:
        return bool(lease["spec"].get("holderIdentity") == self._holder)

    def _all(self, namespace: str) -> list[Object]:
        try:
            return list(self._client.items(url("leases"), {"labelSelector": _LABEL}))
        except ApiError as error:
            if error.status != 403:
                raise
            return list(self._client.items(url("leases", namespace), {"labelSelector": _LABEL}))

    def _wait_for_stale_leases(self, rivals: Iterable[Object], nodes: Sequence[str]) -> None:
        """A holder is alive if its lease changes. No two clocks are compared."""
        give_up_at = time.monotonic() + SILENT_SECONDS
        for rival in rivals:
            if _LABEL not in (rival["metadata"].get("labels") or {}):
                raise ReadinessError(f"Lease {rival['metadata']['name']} is not a run's. Choose another certify_name.")
            if not is_known_dead(_driver(rival)):
                self._say(f"Checking whether {_describe(rival)} is still at work")
            # Of two that see each other, the younger gives way at once, and the elder waits for that.
            yields_at = time.monotonic() + (
                _GIVING_WAY_SECONDS if self._own and _seniority(self._own) < _seniority(rival) else 0
            )
            while not is_known_dead(_driver(rival)) and (now := self._current(rival)):
                alive = now["spec"] != rival["spec"]
                if alive and time.monotonic() >= yields_at:
                    held = set(_noted(now, _NODES).split())
                    raise held_error((node for node in nodes if _digest(node) in held), _describe(now))
                if not alive and time.monotonic() > give_up_at:
                    break
                time.sleep(RENEW_SECONDS / 3)
            self._remove(rival)

    def _current(self, lease: Object) -> Object | None:
        """By a list, which is all that we may do in another namespace."""
        where, query = lease["metadata"], {"fieldSelector": f"metadata.name={lease['metadata']['name']}"}
        return next(self._client.items(url("leases", where["namespace"]), query), None)

    def _remove(self, lease: Object) -> None:
        try:
            self._client.request("DELETE", _url(lease), body={"preconditions": {"uid": lease["metadata"]["uid"]}})
        except ApiError as error:
            if error.status not in (404, 409) and not (error.status == 403 and self._own):
                raise

    def _renew(self, lease: Object) -> None:
        while not self._stopping.wait(RENEW_SECONDS):
            change = {"metadata": {"uid": lease["metadata"]["uid"]}, "spec": {"renewTime": _now()}}
            with contextlib.suppress(ReadinessError):  # the run itself meets whatever is lasting
                self._client.request("PATCH", _url(lease), body=change)


def _describe(lease: Object) -> str:
    where = lease["metadata"]
    return describe_holder(where["namespace"], where["name"].removesuffix(".run"), _driver(lease))
