"""A job, described once for every scheduler, and the names that a run gives it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..vendors import Vendor

Object = dict[str, Any]
# "alone": one node. "mpi": one process for each GPU, started by MPI. "each": every node runs the command once.
Start = Literal["alone", "mpi", "each"]
MANAGED = {"app.kubernetes.io/managed-by": "readiness.gpu"}  # the labels of whatever a run makes or plans
NCCL_ENV = {
    "NCCL_DEBUG": "INFO",  # the transport shows only at this level
    "NCCL_DEBUG_FILE": "/dev/stderr",  # on stdout, these messages cut the table's rows apart
}
JOB_GPUS = "{GPUs of the job}"  # a word of a command that differs from group to group
# A command names these folders. A scheduler mounts them there, or writes its own paths into the command.
SCRIPTS, CHECKPOINTS, FOLDER = "/opt/readiness/scripts", "/mnt/checkpoints", "/mnt/readiness-folder"


@dataclass(frozen=True, order=True)
class JobKey:
    """Positions in the plan, from 0."""

    check: int
    repeat: int
    group: int
    attempt: int = field(default=0, compare=False)  # a restart is the same job under another name


@dataclass(frozen=True)
class RunIdentity:
    name: str
    namespace: str
    id: str  # new for every fresh run of the name

    @property
    def prefix(self) -> str:
        """Short and starting with a letter, since it begins Service and host names."""
        stem = re.sub(r"^[^a-z]+", "", self.name.replace(".", "-"))[:16].rstrip("-")
        return f"{stem or 'run'}-{self.id}"

    def job_name(self, key: JobKey) -> str:
        attempt = f"-a{key.attempt + 1}" if key.attempt else ""
        return f"{self.prefix}-c{key.check + 1}-r{key.repeat + 1}-g{key.group}{attempt}"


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
    count: int = 0  # of NICs that the job gets on each node, where all of them are known to be for NCCL


@dataclass(frozen=True)
class Folder:
    """Storage of the user's, which exists before the run. One of the two is set."""

    path: str = ""  # on each node
    claim: str = ""  # a volume that the scheduler knows by this name


@dataclass(frozen=True)
class Workload:
    """What each node of a job runs."""

    image: str  # empty for the host's own programs
    start: Start
    command: list[str]
    env: dict[str, str]
    gpus: int
    processes: int  # ranks on each node
    nics: NicAccess = field(default_factory=NicAccess)
    through_nics: bool = False  # its traffic leaves the node even if it has only one
    mpirun: list[str] = field(default_factory=list)  # goes before the command
    own: bool = False  # the user's command, which is never rewritten
    other_images: list[str] = field(default_factory=list)  # of what runs beside or before the command
    pull_secrets: list[str] = field(default_factory=list)
    capabilities: list[str] = field(default_factory=list)  # what it needs beyond an ordinary user's rights
    prepare: str = ""  # one of the catalog's scripts, which runs before the job's clock starts
    source: str = ""  # the git repository that this script clones, unless there is a copy
    checkpoints: bool = False  # its nodes share the folder CHECKPOINTS
    folder: Folder | None = None  # that its command finds at FOLDER
    queued: bool = False  # it may wait for its turn
    specifics: Object = field(default_factory=dict)  # only the run's scheduler reads these
    vendor: Vendor = "nvidia"  # of its GPUs

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.image, *self.other_images])))

    def words(self, nodes: int) -> list[str]:
        """Return the command for a job on that many nodes."""
        return [str(nodes * self.gpus) if word == JOB_GPUS else word for word in self.command]

    def with_variable(self, name: str, value: str) -> Workload:
        passed_on = ["-x", name] if self.mpirun and name not in self.env else []
        return replace(self, env=self.env | {name: value}, mpirun=self.mpirun + passed_on)
