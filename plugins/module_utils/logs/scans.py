"""All that is read from one task's log."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from ..documents.log_profile import LogProfileSpec
from .nccl import NcclScan
from .skimming import Skimmer
from .training import TrainingScan

_TAIL_LINES = 40
_TAIL_WIDTH = 400


@dataclass(frozen=True)
class Profiles:
    training: LogProfileSpec | None = None
    bandwidth: LogProfileSpec | None = None


class Reader(Protocol):
    """A dataclass of plain values, so that the journal can hold it in mid-log."""

    def feed(self, line: str) -> None: ...


@dataclass
class Scans:
    """Plain data, so that the journal can hold it in mid-log."""

    own: Any = None  # the Reader of the check's kind
    runs_nccl: bool = True
    nccl: NcclScan = field(default_factory=NcclScan)  # its messages tell of the network in any workload's log
    training: TrainingScan = field(default_factory=TrainingScan)
    bandwidth: TrainingScan = field(default_factory=TrainingScan)
    tail: list[str] = field(default_factory=list)
    first_error: str = ""  # that PyTorch raised

    def feed_block(self, stamped: bytes, bare: bytes, profiles: Profiles, skimmer: Skimmer) -> None:
        """Whole lines, with and without their times."""
        if not self.runs_nccl or profiles.training or profiles.bandwidth:  # a profile may match any line
            for whole, line in zip(stamped.split(b"\n")[:-1], bare.split(b"\n"), strict=False):
                self.feed(
                    whole[: len(whole) - len(line)].decode(), line.decode(errors="replace").rstrip("\r"), profiles
                )
        else:
            for text in skimmer.lines(bare):
                self.feed("", text, profiles)

    def feed(self, stamp: str, line: str, profiles: Profiles) -> None:
        """`stamp` is the time before the line."""
        if self.runs_nccl:
            self.nccl.feed(line)
        if self.own is not None:
            self.own.feed(line)
        if profiles.training:
            self.training.feed(stamp + line, profiles.training)
        if profiles.bandwidth:
            self.bandwidth.feed(line, profiles.bandwidth)
        if "NCCL INFO" not in line and line.strip():
            self.tail.append(line[:_TAIL_WIDTH])
            del self.tail[:-_TAIL_LINES]
            if not self.first_error and "RuntimeError: " in line:
                self.first_error = line[:_TAIL_WIDTH]
