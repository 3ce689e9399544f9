"""Every platform and GPU that the catalog supports, with nodes and a survey as such a cluster would give them."""

import json
from dataclasses import dataclass, field

from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.survey import (
    Network,
    Survey,
    read_slices,
)

EFA, MLNX, SHARED = "vpc.amazonaws.com/efa", "nvidia.com/mlnxnics", "rdma/rdma_shared_device_a"
GKE = "networking.gke.io.networks/"
MOST_NODES = 16  # that a site's survey knows of
DOMAIN_SIZE = 4  # nodes in an NVLink domain

GPUS = {
    "a100": ("NVIDIA A100-SXM4-80GB", 8),
    "h100": ("NVIDIA H100 80GB HBM3", 8),
    "h200": ("NVIDIA H200", 8),
    "b200": ("NVIDIA B200", 8),
    "b300": ("NVIDIA B300 SXM6 AC", 8),
    "gb200": ("NVIDIA GB200", 4),
    "gb300": ("NVIDIA GB300", 4),
    "l40": ("NVIDIA L40", 8),
    "l40s": ("NVIDIA L40S", 4),
    "rtxpro6000": ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 8),
}
PROVIDERS = {
    "akamai": "linode://1234",
    "aws": "aws:///us-east-1a/i-0123456789abcdef0",
    "azure": "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/vm",
    "gcp": "gce://project/us-central1-a/vm",
    "mistral": "metal3://namespace/host/machine",
    "nscale": "nscale://instance/1234",
    "oci": "ocid1.instance.oc1.iad.1234",
    "togetherai": "kubevirt://vm",
}
LABELS = {"forge": {"nke.nvidia.com/site-name": "site"}, "togetherai": {"node-role.together.ai/worker": "true"}}
AWS_ROCE = ("dra.networking.k8s.aws", 8, {"dra.vpc.amazonaws.com/deviceType": {"string": "roce"}})


def resource_slice(node, driver, count, attributes, *, generation=1, slices=1, **more):
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": f"{node}-{driver}"},
        "spec": {
            "nodeName": node,
            "driver": driver,
            "pool": {"name": node, "generation": generation, "resourceSliceCount": slices},
            "devices": [{"name": f"device-{index}", "attributes": attributes, **more} for index in range(count)],
        },
    }


def dra_gpus(architecture):
    product, count = GPUS[architecture]
    return "gpu.nvidia.com", count, {"type": {"string": "gpu"}, "productName": {"string": product}}


def dranet(count, *, rdma=True):
    return "dra.net", count, {"dra.net/rdma": {"bool": rdma}}


def dra_efa(count):
    return (
        "dra.net",
        count,
        {"dra.net/rdma": {"bool": True}, "dra.net/pciDevice": {"string": "Elastic Fabric Adapter (EFA)"}},
    )


def gke_networks(*names):
    return {GKE + name + suffix: amount for name in names for suffix, amount in (("", "1"), (".IP", "1"))}


def gke_annotations(*names):
    """Says that the host has these networks on eth1, eth2 and so on."""
    numbered = list(enumerate(names, 1))
    nics = [{"birthIP": f"10.{number}.0.2", "birthName": f"eth{number}"} for number, _ in numbered]
    attached = sorted(({"network": name, "ipAddress": f"10.{number}.0.2"} for number, name in numbered), key=str)
    return {"networking.gke.io/nic-info": json.dumps(nics), "networking.gke.io/north-interfaces": json.dumps(attached)}


@dataclass(frozen=True)
class Site:
    platform: str
    architecture: str
    fabric: str | None  # as detected
    resources: dict = field(default_factory=dict)
    dra: tuple = ()  # (driver, count, attributes) of each ResourceSlice of a node
    annotations: dict = field(default_factory=dict)
    tcpxo_plugin: str | None = None
    variant: str = ""
    gib_plugin: bool | None = None

    @property
    def name(self):
        return "-".join(filter(None, (self.platform, self.architecture, self.variant)))

    @property
    def gpus(self):
        return GPUS[self.architecture][1]

    @property
    def survey(self):
        multus = self.platform == "oci" and MLNX in self.resources
        return Survey(
            devices=read_slices(self.slices(MOST_NODES)),
            dra_version="v1",
            compute_domains=self.architecture.startswith("gb"),
            tcpxo_plugins=(self.tcpxo_plugin,) if self.tcpxo_plugin else None,
            networks={MLNX: [Network("default/rdma-vf", "{}")]} if multus else {},
            gib_plugin=self.gib_plugin,
        )

    def slices(self, count):
        return [resource_slice(f"n{index}", *each) for index in range(count) for each in self.dra]

    def nodes(self, count):
        return [self._node(index) for index in range(count)]

    def _node(self, index):
        name, nvl72 = f"n{index}", self.architecture.startswith("gb")
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/arch": "arm64" if nvl72 else "amd64"}
        labels |= {"nvidia.com/gpu.present": "true"} | LABELS.get(self.platform, {})
        resources = {"cpu": "143500m" if nvl72 else "191500m", "memory": "900Gi" if nvl72 else "1990Gi", "pods": "110"}
        domain_label = "topology.nks.nscale.com/accelerator-domain"
        if not any(driver == "gpu.nvidia.com" for driver, _, _ in self.dra):
            product = GPUS[self.architecture][0].replace(" ", "-")
            labels |= {"nvidia.com/gpu.product": product, "nvidia.com/gpu.count": str(self.gpus)}
            resources["nvidia.com/gpu"], domain_label = str(self.gpus), "nvidia.com/gpu.clique"
        if nvl72:
            labels[domain_label] = f"domain-{index // DOMAIN_SIZE}"
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels, "annotations": dict(self.annotations)},
            "spec": {"providerID": PROVIDERS.get(self.platform, "")},
            "status": {
                "capacity": resources | self.resources,
                "allocatable": resources | self.resources,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }


