"""Finds the runs of nccl-tests in a folder of logs."""

from __future__ import annotations

import gzip
import hashlib
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ReadinessError
from ..logs.given import log_text
from ..logs.nccl_runs import Run, split_runs
from ..reports.files import REPORT_JSON, REPORTS
from ..text import decode

_LARGEST_FILE = 1 << 30
_SAMPLE = 4096


@dataclass(frozen=True)
class LoggedRun:
    name: str  # its file below the folder, and which run of that file it is
    run: Run
    time: float

    @property
    def nodes(self) -> list[str]:
        return sorted(self.run.scans.nccl.hosts)


@dataclass
class Logs:
    runs: list[LoggedRun] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)  # that hold no run
    copies: list[str] = field(default_factory=list)  # of files that were read already
    unusable: list[str] = field(default_factory=list)  # a sentence on each that may hide a failure


def read_logs(folder: Path, output: Path) -> Logs:
    logs, seen = Logs(), set()
    for file in _files(folder, output, logs):
        name = file.relative_to(folder).as_posix()
        try:
            text = _text(file)
            runs = split_runs(text)
        except (OSError, EOFError, zlib.error, ReadinessError) as error:
            logs.unusable.append(
                f"{name} cannot be read: {str(getattr(error, 'strerror', None) or error).rstrip('.')}."
            )
            continue
        # A copy of a log is no repeat of its job.
        if not runs or (digest := hashlib.sha256(text.encode(errors="replace")).digest()) in seen:
            (logs.copies if runs else logs.other_files).append(name)
            continue
        seen.add(digest)
        for number, run in enumerate(runs, 1):
            logged = LoggedRun(f"{name}, run {number}" if runs[1:] else name, run, file.stat().st_mtime)
            if logged.nodes:
                logs.runs.append(logged)
            else:
                logs.unusable.append(f"{logged.name} has no rank lines, so its nodes are not known.")
    return logs


def _files(folder: Path, output: Path, logs: Logs) -> Iterator[Path]:
    """Without hidden files, and without the reports of an earlier analysis, which quote the logs."""

    def unreadable(error: OSError) -> None:
        logs.unusable.append(f"The folder {error.filename} cannot be read: {error.strerror}.")

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(parent)
        is_output = here.resolve() == output.resolve() or {REPORT_JSON, "report.html"} <= set(names)
        ours = {*REPORTS, "evidence", "earlier", "evidence.tar.gz"} if is_output else set()
        visited.add(here.resolve())
        wanted = [name for name in sorted(folders) if not name.startswith(".") and name not in ours]
        folders[:] = [name for name in wanted if (here / name).resolve() not in visited]
        files = (here / name for name in sorted(names) if not name.startswith(".") and name not in ours)
        yield from (file for file in files if file.is_file() or not file.exists())


def _text(file: Path) -> str:
    """Empty for a file that is not text."""
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        start = stream.read(_SAMPLE)
        if "\0" in decode(start)[:256]:
            return ""
        data = start + stream.read(_LARGEST_FILE)
    if len(data) > _LARGEST_FILE:
        raise ReadinessError("it is over 1 GiB")
    return log_text(data, "analyze")
