"""What jobs under Slurm and on plain hosts share: their files, their runners, and their logs."""

from __future__ import annotations

import json
import math
import shlex
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...documents.request import Settings, Timeouts
from ...documents.secrets import Secrets
from ...errors import ReadinessError
from ...model.job import CHECKPOINTS, FOLDER, SCRIPTS, Object
from ...model.plan import Check
from ...model.ports import Port, read_ports
from ...model.state import ActiveJob, LogState
from ..base import START_MARGIN, Jobs, LogStream, Sighting, Task, Waiting
from ..run import RunContext
from ..transport import Errand, errand, from_text, writing
from .mirror import LogMirror
from .observing import Progress, Status, sight

_KERNEL_LOG = "kernel.log"
READ_KERNEL_LOG = ["dmesg", "--raw"]


class HostJobs(Jobs):
    """A run has a folder with the scripts, and in it one folder for each job."""

    def __init__(self, context: RunContext, settings: Settings, run_folder: str) -> None:
        self.context, self.plan, self.settings, self.run_folder = context, context.plan, settings, run_folder
        self.mirror = LogMirror()
        self.statuses: dict[str, dict[str, Status]] = {}  # by job and task, as of the last poll
        self._polled_at, self._poll_took = -math.inf, 0.0

    @abstractmethod
    def refresh(self, jobs: Sequence[ActiveJob]) -> None:
        """Bring `statuses` and the mirror up to date."""

    @abstractmethod
    def progress(self, job: ActiveJob) -> Progress: ...

    @abstractmethod
    def ask_about(self, task: Task, asked: Errand) -> Any:
        """Send an errand to the host that has the task's files."""

    def poll(self, jobs: Sequence[ActiveJob]) -> list[Sighting]:
        if (began := time.monotonic()) - self._polled_at >= self.poll_seconds(jobs):
            self.refresh(jobs)
            self._polled_at = time.monotonic()
            self._poll_took = self._polled_at - began
        return [self._sight(job) for job in jobs]

    def poll_seconds(self, jobs: Sequence[ActiveJob]) -> float:
        """A job is looked at less often as it grows older, and hosts that are slow to answer get a longer rest."""
        youngest = min((time.time() - job.launched for job in jobs), default=0)
        return min(10.0, max(0.5, youngest / 60, 2 * self._poll_took))

    def open_log(self, job: ActiveJob, task: Task, log: LogState, *, from_start: bool, follow: bool) -> LogStream:
        name = self.name(job)
        status = self.statuses.get(name, {}).get(str(task.index), Status())
        more = not follow and (status.code is None or self.mirror.size(name, task.index) < status.size)
        while more:
            piece = self.mirror.next_piece(self.folder(job), name, task.index)
            more = self.mirror.add(name, task.index, self.ask_about(task, piece))
        if not follow and self.mirror.size(name, task.index) < status.size:
            raise ReadinessError(f"The log of {task.name} is shorter than it was written. Check its file system.")
        return self.mirror.open(name, task.index, log.cursor, from_start=from_start)

    def read_ports(self) -> Mapping[str, Sequence[Port]]:
        return {name: read_ports(text) for name, text in self.plan.specifics["rdma_ports"].items()}

    @property
    def secrets(self) -> Secrets:
        return self.context.journal.secrets

    def close(self) -> None:
        self.mirror.close()

    def name(self, job: ActiveJob) -> str:
        return self.context.run.job_name(job.key)

    def folder(self, job: ActiveJob) -> str:
        """Its name is short, since MPI keeps sockets below it."""
        return f"{self.run_folder}/{self.name(job).removeprefix(f'{self.context.run.prefix}-')}"

    def timeouts(self, check: Check) -> Timeouts:
        return check.timeouts(self.context.timeouts)

    def install_scripts(self) -> list[Errand]:
        catalog = self.context.catalog
        files = {f"scripts/{name}": text for name, text in catalog.scripts.items()}
        files |= {f"hosts/{name}": catalog.host_scripts[name] for name in ("runner.py", "start.sh")}
        return [
            errand("own_folder", path=self.run_folder),
            *(writing(f"{self.run_folder}/{n}", t) for n, t in files.items()),
        ]

    def kernel_log_file(self, job: ActiveJob) -> str | None:
        """Return where the job's check looks for a copy of the kernel log, if it reads that."""
        needed = "SYSLOG" in self.plan.checks[job.key.check].workload.capabilities
        return f"{self.folder(job)}/{_KERNEL_LOG}" if needed else None

    def start_command(self, job: ActiveJob) -> list[str]:
        check, group = self.plan.locate(job.key)
        places = {SCRIPTS: f"{self.run_folder}/scripts"}
        places |= {CHECKPOINTS: self._checkpoints(job)} if check.workload.checkpoints else {}
        places |= {FOLDER: check.workload.folder.path} if check.workload.folder else {}
        words = [
            next((own + word.removeprefix(usual) for usual, own in places.items() if word.startswith(usual)), word)
            for word in check.workload.words(group.size)
        ]
        return ["/bin/sh", f"{self.run_folder}/hosts/start.sh", self.folder(job), *words]

    def job_files(self, job: ActiveJob, variables: Mapping[str, object], runner: Object) -> list[Errand]:
        """Return the errands that write start.sh's variables and the runner's orders, with these additions."""
        (check, group), folder = self.plan.locate(job.key), self.folder(job)
        workload, start, mark = check.workload, self.timeouts(check).start, f"readiness-mark-{self.context.run.id}"
        env: dict[str, object] = {
            "READINESS_MARK": mark,
            "READINESS_START_SECONDS": math.ceil(start),
            "READINESS_SETUP": self.settings.setup,
            "READINESS_PREPARE": workload.prepare,
            "READINESS_KERNEL_LOG": self.kernel_log_file(job) or "",
            "READINESS_MPIRUN": "",
        }
        if workload.start == "each":  # torchrun's settings
            port = self.plan.specifics["port"]
            env |= {"PET_NNODES": group.size, "PET_NPROC_PER_NODE": workload.processes, "PET_MASTER_PORT": port}
        lines = [
            f"export {name}={shlex.quote(str(value))}\n" for name, value in {**env, **variables, **workload.env}.items()
        ]
        orders = {
            "name": self.name(job),
            "mark": mark,
            "command": self.start_command(job),
            "start_seconds": start + START_MARGIN,
            "seconds": check.timeout + 2 * START_MARGIN,
            "captures": {},
            "ask_on_failure": [],
        }
        shared = [errand("own_folder", path=self._checkpoints(job))] if workload.checkpoints else []
        return [
            *shared,
            writing(f"{folder}/variables.sh", "".join(lines)),
            writing(f"{folder}/job.json", json.dumps(orders | runner)),
        ]

    def peers_file(self, job: ActiveJob, nodes: Sequence[str]) -> Errand:
        addresses = self.plan.specifics["addresses"]
        return writing(f"{self.folder(job)}/peers", "".join(f"{node} {addresses[node]}\n" for node in nodes))

    def tasks(self, job: ActiveJob, nodes: Mapping[int, str]) -> list[Task]:
        """`nodes` are by the index of their task."""
        name, addresses = self.name(job), self.plan.specifics["addresses"]
        statuses = self.statuses.get(name, {})
        hosts = {node: host for status in statuses.values() for node, host in status.checked.items()}
        return [
            Task(index, f"{name}-{index}", node, hosts.get(node, node).split(".")[0], addresses.get(node, ""), code)
            for index, node in nodes.items()
            for code in [statuses.get(str(index), Status()).code]
        ]

    def _checkpoints(self, job: ActiveJob) -> str:
        """It outlives a restart."""
        return f"{self.folder(replace(job, key=replace(job.key, attempt=0)))}-checkpoints"

    def _sight(self, job: ActiveJob) -> Sighting:
        seen, check = self.progress(job), self.plan.checks[job.key.check]
        if not (job.created or seen.ending):
            return Sighting(Waiting("its start"))
        return sight(job, seen, check.timeout, self.timeouts(check), time.time())


def read_status(text: str | None) -> Status | None:
    return Status(**json.loads(from_text(text))) if text else None
