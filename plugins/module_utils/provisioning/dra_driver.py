"""NVIDIA's DRA driver, from its own chart."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import helm, releases
from .devices import dra, gpu_nodes, slice_problems
from .objects import every, full_name, name_of, status_of, workload_problems
from .releases import Release
from .settings import ReleaseSettings, Words
from .task import Task
from .values import CONTROL_PLANE, GPU, ON_EVERY_NODE, UNCERTIFIED, at, including, merged, nested, toleration

CHART, OLD_CHART = "dra-driver-nvidia-gpu", "nvidia-dra-driver-gpu"
# The value that turns each driver on, and a DeviceClass that comes with it.
_DRIVERS = {
    "gpu.nvidia.com": ("resources.gpus.enabled", "gpu.nvidia.com"),
    "compute-domain.nvidia.com": ("resources.computeDomains.enabled", "compute-domain-default-channel.nvidia.com"),
}


class Settings(ReleaseSettings):
    gpus: bool
    compute_domains: bool
    root: str
    nodes: Words
    force: bool


def values(settings: Settings, policy: Object | None, current: Release | None) -> Object:
    operators = bool(policy and at(policy, "spec.driver.enabled", True))
    addons = {"key": "CriticalAddonsOnly", "operator": "Exists"}
    ours = {
        "nvidiaDriverRoot": settings.root or ("/run/nvidia/driver" if operators else "/"),
        "resources.gpus.enabled": settings.gpus,
        "gpuResourcesEnabledOverride": settings.gpus,
        "resources.computeDomains.enabled": settings.compute_domains,
        "controller.tolerations": [CONTROL_PLANE, toleration("node-role.kubernetes.io/master"), addons],
        "webhook.tolerations": [addons],
        "kubeletPlugin.tolerations": [GPU],
    }
    if current and OLD_CHART in (current.chart, current.values.get("nameOverride")):
        ours["nameOverride"] = OLD_CHART  # the chart was renamed, and selectors cannot change
    required = {
        "controller.tolerations": [UNCERTIFIED],
        "webhook.tolerations": [UNCERTIFIED],
        "kubeletPlugin.tolerations": ON_EVERY_NODE,
    }
    return including(merged(nested(ours), settings.values), required)


def problems(client: Client, namespace: str, release: str, expected: Sequence[str] = ()) -> list[str]:
    nodes, found = gpu_nodes(client, expected)
    found += workload_problems(client, namespace, release)
    current = releases.find(client, namespace, release)
    classes = {name_of(item) for item in dra(client, "deviceclasses")}
    for driver, (switch, device_class) in _DRIVERS.items():
        if at(current.values if current else {}, switch, True):
            found += [] if device_class in classes else [f"DeviceClass {device_class} is missing"]
            found += slice_problems(client, nodes, driver)
    return found


def plan(task: Task, settings: Settings) -> Object:
    version = task.announce()
    current = releases.find(task.client, settings.namespace, settings.release)
    if settings.state == "absent":
        return {"helm": current and helm.to_remove(current, settings.timeout, _to_delete(task.client, settings))}
    _refuse_unworkable(task, settings, version)
    want = helm.wanted(task, settings, values(settings, _policy(task.client), current), privileged=True)
    return {"helm": helm.to_install(task, want), "nodes": settings.nodes or task.joined}


def _refuse_unworkable(task: Task, settings: Settings, version: str) -> None:
    if not settings.gpus and not settings.compute_domains:
        raise ReadinessError("dra_driver_gpus and dra_driver_compute_domains are both off: nothing is left to install.")
    if not task.client.find("/apis/resource.k8s.io"):
        raise ReadinessError(f"Kubernetes {version} here does not serve DRA. It takes 1.34, or 1.32 with DRA enabled.")
    if every(task.client, url("gpuclusters")):
        raise ReadinessError(
            "The GPU Operator runs a DRA driver of its own here, in a GPUCluster. Leave this role out."
        )
    if settings.gpus and (policy := _policy(task.client)) and at(policy, "spec.devicePlugin.enabled", True):
        raise ReadinessError(
            "With dra_driver_gpus, DRA and the device plugin would hand out the same GPUs. "
            "Set devicePlugin.enabled to false in gpu_operator_values."
        )


def _to_delete(client: Client, settings: Settings) -> list[Object]:
    domains = every(client, url("computedomains"))
    used = [f"ComputeDomain {full_name(domain)}" for domain in domains] + [
        f"ResourceClaim {full_name(claim)}"
        for claim in dra(client, "resourceclaims")
        if any(each["driver"] in _DRIVERS for each in at(status_of(claim), "allocation.devices.results", []))
    ]
    if used and not settings.force:
        raise ReadinessError(f"The driver is in use by {some(used)}. Delete those first, or set dra_driver_force.")
    return domains


def _policy(client: Client) -> Object | None:
    return next(iter(every(client, url("clusterpolicies"))), None)
