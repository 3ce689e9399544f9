"""Says who drives a run and on which nodes, so that a second playbook is refused and a dead one blocks nothing."""

from __future__ import annotations

import contextlib
import getpass
import hashlib
import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ...errors import ReadinessError, some
from ...model.plan import Plan
from ...units import format_time
from .api.client import Client, Object, path
from .api.refusals import ApiError
from .objects.naming import MANAGED, RUN_LABEL

RENEW_SECONDS, SILENT_SECONDS = 3.0, 20.0
_GIVING_WAY_SECONDS = 4 * RENEW_SECONDS
_LABEL, _DRIVER, _NODES = "readiness.gpu/lease", "readiness.gpu/driver", "readiness.gpu/nodes"
Driver = Mapping[str, str]


class HeldError(ReadinessError):
    """Another playbook is at work on these nodes."""


def driver_of(pid: int) -> dict[str, str]:
    """Who runs a playbook, and enough to tell on the same machine whether it still runs."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "someone"
    who = {"user": user, "host": socket.gethostname(), "pid": str(pid), "since": format_time(time.time())}
    return who | {"machine": _machine(), "born": _born(str(pid))}


def _machine() -> str:
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return ""


def _born(pid: str) -> str:
    try:
        state, *fields = Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()
    except (OSError, ValueError):
        return ""
    return "" if state == "Z" else fields[18]


def _known_dead(driver: Driver) -> bool:
    return bool(driver.get("born")) and driver.get("machine") == _machine() and driver["born"] != _born(driver["pid"])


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
    return path("leases", lease["metadata"]["namespace"], lease["metadata"]["name"])


def _seniority(lease: Object) -> tuple[str, str]:
    """Orders two leases alike for both of their holders."""
    return lease["metadata"]["creationTimestamp"], lease["metadata"]["uid"]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def drop(client: Client, namespace: str, name: str) -> None:
    """Whoever holds it."""
    client.delete(path("leases", namespace, f"{name}.run"))


class Lease:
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
        carried_on = bool(found) and self._is_ours(found or {})
        while not (found and self._is_ours(found)):
            if found:
                self._outwait([found], nodes)
            found = self._client.ensure(manifest)
        self._own = found
        threading.Thread(target=self._renew, args=(found,), daemon=True).start()
        if not carried_on:
            ours = set(notes[_NODES].split())
            others = (each for each in self._all(namespace) if _url(each) != _url(found))
            self._outwait([each for each in others if ours.intersection(_noted(each, _NODES).split())], nodes)

    def end(self, *, release: bool) -> None:
        self._stopping.set()
        if release and self._own:
            usual, self._client.patience = self._client.patience, RENEW_SECONDS
            with contextlib.suppress(ReadinessError):  # a lease that stays goes stale
                self._remove(self._own)
            self._client.patience = usual

    def _is_ours(self, lease: Object) -> bool:
        return bool(lease["spec"].get("holderIdentity") == self._holder)

    def _all(self, namespace: str) -> list[Object]:
        try:
            return list(self._client.items(path("leases"), {"labelSelector": _LABEL}))
        except ApiError as error:
            if error.status != 403:
                raise
            return list(self._client.items(path("leases", namespace), {"labelSelector": _LABEL}))

    def _outwait(self, rivals: Iterable[Object], nodes: Sequence[str]) -> None:
        """A holder is alive if its lease changes. No two clocks are compared."""
        give_up_at = time.monotonic() + SILENT_SECONDS
        for rival in rivals:
            if _LABEL not in (rival["metadata"].get("labels") or {}):
                raise ReadinessError(f"Lease {rival['metadata']['name']} is not a run's. Choose another certify_name.")
            if not _known_dead(_driver(rival)):
                self._say(f"Checking whether {_told(rival)} is still at work")
            # Of two that see each other, the younger gives way at once, and the elder waits for that.
            yields_at = time.monotonic() + (
                _GIVING_WAY_SECONDS if self._own and _seniority(self._own) < _seniority(rival) else 0
            )
            while not _known_dead(_driver(rival)) and (now := self._current(rival)):
                alive = now["spec"] != rival["spec"]
                if alive and time.monotonic() >= yields_at:
                    held = set(_noted(now, _NODES).split())
                    raise HeldError(
                        f"{some(node for node in nodes if _digest(node) in held) or 'The name'}: held by {_told(now)}. "
                        "Wait until it ends, or stop it with readiness.gpu.cancel."
                    )
                if not alive and time.monotonic() > give_up_at:
                    break
                time.sleep(RENEW_SECONDS / 3)
            self._remove(rival)

    def _current(self, lease: Object) -> Object | None:
        """By a list, which is all that we may do in another namespace."""
        where, query = lease["metadata"], {"fieldSelector": f"metadata.name={lease['metadata']['name']}"}
        return next(self._client.items(path("leases", where["namespace"]), query), None)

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


def _told(lease: Object) -> str:
    where, driver = lease["metadata"], _driver(lease)
    who = "{user} on {host} (process {pid}, since {since})".format_map(
        dict.fromkeys(("user", "host", "pid", "since"), "unknown") | dict(driver)
    )
    return f"run {where['namespace']}/{where['name'].removesuffix('.run')} of {who}"
