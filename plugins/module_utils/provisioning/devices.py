"""Which nodes should have GPUs, and what Dynamic Resource Allocation says of them."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from .objects import every, has_gpu, is_quarantined, name_of, node_problem, without_control_plane


def gpu_nodes(client: Client, expected: Sequence[str]) -> tuple[list[Object], list[str]]:
    """The ready nodes among those expected, or else among the workers with a GPU; and what is wrong with the rest.

    Those in quarantine are in neither list.
    """
    nodes = {name_of(node): node for node in every(client, url("nodes"))}
    names = expected or [name_of(node) for node in without_control_plane(list(filter(has_gpu, nodes.values())))]
    if not names:
        return [], [f"none of the {len(nodes)} nodes has an NVIDIA GPU, by its labels and resources"]
    names = [name for name in names if name not in nodes or not is_quarantined(nodes[name])]
    trouble = {name: node_problem(nodes[name]) if name in nodes else f"node {name} does not exist" for name in names}
    return [nodes[name] for name in names if not trouble[name]], list(filter(None, trouble.values()))


def dra(client: Client, resource: str) -> list[Object]:
    group = client.find("/apis/resource.k8s.io")
    return every(client, f"/apis/{group['preferredVersion']['groupVersion']}/{resource}") if group else []


def slice_problems(client: Client, nodes: Sequence[Object], driver: str) -> list[str]:
    specs = [item["spec"] for item in dra(client, "resourceslices")]
    served = {spec.get("nodeName") for spec in specs if spec["driver"] == driver and spec.get("devices")}
    return [f"node {name} has no ResourceSlice of {driver}" for name in map(name_of, nodes) if name not in served]
