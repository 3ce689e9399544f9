"""A number, and what it was held against."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..documents.baseline import SPEEDS, Better


@dataclass(frozen=True)
class Comparison:
    origin: Literal["peers", "baseline", "history"]
    floor: float  # a ceiling, where lower is better
    passed: bool


@dataclass(frozen=True)
class Measurement:
    metric: str
    value: float
    unit: str
    limit: str | None
    passed: bool | None  # None: there was no limit
    origin: str = "threshold"  # of the limit
    gpu: int | None = None
    basis: str = ""  # how an expected figure was derived, or why there is none
    comparisons: list[Comparison] = field(default_factory=list)
    node: str | None = None  # where a job of several nodes tells them apart
    nic: str | None = None
    expected: float | None = None  # of the hardware, where the user's own limit is lower than that asks for
    # Set if healthy jobs of one shape agree on it. It is then held against its peers and against earlier runs.
    better: Better | None = None

    def __post_init__(self) -> None:
        if self.better is None and self.metric in SPEEDS:  # also in a journal that was written without the field
            object.__setattr__(self, "better", "higher")
