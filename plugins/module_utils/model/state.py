"""Where a run stands. Together with the plan and the results, this is all that a new process needs to carry on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..logs.scans import Scans
from ..logs.training_records import Attempt
from ..schedulers.kubernetes.api.logs import Cursor
from ..schedulers.kubernetes.fleet.health import HealthFinding
from ..schedulers.kubernetes.objects.naming import JobKey
from .results import Interruption, JobResult

# "ending": the outcome is settled, but workloads may remain and the reports are not yet written.
Phase = Literal["preflight", "pulling", "checking", "ending", "finished"]


@dataclass
class LogState:
    scans: Scans
    cursor: Cursor = field(default_factory=Cursor)
    written: int = 0  # bytes of the evidence file that the cursor accounts for
    watched: float = 0.0  # when its job began, or its latest reading ended
    late: bool = False  # it went unwatched for long before its first line was read


@dataclass
class ActiveJob:
    """Times are by the clock of the machine that runs the module, so that the cluster's skew does not matter."""

    key: JobKey
    launched: float
    created: bool = False
    pods_seen: int = 0
    running_since: float | None = None
    stuck_since: float | None = None
    queued_since: float | None = None
    troubled_since: float | None = None  # one of its pods could not be set up, and the others were still starting
    ended: float | None = None
    placed: list[str] = field(default_factory=list)  # where the scheduler put an unpinned job
    logs: dict[int, LogState] = field(default_factory=dict)  # by the pod's index
    marks: int = 0  # of its progress, and when the latest was seen
    progressed: float | None = None
    resumed: bool = False  # for a while, nobody watched it

    # Of its earlier attempts.
    first_launched: float | None = None
    interruptions: list[Interruption] = field(default_factory=list)
    history: list[Attempt] = field(default_factory=list)


@dataclass(frozen=True)
class Failure:
    """A run in which a node was failed or suspect."""

    run: str  # its name
    run_id: str
    at: float


@dataclass
class RunState:
    digest: str
    started: float
    phase: Phase = "preflight"
    phase_started: float = 0.0
    ended: float | None = None
    stopped: str | None = None  # why it ended early
    owner_uid: str | None = None
    active: list[ActiveJob] = field(default_factory=list)
    accompanied: list[JobKey] = field(default_factory=list)  # jobs whose claims and domains may exist
    health: list[HealthFinding] = field(default_factory=list)
    unwell_since: dict[str, dict[int, float]] = field(default_factory=dict)  # node -> rule -> when it began to fire
    recent: list[JobResult] = field(default_factory=list)  # not yet in a shard
    earlier_failures: dict[str, Failure] = field(default_factory=dict)  # by node, from journals that are gone
    undecided: bool = False  # a handoff started it, and has not yet finished acting on it
