"""What a search concludes. The journal stores these, so a new field needs a default."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

FABRIC_FAULT = "FabricFault"  # the reason of the nodes behind one
Purpose = Literal["check", "pilot", "screening", "confirmation", "uplink", "alone", "bisection", "rerun", "attribution"]


@dataclass(frozen=True)
class FabricFault:
    kind: Literal["rack", "group", "path", "rail", "cluster"]
    name: str
    message: str
    nodes: tuple[str, ...] = ()

    @property
    def rack(self) -> str | None:
        """The one that it is confined to. A rail is named after its NIC, and its rack if it has one."""
        if self.kind == "rail":
            return self.name.partition(" in ")[2] or None
        return self.name if self.kind == "rack" else None


@dataclass(frozen=True)
class Conviction:
    """The pieces of a failed node's message, for a finding."""

    record: str  # a sentence on the jobs that it failed
    job: tuple[str, ...]  # the nodes of the one that is quoted, sorted
    says: str  # why that job fell short
    speed: float | None = None  # of that job
    floor: float | None = None  # if it met its own limits, and fell short only of the other jobs
    full_speed: float | None = None
    caveat: str = ""  # what else would give the same results
    advice: str = ""  # where to look


@dataclass(frozen=True)
class Blame:
    nodes: list[str]
    reason: str
    message: str  # for a ticket
    chance: bool = False  # a failure that the search has put down to chance
    conviction: Conviction | None = None


@dataclass(frozen=True)
class Fabric:
    """The fabric as it was measured, and how small a fault the measurements could show."""

    groups: list[list[str]]  # nodes that reach full speed with each other, largest first
    unit: str
    full_speed: float | None
    speed_between_groups: float | None
    noise: float  # the standard deviation of a node's speeds, as a share of full speed
    least_slowdown: float | None  # of one node, as a share; None if speeds could not be compared
    least_failure_share: float | None  # of one node's jobs
    disagreements: list[str] = field(default_factory=list)  # between the rack labels and the groups
    nvlink: bool = True  # False: measured with multi-node NVLink off


@dataclass(frozen=True)
class Findings:
    rounds: int = 0
    failed: list[Blame] = field(default_factory=list)
    suspect: list[Blame] = field(default_factory=list)
    faults: list[FabricFault] = field(default_factory=list)
    unrepeated: list[Blame] = field(default_factory=list)  # failures that did not recur
    untested: list[str] = field(default_factory=list)  # not blamed, but never passed a job of the check's own shape
    own_failures_by_chance: bool = False  # the check's own jobs failed, but no more than chance explains
    fabric: Fabric | None = None
    further_jobs: list[list[str]] = field(default_factory=list)  # those that would settle what is still open


def rail_name(nic: str, rack: str | None) -> str:
    return f"{nic} in {rack}" if rack else nic
