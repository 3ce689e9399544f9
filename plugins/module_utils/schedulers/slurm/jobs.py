"""Jobs under Slurm: one sbatch each. Their state comes from files, and one squeue now and then serves them all."""

from __future__ import annotations

import itertools
import math
import re
import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...documents.request import Timeouts
from ...errors import some
from ...model.job import JobKey, Object, RunIdentity
from ...model.plan import Check
from ...model.results import Ending
from ...model.state import ActiveJob
from ..base import START_MARGIN, NodeReadings, Task
from ..hosts.jobs import READ_KERNEL_LOG, HostJobs, read_status
from ..hosts.observing import Progress, Status
from ..hosts.state_folder import StateFolder
from ..run import RunContext
from ..transport import Errand, errand
from .commands import SlurmCommands
from .fleet import DOWN, DRAINED, SILENT, SlurmFleet
from .images import ApptainerImages
from .launching import PMIX_IN_A_CONTAINER, apptainer_command, onto_slurm_nodes, pyxis_flags, srun, srun_variables
from .listings import SQUEUE, SQUEUE_FORMAT, SlurmJob, SlurmNode, read_jobs
from .quarantine import drain_and_unreserve, reservation_of, reserve_and_resume
from .tenants import LIST_ALL_JOBS, NICE, wanted_by_others

_UNSHARED = 77  # the batch script's exit code if its node does not see the run's folder
_LAG_SECONDS = 90  # for which NFS may hide a file that another host has written
_TENANT_SECONDS = 3
_ENDED_BY_SLURM = {
    "PREEMPTED": "Slurm preempted it.",
    "SUSPENDED": "Slurm suspended it for another job.",
    "TIMEOUT": "Slurm ended it at its time limit.",
    "DEADLINE": "Slurm ended it at its deadline.",
    "CANCELLED": "It was cancelled in Slurm.",
    "NODE_FAIL": "Slurm ended it because a node failed.",
    "BOOT_FAIL": "Slurm could not boot one of its nodes.",
}


def run_folder_in(folder: StateFolder, run: RunIdentity) -> str:
    return f"{folder.path}/.jobs/{run.id}"


def list_jobs(slurm: SlurmCommands, run: RunIdentity) -> dict[str, SlurmJob]:
    listed = read_jobs(slurm.run([*SQUEUE, SQUEUE_FORMAT])[0])
    return {name: job for name, job in listed.items() if name.startswith(f"{run.prefix}-c")}


def cancel_jobs(slurm: SlurmCommands, jobs: Iterable[SlurmJob]) -> None:
    if ids := [job.id for job in jobs if not job.over]:
        slurm.run(["scancel", "--quiet", *ids])


def remove_run(slurm: SlurmCommands, run: RunIdentity) -> None:
    drain_and_unreserve(slurm, run)
    slurm.folder.ask([errand("remove", folder=f"{slurm.folder.path}/.jobs", pattern=run.id)])


