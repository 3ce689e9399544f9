"""What a scheduler is: a fleet (plan/fleet.py), a store (journal/store.py), and the jobs and marks below."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from ..documents.catalog import Catalog
from ..documents.handoff_policy import Policy
from ..documents.request import Request, Settings
from ..documents.secrets import Secrets
from ..journal.store import Store
from ..model.job import Object, RunIdentity, Workload
from ..model.plan import Plan
from ..model.ports import Port
from ..model.results import Ending, EndingKind
from ..model.standing import Standing
from ..model.state import ActiveJob, LogState
from ..plan.fleet import Fleet
from ..units import format_duration
from ..verdicts.outcome import Outcome
from .run import RunContext
from .transport import HostInventory

START_MARGIN = 30  # seconds; it lets a node's own, more exact, complaint come before the controller's


@dataclass(frozen=True)
class Task:
    """One node's part of a job."""

    index: int
    name: str
    node: str | None = None  # None until it has one
    host: str = ""  # what programs there call their host
    address: str = ""
    exit_code: int | None = None


@dataclass(frozen=True)
class Waiting:
    reason: str
    fix: str = ""  # set when the wait is one that does not end by itself
    refused: bool = False  # its tasks cannot even be created


@dataclass(frozen=True)
class Sighting:
    """A job as the scheduler shows it now."""

    state: Ending | Waiting
    tasks: Sequence[Task] = ()
    succeeded: bool = False
    # If its set-up has failed: the nodes that held it up, where the others are shown to be in order.
    troubled: Sequence[str] = ()
    unclear: bool = False  # other tasks are still on their way, and may show that

    def task(self, index: int) -> Task | None:
        return next((task for task in self.tasks if task.index == index), None)


@dataclass(frozen=True)
class NodeReadings:
    fired: Mapping[str, Sequence[int]]  # by node, the positions of the plan's health rules that hold now
    gone: Mapping[str, str] = field(default_factory=dict)  # how each has left; it reads on from the node's name
    joined: Set[str] = frozenset()  # since the plan was made


class LogStream(ABC):
    """One reading of a task's log, which may begin before its cursor."""

    @abstractmethod
    def blocks(self) -> Iterator[bytes]:
        """Yield whole lines, each with its time before it. Raise ReadinessError if they cannot be read."""

    @abstractmethod
    def split(self, block: bytes) -> tuple[bytes, bytes]:
        """Return the lines before the cursor and those past it, and move the cursor along."""

    def interrupt(self) -> None:  # noqa: B027
        """Wake a thread that waits in blocks()."""


class Jobs(ABC):
    """One run's jobs. Every step may be repeated after a crash: starting a job twice starts it once."""

    @abstractmethod
    def prepare(self) -> None:
        """Make what all jobs need. Raise SetupError if they cannot run here."""

    @abstractmethod
    def fetch_images(self) -> str:
        """Return what is still awaited, or nothing once every node can start a job."""

    @abstractmethod
    def read_ports(self) -> Mapping[str, Sequence[Port]]:
        """Return each node's RDMA ports. It is asked once the images are there."""

    @abstractmethod
    def read_nodes(self) -> NodeReadings: ...

    @abstractmethod
    def wanted_nodes(self) -> Mapping[str, str]:
        """Return the nodes that a tenant has taken or waits for, each with a sentence. Only a run that yields asks."""

    @abstractmethod
    def start(self, jobs: Sequence[ActiveJob]) -> None:
        """Start them, and mark those as created that were."""

    @abstractmethod
    def poll(self, jobs: Sequence[ActiveJob]) -> list[Sighting]:
        """Also moves the jobs' clocks along."""

    @abstractmethod
    def open_log(self, job: ActiveJob, task: Task, log: LogState, *, from_start: bool, follow: bool) -> LogStream: ...

    @abstractmethod
    def stop_finished(self) -> set[str]:
        """Stop every job that is no longer active, and return the nodes that such jobs still occupy."""

    @abstractmethod
    def stop_all(self) -> None: ...

    @abstractmethod
    def occupied_nodes(self) -> set[str]:
        """Return where something of the run is still there, after stop_all."""

    @abstractmethod
    def clean_up(self) -> None:
        """Remove what had to outlive the jobs."""

    @property
    @abstractmethod
    def secrets(self) -> Secrets:
        """All that must be blanked in the logs."""

    @property
    def recovering(self) -> bool:
        """Whether the scheduler's view may still be behind, after an outage of its own."""
        return False

    def look_again(self, job: ActiveJob, seen: Sighting) -> Sighting:
        """Ask afresh, if what poll shows can lag."""
        return seen

    def log_gaps(self, job: ActiveJob, task: Task, log: LogState) -> list[tuple[int, int]]:
        """Return the stretches of time for which the log may lack lines."""
        return []

    def close(self) -> None:  # noqa: B027
        """Let go of connections and threads. The jobs run on."""


