"""Reads one Node object down to the few facts that matter, so that thousands fit in memory."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, cast

from kubernetes.utils import parse_quantity

from ....documents.catalog import Catalog
from ....documents.hardware import Fabrics, Gpus, Machine, Platforms
from ....model.health import HealthRule
from ....model.nodes import Node
from ....plan.models import architecture_of
from ..taints import QUARANTINED_TAINT
from . import amd, gke
from .health import fires
from .identity import identity_of
from .survey import GPU_DRIVER, Device

GPU = "nvidia.com/gpu"
GPU_RESOURCES = {"nvidia": GPU, "amd": amd.AMD_GPU}
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
SIMULATED_LABEL = "readiness.gpu/simulated"
QUARANTINE_RECORD = "readiness.gpu/quarantine"
_QUANTITY = re.compile(r"(\d+)([kM]?)")

Labels = Mapping[str, str]
Devices = Mapping[Device, int]


@dataclass(frozen=True, kw_only=True)
class KubeNode(Node):
    provider: str  # the provider ID's scheme
    platform_stated: bool
    devices: dict[str, int]  # allocatable extended resources besides GPUs, and NICs by their DRA class
    cpus: float  # allocatable, like the next two
    memory: int  # bytes
    hugepages: int  # bytes, in pages of 2 MiB
    gke_networks: tuple[str, ...]  # in the order of the host's interfaces
    departure: str  # how it is being taken away; it reads on from the node's name
    maintenance: str = ""  # what an operator is doing to it, in the same form


def as_kube_nodes(nodes: Sequence[Node]) -> Sequence[KubeNode]:
    """The plan hands back the nodes that this scheduler gave it."""
    return cast(Sequence[KubeNode], nodes)


def read_node(
    raw: Mapping[str, Any],
    catalog: Catalog,
    platform: str | None = None,
    rack_label: str | None = None,
    claimable: Devices | None = None,
    keep_labels: Collection[str] = (),
) -> KubeNode:
    """`claimable` is what the node's ResourceSlices list."""
    labels: Labels = raw["metadata"].get("labels") or {}
    spec, status = raw.get("spec") or {}, raw.get("status") or {}
    allocatable, capacity = _extended(status.get("allocatable")), _extended(status.get("capacity"))
    ready = next((c for c in status.get("conditions") or [] if c["type"] == "Ready"), None)
    provider_id = spec.get("providerID") or ""
    found_on = platform or _platform(provider_id, labels, catalog.platforms)
    counted = count(labels.get(f"{GPU}.count"))
    listed = {device: amount for device, amount in (claimable or {}).items() if device.driver == GPU_DRIVER}
    claimed = {} if allocatable.get(GPU) else {d: amount for d, amount in listed.items() if d.type == "gpu"}
    product = labels.get(f"{GPU}.product") or next((d.product.replace(" ", "-") for d in listed if d.product), None)
    architecture = _architecture({**labels, f"{GPU}.product": product or ""}, catalog.gpus)
    nics = _claimable_nics(claimable or {}, catalog.fabrics, found_on, architecture)
    machine = _machine(labels, catalog.gpus)
    if machine and architecture_of(machine.product, catalog.gpus) == architecture:
        product = product or machine.product
    domains = _nvlink_domains(labels, claimable or {}, catalog, found_on, architecture)
    rack = _rack(labels, catalog.platforms, found_on, rack_label, domains)
    has_gpu = bool(listed) or _has_gpu(labels, capacity | allocatable, catalog.gpus)
    node = KubeNode(
        name=raw["metadata"]["name"],
        has_gpu=has_gpu,
        vendor="nvidia" if has_gpu else None,
        product=product,
        architecture=architecture,
        instance_type=labels.get(_INSTANCE_TYPE),
        gpus=allocatable.get(GPU) or sum(amount for device, amount in claimed.items() if device.usable),
        gpus_installed=max(counted, capacity.get(GPU, 0), allocatable.get(GPU, 0), sum(claimed.values())),
        partitioning="MIG" if any(device.type == "mig" for device in listed) else _partitioning(labels, allocatable),
        ready=ready["status"] == "True" if ready else None,
        ready_detail=(ready.get("message") or ready.get("reason") or "").rstrip(".") if ready else "",
        cordoned=spec.get("unschedulable") in (True, "true"),
        quarantined=any(taint["key"] == QUARANTINED_TAINT for taint in spec.get("taints") or []),
        quarantine=(raw["metadata"].get("annotations") or {}).get(QUARANTINE_RECORD, ""),
        departure=_departure(raw, catalog) if ready and ready["status"] != "True" else "",
        driver=labels.get("nvidia.com/cuda.driver-version.full", ""),
        platform=found_on,
        provider=provider_id.partition(":")[0],
        rack=rack,
        in_clique=rack in domains,
        nic_gbps=machine.nic_gbps if machine else 0,
        devices={name: amount for name, amount in (allocatable | nics).items() if name != GPU and amount},
        simulated=labels.get(SIMULATED_LABEL) == "true",
        gpus_by_claim=bool(claimed),
        platform_stated=bool(platform),
        cpus=_amount(status, "cpu"),
        memory=int(_amount(status, "memory")),
        hugepages=int(_amount(status, "hugepages-2Mi")),
        gke_networks=gke.in_host_order(raw["metadata"].get("annotations") or {}),
        labels={key: labels[key] for key in keep_labels if key in labels},
        identity=identity_of(raw),
    )
    by_instance_type = (product or "").startswith("AMD-")
    is_amd = not (node.gpus_installed or node.partitioning) and (
        by_instance_type or capacity.get(amd.AMD_GPU) or (not has_gpu and amd.shows_gpus(labels, capacity, catalog))
    )
    return _with_amd_gpus(node, raw, catalog) if is_amd else node