class SlurmJobs(HostJobs):
    def __init__(self, context: RunContext, fleet: SlurmFleet, slurm: SlurmCommands) -> None:
        super().__init__(context, fleet.settings, run_folder_in(slurm.folder, context.run))
        self._fleet, self._slurm, self._folder = fleet, slurm, slurm.folder
        self._images = ApptainerImages(
            slurm.folder, self.run_folder, f"{context.run.prefix}-pull", context.timeouts.pull
        )
        self._queue: dict[str, SlurmJob] = {}
        self._nodes: dict[str, SlurmNode] = {}
        self._queue_at = self._nodes_at = self._tenants_at = -math.inf
        self._missed: dict[str, float] = {}  # job -> since when Slurm has been done with it
        self._stopped: set[str] = set()

    def prepare(self) -> None:
        self._folder.ask(self.install_scripts())
        if self._repaired:
            # A job can have only one reservation, so ours takes in the nodes of the user's.
            reserve_and_resume(
                self._slurm, self.context.run, self.plan.nodes if self.settings.reservation else self._repaired
            )

    def fetch_images(self) -> str:
        if self.settings.container_runtime != "apptainer":
            return ""  # Pyxis pulls when a job starts, before its clock does
        return self._images.pull({check.workload.image for check in self.plan.runnable})

    def timeouts(self, check: Check) -> Timeouts:
        usual = super().timeouts(check)
        return replace(usual, start=usual.start + usual.pull) if self.settings.container_runtime == "pyxis" else usual

    def read_nodes(self) -> NodeReadings:
        if time.monotonic() - self._nodes_at >= max(5, len(self.plan.nodes) / 50):
            self._nodes, self._nodes_at = self._slurm.nodes(), time.monotonic()
        present = [self._nodes[name] for name in self.plan.nodes if name in self._nodes]
        gone = dict.fromkeys(set(self.plan.nodes) - self._nodes.keys(), "was taken out of Slurm")
        return NodeReadings({node.name: rules for node in present if (rules := _fired(node))}, gone)

    def wanted_nodes(self) -> Mapping[str, str]:
        """Slurm would start a waiting job only when ours has ended, unless a QOS lets it preempt."""
        if time.monotonic() - self._tenants_at < _TENANT_SECONDS:
            return {}
        self._nodes, self._tenants_at = self._nodes or self._slurm.nodes(), time.monotonic()
        partitions = {name: self._nodes[name].partitions for name in self.plan.nodes if name in self._nodes}
        return wanted_by_others(self._slurm.run(LIST_ALL_JOBS)[0], f"{self.context.run.prefix}-", partitions)

    @property
    def recovering(self) -> bool:
        return self._slurm.recovering

    def start(self, jobs: Sequence[ActiveJob]) -> None:
        self._folder.ask([each for job in jobs for each in self._files(job)])
        for job, said in zip(jobs, self._slurm.ask([self._submitting(job) for job in jobs]), strict=True):
            job.created, job.launched = True, time.time()
            self._queue[self.name(job)] = SlurmJob(re.split(r"[;\s]", said.strip())[0], "PENDING", False, 0, "")

    def refresh(self, jobs: Sequence[ActiveJob]) -> None:
        """The queue is read first, so that the files of a job which it shows as over are final."""
        failing = any(each.code for job in jobs for each in self.statuses.get(self.name(job), {}).values())
        if time.monotonic() - self._queue_at >= max(1 if failing else 5, len(jobs) / 50):
            self._queue, self._queue_at = list_jobs(self._slurm, self.context.run), time.monotonic()
            listed = [self._queue[self.name(job)] for job in jobs if self.name(job) in self._queue]
            if any(each.over and each.state != "COMPLETED" for each in listed):
                self._nodes_at = -math.inf  # a node's state may explain that
        followed = [(job, index) for job in jobs for index in {0, self._working(job) - 1}]
        asked = [errand("read_all", folder=self.folder(job), pattern="*.status") for job in jobs]
        asked += [self.mirror.next_piece(self.folder(job), self.name(job), index) for job, index in followed]
        answers = self._folder.ask(asked) if asked else []
        for job, files in zip(jobs, answers, strict=False):
            found = {file.removesuffix(".status"): read_status(text) for file, text in files.items()}
            self.statuses[self.name(job)] = {task: status for task, status in found.items() if status}
        for (job, index), piece in zip(followed, answers[len(jobs) :], strict=True):
            self.mirror.add(self.name(job), index, piece)

    def progress(self, job: ActiveJob) -> Progress:
        name, nodes, written = self.name(job), self.plan.locate(job.key)[1].nodes, self.statuses.get(self.name(job), {})
        statuses = {int(task): status for task, status in written.items() if task.isdecimal()}
        outermost = written.get(self._outermost(job), Status())
        listed = self._queue.get(name) or read_jobs(outermost.scheduler).get(name)
        over = name not in self._queue or self._queue[name].over
        # Slurm numbers a job's nodes in its own order.
        placed = {index: next(iter(each.checked or each.refused), None) for index, each in statuses.items()}
        return Progress(
            name=name,
            nodes=nodes,
            tasks=self.tasks(job, {index: node or nodes[index] for index, node in sorted(placed.items())}),
            statuses=statuses,
            working=self._working(job),
            launcher=written.get("launch"),
            queued=listed.reason if listed and listed.state in ("PENDING", "CONFIGURING") else None,
            ending=self._ended_by_slurm(listed, nodes) if listed else None,
            settled=over,
            lost=self._explain_silence(name, listed) if job.created and over and outermost.code is None else "",
        )

    def ask_about(self, task: Task, asked: Errand) -> Any:
        return self._folder.ask([asked])[0]

    def stop_finished(self) -> set[str]:
        """Slurm itself keeps the next job waiting until a node is free."""
        over = self._queue.keys() - {self.name(job) for job in self.context.state.active} - self._stopped
        running = [name for name in over if not self._has_ended(name)]
        cancel_jobs(self._slurm, [self._queue[name] for name in running])
        self._stopped |= over
        for name in over:
            self.mirror.drop(name)
            self.statuses.pop(name, None)
        return set()

    def stop_all(self) -> None:
        cancel_jobs(self._slurm, list_jobs(self._slurm, self.context.run).values())
        if self.settings.container_runtime == "apptainer":
            self._images.stop()

    def occupied_nodes(self) -> set[str]:
        left = {name for name, job in list_jobs(self._slurm, self.context.run).items() if not job.over}
        keys = (
            JobKey(index, repeat, group)
            for index, check in enumerate(self.plan.checks if left else ())
            for repeat, group in itertools.product(range(check.repeats), range(len(check.groups)))
        )
        firsts = {re.sub(r"-a\d+$", "", name) for name in left}
        return {
            node for key in keys if self.context.run.job_name(key) in firsts for node in self.plan.locate(key)[1].nodes
        }

    def clean_up(self) -> None:
        remove_run(self._slurm, self.context.run)

    @property
    def _repaired(self) -> list[str]:
        """The nodes in quarantine that a handoff certifies again."""
        return sorted(self.plan.quarantined.keys() & set(self.plan.nodes)) if self.plan.scope else []

    def _working(self, job: ActiveJob) -> int:
        check, group = self.plan.locate(job.key)
        return group.size if check.workload.start == "each" else 1

    def _outermost(self, job: ActiveJob) -> str:
        """Where each node has a log of its own, each has a runner, and one more starts them."""
        return "launch" if self._working(job) > 1 else "0"

    def _has_ended(self, name: str) -> bool:
        """A job whose tasks have all exited ends by itself, and would otherwise be recorded as cancelled."""
        tasks = [status for task, status in self.statuses.get(name, {}).items() if task != "launch"]
        return bool(tasks) and all(status.code is not None for status in tasks)

    def _ended_by_slurm(self, listed: SlurmJob, nodes: Sequence[str]) -> Ending | None:
        alone = nodes[0] if len(nodes) == 1 else None
        if said := _ENDED_BY_SLURM.get("PREEMPTED" if listed.preempted else listed.state):
            return Ending("disrupted", f"{said} That says nothing about the nodes; run the check again.")
        if listed.state == "OUT_OF_MEMORY":
            return Ending("setup", f"The job on {some(nodes)} ran out of the memory that Slurm allows.", node=alone)
        if listed.over and listed.exit_code == _UNSHARED:
            message = f"{some(nodes)} cannot see {self._folder.path}. Set certify_state_dir to a folder that all share."
            return Ending("setup", message, node=alone)
        return None

    def _explain_silence(self, name: str, listed: SlurmJob | None) -> str:
        if time.monotonic() - self._missed.setdefault(name, time.monotonic()) < _LAG_SECONDS:
            return ""
        return f"Slurm {f'has it as {listed.state}' if listed else 'no longer knows it'}, and it left no result."

    def _gres(self, job: ActiveJob) -> int:
        check, group = self.plan.locate(job.key)
        return check.workload.gpus if all(self.plan.specifics["gres"][node] for node in group.nodes) else 0

    def _files(self, job: ActiveJob) -> list[Errand]:
        (check, group), runtime = self.plan.locate(job.key), self.settings.container_runtime
        mounts, image = [self.run_folder, *self.settings.mounts], check.workload.image
        mounts += [check.workload.folder.path] if check.workload.folder else []
        vendor = check.workload.vendor
        mounts += self.context.catalog.amd.devices if (vendor, runtime) == ("amd", "pyxis") else []
        step = srun(check, group.size, self._gres(job)) + (pyxis_flags(image, mounts) if runtime == "pyxis" else [])
        inside = apptainer_command(self._images.file_of(image), mounts, vendor) if runtime == "apptainer" else []
        asking = [*SQUEUE, SQUEUE_FORMAT, f"--name={self.name(job)}"]
        orders: Object = {"outermost": self._outermost(job), "ask_on_failure": asking}
        if self._working(job) > 1:
            orders |= {"launch": [*step, *self._runner(job, "node")], "command": inside + self.start_command(job)}
        else:
            orders |= {"command": step + inside + self.start_command(job)}
        if self.settings.sudo and (file := self.kernel_log_file(job)):
            orders["captures"] = {file: ["sudo", "-n", *READ_KERNEL_LOG]}
        variables = srun_variables(check) | ({} if runtime == "none" else PMIX_IN_A_CONTAINER)
        return [*self.job_files(job, variables, orders), self.peers_file(job, group.nodes)]

    def _runner(self, job: ActiveJob, task: str) -> list[str]:
        return ["python3", "-I", f"{self.run_folder}/hosts/runner.py", "run", self.folder(job), task]

    def _submitting(self, job: ActiveJob) -> Errand:
        """sbatch does not refuse a second job of one name, so each submission is recorded beside the job."""
        (check, group), name, specifics = self.plan.locate(job.key), self.name(job), self.plan.specifics
        seconds = min(
            self.timeouts(check).start + check.timeout + 4 * START_MARGIN, specifics["max_seconds"] or math.inf
        )
        repairs = self._repaired and (self.settings.reservation or set(group.nodes).intersection(self._repaired))
        argv = [
            *("sbatch", "--parsable", f"--job-name={name}", f"--partition={specifics['partition']}"),
            *self._fleet.request_flags(reservation_of(self.context.run) if repairs else self.settings.reservation),
            *onto_slurm_nodes(group.nodes, self._gres(job)),
            f"--ntasks-per-node={check.workload.processes if check.workload.start == 'mpi' else 1}",
            *("--exclusive", "--mem=0", "--no-requeue", f"--time={math.ceil(seconds / 60)}"),
            *("--chdir=/", "--output=/dev/null"),
            *([NICE] if self.plan.yields else []),
        ]
        runner = shlex.join(self._runner(job, self._outermost(job)))
        script = f"#!/bin/sh\nls {shlex.quote(self.folder(job))} || exit {_UNSHARED}\nexec {runner}\n"
        look_up = [*SQUEUE, "--format=%i", f"--name={name}"]
        return errand("run_once", record=f"{self.folder(job)}/submitted", look_up=look_up, argv=argv, text=script)


def _fired(node: SlurmNode) -> list[int]:
    if node.silent:
        return [SILENT]
    return [DRAINED] if node.drained else [DOWN] if "DOWN" in node.states else []
