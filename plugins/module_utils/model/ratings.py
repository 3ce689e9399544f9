"""What is known of the hardware under a check. limits/expected.py turns it into a figure for each job."""

from __future__ import annotations

from dataclasses import dataclass, replace

BY_INSTANCE_TYPE = "the instance type"


@dataclass(frozen=True)
class Nics:
    count: int
    gbps: float
    source: str


@dataclass(frozen=True)
class Ratings:
    unknown: str = ""  # why nothing is known of the GPUs
    doubt: str = ""  # why healthy GPUs may still miss their figure
    tuned: str = ""  # a variable that changes how NCCL works
    collective: str = ""  # that the check runs
    board: str = ""
    link: str = "NVLink"  # between the GPUs of a node
    nvlink: float = 0  # GB/s of a ring on that link
    nvlink_in_racks: bool = False  # it also joins the nodes of a rack
    nics: Nics | None = None
    most_nics: int | None = None  # that the job is given on each node
    picks_nics: bool = False  # the user does, so that those of the node say nothing
    nic_cap: float = 0
    nic_share: float = 0
    ethernet_gbps: float = 0
    tcp_cap: float = 0
    tcp_step_seconds: float = 0
    oversubscription: float = 1
    alltoall_share: float = 0
    step_seconds: float = 0
    smallest_message: int = 0
    smallest_rated_message: int = 0
    pass_share: float = 0
    stated_network: float = 0
    stated_node: float = 0
    network_doubt: str = ""  # why a healthy network may still miss its figure

    def having(self, found: Nics) -> Ratings:
        """What the user stated comes first, and what the instance type implies comes last."""
        settled = self.nics and self.nics.source != BY_INSTANCE_TYPE
        return self if settled or self.picks_nics else replace(self, nics=found)
