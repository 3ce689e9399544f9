"""NVIDIA's GPU Operator, or the fake one that stands in for it in development."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Literal

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import dra_driver, gpu_preflight, helm, releases, vector_add
from .charts import Source, same_version
from .devices import gpu_nodes, slice_problems
from .gpu_support import Requirements
from .objects import (
    because,
    condition,
    every,
    holds,
    labels_of,
    name_of,
    node_patch,
    only_quarantine_lags,
    outdated_drivers,
    pod_problem,
    status_of,
    workload_problems,
)
from .settings import ReleaseSettings, Version, Words
from .task import Task
from .values import CONTROL_PLANE, GPU, ON_EVERY_NODE, UNCERTIFIED, at, including, merged, nested

CHART, FAKE_CHART = "gpu-operator", "fake-gpu-operator"
_FAKE_POOL = "run.ai/simulated-gpu-node-pool"
_SIMULATED = "readiness.gpu/simulated"
_DRIVER_PODS = "app.kubernetes.io/component=nvidia-driver"
_STOCK_DRIVERS = "nvcr.io/nvidia"


class Settings(ReleaseSettings):
    dcgm: bool
    host_driver: bool
    host_toolkit: bool
    driver_version: Version
    rdma: Literal["dmabuf", "peermem", "peermem_host_mofed"]
    nodes: Words
    allow_unsupported: bool
    test: bool
    test_image: str
    test_command: list[str]
    fake: bool
    fake_chart: str
    fake_repository: str
    fake_version: Version


def values(settings: Settings) -> Object:
    if settings.fake:
        return settings.values
    ours = {
        "dcgm.enabled": settings.dcgm,
        "driver.enabled": not settings.host_driver,
        "driver.rdma.enabled": settings.rdma != "dmabuf",
        "driver.rdma.useHostMofed": settings.rdma == "peermem_host_mofed",
        "toolkit.enabled": not settings.host_toolkit,
        # A list replaces the chart's own, so these repeat what it tolerates.
        "operator.tolerations": [CONTROL_PLANE],
        "daemonsets.tolerations": [GPU],
        "node-feature-discovery.master.tolerations": [CONTROL_PLANE],
        "node-feature-discovery.worker.tolerations": [CONTROL_PLANE, GPU],
    } | ({"driver.version": settings.driver_version} if settings.driver_version else {})
    required = {
        "operator.tolerations": [UNCERTIFIED],
        "daemonsets.tolerations": ON_EVERY_NODE,
        "node-feature-discovery.master.tolerations": [UNCERTIFIED],
        "node-feature-discovery.gc.tolerations": [UNCERTIFIED],
        "node-feature-discovery.worker.tolerations": ON_EVERY_NODE,
    }
    return including(merged(nested(ours), settings.values), required)


def problems(client: Client, namespace: str, expected: Sequence[str] = (), *, fake: bool = False) -> list[str]:
    nodes, found = gpu_nodes(client, expected)
    found += workload_problems(client, namespace)
    if fake:
        return found + [f"node {name_of(node)} offers no GPU" for node in nodes if not vector_add.resource(node)]
    if clusters := every(client, url("gpuclusters")):  # the operator's own DRA route, which has no ClusterPolicy
        state = status_of(clusters[0]).get("state")
        found += (
            []
            if state == "ready" or only_quarantine_lags(client, namespace)
            else [f"the GPUCluster is {state or 'not reconciled'}"]
        )
        return found + slice_problems(client, nodes, "gpu.nvidia.com")
    policy = next(iter(every(client, url("clusterpolicies"))), None)
    if not policy:
        return [*found, "there is no ClusterPolicy"]
    validators = every(client, url("pods", namespace), "app=nvidia-operator-validator")
    by_node = {pod["spec"].get("nodeName"): pod for pod in validators}
    plugin = at(policy, "spec.devicePlugin.enabled", True)
    of_nodes = [node_shortfall(node, by_node.get(name_of(node)), plugin=plugin) for node in nodes]
    if (version := at(policy, "spec.driver.version")) and not at(policy, "spec.driver.useNvidiaDriverCRD"):
        found += outdated_drivers(client, namespace, _DRIVER_PODS, version)
    of_policy = policy_problem(policy)
    excused = of_policy and status_of(policy).get("state") == "notReady" and only_quarantine_lags(client, namespace)
    return list(dict.fromkeys(filter(None, [*found, *of_nodes, None if excused else of_policy])))


def policy_problem(policy: Object) -> str | None:
    state, ready = status_of(policy).get("state"), condition(policy, "Ready")
    if state != "ready":
        error = because(condition(policy, "Error")) if holds(policy, "Error") else ""
        return f"the ClusterPolicy is {state or 'not reconciled'}. {error}".strip()
    if ready.get("reason") != "Reconciled":
        return f"the ClusterPolicy says ready, but only for want of GPUs ({because(ready)})"
    return None


def node_shortfall(node: Object, validator: Object | None, *, plugin: bool) -> str | None:
    if not validator:
        return f"node {name_of(node)} has no validator pod: no NVIDIA GPU was found there, or a taint keeps it off"
    if problem := pod_problem(validator):
        return problem
    if plugin and not vector_add.resource(node):
        return f"node {name_of(node)} offers no GPU"
    if plugin and "nvidia.com/gpu.product" not in labels_of(node):
        return f"node {name_of(node)} has no nvidia.com/gpu.product label"
    return None


def requirements(settings: Settings) -> Requirements:
    chosen = values(settings)
    stock = at(chosen, "driver.enabled", True) and at(chosen, "driver.repository", _STOCK_DRIVERS) == _STOCK_DRIVERS
    return Requirements(settings.version, bool(stock), settings.allow_unsupported)


def plan_early(task: Task, settings: Settings) -> Object:
    """Checks the Kubernetes of a tenant that is still to be made, and returns what node_join holds the hosts to."""
    if settings.fake or settings.state == "absent":
        return {"requirements": None}
    needs = requirements(settings)
    if isinstance(kubernetes := task.given["kubernetes"], str):  # the role vcluster says what is wrong with a number
        gpu_preflight.report(task, needs.gaps(kubernetes))
    return {"requirements": asdict(needs)}


def plan(task: Task, settings: Settings) -> Object:
    kubernetes = task.announce()
    if settings.state == "absent":
        current = releases.find(task.client, settings.namespace, settings.release)
        pool = every(task.client, url("nodes"), _FAKE_POOL) if settings.fake else []
        return {
            "helm": current and helm.to_remove(current, settings.timeout),
            "has_operands": bool(current and current.chart == CHART),
            "node_labels": [node_patch(node, {_FAKE_POOL: None}) for node in pool],
        }
    check(task, settings, kubernetes)
    source = Source(task.role, settings.chart, settings.repository, settings.version)
    if settings.fake:
        source = Source(f"{task.role}_fake", settings.fake_chart, settings.fake_repository, settings.fake_version)
    has_dra = any(each.chart in (dra_driver.CHART, dra_driver.OLD_CHART) for each in releases.installed(task.client))
    groups = ["resource.nvidia.com"] if has_dra else []
    want = helm.wanted(task, settings, values(settings), privileged=True, others_crd_groups=groups)
    nodes = settings.nodes or task.joined
    return {
        "helm": helm.to_install(task, replace(want, source=source)),
        "nodes": nodes,
        "node_labels": _fake_node_labels(task.client, nodes) if settings.fake else [],
    }


def check(task: Task, settings: Settings, kubernetes: str) -> None:
    real = settings.host_driver or settings.host_toolkit or settings.driver_version or settings.rdma != "dmabuf"
    if settings.fake and real:
        raise ReadinessError("gpu_operator_fake has no driver, toolkit or RDMA. Unset the variables for those.")
    if settings.host_driver and (settings.driver_version or settings.rdma != "dmabuf"):
        raise ReadinessError(
            "gpu_operator_driver_version and gpu_operator_rdma set up the operator's own driver, which "
            "gpu_operator_host_driver turns off. Unset one or the other."
        )
    ours = (FAKE_CHART if settings.fake else CHART, settings.namespace, settings.release)
    for release in releases.installed(task.client):
        if release.chart in (CHART, FAKE_CHART) and (release.chart, release.namespace, release.name) != ours:
            raise ReadinessError(
                f"{release.chart} is already installed as {release}, and a cluster can have one GPU operator. "
                "Remove it, or make gpu_operator_release, gpu_operator_namespace and gpu_operator_fake match it."
            )
    if not settings.fake:
        _compare_with_support(task, settings, kubernetes)


def _compare_with_support(task: Task, settings: Settings, kubernetes: str) -> None:
    needs, chosen = requirements(settings), values(settings)
    current = releases.find(task.client, settings.namespace, settings.release)
    if current and current.status == "deployed" and same_version(current.version, settings.version):
        needs = replace(needs, waived=True)  # it is installed, and the wait shows whether it works
    one_image = bool(at(chosen, "driver.enabled", True)) and not at(chosen, "driver.nvidiaDriverCRD.enabled")
    nodes = every(task.client, url("nodes"))
    gpu_preflight.compare(task, needs, kubernetes, nodes, settings.nodes or task.joined, one_driver_image=one_image)


def _fake_node_labels(client: Client, expected: Sequence[str]) -> list[Object]:
    return [
        node_patch(node, {_FAKE_POOL: labels_of(node).get(_FAKE_POOL, "default"), _SIMULATED: "true"})
        for node in every(client, url("nodes"))
        if (name_of(node) in expected if expected else CONTROL_PLANE["key"] not in labels_of(node))
        if not labels_of(node).keys() >= {_FAKE_POOL, _SIMULATED}
    ]
