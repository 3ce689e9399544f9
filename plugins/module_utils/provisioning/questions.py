"""What the modules _wait and _find can be asked, by the names that the roles' tasks use."""

from __future__ import annotations

from collections.abc import Callable

from ..model.job import Object
from . import (
    dra_driver,
    gcp_infrastructure,
    gpu_operator,
    network_operator,
    node_join,
    nvca,
    objects,
    trainer,
    vcluster,
    vcluster_platform,
    vector_add,
)
from .task import Task, listed
from .values import toleration_patches


def _find_tolerations(task: Task, namespace: str, release: str) -> Object:
    return {"patches": toleration_patches(objects.workloads(task.client, namespace, release))}


def _find_stuck_pods(task: Task, namespace: str) -> Object:
    return {"pods": listed(objects.pod_problems(task.client, namespace))}


# Each wait's subject in messages, and the function that lists why it is not over.
WAITS: dict[str, tuple[str, Callable[..., list[str]]]] = {
    "control_cluster": ("a node of the control cluster", gcp_infrastructure.control_cluster_problems),
    "crds": ("the CRDs", objects.crd_problems),
    "deletion": ("the objects to go", objects.remaining),
    "dra_driver": ("the DRA driver", dra_driver.problems),
    "eviction": ("the nodes to drain (node_join_drain=false skips it)", node_join.evict),
    "gpu_operator": ("the GPU Operator", gpu_operator.problems),
    "network_operator": ("the Network Operator", network_operator.problems),
    "node_registration": ("the nodes to register", node_join.unregistered),
    "nodes": ("the nodes to be ready", node_join.problems),
    "nvca": ("NVCA {version} to be healthy", nvca.problems),
    "platform": ("vCluster Platform", vcluster_platform.problems),
    "pods_to_end": ("the pods in {namespace} to end", objects.lingering),
    "tenant": ("the tenant's control plane", vcluster.problems),
    "tenant_deletion": ("the tenant to go", vcluster.remaining),
    "trainer": ("Trainer and JobSet", trainer.problems_with_webhook),
    "vector_add": ("CUDA's vector-add", vector_add.problems),
}
FINDS: dict[str, Callable[..., Object]] = {
    "missing_tolerations": _find_tolerations,
    "node_patches": node_join.find_patches,
    "nodes_in_host_cluster": node_join.find_in_host_cluster,
    "platform_address": vcluster_platform.find_address,
    "stuck_pods": _find_stuck_pods,
    "tenant_registration": vcluster.find_registration,
    "untested_nodes": vector_add.find_untested,
    "vector_add_results": vector_add.read_results,
}


def wait(task: Task, name: str, seconds: float, given: Object) -> None:
    subject, problems = WAITS[name]
    task.wait(" ".join(subject.format(**given).split()), seconds, lambda: problems(task.client, **given))
