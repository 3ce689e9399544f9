"""Kubernetes as a scheduler."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from ...documents.request import Request
from ...documents.saved_nodes import load_nodes
from ...errors import ReadinessError
from ...journal.store import Store
from ...model.job import Object, RunIdentity
from ...model.plan import Plan
from ...plan.fleet import Fleet
from ..base import Access, Jobs, Marks, Preview, Scheduler
from ..run import RunContext
from .api.client import Client, url
from .api.connection import connect
from .api.refusals import ApiError
from .api.transport import FIRST_CONTACT, MID_RUN
from .fleet.fleet import KubernetesFleet
from .fleet.placing import placed
from .fleet.surveying import survey
from .jobs import launchers, preflight
from .jobs.context import ClusterContext
from .jobs.jobs import KubernetesJobs
from .jobs.quotas import within_quotas
from .jobs.yielding import require_low_priority
from .marks.marks import NodeMarks
from .namespaces import namespace_missing
from .objects.manifests import Manifests
from .objects.specifics import gpus_reserved, specifics
from .store import ConfigMapStore


class Kubernetes(Scheduler):
    def __init__(self, access: Access) -> None:
        self._access = access

    @cached_property
    def client(self) -> Client:
        client = Client(connect(self._access.params), FIRST_CONTACT)
        self._access.say(f"Cluster: {client.target}")
        return client

    @cached_property
    def fleet(self) -> Fleet:
        settings, catalog = self._access.settings, self._access.catalog
        if self._offline:
            return KubernetesFleet(settings, catalog, self._list_nodes)
        return KubernetesFleet(settings, catalog, self._list_nodes, survey(self.client), self._look_up)

    @cached_property
    def store(self) -> Store:
        return ConfigMapStore(self.client, self._access.say)

    @cached_property
    def marks(self) -> Marks:
        return NodeMarks(lambda: self.client, self._list_nodes, self._access.catalog, self._access.say)

    def jobs(self, context: RunContext) -> Jobs:
        return KubernetesJobs(ClusterContext(**vars(context), client=self.client))

    def require_access(self, namespace: str) -> None:
        preflight.require_permissions(self.client, namespace)

    def admit(self, plan: Plan, request: Request) -> Plan:
        """Settle its launcher, hold it against the quotas, and look for its pull secrets."""
        if self._offline:
            return plan
        plan = launchers.choose(self.client, plan, request.launcher)
        plan = within_quotas(self.client, _manifests(request, plan))
        preflight.pull_secrets_elsewhere(self.client, plan)
        return replace(plan, notes=plan.notes + preflight.missing_pull_secrets(self.client, plan))

    def yielding(self, plan: Plan) -> Plan:
        if missing := preflight.missing_permissions(self.client, "", {"priorityclasses.scheduling.k8s.io": ["get"]}):
            raise ReadinessError(f"The credentials are forbidden what a recheck needs ({missing}). Grant that.")
        settings = self._access.settings
        name = require_low_priority(self.client, settings.priority_class)
        return placed(plan, settings.model_copy(update={"priority_class": name}))

    def preview(self, plan: Plan, request: Request) -> Preview:
        manifests = _manifests(request, plan)
        notes = ["Planned offline: no server has seen these objects."] if self._offline else self._dry_run(manifests)
        return Preview(
            notes,
            manifests.everything(self._access.catalog.scripts),
            lambda workload: ", ".join(each["kind"] for each in specifics(workload).objects),
        )

    def purge(self, run: RunIdentity) -> None:
        launchers.remove_workloads(self.client, "job", run)  # any TrainJobs go with the owner

    def wait_out_outages(self) -> None:
        self.client.patience = MID_RUN

    def describe(self) -> Object:
        return {} if self._offline else {"kubernetes_version": self.client.get("/version")["gitVersion"]}

    @property
    def _offline(self) -> bool:
        return self._access.saved_nodes is not None

    @cached_property
    def _saved_nodes(self) -> list[Object]:
        file = self._access.params["nodes_file"]
        self._access.say(f"Cluster: none; working offline from {file}")
        return [dict(node) for node in load_nodes(self._access.saved_nodes or "", file)]

    def _list_nodes(self) -> Iterable[Object]:
        return self._saved_nodes if self._offline else self.client.items(url("nodes"))

    def _look_up(self, url: str) -> Object | None:
        try:
            return self.client.find(url)
        except ApiError as error:
            if error.status == 403:
                return None
            raise

    def _dry_run(self, manifests: Manifests) -> list[str]:
        client, plan = self.client, manifests.plan
        preflight.require_permissions(client, plan.namespace)
        if namespace_missing(client, plan.namespace):
            preflight.dry_run_elsewhere(client, manifests)
            notes = [f"Namespace {plan.namespace} would be created. Until then, no dry run can ask it to admit a pod."]
        else:
            preflight.require_free_names(client, manifests)
            preflight.dry_run(client, manifests, dependencies_exist=False)
            notes = ["The server accepted a dry run of each check's pod and job."]
        holders = preflight.gpus_in_use(client, gpus_reserved(plan))
        return [*notes, preflight.describe_holders(holders)] if holders else notes


def _manifests(request: Request, plan: Plan) -> Manifests:
    return Manifests(RunIdentity(plan.name, plan.namespace, "plan"), plan, request.timeouts, request.secrets)


SCHEDULER = Kubernetes
