"""What the plan asks of a scheduler: its nodes, and whatever a job needs in order to run on them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..checks.base import Draft
from ..documents.job import Job
from ..documents.options import GangScheduler, Options
from ..documents.tailoring import Family
from ..documents.target import Target
from ..documents.workflow import Workflow
from ..documents.workload_run import WorkloadRun
from ..model.job import NicAccess, Object, Workload
from ..model.nodes import Exclusion, Node
from ..model.plan import Plan

if TYPE_CHECKING:
    from .sites import Inputs


@dataclass
class Discovery:
    targeted: list[Node] = field(default_factory=list)  # by name, with GPUs or without
    joined: set[str] = field(default_factory=set)  # every node of the cluster
    nics: list[str] = field(default_factory=list)  # the kinds of fast NIC that the GPU nodes offer
    why_empty: str = ""  # if no targeted node has a GPU
    no_gpu: str = "has no GPU."  # what to say of a node that the user named; it reads on from its name

    @property
    def gpu_nodes(self) -> list[Node]:
        return [node for node in self.targeted if node.has_gpu]


@dataclass
class Screened:
    """The targeted nodes of one GPU model: those that can be tested, and why each other one cannot."""

    platform: str
    architecture: str
    eligible: list[Node]
    excluded: list[Exclusion] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)  # against certify_expect; each fails the run
    notes: list[str] = field(default_factory=list)

    def exclude(self, exclusions: Iterable[Exclusion | None]) -> None:
        found = [exclusion for exclusion in exclusions if exclusion]
        names = {exclusion.node for exclusion in found}
        self.excluded += found
        self.eligible = [node for node in self.eligible if node.name not in names]


@dataclass(frozen=True)
class Situation:
    """One check, as far as the choice of its NICs and its environment depends on it."""

    family: Family
    platform: str
    architecture: str
    fabric: str | None  # as stated by the user
    nodes: Sequence[Node]  # the eligible ones
    gpus: int  # per node in the job
    options: Options
    uses_nics: bool
    target: Target = field(default_factory=Target)
    gang: GangScheduler | None = None  # the document's


@dataclass(frozen=True)
class Tailoring:
    """What a platform adds to a check."""

    applied: list[str] = field(default_factory=list)  # the names of its overrides
    fabric: str | None = None  # stated, or else detected
    nics: NicAccess = field(default_factory=NicAccess)
    unfit: list[Exclusion] = field(default_factory=list)  # nodes that lack those NICs
    env: dict[str, str] = field(default_factory=dict)
    uses_images: bool = True  # False: the hosts' own programs run
    image: str | None = None
    defaults: dict[str, Any] = field(default_factory=dict)  # of options
    topology_key: str | None = None  # the label to pack groups by
    network_doubt: str = ""  # why a healthy network may miss its figure
    notes: list[str] = field(default_factory=list)

    def complete(self, workload: Workload, draft: Draft) -> Workload:
        """Add the scheduler's own part to the job, and refuse the options that it cannot honour."""
        return workload


class Fleet(ABC):
    @abstractmethod
    def discover(self, target: Target, labels: Sequence[str] = ()) -> Discovery:
        """The nodes keep at least these labels."""

    @abstractmethod
    def exclude_unfit(self, screened: Screened, target: Target) -> None:
        """Leave out the nodes that are down, drained or short of GPUs, in the scheduler's own words."""

    @abstractmethod
    def explain_missing_fabric(self, nodes: Sequence[Node], fabric: str, options: Sequence[Options]) -> str | None:
        """Return a complaint if no node offers the fabric to checks with these options."""

    @abstractmethod
    def tailor(self, situation: Situation) -> Tailoring: ...

    @abstractmethod
    def plan_workload(self, inputs: Inputs, document: WorkloadRun | Workflow | Job, source: str) -> Plan:
        """Plan a user's own workload, whose document may say much that only one scheduler understands."""

    @abstractmethod
    def finish(self, plan: Plan) -> Plan:
        """Add what holds for the whole run: the launcher, the health rules and the images."""

    def find_log_profile(self, name: str) -> Object | None:
        return None
