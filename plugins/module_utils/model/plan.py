"""What a run will do. The journal stores it and its amendments, so a resumed run carries on where it was."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..checks.nccl.sweep import Allowance
from ..documents.placement import KUEUE_LABEL
from ..documents.request import Timeouts
from ..limits.rating import Nics, Ratings
from ..plan.screening import Exclusion
from ..schedulers.kubernetes.fleet.health import HealthRule
from ..schedulers.kubernetes.objects.naming import JobKey
from ..search.findings import FabricFault, Findings
from .scope import Scope
from .stages import Search, Stage

Object = dict[str, Any]
Launcher = Literal["job", "trainjob", "none"]  # "none": the jobs are known from their logs
# "alone": one pod. "mpi": pod 0 runs the command and reaches the others by ssh. "each": every pod runs it.
Start = Literal["alone", "mpi", "each"]
Output = Literal["nccl-tests", "dcgmi", "megatron", "gemm", "probe", "own"]
REPLICATED_JOB = "node"
CONTAINER = "node"
JOB_GPUS = "{GPUs of the job}"  # a word of a command that differs from group to group


@dataclass(frozen=True)
class Group:
    name: str
    nodes: list[str]  # empty when the scheduler chooses
    rack: str | None = None
    unpinned: int = 0  # how many it chooses
    partners: int = 0  # in a trial, so many of the last nodes are known to be good

    @property
    def size(self) -> int:
        return self.unpinned or len(self.nodes)


@dataclass(frozen=True)
class NicAccess:
    resources: dict[str, int] = field(default_factory=dict)
    networks: list[str] = field(default_factory=list)  # Multus attachments
    host_path: bool = False
    rdma: bool = False  # NCCL is meant to use these NICs, so sockets are a failure
    count: int = 0  # of NICs that a pod gets, where all of them are known to be for NCCL


@dataclass(frozen=True)
class Workload:
    """One pod of a job, apart from how the job is launched."""

    image: str
    start: Start
    command: list[str]
    env: dict[str, str]
    gpus: int
    processes: int  # ranks in each pod
    fills_node: bool  # no second such pod fits on a node
    nics: NicAccess
    pull_secrets: list[str]
    labels: dict[str, str]  # of the Job or TrainJob
    mpirun: list[str] = field(default_factory=list)  # goes before the command
    own: bool = False  # the user's, so $(NAME) is expanded as in any pod
    gpus_by_claim: bool = False
    capabilities: list[str] = field(default_factory=list)
    pod: Object = field(default_factory=dict)  # merged over the pod's template
    objects: list[Object] = field(default_factory=list)  # each job gets its own copies
    annotations: dict[str, str] = field(default_factory=dict)  # of the Job or TrainJob
    source: str = ""  # the git repository that its pods clone, unless the image has a copy

    @property
    def scheduler(self) -> str:
        """Empty for Kubernetes' own."""
        name: str = self.pod.get("spec", {}).get("schedulerName", "")
        return "" if name == "default-scheduler" else name

    @property
    def queued(self) -> bool:
        return bool(self.scheduler) or KUEUE_LABEL in self.labels

    @property
    def wrapped(self) -> bool:
        """Whether start.sh runs the command. A user's image need not have a shell, unless it is for MPI."""
        return self.start == "mpi" or not self.own

    @property
    def images(self) -> list[str]:
        spec = self.pod.get("spec", {})
        others = [c.get("image") for kind in ("initContainers", "containers") for c in spec.get(kind, [])]
        return list(dict.fromkeys(filter(None, [self.image, *others])))


@dataclass(frozen=True)
class Training:
    profile: Object  # a LogProfile's spec
    stall_multiplier: int | None  # None: stalls are not looked for
    startup_timeout: float
    stall_margin: float
    steps: int | None = None  # of a catalog entry; it ends earlier if `seconds` are up
    seconds: float | None = None


@dataclass(frozen=True)
class Probe:
    name: str
    standards: Object  # catalog/cards.yml and xids.yml
    simulated: bool = False  # only then may CPUs stand in for GPUs
    short: dict[str, int] = field(default_factory=dict)  # nodes left out for lack of a GPU -> how many they offer
    installed: int = 0  # how many they should
    spare: float | None = None  # its timeout is its load and so many seconds, unless one was given


