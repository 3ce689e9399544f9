"""What became of one job. The journal stores these, and every report is derived from them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..logs.goodput import Goodput
from ..logs.nccl import Bandwidth
from ..search.findings import FabricFault
from .assessment import Assessment
from .job import JobKey
from .measurement import Measurement
from .plan import Plan

EndingKind = Literal["exited", "timeout", "stalled", "disrupted", "unhealthy", "setup"]


@dataclass(frozen=True)
class Ending:
    """How a job ended, before anyone has read the log."""

    kind: EndingKind
    message: str = ""
    task: str | None = None  # whose log tells the story
    node: str | None = None
    exit_code: int | None = None
    index: int = 0  # of that task


@dataclass(frozen=True)
class Degraded:
    """A GPU that passed, though some of its samples were below the floor."""

    uuid: str
    index: int
    highest: float
    lowest: float
    samples_below: int


@dataclass(frozen=True)
class Judgement:
    # "unproven" says nothing about the nodes. "setup" says nothing either, and stops the run.
    status: Literal["passed", "failed", "unproven", "setup"]
    reason: str = ""
    message: str = ""
    measurements: list[Measurement] = field(default_factory=list)
    bandwidth: Bandwidth | None = None  # at the largest size
    transports: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)  # serial numbers
    goodput: Goodput | None = None
    degraded: list[Degraded] = field(default_factory=list)
    sweep: list[tuple[int, float]] = field(default_factory=list, kw_only=True)  # bytes, and bus bandwidth
    log_gap: str = field(default="", kw_only=True)  # what its log may lack
    notes: list[str] = field(default_factory=list, kw_only=True)  # for the report, whatever its status
    named_gpus: dict[int, str] = field(default_factory=dict, kw_only=True)  # that the tool failed, and their serials
    corrupt: bool = False  # it computed wrong values
    assessment: Assessment | None = None  # of a probe
    fabric_faults: list[FabricFault] = field(default_factory=list)

    @property
    def culprits(self) -> set[str]:
        """Nodes that gave a signal of their own."""
        return {fault.node for fault in self.assessment.faults} if self.assessment else set()

    @property
    def explained(self) -> bool:
        """Whether it failed for a cause that is known, and so leaves nothing to search for."""
        return bool(self.culprits or self.fabric_faults)


@dataclass(frozen=True)
class Evidence:
    path: str  # below the output folder
    sha256: str
    excerpt: str


@dataclass(frozen=True)
class Interruption:
    """A failed attempt, after which the job was started again."""

    remedy: Literal["restart", "retry"]  # from a checkpoint, or afresh
    reason: str
    message: str
    evidence: list[Evidence]


@dataclass(frozen=True)
class JobResult:
    key: JobKey
    ending: Ending
    judgement: Judgement
    started: float
    finished: float
    evidence: Evidence | None
    other_evidence: list[Evidence] = field(default_factory=list)  # of other tasks
    interruptions: list[Interruption] = field(default_factory=list)
    placed: list[str] = field(default_factory=list)  # the nodes, if the plan did not name them
    hints: list[str] = field(default_factory=list)  # nodes that its log points at, which proves nothing

    @property
    def all_evidence(self) -> list[Evidence]:
        earlier = [evidence for interruption in self.interruptions for evidence in interruption.evidence]
        return [*filter(None, [self.evidence]), *self.other_evidence, *earlier]

    def nodes(self, plan: Plan) -> list[str]:
        return self.placed or plan.locate(self.key)[1].nodes
