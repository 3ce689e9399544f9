"""Jobs on plain hosts. Each host runs its own task under a detached runner, so a job outlives the connection."""

from __future__ import annotations

import contextlib
import hmac
import secrets
import shlex
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...errors import HostError, SetupError, UnreachableHostError, some
from ...model.job import RunIdentity
from ...model.state import ActiveJob
from ...parallel import in_parallel
from ..base import NodeReadings, Task
from ..hosts.jobs import READ_KERNEL_LOG, HostJobs, read_status
from ..hosts.observing import Progress, Status
from ..mpirun import mpirun_flags
from ..run import RunContext
from ..transport import AT_ONCE, Errand, errand, python_of, writing
from .fleet import REBOOTED, SILENT, SshFleet


def run_folder_of(run: RunIdentity) -> str:
    return f"/tmp/readiness.{run.id}"


def _stopping(run: RunIdentity, *prefixes: str) -> Errand:
    return errand("run", argv=["-I", f"{run_folder_of(run)}/hosts/runner.py", "stop", *prefixes], python=True)


def removing_run(run: RunIdentity) -> list[Errand]:
    parent, _, name = run_folder_of(run).rpartition("/")
    return [_stopping(run, f"{run.prefix}-"), errand("remove", folder=parent, pattern=name)]