@dataclass(frozen=True)
class Check:
    domain: str
    variant: str
    output: Output
    workload: Workload
    groups: list[Group]
    scope: list[str]  # the nodes that it must cover, or that the scheduler chooses from
    scale: str
    timeout: float
    measurement_timeout: float = 300.0
    thresholds: dict[str, str] = field(default_factory=dict)
    repeats: int = 1
    retries: int = 0
    max_restarts: int = 0  # from a checkpoint
    max_concurrent: int = 0  # 0: no limit
    schedule_timeout: float | None = None
    fabric: str | None = None  # what NCCL must be seen to use
    mnnvl: bool | None = None  # None: not set by the user
    user_env: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)  # those that applied
    domains: dict[str, str] = field(default_factory=dict)  # node -> its rack, if the groups follow racks
    gap: str | None = None  # why some or all of the nodes are in no group

    collective: str = ""
    through_nics: bool = False
    max_bytes: int | None = None  # None: fixed by the command
    cycles: int = 1
    required_tests: list[str] = field(default_factory=list)
    needs_host_engine: bool = field(default=False, kw_only=True)  # the user named one, so dcgmi's own will not do
    floor_tflops: float | None = None
    floor_origin: str = "catalog"
    training: Training | None = None
    probe: Probe | None = None
    bandwidth_profile: Object | None = None  # for bandwidths that are not nccl-tests'
    test_type: str = ""
    log_container: str = CONTAINER

    fewest_nodes: int = 0  # in a job; 0 if its groups are the user's, and cannot be made anew
    node_step: int = 1  # a job's size is a multiple of this
    ratings: Ratings | None = None
    tolerance: float | None = None  # below its peers or its baseline; None: they are not compared
    baseline: dict[str, float] = field(default_factory=dict)  # by documents.baseline.shape
    allowance: Allowance | None = None
    seconds: float | None = None  # that a healthy job is planned to take, if that is known
    search: Search | None = None
    findings: Findings | None = None  # once a search has ended
    stage: Stage | None = None
    model: str = ""  # of its nodes' GPUs, if the run has several

    @property
    def entry(self) -> str:
        return f"{self.domain}/{self.variant}"

    @property
    def title(self) -> str:
        return f"{self.entry} ({self.model})" if self.model else self.entry

    @property
    def needs_cuda(self) -> bool:
        """Whether it surely runs its image's CUDA. DCGM has one for each driver, and the inventory needs none."""
        return not (self.workload.own or self.output == "dcgmi" or (self.probe and self.probe.name == "inventory"))

    @property
    def jobs(self) -> int:
        return len(self.groups) * self.repeats

    @property
    def job_size(self) -> int:
        return max((group.size for group in self.groups), default=0)

    @property
    def unpinned(self) -> bool:
        return bool(self.groups and self.groups[0].unpinned)  # all are, or none

    def crosses_network(self, group: Group) -> bool:
        return self.through_nics or group.size > 1

    def timeouts(self, usual: Timeouts) -> Timeouts:
        """Nothing is pulled ahead for an unpinned job, and a queue may bind a job's pods one by one."""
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
    launcher: Launcher = "job"
    nodes: list[str] = field(default_factory=list)  # those that the checks may run on
    other_nodes: list[str] = field(default_factory=list)  # the rest of the cluster
    cordoned: list[str] = field(default_factory=list)  # and tested all the same
    racks: dict[str, str] = field(default_factory=dict)  # node -> rack
    excluded: list[Exclusion] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)  # those asked for, and then the stages that serve them
    dependencies: list[Object] = field(default_factory=list)  # the user's, made once under their own names
    health: list[HealthRule] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    fabric_faults: list[FabricFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    expected_nics: Nics | None = None
    expects_tcp: bool = False
    identities: dict[str, dict[str, str]] = field(default_factory=dict)  # by node
    expected_nodes: int = 0
    scope: Scope | None = None  # of a handoff's round
    figures: Object = field(default_factory=dict)  # catalog/figures.yml, for GPUs that only the inventory names
    quarantined: dict[str, str] = field(default_factory=dict)  # node -> the record of its quarantine, as it was found
    images: list[str] = field(default_factory=list)  # under their own names, not a mirror's
    pull_pod: Object = field(default_factory=dict)  # merged over the pods that pull them
    suite: str = ""  # that the checks are from, if any

    @property
    def asked(self) -> list[Check]:
        return [check for check in self.checks if not check.stage]

    @property
    def all_fabric_faults(self) -> list[FabricFault]:
        found = [(check.model, fault) for check in self.checks if check.findings for fault in check.findings.faults]
        first = {(model, fault.kind, fault.name): fault for model, fault in found[::-1]}
        return list(first.values())[::-1] + self.fabric_faults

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

    @property
    def runnable(self) -> list[Check]:
        return [check for check in self.checks if check.groups]

    @property
    def gpus_needed(self) -> dict[str, int]:
        """The most that any job takes from the device plugin on each node."""
        return self._most_gpus(self.checks)

    @property
    def gpus_reserved(self) -> dict[str, int]:
        """The same, where no other node will do and no queue waits for them."""
        return self._most_gpus([check for check in self.checks if not (check.unpinned or check.workload.queued)])

    def racks_spanned(self, nodes: Sequence[str]) -> int:
        """0 if some node's rack is not known."""
        racks = {self.racks.get(node) for node in nodes}
        return 0 if None in racks else len(racks)

    def batch_job(self, name: str) -> str:
        """The batch Job behind a job of that name. Its pods' host names begin with it."""
        return f"{name}-{REPLICATED_JOB}-0" if self.launcher == "trainjob" else name

    def locate(self, key: JobKey) -> tuple[Check, Group]:
        check = self.checks[key.check]
        return check, check.groups[key.group]

    @staticmethod
    def _most_gpus(checks: list[Check]) -> dict[str, int]:
        taken = sorted((0 if c.workload.gpus_by_claim else c.workload.gpus, c.scope) for c in checks)
        return {node: gpus for gpus, scope in taken for node in scope}
