"""Holds the plan's jobs against the namespace's quotas and their queue's, before the run starts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from kubernetes.utils import parse_quantity

from ....documents.options import KAI, KAI_QUEUE
from ....documents.placement import KUEUE_LABEL
from ....errors import ReadinessError, counted
from ....model.job import JobKey, Object
from ....model.plan import Check, Plan
from ..api.client import Client, url
from ..api.refusals import ApiError
from ..fleet.nodes import GPU_RESOURCES
from ..objects.manifests import Manifests
from ..objects.queues import VOLCANO_API, volcano_queue
from ..objects.specifics import specifics

_KUEUE, _KAI_API = "kueue.x-k8s.io", "scheduling.run.ai/v2"


@dataclass(frozen=True)
class Ceiling:
    owner: str
    resource: str  # as a ResourceQuota names it
    amount: Decimal
    queues: bool = False  # it makes jobs wait their turn, so only a single job must fit


def within_quotas(client: Client, manifests: Manifests) -> Plan:
    """Refuses a job that could never start, and lets jobs take turns where only some fit at once."""
    plan, checks, notes = manifests.plan, [], []
    quotas = _Quotas(client, plan.namespace)
    for index, check in enumerate(plan.checks):
        at_once = _jobs_at_once(check, manifests.bare_pod(JobKey(index, 0, 0)), quotas) if check.groups else math.inf
        if at_once < min(len(check.groups), check.max_concurrent or math.inf):
            notes.append(f"{check.title}: the namespace's quota lets {counted(int(at_once), 'job')} run at once.")
            check = replace(check, max_concurrent=int(at_once))
        checks.append(check)
    return replace(plan, checks=checks, notes=plan.notes + notes)


def _jobs_at_once(check: Check, pod: Object, quotas: _Quotas) -> float:
    needs = {name: amount * check.job_size for name, amount in _usage(pod).items()} | {"count/jobs.batch": Decimal(1)}
    at_once = math.inf
    for ceiling in quotas.over(check, pod):
        if (needed := needs.get(ceiling.resource, Decimal(0))) > ceiling.amount:
            raise ReadinessError(
                f"{check.title} needs {needed.normalize():f} of {ceiling.resource} for one job on "
                f"{counted(check.job_size, 'node')}, but {ceiling.owner} allows {ceiling.amount.normalize():f}. "
                "Raise that quota, or certify fewer nodes at a time with certify_nodes."
            )
        if needed and not ceiling.queues:
            at_once = min(at_once, int(ceiling.amount // needed))
    return at_once


def _usage(pod: Object) -> dict[str, Decimal]:
    usage = {"pods": Decimal(1), "count/pods": Decimal(1)}
    for resources in (container.get("resources", {}) for container in pod["spec"]["containers"]):
        limits = resources.get("limits", {})
        requests = limits | resources.get("requests", {})
        named = {f"limits.{name}": amount for name, amount in limits.items() if "/" not in name}
        named |= {f"requests.{name}": amount for name, amount in requests.items()}
        named |= {name: amount for name, amount in requests.items() if "/" not in name}
        for name, amount in named.items():
            usage[name] = usage.get(name, Decimal(0)) + parse_quantity(amount)
    return usage


class _Quotas:
    """What the credentials may not read is taken to set no limit."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client, self._namespace = client, namespace
        self._seen: dict[str, Object | None] = {}

    def over(self, check: Check, pod: Object) -> Iterator[Ceiling]:
        for quota in (self._read(url("resourcequotas", self._namespace)) or {}).get("items") or []:
            if _in_scope(quota["spec"], pod):
                owner = f"ResourceQuota {self._namespace}/{quota['metadata']['name']}"
                hard = quota["spec"].get("hard") or {}
                yield from (Ceiling(owner, name, parse_quantity(amount)) for name, amount in hard.items())
        if name := specifics(check.workload).labels.get(KUEUE_LABEL):
            yield from self._of_kueue(name)
        if name := volcano_queue(check.workload):
            yield from self._of_volcano(name)
        if specifics(check.workload).scheduler == KAI and self._read(f"/apis/{_KAI_API}"):
            yield from self._of_kai(pod["metadata"]["labels"].get(KAI_QUEUE))

    def _of_kueue(self, name: str) -> Iterator[Ceiling]:
        group = self._existing(f"/apis/{_KUEUE}", "Kueue")
        api = f"/apis/{group['preferredVersion']['groupVersion']}" if group else ""
        url = f"{api}/namespaces/{self._namespace}/localqueues/{name}"
        if not (local := api and self._existing(url, f"LocalQueue {self._namespace}/{name}")):
            return
        owner = f"ClusterQueue {local['spec']['clusterQueue']}"
        spec = (self._existing(f"{api}/clusterqueues/{local['spec']['clusterQueue']}", owner) or {}).get("spec", {})
        borrows = bool(spec.get("cohortName") or spec.get("cohort"))
        # A job takes all of a resource from one flavor.
        most: dict[str, Decimal] = {}
        for flavor in (flavor for each in spec.get("resourceGroups") or [] for flavor in each["flavors"]):
            for quota in flavor["resources"]:
                more = parse_quantity(quota["borrowingLimit"]) if "borrowingLimit" in quota else Decimal("Infinity")
                amount = parse_quantity(quota["nominalQuota"]) + (more if borrows else 0)
                most[quota["name"]] = max(amount, most.get(quota["name"], amount))
        yield from (Ceiling(owner, f"requests.{resource}", amount, queues=True) for resource, amount in most.items())

    def _of_volcano(self, name: str) -> Iterator[Ceiling]:
        self._existing(f"/apis/{VOLCANO_API}", "Volcano")
        if queue := self._existing(f"/apis/{VOLCANO_API}/queues/{name}", f"Volcano queue {name}"):
            if (state := queue.get("status", {}).get("state", "Open")) != "Open":
                raise ReadinessError(f"Volcano queue {name} is {state}, and takes no jobs. Open it, or name another.")
            for resource, amount in queue.get("spec", {}).get("capability", {}).items():
                yield Ceiling(f"Volcano queue {name}", f"requests.{resource}", parse_quantity(amount), queues=True)

    def _of_kai(self, name: str | None) -> Iterator[Ceiling]:
        passed = set()
        while name and name not in passed:
            passed.add(name)
            queue = self._existing(f"/apis/{_KAI_API}/queues/{name}", f"KAI queue {name}") or {}
            spec = queue.get("spec", {})
            if (limit := spec.get("resources", {}).get("gpu", {}).get("limit", -1)) > 0:  # -1 is no limit
                for resource in GPU_RESOURCES.values():
                    yield Ceiling(f"KAI queue {name}", f"requests.{resource}", Decimal(str(limit)), queues=True)
            name = spec.get("parentQueue")

    def _existing(self, url: str, what: str) -> Object | None:
        if (found := self._read(url)) is None:
            raise ReadinessError(f"The cluster has no {what}, so the jobs would wait for ever. Correct the queue.")
        return found

    def _read(self, url: str) -> Object | None:
        """None if there is no such thing, and empty if it may not be read."""
        if url not in self._seen:
            try:
                self._seen[url] = self._client.find(url)
            except ApiError as error:
                if error.status != 403:
                    raise
                self._seen[url] = {}
        return self._seen[url]


def _in_scope(quota: Mapping[str, Object], pod: Object) -> bool:
    """Every pod has a deadline, and so is Terminating. A scope that is not known here is left to the server."""
    priority = pod["spec"].get("priorityClassName")
    terms: list[Object] = [{"scopeName": name, "operator": "Exists"} for name in quota.get("scopes") or []]
    terms += quota.get("scopeSelector", {}).get("matchExpressions") or []

    def holds(term: Object) -> bool:
        if term["scopeName"] != "PriorityClass":
            return bool(term["scopeName"] == "Terminating")
        found = priority in term["values"] if term.get("values") else bool(priority)
        return found == (term["operator"] in ("In", "Exists"))

    return all(map(holds, terms))
