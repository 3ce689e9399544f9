"""What only the cluster can tell beyond its Node objects, and how it is read from the objects that hold it."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Object = Mapping[str, Any]

GPU_DRIVER = "gpu.nvidia.com"  # also the name of its device class
_NETWORK_RESOURCE = "k8s.v1.cni.cncf.io/resourceName"
_GIB_PLUGIN = re.compile(r"(?:^|/)nccl-plugin-gib(?:-arm64)?[:@]")
_TCPXO_PLUGIN = re.compile(r"(?:^|/)nccl-plugin-gpudirecttcpx-dev:(v\d+\.\d+\.\d+)")


@dataclass(frozen=True)
class Device:
    """One DRA device, without what tells it from the others of its kind."""

    driver: str
    type: str | None = None
    product: str | None = None
    rdma: bool = False
    usable: bool = True  # its driver has not tainted it
    rack: str | None = None  # of its node, where its driver says


@dataclass(frozen=True)
class Network:
    """A Multus network."""

    name: str  # namespace/name
    config: str  # equal for copies of one network


@dataclass(frozen=True)
class Survey:
    """None stands for unknown: there is no cluster to ask, or it would not say."""

    devices: Mapping[str, Mapping[Device, int]] | None = None  # by node
    dra_version: str | None = None  # of resource.k8s.io
    compute_domains: bool | None = None  # whether their API is served
    tcpxo_plugins: tuple[str, ...] | None = None  # the versions that installers put on the nodes
    networks: Mapping[str, list[Network]] | None = None  # by the resource that backs them
    device_classes: Mapping[str, list[str]] | None = None  # each with its CEL selectors
    gib_plugin: bool | None = None  # whether an installer puts Google's NCCL plugin for RDMA on the nodes

    def devices_of(self, node: str) -> Mapping[Device, int]:
        return (self.devices or {}).get(node, {})


@dataclass
class _Pool:
    generation: int
    slices_to_come: int
    devices: Counter[Device]


def read_slices(slices: Iterable[Object]) -> dict[str, Counter[Device]]:
    """Counts each node's devices. As for the scheduler, only a pool's newest generation counts, once it is whole."""
    pools: dict[tuple[str, str, str], _Pool] = {}
    for spec in (item["spec"] for item in slices if item["spec"].get("nodeName")):
        key, generation = (spec["nodeName"], spec["driver"], spec["pool"]["name"]), spec["pool"]["generation"]
        if key not in pools or pools[key].generation < generation:
            pools[key] = _Pool(generation, spec["pool"]["resourceSliceCount"], Counter())
        if pools[key].generation == generation:
            pools[key].slices_to_come -= 1
            listed = (_device(spec["driver"], raw.get("basic", raw)) for raw in spec.get("devices") or [])
            pools[key].devices.update(filter(None, listed))
    by_node: dict[str, Counter[Device]] = defaultdict(Counter)
    for (node, _, _), pool in pools.items():
        if pool.slices_to_come <= 0:
            by_node[node] += pool.devices
    return dict(by_node)


def _device(driver: str, raw: Object) -> Device | None:
    values = {
        name.rpartition("/")[2]: next(iter(value.values()), None)
        for name, value in (raw.get("attributes") or {}).items()
    }
    kind = values.get("type") or values.get("deviceType")
    if kind == "mig" and raw.get("consumesCounters"):
        return None  # a partition that could be made on demand, of a GPU that is still whole
    tainted = any(taint.get("effect") in ("NoSchedule", "NoExecute") for taint in raw.get("taints") or [])
    product = values.get("productName") or values.get("pciDevice")
    return Device(driver, kind, product, values.get("rdma") is True, not tainted, values.get("interconnectSubgroupId"))


def read_device_classes(classes: Iterable[Object]) -> dict[str, list[str]]:
    return {
        each["metadata"]["name"]: [selector["cel"]["expression"] for selector in each["spec"].get("selectors") or []]
        for each in classes
    }


def read_networks(definitions: Iterable[Object]) -> dict[str, list[Network]]:
    networks: dict[str, list[Network]] = defaultdict(list)
    for definition in definitions:
        metadata = definition["metadata"]
        if resource := (metadata.get("annotations") or {}).get(_NETWORK_RESOURCE):
            name = f"{metadata['namespace']}/{metadata['name']}"
            networks[resource].append(Network(name, _comparable((definition.get("spec") or {}).get("config")) or name))
    return {resource: sorted(found, key=lambda network: network.name) for resource, found in networks.items()}


def _comparable(config: str | None) -> str | None:
    try:
        return json.dumps(json.loads(config or "") | {"name": ""}, sort_keys=True)
    except (ValueError, TypeError):
        return None


def read_tcpxo_plugins(daemon_sets: Iterable[Object]) -> tuple[str, ...]:
    return tuple(sorted({found[1] for image in _images(daemon_sets) if (found := _TCPXO_PLUGIN.search(image))}))


def installs_gib_plugin(daemon_sets: Iterable[Object]) -> bool:
    return any(map(_GIB_PLUGIN.search, _images(daemon_sets)))


def _images(daemon_sets: Iterable[Object]) -> list[str]:
    pods = [daemon_set["spec"]["template"]["spec"] for daemon_set in daemon_sets]
    return [each["image"] for pod in pods for each in [*(pod.get("initContainers") or []), *pod["containers"]]]
