"""A node as the plan sees it, whichever scheduler it is under."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..documents.standards import Action
from ..vendors import Vendor

Identity = dict[str, str]  # what tells a machine from one that later takes its name
Verdict = Literal["passed", "failed", "suspect", "untested"]


@dataclass(frozen=True)
class Exclusion:
    node: str
    verdict: Verdict
    reason: str
    message: str  # reads on from the node's name
    action: Action | None = None


@dataclass(frozen=True, kw_only=True)
class Node:
    name: str
    has_gpu: bool
    product: str | None  # with hyphens for spaces
    architecture: str | None
    gpus: int  # that a job can be given
    gpus_installed: int
    ready: bool | None  # None: it has never said
    ready_detail: str = ""
    vendor: Vendor | None = None  # None: nothing shows it
    driver: str = ""  # its version, if that is known before the run
    platform: str = "onprem"
    instance_type: str | None = None
    partitioning: str | None = None  # "MIG" or a kind of sharing
    gpus_by_claim: bool = False  # they are handed out one by one, so a job cannot ask for just the working ones
    rack: str | None = None
    in_clique: bool = False  # its rack is an NVLink domain
    nic_gbps: float = 0  # of each fast NIC, by its instance type
    cordoned: bool = False
    quarantined: bool = False
    quarantine: str = ""  # its record, which differs from one quarantine to the next
    simulated: bool = False
    labels: dict[str, str] = field(default_factory=dict)  # only those that were asked for
    identity: Identity = field(default_factory=dict)

    @property
    def smi(self) -> str:
        """The tool that lists its GPUs."""
        return "amd-smi" if self.vendor == "amd" else "nvidia-smi"
