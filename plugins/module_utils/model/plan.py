"""What a run will do. The journal stores it and its amendments, so a resumed run carries on where it was."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..documents.request import Timeouts
from ..search.findings import FabricFault, Findings
from .health import HealthRule
from .job import Group, JobKey, Object, Workload
from .nodes import Exclusion
from .past import Past
from .ratings import Nics, Ratings
from .scope import Scope
from .stages import Search, Stage


@dataclass(frozen=True)
class Training:
    profile: Object  # a LogProfile's spec
    stall_multiplier: int | None  # None: stalls are not looked for
    startup_timeout: float
    stall_margin: float
    steps: int | None = None  # of a catalog entry; it ends earlier if `seconds` are up
    seconds: float | None = None


@dataclass(frozen=True)
class Allowance:
    """The time that each job's load may take."""

    seconds: float
    longest: float | None = None  # the load's own length before it was cut, if it has one
    piloted: bool = False  # the cut rests on a pilot's speed, and no longer on a guess


@dataclass(frozen=True)
class Tuning:
    """What the report says about how a check was set up. Nothing acts on it."""

    mnnvl: bool | None = None  # None: not set by the user
    user_env: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)  # those that applied
    test_type: str = ""


@dataclass(frozen=True)
class Check:
    domain: str
    variant: str
    kind: str
    workload: Workload
    groups: list[Group]
    scope: list[str]  # the nodes that it must cover, or that the scheduler chooses from
    scale: str
    timeout: float
    details: Object = field(default_factory=dict)  # only its kind reads these
    tuning: Tuning = field(default_factory=Tuning)
    model: str = ""  # of its nodes' GPUs, if the run has several

    # How its nodes are grouped.
    domains: dict[str, str] = field(default_factory=dict)  # node -> its rack, if the groups follow racks
    gap: str | None = None  # why some or all of the nodes are in no group
    fewest_nodes: int = 0  # in a job; 0 if its groups are the user's, and cannot be made anew
    node_step: int = 1  # a job's size is a multiple of this

    # How often and how long its jobs run.
    repeats: int = 1
    retries: int = 0
    max_restarts: int = 0  # from a checkpoint
    max_concurrent: int = 0  # 0: no limit
    schedule_timeout: float | None = None
    measurement_timeout: float = 300.0
    seconds: float | None = None  # that a healthy job is planned to take, if that is known
    spare: float | None = None  # if set, its timeout is always its load and so many seconds
    allowance: Allowance | None = None

    # The log profiles that read its output, and what the figures are held against.
    training: Training | None = None
    bandwidth_profile: Object | None = None
    thresholds: dict[str, str] = field(default_factory=dict)
    fabric: str | None = None  # what NCCL must be seen to use
    ratings: Ratings | None = None
    tolerance: float | None = None  # below its peers or its baseline; None: they are not compared
    baseline: dict[str, float] = field(default_factory=dict)  # by documents.baseline.shape

    # Its part in the search.
    search: Search | None = None
    findings: Findings | None = None  # once a search has ended
    stage: Stage | None = None

    @property
    def entry(self) -> str:
        return f"{self.domain}/{self.variant}"

    @property
    def title(self) -> str:
        return f"{self.entry} ({self.model})" if self.model else self.entry

    @property
    def jobs(self) -> int:
        return len(self.groups) * self.repeats

    @property
    def job_size(self) -> int:
        return max((group.size for group in self.groups), default=0)

    @property
    def unpinned(self) -> bool:
        return bool(self.groups and self.groups[0].unpinned)  # all are, or none

    def crosses_network(self, nodes: int) -> bool:
        return self.workload.through_nics or nodes > 1

    def timeouts(self, usual: Timeouts) -> Timeouts:
        """Nothing is pulled ahead for an unpinned job, and a queue may give a job its nodes one by one."""
        start = usual.start + usual.pull * self.unpinned
        if not self.workload.queued:
            return replace(usual, start=start, schedule=self.schedule_timeout or usual.schedule, queue=0)
        return replace(
            usual, start=start, schedule=self.schedule_timeout or start, queue=self.schedule_timeout or usual.queue
        )


