"""What a cluster must have before it is registered with NVCF."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from kubernetes.utils import parse_quantity

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.taints import QUARANTINED_TAINT, UNCERTIFIED_TAINT
from .objects import every, has_gpu, name_of, status_of, taint_keys
from .settings import numbers
from .task import Task, listed
from .values import at

_GI = 1 << 30
_CPUS, _MEMORY = 6, 8 * _GI


def unreleased(client: Client) -> str | None:
    nodes = [node for node in every(client, url("nodes")) if has_gpu(node) or UNCERTIFIED_TAINT in taint_keys(node)]
    usable = [node for node in nodes if QUARANTINED_TAINT not in taint_keys(node)]
    if waiting := [name_of(node) for node in usable if UNCERTIFIED_TAINT in taint_keys(node)]:
        return f"the taint {UNCERTIFIED_TAINT} is still on {some(waiting)}"
    return "every GPU node is quarantined" if nodes and not usable else None


def version_warnings(version: str, lowest: str, highest: str) -> list[str]:
    minor = numbers(version)[:2]
    if (lowest and minor < numbers(lowest)[:2]) or (highest and minor > numbers(highest)[:2]):
        return [
            f"Kubernetes {version} is outside {lowest or 'any'} to {highest or 'any'}, the range set for NVCA by "
            "nvca_min_kubernetes and nvca_max_kubernetes."
        ]
    return []


def shortfalls(nodes: Sequence[Object], pods: Sequence[Object]) -> list[str]:
    """Each function brings containers of its own, which need this much beside what already runs."""
    spare = {
        name_of(node): {kind: parse_quantity(status_of(node)["allocatable"][kind]) for kind in ("cpu", "memory")}
        for node in nodes
    }
    for pod in pods:
        if status_of(pod).get("phase") not in ("Succeeded", "Failed"):
            for kind in (left := spare.get(pod["spec"].get("nodeName"), {})):
                left[kind] -= _request(pod["spec"], kind)
    return [
        f"node {name} has {float(left['cpu']):g} CPUs and {left['memory'] / _GI:.1f} Gi spare; NVCA needs 6 and 8 Gi"
        for name, left in spare.items()
        if left["cpu"] < _CPUS or left["memory"] < _MEMORY
    ]


def require(task: Task, *, first: bool, caching: bool, smb: bool) -> None:
    client = task.client
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}},
    }
    if not client.create(review)["status"]["allowed"]:
        raise ReadinessError("Installing NVCA's operator takes the cluster-admin role, which these credentials lack.")
    nodes = [node for node in every(client, url("nodes")) if has_gpu(node)]
    lacking = [] if nodes else ["no node has a GPU: install the GPU Operator, or the fake one"]
    if first:  # later, functions themselves take the room
        lacking += shortfalls(nodes, every(client, url("pods")))
    if caching and not every(client, url("storageclasses")):
        lacking.append("there is no StorageClass, which caching needs: add one, or turn nvca_caching off")
    if caching and smb and not client.find(url("csidrivers", None, "smb.csi.k8s.io")):
        task.warnings.append("A self-managed NVCA needs the CSI driver smb.csi.k8s.io, which is not installed.")
    if lacking:
        raise ReadinessError(f"The cluster lacks what NVCA needs:\n{listed(lacking)}")


def _request(spec: Object, kind: str) -> Decimal:
    def asked(container: Object) -> Decimal:
        return Decimal(parse_quantity(at(container, f"resources.requests.{kind}", "0")))

    first = spec.get("initContainers", [])
    lasting = spec["containers"] + [each for each in first if each.get("restartPolicy") == "Always"]
    return max([sum(map(asked, lasting), Decimal()), *map(asked, first)])
