"""Journals as files: NAMESPACE/NAME.journal is the head, and NAMESPACE/NAME.shards/ID/ holds its shards."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...errors import ReadinessError
from ...journal.holders import Driver
from ...journal.store import DisplacedError, Lock, Store, StoredRun
from ...model.job import Object, RunIdentity
from ..transport import errand, from_text, to_text, writing
from .lock import LOCKS, FileLock
from .state_folder import StateFolder


@dataclass
class FileRun(StoredRun):
    folder: StateFolder
    head: Object
    stored: bytes | None  # the head's file, as it was last seen
    _fetched: dict[str, bytes] = field(default_factory=dict, compare=False)

    @property
    def run(self) -> RunIdentity:
        return RunIdentity(**self.head["run"])

    @property
    def holder(self) -> str:
        return str(self.head["holder"])

    def note(self, key: str) -> Any:
        return self.head.get("notes", {}).get(key)

    def read_state(self) -> bytes:
        return gzip.decompress(from_text(self.head["state"]))

    def read_shards(self, names: list[str]) -> bytes:
        if not self._fetched:
            (found,) = self.folder.ask([errand("read_all", folder=f"{self._shards}/{self.run.id}", pattern="*.gz")])
            self._fetched = {name: from_text(text) for name, text in found.items()}
        if missing := [name for name in names if name not in self._fetched]:
            raise ReadinessError(
                f"The journal of run {self.run.namespace}/{self.run.name} has lost its file {missing[0]}. "
                "Remove the run with readiness.gpu.cancel and certify_purge=true, and start it again."
            )
        return gzip.decompress(b"".join(self._fetched[name] for name in names))

    def write_shards(self, data: bytes) -> list[str]:
        packed = gzip.compress(data, 6, mtime=0)
        name = f"{hashlib.sha256(packed).hexdigest()[:16]}.gz"
        self.folder.ask([writing(f"{self._shards}/{self.run.id}/{name}", packed, durable=True)])
        return [name]

    def commit(self, holder: str, notes: dict[str, Any], state: bytes) -> None:
        head = self.head | {"holder": holder, "notes": notes, "state": to_text(gzip.compress(state, 1, mtime=0))}
        data, name = json.dumps(head).encode(), _head_name(self.run.namespace, self.run.name)
        while not self.folder.swap(name, self.stored, data):
            # If it is still ours, the conflict was with a write of our own whose answer was lost.
            current = _find(self.folder, self.run.namespace, self.run.name)
            if not current or current.holder != holder:
                raise DisplacedError(self.run)
            self.stored = current.stored
        self.head, self.stored = json.loads(data), data

    def reopen(self) -> StoredRun | None:
        return _find(self.folder, self.run.namespace, self.run.name)

    def remove(self) -> None:
        place, name = f"{self.folder.path}/{self.run.namespace}", self.run.name
        self.folder.ask([errand("remove", folder=place, pattern=f"{name}.{part}") for part in ("journal", "shards")])

    def remove_predecessors(self) -> None:
        self.folder.ask([errand("remove", folder=self._shards, pattern="*", keep=self.run.id)])

    @property
    def _shards(self) -> str:
        return f"{self.folder.path}/{self.run.namespace}/{self.run.name}.shards"


@dataclass
class FolderStore(Store):
    folder: StateFolder
    say: Callable[[str], None]

    def find(self, namespace: str, name: str) -> StoredRun | None:
        return _find(self.folder, namespace, name)

    def list_runs(self, namespace: str | None) -> list[StoredRun]:
        (found,) = self.folder.ask(
            [errand("read_all", folder=self.folder.path, pattern=f"{namespace or '*'}/*.journal")]
        )
        return [_opened(self.folder, name, from_text(text)) for name, text in found.items() if text]

    def create(self, run: RunIdentity, holder: str, earlier: StoredRun | None) -> StoredRun:
        replaced = earlier.stored if isinstance(earlier, FileRun) else None
        return FileRun(self.folder, {"run": vars(run), "holder": holder}, replaced)

    def lock(self, holder: str, driver: Driver) -> Lock:
        return FileLock(self.folder, holder, driver, self.say)

    def unlock(self, run: RunIdentity) -> None:
        self.folder.edit_json(LOCKS, lambda locks: locks.pop(f"{run.namespace}/{run.name}", None))


def _head_name(namespace: str, name: str) -> str:
    return f"{namespace}/{name}.journal"


def _find(folder: StateFolder, namespace: str, name: str) -> FileRun | None:
    data = folder.read(_head_name(namespace, name))
    return None if data is None else _opened(folder, _head_name(namespace, name), data)


def _opened(folder: StateFolder, name: str, data: bytes) -> FileRun:
    with contextlib.suppress(ValueError, TypeError, KeyError):
        head = json.loads(data)
        if RunIdentity(**head["run"]) and {"holder", "notes", "state"} <= head.keys():
            return FileRun(folder, head, data)
    raise ReadinessError(f"{folder.path}/{name} on {folder.host.name} is not a run's journal. Move it away.")
