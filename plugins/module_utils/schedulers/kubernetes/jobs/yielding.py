"""Lets tenants take a recheck's nodes: its pods can be preempted, and it notices when a node is wanted."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from ....errors import ReadinessError
from ....model.job import MANAGED, Object
from ....units import parse_time
from ..api.client import Client, url
from ..api.refusals import ApiError
from ..api.views import Pod, gpus_held
from ..objects.naming import RUN_ID_LABEL
from .context import ClusterContext

PRIORITY_CLASS = "readiness-gpu-recheck"
_PRIORITY = -1000  # below -10, the cluster autoscaler adds no node for a pod
_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
_LOOK_SECONDS = 2


def require_low_priority(client: Client, given: str | None) -> str:
    """Return the name of a PriorityClass that every tenant outranks. Ours is made if it is missing."""
    name = given or PRIORITY_CLASS
    if not (found := client.find(f"{_CLASSES}/{name}")):
        if given:
            raise ReadinessError(f"certify_priority_class: the cluster has no PriorityClass {name}. Remove it.")
        found = _create_class(client)
    if found["value"] >= 0 or found.get("preemptionPolicy") != "Never":
        raise ReadinessError(
            f"A recheck must give way to tenants, so PriorityClass {name} needs a value below 0 and "
            "preemptionPolicy: Never. Name such a one in certify_priority_class."
        )
    return name


def _create_class(client: Client) -> Object:
    manifest = {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": PRIORITY_CLASS, "labels": MANAGED},
        "value": _PRIORITY,
        "preemptionPolicy": "Never",
        "description": "Rechecks of idle GPU nodes, which any other pod may preempt.",
    }
    try:
        client.request("POST", _CLASSES, None, manifest)
    except ApiError as error:
        if error.status != 409:  # another recheck has just made it
            raise
    return manifest


class TenantWatch:
    def __init__(self, context: ClusterContext) -> None:
        self._context = context
        self._looked_at = -math.inf
        self._placed: set[str] = set()

    def wanted_nodes(self, ours: Sequence[Pod]) -> dict[str, str]:
        """Listing every pod of the cluster is costly, so that waits until one of ours has met trouble."""
        wanted = {
            pod.node: "Its pod was preempted." for pod in ours if pod.node and "preempt" in pod.disruption.lower()
        }
        placed = {pod.name for pod in ours if pod.node and not pod.deleting and not pod.over}
        vanished, self._placed = self._placed - placed - {pod.name for pod in ours if pod.over}, placed
        if not vanished and time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return wanted
        self._looked_at, nodes = time.monotonic(), self._context.plan.nodes
        troubled = vanished or any(pod.unschedulable or pod.phase == "Failed" for pod in ours)
        live = "status.phase!=Succeeded,status.phase!=Failed" + ("" if troubled else ",spec.nodeName=")
        for pod in self._context.client.items(
            url("pods"), {"fieldSelector": live, "labelSelector": f"!{RUN_ID_LABEL}"}
        ):
            name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
            node = pod["spec"].get("nodeName") or (pod.get("status") or {}).get("nominatedNodeName")
            if not (gpus_held(pod) or pod["spec"].get("resourceClaims")):
                continue
            if node in nodes:
                wanted[node] = f"Pod {name} needs it."
            elif not node and self._waits_in_vain(pod):
                wanted |= dict.fromkeys(nodes, f"Pod {name} waits for GPUs, and cannot preempt.")
        return wanted

    def _waits_in_vain(self, pod: Object) -> bool:
        """One that already waited while these nodes were idle has no use for them."""
        spec, conditions = pod["spec"], (pod.get("status") or {}).get("conditions") or []
        powerless = spec.get("preemptionPolicy") == "Never" or spec.get(
            "resourceClaims"
        )  # nothing preempts for a claim
        powerless = powerless or spec.get("priority", 0) <= _PRIORITY
        return bool(powerless) and any(
            each.get("reason") == "Unschedulable"
            and parse_time(each["lastTransitionTime"]) >= int(self._context.state.started)
            for each in conditions
        )
