"""Where journals are kept. A scheduler provides the place, and never looks inside them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ..errors import ReadinessError
from ..model.job import RunIdentity
from ..model.plan import Plan
from .holders import Driver


class DisplacedError(ReadinessError):
    """Another process drives the run now, so this one must touch nothing more."""

    def __init__(self, run: RunIdentity) -> None:
        super().__init__(
            f"Run {run.namespace}/{run.name} was taken over or cancelled by another playbook. "
            "The playbook readiness.gpu.report shows where it stands."
        )


class StoredRun(ABC):
    """One journal: a small head that changes, and shards that never do."""

    @property
    @abstractmethod
    def run(self) -> RunIdentity: ...

    @property
    @abstractmethod
    def holder(self) -> str: ...

    @abstractmethod
    def note(self, key: str) -> Any:
        """Return a small value that the head holds as readable JSON, or None."""

    @abstractmethod
    def read_state(self) -> bytes: ...

    @abstractmethod
    def read_shards(self, names: list[str]) -> bytes: ...

    @abstractmethod
    def write_shards(self, data: bytes) -> list[str]:
        """Shards are named by their content, so writing one twice is harmless."""

    @abstractmethod
    def commit(self, holder: str, notes: dict[str, Any], state: bytes) -> None:
        """Replace the head in one write. Raise DisplacedError if another process has claimed it since it was read."""

    @abstractmethod
    def reopen(self) -> StoredRun | None:
        """Return whatever is stored under this name now."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def remove_predecessors(self) -> None:
        """Remove what earlier runs of this name have left."""

    @property
    def result(self) -> str:
        return str((self.note("summary") or {}).get("result", ""))

    @property
    def running(self) -> bool:
        return self.result == "RUNNING"


class Lock(ABC):
    """Says who drives a run and on which nodes, so that a second playbook is refused and a dead one blocks nothing."""

    @abstractmethod
    def claim(self, plan: Plan) -> None:
        """Raise HeldError if a living playbook holds the run's name or one of its nodes."""

    @abstractmethod
    def release(self) -> None: ...


class Store(ABC):
    @abstractmethod
    def find(self, namespace: str, name: str) -> StoredRun | None: ...

    @abstractmethod
    def list_runs(self, namespace: str | None) -> list[StoredRun]: ...

    @abstractmethod
    def create(self, run: RunIdentity, holder: str, earlier: StoredRun | None) -> StoredRun:
        """The first commit replaces the `earlier` run of the name in one write, so that one always exists."""

    @abstractmethod
    def lock(self, holder: str, driver: Driver) -> Lock: ...

    @abstractmethod
    def unlock(self, run: RunIdentity) -> None:
        """Drop the run's lock, whoever holds it."""

    def within_reach(self, namespace: str) -> list[StoredRun]:
        """Return the runs of every namespace, or of this one if the others may not be read."""
        return self.list_runs(None)

    def make_namespace(self, namespace: str) -> None:  # noqa: B027
        """Do so if a namespace must exist before it can hold a run."""

    def drop_namespaces(self, namespaces: Sequence[str]) -> None:  # noqa: B027
        """Remove those of them that were made for runs and are empty now."""
