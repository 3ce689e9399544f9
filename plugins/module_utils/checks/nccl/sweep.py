"""The sweep of an nccl-tests command: how long it takes, and how to cut it to a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...units import parse_size
from ..shared.flags import with_flags

_UNTIMED = 3  # about so many passes over each size go to warming up and checking values
_HOP_SECONDS = 50e-6
_FEWEST_ITERATIONS = 5


@dataclass(frozen=True)
class Sweep:
    min_bytes: int
    max_bytes: int
    iterations: int
    cycles: int

    @classmethod
    def of(cls, command: Sequence[str]) -> Sweep | None:
        """None unless the command doubles its sizes, and states all of the sweep in plain flags."""
        values = dict(itertools.pairwise(command))
        try:
            sweep = cls(parse_size(values["-b"]), parse_size(values["-e"]), int(values["-n"]), int(values["-N"]))
        except (KeyError, ValueError):
            return None
        return sweep if values.get("-f") == "2" and 0 < sweep.min_bytes <= sweep.max_bytes else None

    def written_into(self, command: Sequence[str]) -> list[str]:
        unit = next((unit for unit in "GMK" if self.max_bytes % parse_size(f"1{unit}") == 0), "")
        largest = f"{self.max_bytes // parse_size(f'1{unit}')}{unit}"
        return with_flags(command, {"-e": largest, "-n": str(self.iterations), "-N": str(self.cycles)})

    def seconds(self, ranks: int, busbw: float) -> float:
        """Each size runs out of place and in place. Other collectives send half as much as this all-reduce."""
        sizes = int(math.log2(self.max_bytes / self.min_bytes)) + 1
        sending = 2 * self.max_bytes * 2 * (ranks - 1) / ranks / (busbw * 1e9)
        return (sending + sizes * _HOP_SECONDS * math.log2(ranks)) * 2 * (self.iterations + _UNTIMED) * self.cycles

    def cut_to(self, seconds: float, ranks: int, busbw: float, *, keep_size: bool = False) -> Sweep:
        """Gives up cycles, then iterations, and only then its largest sizes, which tell the most."""
        one = replace(self, cycles=1)
        if cycles := int(seconds / one.seconds(ranks, busbw)):
            return replace(self, cycles=min(cycles, self.cycles))
        fitting = int(seconds / one.seconds(ranks, busbw) * (self.iterations + _UNTIMED)) - _UNTIMED
        short = replace(one, iterations=min(self.iterations, max(fitting, 1 if keep_size else _FEWEST_ITERATIONS)))
        while not keep_size and short.seconds(ranks, busbw) > seconds and short.max_bytes >= 2 * self.min_bytes:
            short = replace(short, max_bytes=short.max_bytes // 2)
        return short


@dataclass(frozen=True)
class NcclDetails:
    collective: str = ""
    max_bytes: int | None = None  # None: fixed by the command
    cycles: int = 1
    whole: list[int] | None = None  # the fields of its sweep before it was cut