@dataclass(frozen=True)
class Amendment:
    """What the run has learnt on its way."""

    checks: dict[int, Check] = field(default_factory=dict)  # by position; one past the end adds a check
    excluded: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    name: str
    namespace: str
    platform: str = "unknown"
    architecture: str = "unknown"
    simulated: bool = False
    title: str = ""
    suite: str = ""  # that the checks are from, if any
    scheduler: str = ""  # empty if nothing was started, or if the jobs are known only from their logs
    launcher: str = "none"  # how that scheduler starts them
    specifics: Object = field(default_factory=dict)  # only that scheduler reads these
    checks: list[Check] = field(default_factory=list)  # those asked for, and then the stages that serve them
    images: list[str] = field(default_factory=list)  # under their own names, not a mirror's
    notes: list[str] = field(default_factory=list)

    # The nodes.
    nodes: list[str] = field(default_factory=list)  # those that the checks may run on
    other_nodes: list[str] = field(default_factory=list)  # the rest of the cluster
    excluded: list[Exclusion] = field(default_factory=list)
    cordoned: list[str] = field(default_factory=list)  # and tested all the same
    quarantined: dict[str, str] = field(default_factory=dict)  # node -> the record of its quarantine, as it was found
    racks: dict[str, str] = field(default_factory=dict)  # node -> rack
    identities: dict[str, dict[str, str]] = field(default_factory=dict)  # by node
    scope: Scope | None = None  # of a handoff's round

    # What is expected of them, and what already falls short of it.
    health: list[HealthRule] = field(default_factory=list)
    expected_nodes: int = 0
    expected_nics: Nics | None = None
    expects_tcp: bool = False
    figures: Object = field(default_factory=dict)  # catalog/figures.yml, for GPUs that only the inventory names
    shortfalls: list[str] = field(default_factory=list)
    fabric_faults: list[FabricFault] = field(default_factory=list)
    past: Past | None = None  # None: the run has no history

    @property
    def asked(self) -> list[Check]:
        return [check for check in self.checks if not check.stage]

    @property
    def yields(self) -> bool:
        """Whether its jobs give way to whoever else wants their nodes."""
        return bool(self.scope and self.scope.yields)

    @property
    def runnable(self) -> list[Check]:
        return [check for check in self.checks if check.groups]

    @property
    def all_fabric_faults(self) -> list[FabricFault]:
        found = [(check.model, fault) for check in self.checks if check.findings for fault in check.findings.faults]
        first = {(model, fault.kind, fault.name): fault for model, fault in found[::-1]}
        return list(first.values())[::-1] + self.fabric_faults

    def locate(self, key: JobKey) -> tuple[Check, Group]:
        check = self.checks[key.check]
        return check, check.groups[key.group]

    def parent(self, index: int) -> int:
        """The check that was asked for, and that this one is or serves."""
        stage = self.checks[index].stage
        return stage.parent if stage else index

    def stages(self, parent: int) -> dict[int, Check]:
        return {i: check for i, check in enumerate(self.checks) if check.stage and check.stage.parent == parent}

    def searched(self, parent: int) -> bool:
        """Whether a search has begun."""
        return bool(self.checks[parent].search) and any(c.stage and c.stage.round for c in self.stages(parent).values())

    def amend(self, amendment: Amendment) -> None:
        """In place, so that all who hold the plan follow it."""
        for index, check in sorted(amendment.checks.items()):
            self.checks[index : index + 1] = [check]
        self.excluded.extend(amendment.excluded)
        self.notes.extend(note for note in amendment.notes if note not in self.notes)

    def racks_spanned(self, nodes: Sequence[str]) -> int:
        """0 if some node's rack is not known."""
        racks = {self.racks.get(node) for node in nodes}
        return 0 if None in racks else len(racks)
