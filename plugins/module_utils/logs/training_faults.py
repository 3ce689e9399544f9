"""Signs of a broken training run. They are read under every profile, as a LogProfile has no patterns for them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_COUNTER = re.compile(r"number of (skipped|nan) iterations: *(\d{1,12})")
_ITERATION = re.compile(r"iteration +(\d{1,18})/ *\d+ *\|")
_LOSS_FIELD = re.compile(r"\| *+(?!loss.scale)[^|:]*loss[^|:]*:", re.IGNORECASE)
_BAD_LOSS = re.compile(r"(?:lm[ _]loss(?: value)?|reduced_train_loss)[:=] *[-+]?(?:nan|inf)\b", re.IGNORECASE)
_NAN_STOP = re.compile(r"found (?:NaN|Inf) in local (?:forward loss|grad norm)|Unexpected result -?(?:nan|inf) on rank")
_WATCHDOG = "Watchdog caught collective operation timeout"
_RANK = re.compile(r"\b[Rr]ank:? (\d{1,9})\b|\[rank(\d{1,9})\]")
_WORK = re.compile(r"(SeqNum|OpType|Timeout\(ms\))=(\w{1,40})")
_MOST_REMEMBERED = 50


@dataclass(frozen=True)
class NanLoss:
    step: int | None
    time: float | None
    rank: int | None
    message: str


@dataclass(frozen=True)
class WatchdogTimeout:
    time: float | None
    rank: int | None  # the rank that waited, which is seldom the culprit
    operation: str | None
    sequence: int | None
    seconds: float | None


@dataclass
class Faults:
    nans: list[NanLoss] = field(default_factory=list)
    timeouts: list[WatchdogTimeout] = field(default_factory=list)
    skipped_iterations: int | None = None
    nan_iterations: int | None = None
    counted_step: int | None = None

    def feed(self, line: str, time: float | None, step: int | None, *, bad_loss: bool) -> bool:
        """Says whether the line stops the run."""
        if "iterations:" in line:
            iteration = _ITERATION.search(line)
            step = int(iteration[1]) if iteration else step
            bad_loss |= bool(iteration) and self._counters(line, step or 0)
        stopped = ("found " in line or "Unexpected " in line) and bool(_NAN_STOP.search(line))
        if (stopped or bad_loss or _BAD_LOSS.search(line)) and len(self.nans) < _MOST_REMEMBERED:
            self.nans.append(NanLoss(step, time, _rank(line) if stopped else None, " ".join(line.split())[:400]))
        if _WATCHDOG in line:
            self._timeout(line, time)
            return True
        return stopped

    def _counters(self, line: str, step: int) -> bool:
        """Reads Megatron's counters, and says whether they show a NaN loss."""
        counters = {name: int(count) for name, count in _COUNTER.findall(line)}
        previous, self.counted_step = self.counted_step, step
        if "skipped" in counters:
            self.skipped_iterations = (self.skipped_iterations or 0) + counters["skipped"]
        if "nan" in counters:
            self.nan_iterations = (self.nan_iterations or 0) + counters["nan"]
        # The loss is left out when its average is NaN, but also when loss scaling skipped every step.
        covered = max(1, step - previous) if previous is not None else 1
        omitted = len(counters) == 2 and "loss scale" in line and not _LOSS_FIELD.search(line)
        return counters.get("nan", 0) > 0 or (omitted and counters["skipped"] < covered and line.rstrip()[-1] == "|")

    def _timeout(self, line: str, time: float | None) -> None:
        work = dict(_WORK.findall(line))
        sequence, limit = (
            int(work[key]) if work.get(key, "").isdecimal() else None for key in ("SeqNum", "Timeout(ms)")
        )
        found = WatchdogTimeout(time, _rank(line), work.get("OpType"), sequence, limit and limit / 1000)
        repeated = any((known.rank, known.sequence) == (found.rank, sequence) for known in self.timeouts)
        if not repeated and len(self.timeouts) < _MOST_REMEMBERED:
            self.timeouts.append(found)


def _rank(line: str) -> int | None:
    match = _RANK.search(line)
    return int(match[1] or match[2]) if match else None
