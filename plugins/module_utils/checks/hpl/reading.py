"""Reads the output of HPL, in netlib's form and in NVIDIA's."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_RESULT = re.compile(r"\bW[RC]\w*\s+\d+\s+\d+\s+(\d{1,6})\s+(\d{1,6})\s+[\d.]+\s+(\d+\.\d+e[-+]\d\d)\b")
_RESIDUAL = re.compile(r"\|\|Ax-b\|\|_oo\s*/.*=\s*(\S+) \.{6} (PASSED|FAILED)")
_SUMMARY = re.compile(r"(\d{1,6}) tests (?:completed and (passed|failed) residual|(skipped) because)")
_MOST_RUNS = 1000


@dataclass
class HplScan:
    """Plain data, so that the journal can hold it in mid-log."""

    tflops: list[float] = field(default_factory=list)  # of each run, for one rank
    ranks: int = 0
    solved: int = 0
    wrong: str = ""  # the first residual that failed
    summary: dict[str, int] = field(default_factory=dict)  # its closing count of passed, failed and skipped runs

    def feed(self, line: str) -> None:
        if (result := _RESULT.search(line)) and len(self.tflops) < _MOST_RUNS:
            self.ranks = max(1, int(result[1]) * int(result[2]))
            self.tflops.append(float(f"{float(result[3]) / 1000 / self.ranks:.4g}"))
        elif residual := _RESIDUAL.search(line):
            # A residual that is no number never counts, whatever stands behind it.
            if residual[2] == "PASSED" and residual[1][0].isdecimal():
                self.solved += 1
            else:
                self.wrong = self.wrong or residual[1][:40]
        elif summary := _SUMMARY.search(line):
            self.summary[summary[2] or summary[3]] = int(summary[1])
