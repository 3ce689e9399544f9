"""Finds a role's settings, its plan and its cluster."""

from __future__ import annotations

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ..errors import ReadinessError
from . import (
    dra_driver,
    gcp_infrastructure,
    gpu_operator,
    network_operator,
    node_join,
    nvca,
    playbook,
    prometheus_crds,
    releases,
    trainer,
    vcluster,
)
from .task import Task
from .values import at

ROLES: dict[str, ModuleType] = {
    "gcp_infrastructure": gcp_infrastructure,
    "vcluster": vcluster,
    "node_join": node_join,
    "prometheus_crds": prometheus_crds,
    "gpu_operator": gpu_operator,
    "network_operator": network_operator,
    "dra_driver": dra_driver,
    "trainer": trainer,
    "nvca": nvca,
    "provision": playbook,
}


def cluster_of(role: str, given: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, str]:
    """A role's own variables come first; then the cluster that an earlier role made; then provision's variables."""
    if role == "vcluster":
        kubeconfig = given["host_kubeconfig"] or at(earlier, "gcp_infrastructure.kubeconfig", "")
        return {"kubeconfig": kubeconfig, "context": given["host_context"]}
    kubeconfig, context = given.get("kubeconfig", ""), given.get("context", "")
    if kubeconfig:
        return {"kubeconfig": kubeconfig, "context": context}
    if tenant := at(earlier, "vcluster.kubeconfig"):
        return {"kubeconfig": tenant, "context": context}
    return {"kubeconfig": earlier.get("kubeconfig") or "", "context": context or earlier.get("context") or ""}


def refuse_unnamed_host(task: Task) -> None:
    """A run that leaves the role vcluster out falls back on the environment, which is usually the host's."""
    if task.role == "vcluster" or any(task.named.values()):
        return
    for release in releases.installed(task.client):
        if release.chart == vcluster.CHART and at(release.values, "privateNodes.enabled"):
            raise ReadinessError(
                f"{task.client.target} is the host of the tenant {release.namespace}/{release.name}. Say which cluster "
                f"is meant with {task.role}_kubeconfig or provision_kubeconfig, or add vcluster to the components."
            )