_TCPXO = [f"prod-gpu-nic-{index}" for index in range(8)]
_GKE_RDMA = gke_networks("gvnic-1", *(f"rdma-{index}" for index in range(4)))


def _tcpxo(plugin, variant=""):
    return Site("gcp", "h100", "tcpxo", gke_networks(*_TCPXO), (), gke_annotations(*_TCPXO), plugin, variant)


SITES = [
    Site("akamai", "rtxpro6000", None),
    Site("aws", "a100", "efa", {EFA: "4"}),
    Site("aws", "h100", "efa", {EFA: "32"}),
    Site("aws", "h200", "efa", {EFA: "16"}),
    Site("aws", "h200", "efa", dra=(dra_efa(16),), variant="dra"),
    Site("aws", "b200", "efa", {EFA: "8"}),
    Site("aws", "b300", "efa", {EFA: "16"}),
    Site("aws", "gb200", "efa", {EFA: "4", "hugepages-2Mi": "10256Mi"}),
    Site("aws", "gb300", "roce", dra=(AWS_ROCE,), variant="roce"),
    Site("aws", "gb300", "efa", {EFA: "2"}, variant="efa"),
    Site("aws", "rtxpro6000", "efa", {EFA: "4"}),
    Site("aws", "l40s", None, variant="tcp"),
    Site("azure", "a100", "ib", {MLNX: "8"}),
    Site("azure", "h100", "ib", {MLNX: "8"}),
    Site("azure", "h200", "ib", {"rdma/ib": "8"}),
    Site("azure", "gb200", "ib", {MLNX: "4"}),
    Site("azure", "gb300", "ib", {"rdma/hca_shared_devices_a": "1k"}),
    Site("azure", "gb300", "ib", dra=(dranet(4),), variant="dra"),
    Site("forge", "l40", "ib", {MLNX: "4"}),
    _tcpxo("v1.0.15"),
    _tcpxo("v1.0.17", "cuda13"),
    Site("gcp", "h200", "roce", gke_networks(*(f"rdma-{index}" for index in range(8))), gib_plugin=True),
    Site("gcp", "b200", "roce", dra=(dranet(8),), gib_plugin=True),
    Site("gcp", "gb200", "roce", _GKE_RDMA, gib_plugin=True),
    Site("gcp", "gb300", "roce", dra=(dranet(8),), variant="dra"),
    Site("gcp", "gb300", "roce", _GKE_RDMA),
    Site("gcp", "rtxpro6000", None),
    Site("mistral", "gb300", "ib", {"rdma/ib": "63"}),
    Site("nscale", "b200", "ib", dra=(dra_gpus("b200"), dranet(8))),
    Site("nscale", "gb300", "ib", dra=(dra_gpus("gb300"), dranet(4))),
    Site("oci", "h100", "roce", {MLNX: "16"}),
    Site("oci", "l40s", "roce", {MLNX: "2"}),
    Site("oci", "gb200", None),
    Site("oci", "gb300", "roce", {MLNX: "4"}),
    Site("onprem", "a100", None, variant="tcp"),
    Site("onprem", "h100", None, {SHARED: "63"}),
    Site("onprem", "h200", None, {SHARED: "63"}, (dra_gpus("h200"),), variant="dra"),
    Site("onprem", "b200", None, {MLNX: "8"}),
    Site("onprem", "b300", None, {SHARED: "63"}),
    Site("onprem", "gb200", None, {SHARED: "63"}),
    Site("onprem", "gb300", None, {MLNX: "4"}),
    Site("togetherai", "h100", "ib", {MLNX: "8"}),
    Site("togetherai", "gb200", "ib", {MLNX: "4"}),
]
BY_NAME = {site.name: site for site in SITES}
