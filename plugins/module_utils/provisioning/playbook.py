"""What `provision` and `teardown` decide between their roles."""

from __future__ import annotations

from ..errors import ReadinessError, suggest
from ..model.job import Object
from .settings import Variables, Words
from .task import Task
from .values import at

_STACK = ["prometheus_crds", "gpu_operator", "network_operator", "dra_driver", "trainer", "nvca"]
COMPONENTS = ["gcp_infrastructure", "vcluster", "node_join", *_STACK]
_NEEDED_BY = {"gcp_infrastructure": COMPONENTS[1:], "vcluster": COMPONENTS[2:]}


class Settings(Variables):
    components: Words = ["vcluster", "node_join", "prometheus_crds", "gpu_operator", "trainer"]  # noqa: RUF012
    kubeconfig: str = ""
    context: str = ""
    uncertified: bool = False


def plan(task: Task, settings: Settings) -> Object:
    """The components to run, less those whose cluster has turned out not to exist."""
    components = settings.components
    if unknown := [name for name in components if name not in COMPONENTS]:
        raise ReadinessError(f"provision_components: there is no '{unknown[0]}'. {suggest(unknown[0], COMPONENTS)}")
    if not components:
        raise ReadinessError(f"provision_components is empty. Choose from: {', '.join(COMPONENTS)}.")
    if "vcluster" in components and (settings.kubeconfig or settings.context):
        raise ReadinessError(
            "With vcluster among provision_components there are two clusters. In place of provision_kubeconfig and "
            "provision_context, set vcluster_host_kubeconfig for the host, and vcluster_kubeconfig for the tenant."
        )
    if "gcp_infrastructure" in components and "vcluster" not in components and len(components) > 1:
        raise ReadinessError("provision_components: the VMs of gcp_infrastructure join a tenant, so add vcluster.")
    if "node_join" in components and "gcp_infrastructure" not in components and not task.given["hosts"]:
        raise ReadinessError(
            "The inventory has no host in the group gpu_nodes. Pass one with -i, or leave node_join out."
        )
    for role, dependents in _NEEDED_BY.items():
        if at(task.earlier, f"{role}.reachable") is False and (skipped := [x for x in components if x in dependents]):
            task.say(f"The cluster of {role} does not exist, or has no kubeconfig yet. Left out: {', '.join(skipped)}")
            components = [name for name in components if name not in skipped]
    return {"components": components, "cluster": task.reference}
