"""Node objects as the kubelet and the GPU Operator would publish them."""

import time
import uuid

from lab.api import Json
from lab.simulated.faults import Planted
from lab.simulated.hardware import EFA_RESOURCE, RDMA_RESOURCE, Cluster
from lab.tools import KUBERNETES_VERSION

DRIVER, AMDGPU = "580.95.05", "6.14.14"
RESERVED_GIB, EFA_HUGE_PAGES_MIB = 16, 10562
NOT_READY = "node.kubernetes.io/not-ready"
PROVIDER_IDS = {
    "aws": "aws:///us-east-1a/i-{id:.17}",
    "gcp": "gce://lab/us-central1-a/{name}",
    "azure": "azure:///subscriptions/lab/resourceGroups/lab/providers/Microsoft.Compute/virtualMachines/{name}",
    "oci": "ocid1.instance.oc1.iad.{id}",
    "vcluster": "vcluster://{name}",
}
RACK_LABELS = {"aws": "topology.k8s.aws/network-node-layer-3", "gcp": "cloud.google.com/gce-topology-subblock"}
# These name parts of the network above the racks, which all of a lab's nodes share.
WIDER_LABELS = {
    "aws": ["topology.k8s.aws/network-node-layer-1", "topology.k8s.aws/network-node-layer-2"],
    "gcp": ["cloud.google.com/gce-topology-block"],
    "azure": ["kubernetes.azure.com/ppg"],
}


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _architecture(cluster: Cluster) -> str:
    return "arm64" if cluster.model.rack_nvlink else "amd64"


def _amd_labels(cluster: Cluster) -> dict[str, str]:
    gpu = cluster.model
    labelled = {"device-id": gpu.amd_device, "product-name": f"{gpu.name} OAM".replace(" ", "_"), "family": "AI"}
    labelled |= {"vram": f"{round(gpu.memory_mib / 1024)}G", "driver-version": AMDGPU}
    return {
        "feature.node.kubernetes.io/amd-gpu": "true",
        "amd.com/compute-memory-partition": "spx_nps1",
        **{f"amd.com/gpu.{key}": value for key, value in labelled.items()},
    }


def _nvidia_labels(cluster: Cluster) -> dict[str, str]:
    gpu = cluster.model
    discovered = {
        "gpu.present": "true",
        "gpu.product": gpu.product,
        "gpu.count": str(cluster.gpus_per_node),
        "gpu.memory": str(gpu.memory_mib),
        "gpu.family": gpu.family,
        "gpu.replicas": "1",
        "gpu.sharing-strategy": "none",
        "mig.strategy": "single",
        "cuda.driver-version.full": DRIVER,
        "cuda.runtime-version.full": "13.0",
        **dict(zip(("gpu.compute.major", "gpu.compute.minor"), gpu.compute.split("."), strict=True)),
    }
    for part, number in zip(("major", "minor", "revision"), DRIVER.split("."), strict=True):
        discovered[f"cuda.driver-version.{part}"] = number
    return {
        "feature.node.kubernetes.io/pci-10de.present": "true",
        **{f"nvidia.com/{key}": value for key, value in discovered.items()},
    }


def _labels(cluster: Cluster, name: str) -> dict[str, str]:
    gpu = cluster.model
    labels = {
        "readiness.gpu/simulated": "true",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": _architecture(cluster),
        **(_amd_labels(cluster) if gpu.amd_device else _nvidia_labels(cluster)),
    }
    if (rack := cluster.racks[name]) and not cluster.unlabelled:
        key = RACK_LABELS.get(cluster.platform, "topology.kubernetes.io/rack")
        labels["nvidia.com/gpu.clique" if gpu.rack_nvlink else key] = rack
        labels |= dict.fromkeys(WIDER_LABELS.get(cluster.platform, []), "hall-0")
    return labels


def is_ready(planted: Planted, name: str) -> bool:
    return not planted.on(name, "notready")


def usable_gpus(planted: Planted, name: str) -> int:
    return planted.cluster.gpus_per_node - bool(planted.on(name, "missing-gpu"))


def _conditions(ready: bool) -> list[Json]:
    rows = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
        ("Ready", "True", "KubeletReady", "kubelet is posting ready status")
        if ready
        else ("Ready", "False", "KubeletNotReady", "container runtime is down"),
    ]
    times = {"lastHeartbeatTime": now(), "lastTransitionTime": now()}
    return [dict(zip(("type", "status", "reason", "message"), row, strict=True)) | times for row in rows]


def health(planted: Planted, name: str) -> Json:
    """The part of a node's status that faults change."""
    chassis, huge_mib = planted.cluster.model.chassis, 0
    capacity = {
        "cpu": str(chassis.cpus),
        "memory": f"{chassis.memory_gib * 2**20}Ki",
        "ephemeral-storage": "3749630976Ki",
        "pods": "110",
        planted.cluster.model.resource: str(planted.cluster.gpus_per_node),
    }
    if planted.cluster.network == "rdma":
        capacity[RDMA_RESOURCE] = "63"
    if planted.cluster.network == "efa":
        huge_mib = EFA_HUGE_PAGES_MIB
        capacity |= {EFA_RESOURCE: str(chassis.efa_devices), "hugepages-2Mi": f"{huge_mib}Mi"}
    left = {
        "cpu": f"{chassis.cpus * 1000 - 500}m",
        "memory": f"{((chassis.memory_gib - RESERVED_GIB) * 1024 - huge_mib) * 1024}Ki",
        planted.cluster.model.resource: str(usable_gpus(planted, name)),
    }
    return {
        "capacity": capacity,
        "allocatable": capacity | left,
        "conditions": _conditions(is_ready(planted, name)),
    }


def taints(planted: Planted, name: str, present: list[Json]) -> list[Json]:
    """`present`, with what the node lifecycle controller would add or lift."""
    kept = [taint for taint in present if taint["key"] != NOT_READY]
    if is_ready(planted, name):
        return kept
    return [*kept, *({"key": NOT_READY, "effect": each, "timeAdded": now()} for each in ("NoSchedule", "NoExecute"))]


def manifest(planted: Planted, name: str, port: int) -> Json:
    cluster, machine = planted.cluster, uuid.uuid5(uuid.NAMESPACE_DNS, name)
    provider = PROVIDER_IDS.get(cluster.platform, "").format(name=name, id=machine.hex)
    return {
        "metadata": {"name": name, "labels": _labels(cluster, name)},
        "spec": {"providerID": provider, "taints": taints(planted, name, [])},
        "status": {
            **health(planted, name),
            # The API server fetches logs from here.
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}, {"type": "Hostname", "address": name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "nodeInfo": {
                "architecture": _architecture(cluster),
                "bootID": str(uuid.uuid5(machine, "boot")),
                "containerRuntimeVersion": "containerd://2.1.4",
                "kernelVersion": "6.8.0-85-generic",
                "kubeletVersion": f"v{KUBERNETES_VERSION}",
                "machineID": machine.hex,
                "operatingSystem": "linux",
                "osImage": "Ubuntu 24.04.3 LTS",
                "systemUUID": str(machine),
            },
        },
    }
