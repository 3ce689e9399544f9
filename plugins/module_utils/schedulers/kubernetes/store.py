"""Durable, compressed storage in ConfigMaps: one small head that changes, and shards that never do."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from ...errors import ReadinessError
from .api.client import Client, Object, path
from .api.refusals import ApiError
from .objects.naming import JOURNAL_LABEL, RUN_ID_LABEL, RUN_LABEL, RunIdentity

FORMAT_VERSION = 1
SHARD_BYTES = 700_000  # a ConfigMap holds 1 MiB


class DisplacedError(ReadinessError):
    """Another process drives the run now, so this one must touch nothing more."""

    def __init__(self, run: RunIdentity) -> None:
        super().__init__(
            f"Run {run.namespace}/{run.name} was taken over or cancelled by another playbook. "
            "The playbook readiness.gpu.report shows where it stands."
        )


@dataclass
class Store:
    client: Client
    head: Object
    _fetched: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def find(cls, client: Client, namespace: str, name: str) -> Store | None:
        head = client.find(path("configmaps", namespace, _head_name(name)))
        if not head:
            return None
        if (head["metadata"].get("labels") or {}).get(JOURNAL_LABEL) != "head":
            raise ReadinessError(
                f"ConfigMap {namespace}/{_head_name(name)} is not a run's journal. Choose another certify_name."
            )
        if (version := head["data"]["formatVersion"]) != str(FORMAT_VERSION):
            raise ReadinessError(
                f"The journal of run {namespace}/{name} has format {version}, and this release reads "
                f"format {FORMAT_VERSION}. Upgrade the collection, or choose another certify_name."
            )
        return cls(client, head)

    @classmethod
    def create(cls, client: Client, run: RunIdentity, holder: str) -> Store:
        head = _config_map(run, _head_name(run.name), "head")
        store = cls(client, client.ensure(head | {"data": {"formatVersion": str(FORMAT_VERSION), "holder": holder}}))
        if store.run != run:  # two playbooks started at the same moment
            raise DisplacedError(run)
        return store

    def succeeded_by(self, run: RunIdentity, holder: str) -> Store:
        """This head, for a new run of its name. The first commit swaps the two in one write, so one always exists."""
        metadata = self.head["metadata"] | {"labels": run.labels | {JOURNAL_LABEL: "head"}}
        return Store(self.client, self.head | {"metadata": metadata, "data": {"holder": holder}})

    @classmethod
    def all(cls, client: Client, namespace: str | None) -> list[Store]:
        heads = client.items(path("configmaps", namespace), {"labelSelector": f"{JOURNAL_LABEL}=head"})
        return [cls(client, head) for head in heads]

    @classmethod
    def within_reach(cls, client: Client, namespace: str) -> list[Store]:
        """Those of every namespace, or else of this one."""
        try:
            return cls.all(client, None)
        except ApiError as error:
            if error.status != 403:
                raise
            return cls.all(client, namespace)

    @property
    def run(self) -> RunIdentity:
        metadata = self.head["metadata"]
        return RunIdentity(metadata["labels"][RUN_LABEL], metadata["namespace"], metadata["labels"][RUN_ID_LABEL])

    @property
    def holder(self) -> str:
        return str(self.head["data"]["holder"])

    @property
    def result(self) -> str:
        return str((self.note("summary") or {}).get("result", ""))

    @property
    def running(self) -> bool:
        return self.result == "RUNNING"

    def note(self, key: str) -> Any:
        """A small value that the head holds as readable JSON."""
        return json.loads(self.head["data"].get(key, "null"))

    def write_shards(self, data: bytes) -> list[str]:
        """Shards are named by their content, so writing one twice is harmless."""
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
            for shard in self.client.items(path("configmaps", self.run.namespace), {"labelSelector": selector}):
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
        """Replaces the head in one write, which fails if another process has claimed it since it was read."""
        packed, old_spill = gzip.compress(state, 1, mtime=0), self.note("stateShards") or []
        spill = self.write_shards(state) if len(packed) > SHARD_BYTES else []
        data = {key: json.dumps(value) for key, value in (notes | {"stateShards": spill}).items()}
        data |= {"formatVersion": str(FORMAT_VERSION), "holder": holder}
        self._replace({"data": data, "binaryData": {} if spill else {"state": _encode(packed)}}, holder)
        for name in set(old_spill) - set(spill):
            self.client.delete(path("configmaps", self.run.namespace, name))

    def remove(self) -> None:
        run = self.run
        self.client.delete(path("configmaps", run.namespace, _head_name(run.name)))
        self.client.delete(path("configmaps", run.namespace), {"labelSelector": f"{RUN_ID_LABEL}={run.id}"})

    def remove_predecessors(self) -> None:
        selector = f"{RUN_LABEL}={self.run.name},{RUN_ID_LABEL}!={self.run.id}"
        self.client.delete(path("configmaps", self.run.namespace), {"labelSelector": selector})

    def _replace(self, contents: Object, holder: str) -> None:
        url = path("configmaps", self.run.namespace, _head_name(self.run.name))
        while True:
            try:
                self.head = self.client.request("PUT", url, body=self.head | contents)
                return
            except ApiError as error:
                if error.status not in (404, 409):
                    raise
            # If it is still ours, the conflict was with a write of our own that timed out, or with an annotation.
            current = self.client.find(url)
            if not current or current["data"].get("holder") != holder:
                raise DisplacedError(self.run)
            self.head = current | {"metadata": current["metadata"] | {"labels": self.head["metadata"]["labels"]}}


def _head_name(run_name: str) -> str:
    return f"{run_name}.journal"


def _config_map(run: RunIdentity, name: str, part: str) -> Object:
    metadata = {"name": name, "namespace": run.namespace, "labels": run.labels | {JOURNAL_LABEL: part}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