def _with_amd_gpus(node: KubeNode, raw: Mapping[str, Any], catalog: Catalog) -> KubeNode:
    labels, status = raw["metadata"].get("labels") or {}, raw.get("status") or {}
    allocatable, capacity = _extended(status.get("allocatable")), _extended(status.get("capacity"))
    product, gpus = amd.product_of(labels, catalog) or node.product, allocatable.get(amd.AMD_GPU, 0)
    driver = labels.get(catalog.amd.labels.driver, "")
    identity = {"gpuProduct": product, "driverLabel": driver, "gpuCount": str(gpus)}
    return replace(
        node,
        has_gpu=True,
        vendor="amd",
        product=product,
        architecture=architecture_of(product, catalog.gpus) if product else None,
        gpus=gpus,
        gpus_installed=max(gpus, capacity.get(amd.AMD_GPU, 0)),
        partitioning=amd.partitioning_of(labels, allocatable, catalog),
        driver=driver,
        devices={name: amount for name, amount in node.devices.items() if name != amd.AMD_GPU},
        maintenance=amd.maintenance_of((raw.get("spec") or {}).get("taints") or [], catalog),
        identity=node.identity | {name: value for name, value in identity.items() if value},
    )


def count(quantity: object) -> int:
    """A whole number of devices. The API writes 1000 as 1k."""
    match = _QUANTITY.fullmatch(str(quantity))
    return int(match[1]) * {"": 1, "k": 10**3, "M": 10**6}[match[2]] if match else 0


def count_gpus(amounts: Mapping[str, object]) -> int:
    return sum(count(amounts.get(resource)) for resource in GPU_RESOURCES.values())


def _amount(status: Mapping[str, Any], resource: str) -> float:
    return _parsed(str((status.get("allocatable") or {}).get(resource, 0)))


@functools.lru_cache(maxsize=256)
def _parsed(quantity: str) -> float:
    try:
        return float(parse_quantity(quantity))
    except ValueError:  # only a file of saved nodes can hold one
        return 0


def _claimable_nics(devices: Devices, fabrics: Fabrics, platform: str, architecture: str | None) -> dict[str, int]:
    return {
        kind.pattern: sum(
            amount
            for device, amount in devices.items()
            if device.usable
            and device.driver == claim.driver
            and claim.type in (None, device.type)
            and claim.product in (None, device.product)
            and (device.rdma or not claim.rdma)
        )
        for kind in fabrics.resources
        if devices and (claim := kind.claim) and kind.occurs_on(platform, architecture)
    }


