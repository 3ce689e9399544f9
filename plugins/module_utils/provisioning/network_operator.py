"""NVIDIA's Network Operator, and the policy without which it does nothing."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import helm, releases
from .objects import (
    GPU_LABELS,
    every,
    is_quarantined,
    labels_of,
    name_of,
    offers,
    only_quarantine_lags,
    outdated_drivers,
    status_of,
    workload_problems,
)
from .placement import matches, untolerated
from .settings import ReleaseSettings, Version, Words, numbers
from .task import Task
from .values import CONTROL_PLANE, GPU, ON_EVERY_NODE, UNCERTIFIED, at, including, merged, nested, toleration

CHART = "network-operator"
_POLICY = "nic-cluster-policy"  # the operator ignores any other name
_FEATURES = "feature.node.kubernetes.io/"
_HAS_NIC = f"{_FEATURES}pci-15b3.present"
_DRIVER_PODS = "nvidia.com/ofed-driver"
_DIGEST = "readiness.gpu/spec"


class Settings(ReleaseSettings):
    nfd: bool
    driver: bool
    driver_version: Version
    image_repository: str
    rdma_resource: str
    policy: dict[str, Any]
    nodes: Words


def values(settings: Settings) -> Object:
    masters = [CONTROL_PLANE, toleration("node-role.kubernetes.io/master")]
    ours = {"nfd.enabled": settings.nfd, "operator.tolerations": masters}
    required = {"operator.tolerations": [UNCERTIFIED]}
    if settings.nfd:
        ours["node-feature-discovery.worker.tolerations"] = [*masters, GPU]
        required |= {f"node-feature-discovery.{part}.tolerations": [UNCERTIFIED] for part in ("master", "gc")}
        required["node-feature-discovery.worker.tolerations"] = ON_EVERY_NODE
    return including(merged(nested(ours), settings.values), required)


def policy(settings: Settings) -> Object:
    spec: Object = {}
    if settings.driver:
        image = {"image": "doca-driver", "version": settings.driver_version}
        spec["ofedDriver"] = image | {"repository": settings.image_repository}
    if settings.rdma_resource:
        shared = {"resourceName": settings.rdma_resource, "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"]}}
        spec["rdmaSharedDevicePlugin"] = {
            "image": "k8s-rdma-shared-dev-plugin",
            "repository": settings.image_repository,
            "version": f"network-operator-v{settings.version.removeprefix('v')}",
            "config": json.dumps({"configList": [shared]}),
        }
    if "nodeAffinity" not in settings.policy:
        spec["nodeAffinity"] = _gpu_or_named_nodes(settings.nodes)
    required = {"tolerations": [GPU, *ON_EVERY_NODE], "deploymentTolerations": [UNCERTIFIED]}
    spec = including(merged(spec, settings.policy), required)
    # The server adds defaults, so only a digest can tell that a section was taken out.
    digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:16]
    metadata = {"name": _POLICY, "annotations": {_DIGEST: digest}}
    return {"apiVersion": "mellanox.com/v1alpha1", "kind": "NicClusterPolicy", "metadata": metadata, "spec": spec}


def problems(client: Client, namespace: str, named: Sequence[str] = (), joined: Sequence[str] = ()) -> list[str]:
    """Nodes that are `named` must have a NIC. Those that were just `joined` may have none."""
    found = workload_problems(client, namespace)
    current = client.find(url("nicclusterpolicies", None, _POLICY))
    if not current:
        return [*found, "there is no NicClusterPolicy"]
    status = status_of(current)
    if status.get("state") != "ready" and not (
        status.get("state") == "notReady" and only_quarantine_lags(client, namespace)
    ):
        parts = [
            f"{x['name']} is {x['state']}"
            for x in status.get("appliedStates", [])
            if x["state"] in ("notReady", "error")
        ]
        found.append(f"the NicClusterPolicy is {status.get('state', 'not reconciled')}. {', '.join(parts)}".strip())
    if version := at(current, "spec.ofedDriver.version"):
        remedy = "Delete the pod, or set ofedDriver.upgradePolicy.autoUpgrade in network_operator_policy"
        found += [f"{each}. {remedy}" for each in outdated_drivers(client, namespace, _DRIVER_PODS, version)]
    return found + _node_problems(every(client, url("nodes")), current, named, joined)


def plan(task: Task, settings: Settings) -> Object:
    derives_tag = settings.rdma_resource and not at(settings.policy, "rdmaSharedDevicePlugin.version")
    if settings.state == "present" and derives_tag and () < numbers(settings.version) < (25, 7):
        raise ReadinessError(
            f"The RDMA device plugin has no image that is tagged for Network Operator {settings.version}. Use 25.7 or "
            "later, or set rdmaSharedDevicePlugin.version and its repository in network_operator_policy."
        )
    task.announce()
    present = task.client.find(url("nicclusterpolicies", None, _POLICY))
    if settings.state == "absent":
        current = releases.find(task.client, settings.namespace, settings.release)
        return {"helm": current and helm.to_remove(current, settings.timeout, [present] if present else [])}
    # Multus may have brought its own CRDs.
    want = helm.wanted(task, settings, values(settings), privileged=True, others_crd_groups=["k8s.cni.cncf.io"])
    wanted = policy(settings)
    return {
        "helm": helm.to_install(task, want),
        "policy_file": "" if present and merged(present, wanted) == present else task.write("policy.yaml", wanted),
        "has_policy": bool(present),
        "joined": task.joined,
    }


def _gpu_or_named_nodes(names: Sequence[str]) -> Object:
    """Left to itself, the operator replaces the NIC driver of every node that has such a NIC."""
    terms = [{"matchExpressions": [{"key": label, "operator": "In", "values": ["true"]}]} for label in GPU_LABELS]
    terms += [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]} for name in names]
    return {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}


def _node_problems(nodes: list[Object], current: Object, named: Sequence[str], joined: Sequence[str]) -> list[str]:
    affinity = at(current, "spec.nodeAffinity", {})
    with_nic = {name_of(x): x for x in nodes if labels_of(x).get(_HAS_NIC) == "true" and matches(x, affinity)}
    awaited = set(named) or {name for name, x in with_nic.items() if name in joined or not _repelling(x, current)}
    if not awaited:
        return [
            f"no node with a GPU has an NVIDIA NIC, by the label {_HAS_NIC} of Node Feature Discovery, and taints "
            "that the policy tolerates. Name other nodes in network_operator_nodes"
        ]
    found = [
        f"node {name_of(node)} has no labels of Node Feature Discovery yet"
        for node in nodes
        if name_of(node) in joined and not named and not is_quarantined(node)
        if not any(label.startswith(_FEATURES) for label in labels_of(node))
    ]
    for name in sorted(awaited - {name_of(node) for node in nodes if is_quarantined(node)}):
        found += _shortfalls(with_nic[name], current) if name in with_nic else [_without_nic(name)]
    return found


def _without_nic(name: str) -> str:
    return f"node {name} has no NVIDIA NIC, by the label {_HAS_NIC}, or is outside the policy's nodeAffinity"


def _shortfalls(node: Object, current: Object) -> list[str]:
    name = name_of(node)
    if labels_of(node).get("network.nvidia.com/operator.mofed.wait") == "true":
        found = [f"node {name} is waiting for the NIC driver"]
    else:
        found = [f"node {name} offers no {each}" for each in _resources(current) if not offers(node, each)]
    if found and (taints := _repelling(node, current)):
        return [f"node {name} has the taint {taints[0]}. Add it to the tolerations in network_operator_policy"]
    return found


def _repelling(node: Object, current: Object) -> list[str]:
    """Kubernetes' own taints are left out, since they pass."""
    taints = untolerated(node, [GPU, *at(current, "spec.tolerations", [])])
    return [key for key in taints if not key.startswith("node.kubernetes.io/")]


def _resources(current: Object) -> list[str]:
    try:
        config = json.loads(at(current, "spec.rdmaSharedDevicePlugin.config", "{}"))
        return [f"{x.get('resourcePrefix', 'rdma')}/{x['resourceName']}" for x in config.get("configList", [])]
    except (ValueError, KeyError, AttributeError):  # the plugin's own pods then fail, and are named
        return []
