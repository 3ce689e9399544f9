"""Copies of the tasks' logs on the controller. They grow with each poll, so following a log costs no call."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...model.state import Cursor
from ..base import LogStream
from ..transport import Errand, errand, from_text

_PIECE = 1 << 22


class LogMirror:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="readiness-logs-")

    def size(self, job: str, index: int) -> int:
        file = self._file(job, index)
        return file.stat().st_size if file.exists() else 0

    def next_piece(self, folder: str, job: str, index: int) -> Errand:
        return errand("read", path=f"{folder}/{index}.log", offset=self.size(job, index), most=_PIECE)

    def add(self, job: str, index: int, answer: str | None) -> bool:
        """Return whether the host may have more."""
        with self._file(job, index).open("ab") as file:
            return file.write(from_text(answer)) == _PIECE

    def open(self, job: str, index: int, cursor: Cursor, *, from_start: bool) -> LogStream:
        return _MirroredLog(self._file(job, index), cursor, 0 if from_start else cursor.offset)

    def drop(self, job: str) -> None:
        shutil.rmtree(Path(self._folder.name, job), ignore_errors=True)

    def close(self) -> None:
        self._folder.cleanup()

    def _file(self, job: str, index: int) -> Path:
        Path(self._folder.name, job).mkdir(exist_ok=True)
        return Path(self._folder.name, job, str(index))


@dataclass
class _MirroredLog(LogStream):
    file: Path
    cursor: Cursor
    position: int

    def blocks(self) -> Iterator[bytes]:
        with self.file.open("a+b") as file:
            file.seek(self.position)
            while lines := file.readlines(1 << 18):
                if whole := b"".join(line for line in lines if line.endswith(b"\n")):
                    yield whole
                if not lines[-1].endswith(b"\n"):  # the rest of that line comes with the next piece
                    return

    def split(self, block: bytes) -> tuple[bytes, bytes]:
        old = max(0, self.cursor.offset - self.position)
        self.position += len(block)
        self.cursor.offset = max(self.cursor.offset, self.position)
        return block[:old], block[old:]
