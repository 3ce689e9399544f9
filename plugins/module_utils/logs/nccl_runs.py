"""Splits a log into the runs of nccl-tests that it holds, and notes what makes each like or unlike another."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..text import without_colour
from .nccl import Sweep
from .nccl_json import is_json_report, read_json_report
from .nccl_rows import Row
from .scans import Scans

_OPENING = re.compile(r"# (?:[nr]ccl-tests version|rccl-tests: Version|Collective test starting|nThread \d)")
_VERSION = re.compile(r"[nr]ccl-library=(\d+)")
_GPU = re.compile(r"\sdevice\s+\d+\s+\[[^\]]*\]\s+(\S.*)")
_OWN_LINE = re.compile(
    r"# (?:[nr]ccl-tests |Collective test|nThread|Reducing|Out of bounds|Avg bus)|#\s+(?:Rank|size)\s|NCCL WARN"
    r"|Using network|Test (?:NCCL |CUDA |HIP )?(?:failure|timeout)"
)


@dataclass
class Run:
    scans: Scans = field(default_factory=Scans)
    version: str = ""  # of NCCL
    gpus: set[str] = field(default_factory=set)  # their models
    largest: Row | None = None
    lines: list[str] = field(default_factory=list)  # only the test's own, since a job's script may print secrets

    def feed(self, line: str) -> None:
        row = self.scans.nccl.feed(line)
        if row and row.size_bytes >= (self.largest.size_bytes if self.largest else 0):
            self.largest = row
        if not row and not _OWN_LINE.search(line):
            return
        self.lines.append(line := without_colour(line).rstrip())
        if version := _VERSION.search(line):
            self.version = version[1]
        elif gpu := _GPU.search(line):
            self.gpus.add(gpu[1])


def split_runs(text: str) -> list[Run]:
    """None if the text is not of nccl-tests."""
    if is_json_report(text):
        return [_from_json(text)]
    runs = [Run()]
    for line in text.split("\n"):
        scan = runs[-1].scans.nccl
        if (scan.hosts or scan.rows or scan.failures) and "#" in line and _OPENING.search(without_colour(line)):
            runs.append(Run())
        runs[-1].feed(line)
    return [run for run in runs if run.scans.nccl.runs or run.scans.nccl.failures]


def _from_json(text: str) -> Run:
    scan, rows = read_json_report(text)
    largest = max(rows, key=lambda row: row.size_bytes, default=None)
    if largest and scan.complete:  # its closing fields show that no size is missing
        scan.sweep = Sweep(largest.size_bytes, largest.size_bytes, 2, multiplies=True)
    lines = [f"{row.size_bytes} bytes: {row.out_of_place.busbw} GB/s" for row in rows]
    return Run(Scans(nccl=scan), largest=largest, lines=lines + scan.failures)