def _extended(resources: Mapping[str, Any] | None) -> dict[str, int]:
    return {name: count(amount) for name, amount in (resources or {}).items() if "/" in name}


def _has_gpu(labels: Labels, resources: Mapping[str, int], gpus: Gpus) -> bool:
    return (
        any(amount for name, amount in resources.items() if name.startswith((GPU, "nvidia.com/mig-")))
        or any(labels.get(label) in ("true", "nvidia") for label in gpus.presence_labels)
        or _architecture(labels, gpus) is not None
    )


def _architecture(labels: Labels, gpus: Gpus) -> str | None:
    if model := next((labels[label] for label in gpus.model_labels if labels.get(label)), None):
        return architecture_of(model, gpus)
    if machine := _machine(labels, gpus):
        return architecture_of(machine.product, gpus)
    instance_type = labels.get(_INSTANCE_TYPE, "")
    for name, gpu in gpus.architectures.items():
        if any(fnmatchcase(instance_type, pattern) for pattern in gpu.instance_types):
            return name
    return None


def _machine(labels: Labels, gpus: Gpus) -> Machine | None:
    if name := labels.get(_INSTANCE_TYPE):
        return next((each for each in gpus.machines if any(fnmatchcase(name, g) for g in each.instance_types)), None)
    return None


def _partitioning(labels: Labels, allocatable: Mapping[str, int]) -> str | None:
    """mig.strategy says nothing here: it is set also while MIG is off."""
    product = labels.get(f"{GPU}.product", "")
    if (
        "-MIG-" in product
        or any(amount for name, amount in allocatable.items() if name.startswith("nvidia.com/mig-"))
        or any(count(value) for key, value in labels.items() if fnmatchcase(key, "nvidia.com/mig-*.count"))
        or "cloud.google.com/gke-gpu-partition-size" in labels
    ):
        return "MIG"
    strategy = labels.get(f"{GPU}.sharing-strategy") or labels.get("cloud.google.com/gke-gpu-sharing-strategy")
    if strategy == "mps":
        return "MPS sharing"
    shared = product.endswith("-SHARED") or allocatable.get(f"{GPU}.shared") or count(labels.get(f"{GPU}.replicas")) > 1
    return "time-slicing" if shared or strategy not in (None, "none") else None


def _platform(provider_id: str, labels: Labels, platforms: Platforms) -> str:
    for name, platform in platforms.platforms.items():
        prefix, label = platform.provider_prefix, platform.requires_label
        if prefix and provider_id.startswith(prefix) and (label is None or label in labels):
            return name
    hostname = "" if provider_id else labels.get("kubernetes.io/hostname", "")
    for name, platform in platforms.platforms.items():
        if any(label in labels for label in platform.labels):
            return name
        if platform.hostname_contains and platform.hostname_contains in hostname:
            return name
    return "onprem"


def _departure(raw: Mapping[str, Any], catalog: Catalog) -> str:
    rules = (HealthRule(rule.says, rule.expression, 0) for rule in catalog.health.rules if rule.departure)
    return next((rule.says for rule in rules if fires(rule, raw, {})), "")


def _rack(
    labels: Labels, platforms: Platforms, platform: str, rack_label: str | None, domains: list[str]
) -> str | None:
    if rack_label:
        return labels.get(rack_label) or None
    candidates = [*platforms.platforms[platform].rack_labels, *platforms.rack_labels]
    return next(filter(None, [*domains, *map(labels.get, candidates)]), None)


def _nvlink_domains(
    labels: Labels, devices: Devices, catalog: Catalog, platform: str, architecture: str | None
) -> list[str]:
    """The names that the node's NVLink domain goes by. GPU Feature Discovery's comes first, and then the cloud's."""
    names = [labels.get(f"{GPU}.clique")]
    gpu = catalog.gpus.architectures.get(architecture or "")
    if gpu and gpu.multi_node_nvlink:
        names.append(labels.get(catalog.platforms.platforms[platform].nvlink_label or ""))
        names += [device.rack for device in devices]
    return list(filter(None, names))
