"""One process for the operators. Each acts only while its Deployment has a ready pod, as the real one would."""

import base64
import json
import subprocess
import sys
import time

from lab.api import Api, ApiError, Json
from lab.standins.site import Site, apply, find, run_idle
from lab.trainer.kinds import WEBHOOKS, WEBHOOKS_NAME

CLUSTER_POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
NIC_POLICY = "/apis/mellanox.com/v1alpha1/nicclusterpolicies/nic-cluster-policy"
SLICES = "/apis/resource.k8s.io/v1/resourceslices"
DRA_CLASSES = {
    "gpu.nvidia.com": "gpu.nvidia.com",
    "compute-domain-default-channel.nvidia.com": "compute-domain.nvidia.com",
}
GPU_LABEL, NIC_LABEL = "nvidia.com/gpu.present", "feature.node.kubernetes.io/pci-15b3.present"
NGC_AGENT_VERSION = "3.0.4"


class Operators:
    def __init__(self, site: Site) -> None:
        self.site, self.image = site, site.settings["image"]
        self.api: Api = site.api("gpu")
        self.operands: dict[str, set[str]] = {}  # paths, by the operator that made them
        self.trainer: subprocess.Popen[bytes] | None = None

    def _nodes(self, label: str) -> list[str]:
        return [node["metadata"]["name"] for node in self.api.items("/api/v1/nodes", f"labelSelector={label}%3Dtrue")]

    def _daemons(self, owner: str, namespace: str, name: str, label: str, **placement: object) -> bool:
        self.operands.setdefault(owner, set()).add(f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}")
        return run_idle(self.api, "DaemonSet", namespace, name, self.image, nodeSelector={label: "true"}, **placement)

    def _collect(self, owner: str) -> None:
        for path in self.operands.pop(owner, ()):
            find(self.api, path, "DELETE")

    def _report(self, path: str, item: Json, status: Json) -> None:
        """Write only what is new, since the API server checks each write against the CRD's large schema."""
        if any(item.get("status", {}).get(key) != value for key, value in status.items()):
            self.api.call("MERGE", f"{path}/status", {"status": status})

    def gpu_operator(self, namespace: str | None) -> None:
        if not (namespace and (policy := find(self.api, CLUSTER_POLICY))):
            if "gpu" in self.operands and not find(self.api, CLUSTER_POLICY):
                self._collect("gpu")
            return
        spec = policy["spec"]
        names = ["nvidia-operator-validator", *(["nvidia-dcgm"] if spec["dcgm"]["enabled"] else [])]
        pod = {"tolerations": spec["daemonsets"]["tolerations"]}
        pending = [name for name in names if not self._daemons("gpu", namespace, name, GPU_LABEL, **pod)]
        reason = "Error" if pending else "Reconciled" if self._nodes(GPU_LABEL) else "NoGPUNodes"
        rows = [("Ready", not pending, reason, ""), ("Error", bool(pending), "OperandNotReady", " ".join(pending))]
        conditions = [
            {
                "type": kind,
                "status": str(holds),
                "reason": why,
                "message": text,
                "lastTransitionTime": "2026-01-01T00:00:00Z",
            }
            for kind, holds, why, text in rows
        ]
        status = {"state": "notReady" if pending else "ready", "conditions": conditions}
        self._report(CLUSTER_POLICY, policy, status)

    def network_operator(self, namespace: str | None) -> None:
        if not (namespace and (policy := find(self.api, NIC_POLICY))):
            self._collect("network")
            return
        spec = policy["spec"]
        parts = [part for part in ("ofedDriver", "rdmaSharedDevicePlugin") if part in spec]
        placement = {
            "tolerations": [*spec.get("tolerations", []), {"key": "nvidia.com/gpu", "operator": "Exists"}],
            "affinity": {"nodeAffinity": spec.get("nodeAffinity", {})},
        }
        ready = {part: self._daemons("network", namespace, part.lower(), NIC_LABEL, **placement) for part in parts}
        pods = self.api.items(f"/api/v1/namespaces/{namespace}/pods", "labelSelector=app%3Drdmashareddeviceplugin")
        for pod in (pod for pod in pods if pod["status"]["phase"] == "Running"):
            config = json.loads(spec["rdmaSharedDevicePlugin"]["config"])["configList"]
            offered = {f"rdma/{each['resourceName']}": str(each["rdmaHcaMax"]) for each in config}
            node = f"/api/v1/nodes/{pod['spec']['nodeName']}"
            if not offered.items() <= self.api.call("GET", node)["status"].get("allocatable", {}).items():
                self.api.call("MERGE", f"{node}/status", {"status": {"capacity": offered, "allocatable": offered}})
        states = [{"name": part, "state": "ready" if done else "notReady"} for part, done in ready.items()]
        whole = {"state": "ready" if all(ready.values()) else "notReady", "appliedStates": states}
        self._report(NIC_POLICY, policy, whole)

    def dra_driver(self, namespace: str | None) -> None:
        if not namespace:
            self._collect("dra")
            return
        selector = "labelSelector=app%3Ddra-driver-nvidia-gpu-kubelet-plugin&fieldSelector=status.phase%3DRunning"
        for pod in self.api.items(f"/api/v1/namespaces/{namespace}/pods", selector):
            for device_class in self.api.items("/apis/resource.k8s.io/v1/deviceclasses"):
                node, driver = pod["spec"]["nodeName"], DRA_CLASSES[device_class["metadata"]["name"]]
                pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
                spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": [{"name": "device-0"}]}
                apply(self.api, f"{SLICES}/{node}-{driver}", "ResourceSlice", spec=spec)
                self.operands.setdefault("dra", set()).add(f"{SLICES}/{node}-{driver}")

    def kubeflow_trainer(self, namespace: str | None) -> None:
        if namespace and not self.trainer:
            argv = [sys.executable, "-Pm", "lab.trainer.manager", str(self.site.cluster("gpu")), "2.2"]
            self.trainer = subprocess.Popen(argv)
        elif self.trainer and not namespace:
            find(self.api, WEBHOOKS.path(name=WEBHOOKS_NAME), "DELETE")
            self.trainer.kill()
            self.trainer.wait()
            self.trainer = None

    def nvca_operator(self, namespace: str | None) -> None:
        if not (namespace and (secret := find(self.api, f"/api/v1/namespaces/{namespace}/secrets/lab-nvca"))):
            return
        given = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        state = self.site.read()
        # Only NGC's own chart, which the other modes use, names an image by itself.
        known = given["image"] and given["clusterID"] in state["registered"].values()
        if not (known if given["mode"] == "self-managed" else given["key"] == self.site.settings["ngc_key"]):
            return
        path, version = (
            f"/apis/nvcf.nvidia.io/v1/namespaces/{namespace}/nvcfbackends/lab",
            given["version"] or NGC_AGENT_VERSION,
        )
        backend = find(self.api, path)
        if backend and "deletionTimestamp" in backend["metadata"]:
            find(self.api, "/apis/apps/v1/namespaces/nvca-system/deployments/nvca", "DELETE")
            self.operands["nvca"] = {secret["metadata"]["uid"]}
            self.api.call("MERGE", path, {"metadata": {"finalizers": None}})
        if secret["metadata"]["uid"] in self.operands.get("nvca", ()):
            return
        metadata = {"name": "lab", "finalizers": ["nvca-operator.finalizers.nvidia.io"]}
        backend = apply(self.api, path, "NVCFBackend", metadata=metadata, spec={"version": version})
        running = run_idle(
            self.api, "Deployment", "nvca-system", "nvca", self.image, hostname=f"v{version.replace('.', '-')}"
        )
        health = "healthy" if running and version not in state["unhealthy_agents"] else "unhealthy"
        with self.site.state() as state:
            if state["agents"][-1:] != [[version, health]]:
                state["agents"].append([version, health])
        self._report(path, backend, {"version": version, "agentStatus": health})

    def run(self) -> None:
        controllers = {
            "gpu-operator": self.gpu_operator,
            "network-operator": self.network_operator,
            "dra-driver-nvidia-gpu-controller": self.dra_driver,
            "kubeflow-trainer-controller-manager": self.kubeflow_trainer,
            "nvca-operator": self.nvca_operator,
        }
        while True:
            running = {
                item["metadata"]["name"]: item["metadata"]["namespace"]
                for item in self.api.items("/apis/apps/v1/deployments")
                if item["status"].get("availableReplicas")
            }
            for name, reconcile in controllers.items():
                try:
                    reconcile(running.get(name))
                except ApiError as error:  # an object went meanwhile; a controller tries again
                    print(name, error, flush=True)
            time.sleep(0.5)


if __name__ == "__main__":
    Operators(Site()).run()