class SshJobs(HostJobs):
    def __init__(self, context: RunContext, fleet: SshFleet) -> None:
        super().__init__(context, fleet.settings, run_folder_of(context.run))
        self._fleet, self._transport = fleet, fleet.folder.transport
        self._silent: set[str] = set()
        self._rebooted: set[str] = set()
        self._dead: dict[str, str] = {}  # job -> a host where its runner no longer lives
        self._refused: dict[str, Status] = {}  # job -> the hosts where its files could not be written
        # After a crash, the jobs with the latest results may still be running.
        latest = {node: result.key for result in context.journal.results for node in result.nodes(self.plan)}
        earlier = [replace(job.key, attempt=job.key.attempt - 1) for job in context.state.active if job.key.attempt]
        self._started = {context.run.job_name(key): ActiveJob(key, 0) for key in (*latest.values(), *earlier)}

    def prepare(self) -> None:
        self._fleet.look_at(self.plan.nodes)
        machines = {name: self._fleet.machines.get(name) for name in self.plan.nodes}
        busy = {name: some(each.gpu_users, 2) for name, each in machines.items() if each and each.gpu_users}
        advice = "Stop those processes, or leave their hosts out with certify_nodes."
        if busy.keys() == machines.keys() and not self.plan.yields:
            raise SetupError(f"The GPUs are in use on {some(f'{name} by {by}' for name, by in busy.items())}. {advice}")
        for name, users in busy.items():
            self.context.set_aside(name, "Busy", f"Its GPUs are in use by {users}. {advice}")
        self.context.state.specifics["key"] = secrets.token_hex(32)

    def fetch_images(self) -> str:
        return ""

    def read_nodes(self) -> NodeReadings:
        fired = {name: [SILENT] for name in self._silent} | {name: [REBOOTED] for name in self._rebooted}
        gone = dict.fromkeys(set(self.plan.nodes) - self._fleet.hosts.keys(), "was taken out of the inventory")
        return NodeReadings(fired, gone)

    def wanted_nodes(self) -> Mapping[str, str]:
        """Each runner watches its own host's GPUs, so that a job gives way even if the controller has gone."""
        return {
            self._nodes(self._started[name])[int(index)]: f"{status.gave_way_to} uses its GPUs."
            for name, statuses in self.statuses.items()
            for index, status in statuses.items()
            if status.gave_way_to
        }

    def start(self, jobs: Sequence[ActiveJob]) -> None:
        tasks = [(job, index, node) for job in jobs for index, node in self._nodes(job).items()]
        logs = zip(tasks, in_parallel(self._kernel_log, tasks, AT_ONCE), strict=True)
        answers = self._ask([(node, self._starting(job, index, log)) for (job, index, node), log in logs])
        unreached = set()
        for (job, _, node), answer in zip(tasks, answers, strict=True):
            self._started[self.name(job)] = job
            if isinstance(answer, UnreachableHostError):
                unreached.add(job.key)
            elif trouble := str(answer) if isinstance(answer, HostError) else answer[-1]["code"] and answer[-1]["err"]:
                self._refused.setdefault(self.name(job), Status()).refused[node] = trouble.strip().rpartition("\n")[2]
        for job in (job for job in jobs if job.key not in unreached):
            job.created, job.launched = True, time.time()

    def refresh(self, jobs: Sequence[ActiveJob]) -> None:
        tasks = [(job, index, node) for job in jobs for index, node in self._nodes(job).items()]
        idle = self._silent - {node for _, _, node in tasks} - {each.node for each in self.context.state.health}
        asked = [(node, self._looking(job, index)) for job, index, node in tasks]
        answers = self._ask(asked + [(node, []) for node in idle])
        for (job, index, node), answer in zip(tasks, answers, strict=False):
            self._started[name := self.name(job)] = job
            if isinstance(answer, HostError):
                continue
            alive, text, log = answer
            self.mirror.add(name, index, log)
            if status := read_status(text):
                self.statuses.setdefault(name, {})[str(index)] = status
            if job.created and not alive and (not status or status.code is None):
                self._dead[name] = node

    def progress(self, job: ActiveJob) -> Progress:
        name, nodes, workload = self.name(job), self._nodes(job), self.plan.checks[job.key.check].workload
        statuses = {int(index): status for index, status in self.statuses.get(name, {}).items()}
        if name in self._refused:
            statuses[len(nodes)] = self._refused[name]
        return Progress(
            name=name,
            nodes=list(nodes.values()),
            tasks=self.tasks(job, nodes),
            statuses=statuses,
            working=len(nodes) if workload.start == "each" else 1,
            lost=f"Its runner on {self._dead[name]} was killed." if name in self._dead else "",
        )

    def ask_about(self, task: Task, asked: Errand) -> Any:
        host = self._fleet.hosts.get(str(task.node))
        if not host or host.name in self._silent:
            raise UnreachableHostError(f"{task.node} does not answer.")
        return self._transport.ask_once(host, [asked])[0]

    def stop_finished(self) -> set[str]:
        over = self._started.keys() - {self.name(job) for job in self.context.state.active}
        by_node: dict[str, list[ActiveJob]] = defaultdict(list)
        for name in over:
            job = self._started.pop(name)
            self.mirror.drop(name)
            self.statuses.pop(name, None)
            for node in set(self._nodes(job).values()) - self._silent:
                by_node[node].append(job)
        self._ask([(node, self._removing(jobs)) for node, jobs in by_node.items()])
        return set()

    def stop_all(self) -> None:
        nodes = sorted(self.plan.identities.keys() & {n for c in self.plan.checks for g in c.groups for n in g.nodes})
        answers = self._ask([(node, removing_run(self.context.run)) for node in nodes])
        # Stopping gives 1 if a process will not die, and 2 if the host never got the scripts.
        staying = {n for n, a in zip(nodes, answers, strict=True) if isinstance(a, HostError) or a[0]["code"] == 1}
        if staying:
            self.context.say(
                f"{some(sorted(staying))} could not be cleared. A job there ends at its deadline, and its files "
                f"are in {self.run_folder}"
            )

    def occupied_nodes(self) -> set[str]:
        return set()

    def clean_up(self) -> None:
        self.context.state.specifics.pop("key", None)

    def _nodes(self, job: ActiveJob) -> dict[int, str]:
        return dict(enumerate(self.plan.locate(job.key)[1].nodes))

    def _ask(self, asked: Sequence[tuple[str, Sequence[Errand]]]) -> list[list[Any] | HostError]:
        """Every answer also shows whether its host is up, and whether it has been rebooted."""
        hosts = self._fleet.hosts
        sent = [(hosts[node], [*errands, errand("boot_id")]) for node, errands in asked if node in hosts]
        received, answers = iter(self._transport.ask_each(sent)), list[list[Any] | HostError]()
        for node, _ in asked:
            answer = next(received) if node in hosts else UnreachableHostError(f"{node} is not in the inventory.")
            (self._silent.add if isinstance(answer, UnreachableHostError) else self._silent.discard)(node)
            if isinstance(answer, list) and (boot := answer.pop()) != self.plan.identities[node].get("bootID", boot):
                self._rebooted.add(node)
            answers.append(answer)
        return answers

    def _looking(self, job: ActiveJob, index: int) -> list[Errand]:
        """The lock is tried first, since a runner writes its last status before it lets go."""
        folder = self.folder(job)
        status = errand("read", path=f"{folder}/{index}.status")
        return [
            errand("is_held", path=f"{folder}/{index}.lock"),
            status,
            self.mirror.next_piece(folder, self.name(job), index),
        ]

    def _removing(self, jobs: Sequence[ActiveJob]) -> list[Errand]:
        folders = [
            errand("remove", folder=self.run_folder, pattern=self.folder(job).rpartition("/")[2]) for job in jobs
        ]
        return [_stopping(self.context.run, *(f"{self.name(job)}/" for job in jobs)), *folders]

    def _kernel_log(self, task: tuple[ActiveJob, int, str]) -> str | None:
        """This alone is done as root, on a host that has ansible_become."""
        job, _, node = task
        host = self._fleet.hosts.get(node)
        if not (host and self.kernel_log_file(job) and host.variable("ansible_become")):
            return None
        with contextlib.suppress(HostError):  # the check then says what it lacks
            (read,) = self._transport.ask_once(host, [errand("run", argv=READ_KERNEL_LOG)], as_root=True)
            return None if read["code"] else str(read["out"])
        return None

    def _starting(self, job: ActiveJob, index: int, kernel_log: str | None) -> list[Errand]:
        (check, group), folder, specifics = self.plan.locate(job.key), self.folder(job), self.plan.specifics
        node, workload = group.nodes[index], check.workload
        variables: dict[str, object] = {"READINESS_NODE": node, "TMPDIR": folder}
        files = [] if kernel_log is None else [writing(str(self.kernel_log_file(job)), kernel_log)]
        if workload.start == "each":
            variables["PET_MASTER_ADDR"] = specifics["addresses"][group.nodes[0]] if group.size > 1 else "127.0.0.1"
        if workload.start == "mpi":
            variables |= self._mpi_variables(job, node)
            files += self._mpi_files(job, index)
        starting = errand(
            "run", argv=["-I", f"{self.run_folder}/hosts/runner.py", "start", folder, str(index)], python=True
        )
        return [
            *self.install_scripts(),
            *self.job_files(job, variables, {"yields": self.plan.yields}),
            *files,
            starting,
        ]

    def _mpi_variables(self, job: ActiveJob, node: str) -> dict[str, object]:
        (check, group), specifics = self.plan.locate(job.key), self.plan.specifics
        program, *flags = check.workload.mpirun
        names = sorted({specifics["interfaces"].get(each, "") for each in group.nodes})
        interfaces = "lo" if group.size == 1 else ",".join(names) if all(names) else ""
        words = mpirun_flags(
            f"{self.folder(job)}/hostfile", interfaces, check.workload.gpus, check.workload.env, flags, []
        )
        return {
            "READINESS_MPIRUN": program,
            "READINESS_MPIRUN_FLAGS": shlex.join(words),
            "READINESS_PYTHON": python_of(self._fleet.hosts[node]) if node in self._fleet.hosts else "",
            "READINESS_PORT": specifics["port"],
        }

    def _mpi_files(self, job: ActiveJob, index: int) -> list[Errand]:
        """The key follows from the run's own, so that a job which is started again in part keeps it."""
        (check, group), folder = self.plan.locate(job.key), self.folder(job)
        key = hmac.digest(self.context.state.specifics["key"].encode(), self.name(job).encode(), "sha256")
        if index:
            return [writing(f"{folder}/key", key)]
        addresses = [self.plan.specifics["addresses"][node] for node in group.nodes[1:]]
        hostfile = "".join(f"{host} slots={check.workload.processes}\n" for host in ["localhost", *addresses])
        return [
            writing(f"{folder}/key", key),
            writing(f"{folder}/hostfile", hostfile),
            self.peers_file(job, group.nodes[1:]),
        ]
