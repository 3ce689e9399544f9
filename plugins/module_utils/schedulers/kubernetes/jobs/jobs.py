"""A run's jobs as Jobs or TrainJobs, seen through their pods."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ....documents.secrets import Secrets
from ....errors import SetupError
from ....model.job import JobKey
from ....model.ports import Port
from ....model.results import Ending
from ....model.state import ActiveJob, LogState
from ....parallel import in_parallel
from ...base import Jobs, LogStream, NodeReadings, Sighting, Task, Waiting
from ..api.logs import LogSource
from ..api.views import Pod, read_pod
from ..fleet.nodes import GPU_RESOURCES
from ..objects.keys import new_keys
from ..objects.naming import JOB_LABEL, batch_job
from ..objects.specifics import gpus_reserved, specifics
from . import launchers, preflight
from .context import ClusterContext
from .node_watch import NodeWatch
from .observing import Events, PodsOfJob, observe, task_of
from .pod_logs import PodLog, lost_start
from .pulling import Pulling
from .setup_faults import may_become_clear, troubled_nodes
from .yielding import TenantWatch


class KubernetesJobs(Jobs):
    def __init__(self, context: ClusterContext) -> None:
        self._context = context
        self._pods: dict[str, list[Pod]] = {}  # by job, as of the last poll
        self._deleted: set[str] = set()

    def prepare(self) -> None:
        context, client, manifests = self._context, self._context.client, self._context.manifests
        preflight.require_free_names(client, manifests)
        owner = client.ensure(manifests.owner(context.catalog.scripts))
        logins = [manifests.copy_of(*each) for each in preflight.pull_secrets_elsewhere(client, context.plan).items()]
        launchers.create(client, manifests.values() + logins + manifests.dependencies(), owner)
        preflight.dry_run(client, manifests)
        holders = preflight.gpus_in_use(client, gpus_reserved(context.plan))
        if holders and holders.keys() >= set(context.plan.nodes) and not context.plan.yields:
            raise SetupError(preflight.describe_holders(holders))
        for node, pods in holders.items():
            context.set_aside(node, "Busy", preflight.describe_holders({node: pods}))
        client.ensure(manifests.keys(new_keys()), owner)
        context.state.specifics["owner_uid"] = owner["metadata"]["uid"]

    def fetch_images(self) -> str:
        if not self._pulling.step():
            return self._pulling.status
        self._pulling.compare_drivers()
        others = " other" if self._context.state.health else ""
        self._context.say(f"The images are on every{others} node")
        return ""

    def read_ports(self) -> Mapping[str, Sequence[Port]]:
        return self._pulling.ports()

    def read_nodes(self) -> NodeReadings:
        return self._nodes.read()

    def wanted_nodes(self) -> Mapping[str, str]:
        return self._tenants.wanted_nodes([pod for pod in self._context.pods() if pod.job])

    def start(self, jobs: Sequence[ActiveJob]) -> None:
        context, accompanied = self._context, self._accompanied
        if new := [job.key for job in jobs if job.key not in accompanied and context.manifests.companions(job.key)]:
            self._accompanied = accompanied + new
            context.journal.save()  # so that a crash cannot leave them behind
        in_parallel(self._create, jobs)

    def poll(self, jobs: Sequence[ActiveJob]) -> list[Sighting]:
        self._pods, events = defaultdict(list), self._context.events()
        for pod in self._context.pods():
            if pod.job:
                self._pods[pod.job].append(pod)
        return [self._sight(job, events) for job in jobs]

    def look_again(self, job: ActiveJob, seen: Sighting) -> Sighting:
        """Ask past the watch, since a view that lags must not time a job out or call its pods lost."""
        context, (check, group) = self._context, self._context.plan.locate(job.key)
        name = context.run.job_name(job.key)
        listed = context.client.items(context.path("pods"), {"labelSelector": f"{JOB_LABEL}={name}"})
        self._pods[name] = pods = [read_pod(raw) for raw in listed]
        seen = self._sight(job, context.events())
        ending = seen.state
        if (
            isinstance(ending, Ending)
            and ending.kind == "setup"
            and any(GPU_RESOURCES[check.workload.vendor] in p.unschedulable + p.message for p in pods)
        ):
            free = set(group.nodes or check.scope) - {pod.node for pod in pods if not pod.over}
            if holders := preflight.gpus_in_use(context.client, dict.fromkeys(free, check.workload.gpus)):
                return replace(seen, state=replace(ending, message=preflight.describe_holders(holders)))
        return seen

    def open_log(self, job: ActiveJob, task: Task, log: LogState, *, from_start: bool, follow: bool) -> LogStream:
        context, pod = self._context, self._pod(job, task)
        usual = specifics(context.plan.checks[job.key.check].workload).log_container
        source = LogSource(context.run.namespace, task.name, pod.container if pod.initialising else usual)
        return PodLog(context.client, source, str(task.node), log, from_start=from_start, follow=follow)

    def log_gaps(self, job: ActiveJob, task: Task, log: LogState) -> list[tuple[int, int]]:
        return [*log.cursor.gaps, *filter(None, [lost_start(log, self._pod(job, task))])]

    def stop_finished(self) -> set[str]:
        context = self._context
        if "pulls" not in self._deleted:
            self._pulling.delete_pods()
        old = self._pods.keys() - {context.run.job_name(job.key) for job in context.state.active}
        delete = partial(launchers.delete, context.client, context.plan.launcher, context.run.namespace)
        in_parallel(delete, old - self._deleted)
        self._deleted |= {"pulls", *old}
        self._delete_companions()
        return {pod.node for name in old for pod in self._pods[name] if pod.node and not pod.over}

    def stop_all(self) -> None:
        launchers.remove_workloads(self._context.client, self._context.plan.launcher, self._context.run)

    def occupied_nodes(self) -> set[str]:
        return {pod.node or "no node" for pod in self._context.pods()}

    def clean_up(self) -> None:
        manifests = self._context.manifests
        companions = [each for key in self._accompanied for each in manifests.companions(key)]
        launchers.delete_objects(self._context.client, companions + manifests.dependencies())

    @property
    def secrets(self) -> Secrets:
        return self._context.secrets

    @property
    def recovering(self) -> bool:
        return self._context.client.recovering

    def close(self) -> None:
        self._context.close()

    @cached_property
    def _pulling(self) -> Pulling:
        return Pulling(self._context)

    @cached_property
    def _tenants(self) -> TenantWatch:
        return TenantWatch(self._context)

    @cached_property
    def _nodes(self) -> NodeWatch:
        return NodeWatch(self._context)

    @property
    def _accompanied(self) -> list[JobKey]:
        """The jobs whose claims and domains may exist."""
        return [JobKey(*key) for key in self._context.state.specifics.get("accompanied", [])]

    @_accompanied.setter
    def _accompanied(self, keys: list[JobKey]) -> None:
        self._context.state.specifics["accompanied"] = [[key.check, key.repeat, key.group] for key in keys]

    def _create(self, job: ActiveJob) -> None:
        context, manifests = self._context, self._context.manifests
        launchers.create(context.client, manifests.companions(job.key) + manifests.job_objects(job.key), context.owner)
        job.created, job.launched = True, time.time()

    def _pod(self, job: ActiveJob, task: Task) -> Pod:
        pods = self._pods.get(self._context.run.job_name(job.key), [])
        return next((pod for pod in pods if pod.name == task.name), Pod(task.name))

    def _sight(self, job: ActiveJob, events: Events) -> Sighting:
        context, (check, group) = self._context, self._context.plan.locate(job.key)
        name, workload = context.run.job_name(job.key), check.workload
        pods, nodes = self._pods.get(name, []), group.nodes or check.scope
        if group.unpinned:
            job.placed = sorted({*job.placed, *(pod.node for pod in pods if pod.node)})
        each_works = workload.start == "each"
        seen = PodsOfJob(
            name, group.size, nodes, workload.image, pods, events, batch_job(context.plan, name), each_works
        )
        state: Ending | Waiting = Waiting("its Job to be created")
        if job.created:
            state = observe(job, seen, check.timeout, check.timeouts(context.timeouts), time.time())
        sighting = Sighting(state, [task_of(pod) for pod in pods], seen.succeeded)
        if isinstance(state, Ending) and state.kind == "setup":
            return replace(sighting, troubled=troubled_nodes(seen), unclear=may_become_clear(seen))
        return sighting

    def _delete_companions(self) -> None:
        """Only once a job's pods are gone: CUDA fails in a pod whose ComputeDomain is taken away."""
        context, accompanied = self._context, self._accompanied
        active = {job.key for job in context.state.active}
        in_use = {name.rpartition("-a")[0] for name in self._pods} | self._pods.keys()
        if free := [key for key in accompanied if key not in active and context.run.job_name(key) not in in_use]:
            launchers.delete_objects(
                context.client, [each for key in free for each in context.manifests.companions(key)]
            )
            self._accompanied = [key for key in accompanied if key not in free]
