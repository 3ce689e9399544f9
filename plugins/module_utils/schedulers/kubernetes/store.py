"""Durable, compressed storage in ConfigMaps: one small head that changes, and shards that never do."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...errors import ReadinessError
from ...journal.holders import Driver
from ...journal.store import DisplacedError, Lock, Store, StoredRun
from ...model.job import Object, RunIdentity
from .api.client import Client, url
from .api.refusals import ApiError
from .lease import Lease
from .namespaces import namespace_missing, remove_namespaces
from .objects.naming import JOURNAL_LABEL, RUN_ID_LABEL, RUN_LABEL, labels_of, namespace_manifest

SHARD_BYTES = 700_000  # a ConfigMap holds 1 MiB


@dataclass
class ConfigMapRun(StoredRun):
    client: Client
    head: Object
    _fetched: dict[str, bytes] = field(default_factory=dict)

    @property
    def run(self) -> RunIdentity:
        metadata = self.head["metadata"]
        return RunIdentity(metadata["labels"][RUN_LABEL], metadata["namespace"], metadata["labels"][RUN_ID_LABEL])

    @property
    def holder(self) -> str:
        return str(self.head["data"]["holder"])

    def note(self, key: str) -> Any:
        return json.loads(self.head["data"].get(key, "null"))

    def write_shards(self, data: bytes) -> list[str]:
        packed, names = gzip.compress(data, 6, mtime=0), []
        for start in range(0, len(packed), SHARD_BYTES):
            piece = packed[start : start + SHARD_BYTES]
            names.append(f"{self.run.prefix}-journal-{hashlib.sha256(piece).hexdigest()[:16]}")
            shard = _config_map(self.run, names[-1], "shard") | {
                "immutable": True,
                "binaryData": {"data": _encode(piece)},
            }
            self.client.ensure(shard, owner=self.head)
        return names

    def read_shards(self, names: list[str]) -> bytes:
        if not self._fetched:
            selector = f"{RUN_ID_LABEL}={self.run.id},{JOURNAL_LABEL}=shard"
            for shard in self.client.items(url("configmaps", self.run.namespace), {"labelSelector": selector}):
                self._fetched[shard["metadata"]["name"]] = base64.b64decode(shard["binaryData"]["data"])
        if missing := [name for name in names if name not in self._fetched]:
            raise ReadinessError(
                f"The journal of run {self.run.namespace}/{self.run.name} has lost ConfigMap {missing[0]}. "
                "Remove the run with readiness.gpu.cancel and certify_purge=true, and start it again."
            )
        return gzip.decompress(b"".join(self._fetched[name] for name in names))

    def read_state(self) -> bytes:
        spilled = self.note("stateShards")
        return (
            self.read_shards(spilled)
            if spilled
            else gzip.decompress(base64.b64decode(self.head["binaryData"]["state"]))
        )

    def commit(self, holder: str, notes: dict[str, Any], state: bytes) -> None:
        packed, old_spill = gzip.compress(state, 1, mtime=0), self.note("stateShards") or []
        spill = self.write_shards(state) if len(packed) > SHARD_BYTES else []
        data = {key: json.dumps(value) for key, value in (notes | {"stateShards": spill}).items()}
        data |= {"holder": holder}
        self._replace({"data": data, "binaryData": {} if spill else {"state": _encode(packed)}}, holder)
        for name in set(old_spill) - set(spill):
            self.client.delete(url("configmaps", self.run.namespace, name))

    def reopen(self) -> StoredRun | None:
        return _find(self.client, self.run.namespace, self.run.name)

    def remove(self) -> None:
        run = self.run
        self.client.delete(url("configmaps", run.namespace, _head_name(run.name)))
        self.client.delete(url("configmaps", run.namespace), {"labelSelector": f"{RUN_ID_LABEL}={run.id}"})

    def remove_predecessors(self) -> None:
        selector = f"{RUN_LABEL}={self.run.name},{RUN_ID_LABEL}!={self.run.id}"
        self.client.delete(url("configmaps", self.run.namespace), {"labelSelector": selector})

    def _replace(self, contents: Object, holder: str) -> None:
        address = url("configmaps", self.run.namespace, _head_name(self.run.name))
        while True:
            try:
                self.head = self.client.request("PUT", address, body=self.head | contents)
                return
            except ApiError as error:
                if error.status not in (404, 409):
                    raise
            # If it is still ours, the conflict was with a write of our own that timed out, or with an annotation.
            current = self.client.find(address)
            if not current or current["data"].get("holder") != holder:
                raise DisplacedError(self.run)
            self.head = current | {"metadata": current["metadata"] | {"labels": self.head["metadata"]["labels"]}}


@dataclass
class ConfigMapStore(Store):
    client: Client
    say: Callable[[str], None]

    def find(self, namespace: str, name: str) -> StoredRun | None:
        return _find(self.client, namespace, name)

    def list_runs(self, namespace: str | None) -> list[StoredRun]:
        heads = self.client.items(url("configmaps", namespace), {"labelSelector": f"{JOURNAL_LABEL}=head"})
        return [ConfigMapRun(self.client, head) for head in heads]

    def within_reach(self, namespace: str) -> list[StoredRun]:
        try:
            return self.list_runs(None)
        except ApiError as error:
            if error.status != 403:
                raise
            return self.list_runs(namespace)

    def create(self, run: RunIdentity, holder: str, earlier: StoredRun | None) -> StoredRun:
        head = _config_map(run, _head_name(run.name), "head") | {"data": {"holder": holder}}
        if isinstance(earlier, ConfigMapRun):
            metadata = earlier.head["metadata"] | {"labels": head["metadata"]["labels"]}
            return ConfigMapRun(self.client, head | {"metadata": metadata})
        stored = ConfigMapRun(self.client, self.client.ensure(head))
        if stored.run != run:  # two playbooks started at the same moment
            raise DisplacedError(run)
        return stored

    def lock(self, holder: str, driver: Driver) -> Lock:
        return Lease(self.client, holder, driver, self.say)

    def unlock(self, run: RunIdentity) -> None:
        self.client.delete(url("leases", run.namespace, f"{run.name}.run"))

    def make_namespace(self, namespace: str) -> None:
        if namespace_missing(self.client, namespace, wait_for_deletion=True):
            self.client.ensure(namespace_manifest(namespace))
            self.say(f"Created namespace {namespace}, with Pod Security level privileged")

    def drop_namespaces(self, namespaces: Sequence[str]) -> None:
        remove_namespaces(self.client, namespaces, self.say)


def _find(client: Client, namespace: str, name: str) -> ConfigMapRun | None:
    head = client.find(url("configmaps", namespace, _head_name(name)))
    if head and (head["metadata"].get("labels") or {}).get(JOURNAL_LABEL) != "head":
        raise ReadinessError(
            f"ConfigMap {namespace}/{_head_name(name)} is not a run's journal. Choose another certify_name."
        )
    return ConfigMapRun(client, head) if head else None


def _head_name(run_name: str) -> str:
    return f"{run_name}.journal"


def _config_map(run: RunIdentity, name: str, part: str) -> Object:
    metadata = {"name": name, "namespace": run.namespace, "labels": labels_of(run) | {JOURNAL_LABEL: part}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