class Marks(ABC):
    """How a scheduler shows, and enforces, which nodes a tenant may use."""

    @abstractmethod
    def read(self) -> dict[str, Standing]:
        """Return every node as it is now."""

    @abstractmethod
    def busy_nodes(self) -> set[str]: ...

    @abstractmethod
    def require_rights(self, policy: Policy) -> None:
        """Refuse a handoff now that could not be carried out after its checks."""

    @abstractmethod
    def quarantine(self, reasons: Mapping[str, str], outcome: Outcome) -> bool:
        """Return whether that changed anything."""

    @abstractmethod
    def revoke(self, names: Sequence[str], outcome: Outcome) -> bool:
        """Take the mark of release from these nodes, and return whether that changed anything."""

    @abstractmethod
    def release(self, names: Sequence[str], until: float, sealed: Mapping[str, str], outcome: Outcome) -> None: ...

    def evict(self, names: Set[str], seconds: float) -> None:
        """Move other workloads off these nodes. A scheduler that cannot do so refuses it in require_rights."""
        raise NotImplementedError

    def admit_tenant(self, policy: Policy) -> Object:
        """Return what the tenant's credentials add to the reply."""
        return {}


@dataclass(frozen=True)
class Preview:
    notes: list[str]
    manifests: Iterable[Object]  # what a run would create, for people to read
    also_made: Callable[[Workload], str] = lambda _: ""  # beside each job


@dataclass(frozen=True)
class Access:
    """What a scheduler is made from."""

    settings: Settings
    params: Mapping[str, Any]  # the module's, for the options of a connection
    catalog: Catalog
    say: Callable[[str], None]
    inventory: HostInventory | None = None
    saved_nodes: str | None = None  # the text of certify_nodes_file


class Scheduler(ABC):
    """Each has a folder here, whose scheduler.py holds a subclass as SCHEDULER."""

    @property
    @abstractmethod
    def fleet(self) -> Fleet: ...

    @property
    @abstractmethod
    def store(self) -> Store: ...

    @property
    @abstractmethod
    def marks(self) -> Marks: ...

    @abstractmethod
    def jobs(self, context: RunContext) -> Jobs: ...

    @abstractmethod
    def preview(self, plan: Plan, request: Request) -> Preview: ...

    @abstractmethod
    def purge(self, run: RunIdentity) -> None:
        """Remove a run's jobs, even if its journal cannot be read."""

    def require_access(self, namespace: str) -> None:  # noqa: B027
        """Refuse credentials that lack what a run needs."""

    def admit(self, plan: Plan, request: Request) -> Plan:
        """Fit a plan to the scheduler's quotas and limits, or refuse it."""
        return plan

    def yielding(self, plan: Plan) -> Plan:
        """Make what a recheck's jobs need in order to give way, or refuse. Jobs.wanted_nodes does the rest."""
        return plan

    def wait_out_outages(self) -> None:  # noqa: B027
        """From now on an outage is waited for. At first contact it is reported at once."""

    def describe(self) -> Object:
        """Return facts for `inspect`."""
        return {}


def ending_of(kind: EndingKind, message: str, task: Task | None) -> Ending:
    return Ending(kind, message, task.name, task.node, task.exit_code, task.index) if task else Ending(kind, message)


def wait_in_queue(job: ActiveJob, name: str, said: str, patience: float, now: float) -> Ending | Waiting:
    """The job's own clocks start only when it has left the queue. `said` is the scheduler's reason."""
    job.queued_since, job.launched, job.stuck_since = job.queued_since or now, now, None
    reason = f" ({said})" if said else ""
    if now - job.queued_since <= patience:
        return Waiting(f"its turn in the queue{reason}")
    return Ending(
        "setup",
        f"Job {name} did not leave its queue within {format_duration(patience)}{reason}. That says nothing about "
        "the nodes. Check the queue's quota and what holds the GPUs, or raise certify_queue_timeout.",
    )
