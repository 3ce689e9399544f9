"""What a kind of check is. Each has a folder here, whose kind.py holds a subclass as KIND."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Protocol, TypeVar

from ..documents.catalog import Catalog, Entry
from ..documents.model import Model
from ..documents.options import Options
from ..documents.request import Request
from ..documents.tailoring import Family
from ..logs.scans import Reader, Scans
from ..model.job import Object, Start
from ..model.nodes import Node
from ..model.plan import Check, Plan
from ..model.results import JobResult, Judgement
from .ended import Ended
from .shared.stalls import pace

D = TypeVar("D")
NIC_OPTIONS = ("mlnxPerNode", "nicResourceName", "networkAttachments", "rdmaDeviceAccess")
NCCL_OPTIONS = (*NIC_OPTIONS, "enableMNNVL")
Logs = Mapping[int, Scans]  # by the task's index


@dataclass(frozen=True)
class Draft:
    """What is known of a check while it is planned."""

    entry: Entry
    options: Options  # the user's, over the platform's, over the entry's
    given: Options  # the user's alone
    env: Mapping[str, str]
    gpus: int  # that a job takes on each node
    nodes: Sequence[Node]  # that can be tested
    faulty: Sequence[Node]  # that are already left out for their hardware
    architecture: str
    request: Request
    catalog: Catalog
    uses_images: bool = True  # False: the hosts' own programs run


class Kind:
    """Only `name` and `judge` are required. The defaults suit a command that runs on one node for a fixed time."""

    name: ClassVar[str]

    # What its catalog entries and the user's documents may say.
    in_catalog: ClassVar[bool] = True
    entry_model: ClassVar[type[Entry]] = Entry
    entry_fields: ClassVar[tuple[str, ...]] = ()  # of mpirun, throughNics and envOnOneNode
    settings_model: ClassVar[type[Model] | None] = None  # what its `settings` must be, if it reads them itself
    options: ClassVar[tuple[str, ...]] = ()  # beside those that every check honours, and those in its command
    metrics: ClassVar[tuple[str, ...]] = ()  # that a threshold may name
    reads: ClassVar[tuple[str, ...]] = ()  # the ways to measure a user's own workload that it serves

    # How it runs.
    start: ClassVar[Start] = "alone"  # unless its entry has mpirun
    family: ClassVar[Family] = "compute"  # for the platforms' overrides, unless it runs NCCL
    runs_nccl: ClassVar[bool] = False
    uses_nvlink: ClassVar[bool] = True  # between nodes
    needs_cuda: ClassVar[bool] = True
    takes_inventory: ClassVar[bool] = False

    # How its results are read and followed up.
    reader: ClassVar[type[Reader] | None] = None
    shows_nccl: ClassVar[bool] = False  # NCCL's messages may be among its lines
    rated: ClassVar[bool] = False  # its figure follows from the links between the GPUs
    searched: ClassVar[bool] = False  # its failures are traced to nodes
    screens_in_pairs: ClassVar[bool] = False  # it can measure every node in small jobs
    unit: ClassVar[str] = "GB/s"  # of its speed; empty if the search is to weigh only whether its jobs pass
    needs_limit: ClassVar[bool] = True  # on one of its speeds, for a pass
    vouches: ClassVar[bool] = True  # its speeds are those of the GPUs or their network
    limit_advice: ClassVar[str] = ""  # what to set if its speed has no limit
    vouched_by: ClassVar[Literal["network", "compute"] | None] = None  # a limit on which can stand for its own

    @property
    def output(self) -> str:
        return self.name

    def spans_nodes(self, entry: Entry) -> bool:
        return bool(entry.mpirun) or self.start == "each"

    def thresholds_of(self, entry: Entry) -> tuple[str, ...]:
        return self.metrics

    # Planning.

    def environment(self, options: Options) -> dict[str, str]:
        return {}

    def fit(self, draft: Draft, nodes: int) -> int:
        """Return the size of the largest job on at most that many nodes, or 0."""
        # One rank exchanges nothing, and a collective would still succeed.
        return 0 if self.runs_nccl and nodes * draft.gpus < 2 else nodes

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        return f"a collective needs two GPUs or more, and a job on {nodes} would have one"

    def complete(self, check: Check, draft: Draft) -> Check:
        """Add what only this kind knows: arguments, details, a log profile."""
        return check

    def notes(self, check: Check, draft: Draft) -> list[str]:
        return []

    def limits(self, check: Check) -> Mapping[str, str]:
        """Return the limits that are known before the run, by metric."""
        return check.thresholds

    # Fitting it into a time.

    def load_seconds(self, check: Check) -> float | None:
        """Return how long its load lasts: infinity if that is open, and None if it cannot be cut."""
        return None

    def cut(self, check: Check, seconds: float, speed: float = 0) -> Check:
        """Make its load last that long. `speed` is what a pilot has measured."""
        return check

    def needs_pilot(self, check: Check) -> bool:
        return False

    def pilot_form(self, check: Check) -> Check:
        return check

    def short_form(self, check: Check, speed: float) -> Check:
        """Return the check as the search runs it. `speed` is the best that it has shown, or 0."""
        if not self.runs_nccl or "NCCL_ALGO" in check.workload.env:
            return check
        # On two nodes a tree sends half as much as a ring, and would hide a slow NIC.
        return replace(check, workload=check.workload.with_variable("NCCL_ALGO", "Ring"))

    def describe_load(self, check: Check) -> str:
        return ""

    # Reading and judging.

    def new_reader(self, check: Check) -> Reader | None:
        return self.reader() if self.reader else None

    def new_scans(self, check: Check) -> Scans:
        return Scans(self.new_reader(check), self.shows_nccl or self.runs_nccl)

    def describe_progress(self, check: Check, logs: Logs) -> str:
        latest = [log.training.attempts[-1].steps for log in logs.values()]
        return f"step {max(steps[-1].step for steps in latest if steps)}" if any(latest) else ""

    def count_progress(self, check: Check, logs: Logs) -> int:
        """Return a number that grows whenever the job shows that it is alive."""
        return sum(len(each.steps) + len(each.events) for log in logs.values() for each in log.training.attempts)

    def find_stall(self, check: Check, logs: Logs, running: float, silent: float) -> str | None:
        """Return a complaint if the job has shown no progress for too many of the seconds that it has run."""
        if not (check.training and check.training.stall_multiplier):
            return None
        found = pace(check.training, [log.training for log in logs.values()], running)
        return found.complaint(silent) if silent > found.allowance else None

    def judge(self, job: Ended) -> Judgement:
        raise NotImplementedError

    def compare(self, plan: Plan, results: Sequence[JobResult]) -> Sequence[JobResult]:
        """Return the results of all this kind's jobs, with what shows only when they are held against each other."""
        return results

    def follow_up(self, plan: Plan, index: int) -> list[Check]:
        """Return stages to run once that check's own jobs are done."""
        return []

    def loads_gpus(self, check: Check) -> bool:
        """Return whether a pass shows that the GPUs did work. A user's own workload may leave them idle."""
        return not check.workload.own

    def reports_bandwidth(self, check: Check) -> bool:
        return bool(check.bandwidth_profile)


class Detailed(Protocol):
    @property
    def details(self) -> Object: ...


def details_of(check: Detailed, shape: type[D]) -> D:
    """Return the check's details as one of its kind's dataclasses."""
    known = vars(shape)["__dataclass_fields__"]
    return shape(**{name: value for name, value in check.details.items() if name in known})


def with_details(check: Check, details: object) -> Check:
    """`details` is a dataclass whose fields JSON can hold as they are."""
    return replace(check, details=check.details | vars(details))
