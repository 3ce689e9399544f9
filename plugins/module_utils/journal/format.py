"""Turns the engine's values into the stored format and back. schemas/journal.json is that format."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from ..documents.secrets import Secrets
from ..errors import ReadinessError
from ..model.plan import Amendment, Plan
from ..model.results import JobResult
from ..model.state import RunState
from .migrations import MIGRATIONS
from .store import StoredRun

T = TypeVar("T")
FORMAT_VERSION = 2
_NO_SECRETS = Secrets()


@dataclass(frozen=True)
class Section(Generic[T]):
    """One of the four kinds of document in a journal."""

    name: str
    adapter: TypeAdapter[T]

    def encode(self, value: T, secrets: Secrets = _NO_SECRETS) -> bytes:
        """Each secret is stored as a number, which only the same document turns back."""
        data = self.adapter.dump_json(value)
        return json.dumps(secrets.hidden(json.loads(data))).encode() if secrets.values else data

    def decode(self, data: bytes, version: int, secrets: Secrets = _NO_SECRETS) -> T:
        if version == FORMAT_VERSION and not secrets.values:
            return self.adapter.validate_json(data)
        stored = json.loads(data)
        try:
            for step in range(version, FORMAT_VERSION):
                stored = MIGRATIONS[step][self.name](stored)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its {self.name} is not of format {version}: {error!r}") from None
        return self.adapter.validate_json(json.dumps(secrets.restored(stored) if secrets.values else stored))


PLAN = Section("plan", TypeAdapter(Plan))
AMENDMENT = Section("amendment", TypeAdapter(Amendment))
RESULTS = Section("results", TypeAdapter(list[JobResult]))
STATE = Section("state", TypeAdapter(RunState))


def version_of(stored: StoredRun) -> int:
    version, run = stored.note("formatVersion"), stored.run
    if version not in (*MIGRATIONS, FORMAT_VERSION):
        raise ReadinessError(
            f"The journal of run {run.namespace}/{run.name} has format {version}, and this release reads formats up "
            f"to {FORMAT_VERSION}. Upgrade the collection, or choose another certify_name."
        )
    return int(version)
