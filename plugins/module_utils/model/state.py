"""Where a run stands. Together with the plan and the results, this is all that a new process needs to carry on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..logs.scans import Scans
from ..logs.training_records import Attempt
from .health import HealthFinding
from .job import JobKey, Object
from .results import Interruption, JobResult

# "ending": the outcome is settled, but workloads may remain and the reports are not yet written.
Phase = Literal["preflight", "pulling", "checking", "ending", "finished"]


@dataclass
class Cursor:
    """How far a log is read. A file is resumed at an offset, and a server's log at a whole second."""

    offset: int = 0
    second: int = 0
    lines: int = 0  # already read in that second
    first: float = 0.0  # the fractions of the first and the latest of those lines' times
    last: float = 0.0
    began: int = 0  # the second of the very first line
    gaps: list[tuple[int, int]] = field(default_factory=list)  # between these seconds, lines may be missing


@dataclass
class LogState:
    scans: Scans
    cursor: Cursor = field(default_factory=Cursor)
    written: int = 0  # bytes of the evidence file that the cursor accounts for
    watched: float = 0.0  # when its job began, or its latest reading ended
    late: bool = False  # it went unwatched for long before its first line was read


@dataclass
class ActiveJob:
    """Times are by the clock of the controller, so that the cluster's skew does not matter."""

    key: JobKey
    launched: float
    created: bool = False
    tasks_seen: int = 0
    running_since: float | None = None
    stuck_since: float | None = None
    queued_since: float | None = None
    troubled_since: float | None = None  # one of its tasks could not be set up, and the others were still starting
    ended: float | None = None
    placed: list[str] = field(default_factory=list)  # where the scheduler put an unpinned job
    logs: dict[int, LogState] = field(default_factory=dict)  # by the task's index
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
    specifics: Object = field(default_factory=dict)  # only the scheduler reads these
    active: list[ActiveJob] = field(default_factory=list)
    health: list[HealthFinding] = field(default_factory=list)
    unwell_since: dict[str, dict[int, float]] = field(default_factory=dict)  # node -> rule -> when it began to fire
    recent: list[JobResult] = field(default_factory=list)  # not yet in a shard
    earlier_failures: dict[str, Failure] = field(default_factory=dict)  # by node, from journals that are gone
    undecided: bool = False  # a handoff started it, and has not yet finished acting on it
