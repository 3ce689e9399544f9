"""Streams a task's log into its evidence file and through the parsers at once."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

from ..documents.secrets import Secrets
from ..errors import ReadinessError
from ..logs.scans import Profiles
from ..logs.skimming import Skimmer
from ..logs.stamps import unstamped
from ..model.job import JobKey, RunIdentity
from ..model.plan import Plan
from ..model.results import Evidence
from ..model.state import LogState
from ..schedulers.base import LogStream

_EXCERPT_OF_A_PASS = 8


def evidence_path(run: RunIdentity, plan: Plan, key: JobKey, task: int) -> str:
    """Each run has a folder of its own, so a rerun overwrites no evidence."""
    check, group = plan.locate(key)
    parts = {
        f"repeat-{key.repeat + 1}": check.repeats > 1,
        f"attempt-{key.attempt + 1}": key.attempt,
        f"pod-{task}": task,
    }
    name = "-".join([group.name, *(part for part, applies in parts.items() if applies)])
    return f"evidence/{run.name}-{run.id}/{plan.parent(key.check) + 1}-{check.variant}/{name}.log"


def evidence_of(folder: Path, path: str, state: LogState, *, passed: bool) -> Evidence | None:
    if not (folder / path).exists():
        return None
    with (folder / path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Evidence(path, digest, "\n".join(state.scans.tail[-_EXCERPT_OF_A_PASS if passed else 0 :]))


class LogReader:
    """Works on a copy of the state, which its owner takes back once no thread is reading."""

    def __init__(
        self, open_log: Callable[..., LogStream], file: Path, state: LogState, profiles: Profiles, secrets: Secrets
    ) -> None:
        self.state = copy.deepcopy(state)
        self._open_log, self._file, self._profiles = open_log, file, profiles
        self._secrets, self._lock = secrets, threading.Lock()
        self._stream: LogStream | None = None
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._disk_error: OSError | None = None

    def read(self, *, follow: bool = False) -> None:
        state = self.state
        # Resumed in an empty folder: fetch what the scheduler still has, but parse only what is new.
        refill = state.written > (self._file.stat().st_size if self._file.exists() else 0)
        self._stream = self._open_log(state, from_start=refill, follow=follow)
        if follow and self._stopping.is_set():
            self._stream.interrupt()
        self._take(self._stream, refill=refill)

    def _take(self, stream: LogStream, *, refill: bool) -> None:
        state = self.state
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.touch()
        skimmer = Skimmer()
        stamps_stay = bool(self._profiles.training)  # goodput rests on the times
        with self._file.open("r+b") as file:
            file.seek(0 if refill else state.written)
            for block in stream.blocks():
                with self._lock:
                    old, new = map(self._secrets.scrubbed, stream.split(block))
                    bare = unstamped(new)
                    file.write((old if stamps_stay else unstamped(old)) * refill + (new if stamps_stay else bare))
                    file.flush()
                    state.scans.feed_block(new, bare, self._profiles, skimmer)
                    state.written = file.tell() if new else state.written
            state.written = file.truncate()

    def snapshot(self) -> LogState:
        with self._lock:
            return copy.deepcopy(self.state)

    def follow(self) -> None:
        """Reads in the background, since a kubelet serves only the newest part of a log that it has rotated."""
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._stream:
            self._stream.interrupt()
        if self._thread:
            self._thread.join()
        if self._disk_error:
            raise self._disk_error

    def _follow(self) -> None:
        try:
            while not self._stopping.is_set():
                with contextlib.suppress(ReadinessError):  # the last read reports a lasting failure
                    self.read(follow=True)
                self._stopping.wait(1)
        except OSError as error:
            self._disk_error = error
