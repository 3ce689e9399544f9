"""The history's SQLite file. Real and simulated results have a file each, so that they cannot mix."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import ReadinessError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"RGPU")
_PATIENCE_SECONDS = 300  # with another writer
_SCHEMA = Path(__file__).with_name("schema.sql")


@dataclass(frozen=True)
class Database:
    folder: Path
    simulated: bool

    @property
    def file(self) -> Path:
        return self.folder / ("history-simulated.sqlite" if self.simulated else "history.sqlite")

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which counts whole or not at all. Writers take turns."""
        with self._connected(create=True) as db:
            db.execute("BEGIN IMMEDIATE")
            if not self._has_schema(db):
                _create_schema(db)
            yield db
            db.execute("COMMIT")

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. A history that does not exist yet is empty, and is not created."""
        with self._connected(create=False) as db:
            db.execute("BEGIN")
            if self._has_schema(db):
                yield db
                return
        with contextlib.closing(sqlite3.connect(":memory:")) as empty:
            _create_schema(empty)
            yield empty

    @contextlib.contextmanager
    def _connected(self, *, create: bool) -> Iterator[sqlite3.Connection]:
        """It keeps SQLite's rollback journal: with a write-ahead log, a copy of the file could lack the last runs."""
        try:
            if create:
                self.folder.mkdir(parents=True, exist_ok=True)
            place = self.file if create or self.file.exists() else ":memory:"
            with contextlib.closing(sqlite3.connect(place, _PATIENCE_SECONDS, isolation_level=None)) as db:
                db.execute("PRAGMA cache_size = -65536")
                yield db
        except (OSError, sqlite3.DatabaseError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ReadinessError(
                f"certify_history_dir: cannot use {self.file}: {cause}. Check the folder's rights and its free space, "
                "or restore the file from a copy."
            ) from None

    def _has_schema(self, db: sqlite3.Connection) -> bool:
        if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ReadinessError(f"certify_history_dir: {self.file} is another program's database. Move it away.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) != SCHEMA_VERSION:
            raise ReadinessError(
                f"certify_history_dir: {self.file} has schema {version}, and this release reads schema "
                f"{SCHEMA_VERSION}. Upgrade the collection."
            )
        return True


def _create_schema(db: sqlite3.Connection) -> None:
    for statement in _SCHEMA.read_text().split(";\n"):  # executescript would end the transaction
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
