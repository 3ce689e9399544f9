"""NVIDIA's Network Operator, and the policy without which it does nothing."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from ..kube.client import Client, Object
from . import helm, releases
from .objects import (
    crd_problems,
    every,
    labels_of,
    name_of,
    offers,
    only_quarantine_lags,
    quarantined,
    remaining,
    status_of,
    url,
    workload_problems,
)
from .settings import ReleaseSettings, Version, Words
from .step import Step
from .values import CONTROL_PLANE, GPU, ON_EVERY_NODE, UNCERTIFIED, at, including, merged, nested, toleration

CHART = "network-operator"
_POLICY = "nic-cluster-policy"  # the operator ignores any other name
_HAS_NIC = "feature.node.kubernetes.io/pci-15b3.present"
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
    required = {"tolerations": [GPU, *ON_EVERY_NODE], "deploymentTolerations": [UNCERTIFIED]}
    spec = including(merged(spec, settings.policy), required)
    # The server adds defaults, so only a digest can tell that a section was taken out.
    digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:16]
    metadata = {"name": _POLICY, "annotations": {_DIGEST: digest}}
    return {"apiVersion": "mellanox.com/v1alpha1", "kind": "NicClusterPolicy", "metadata": metadata, "spec": spec}


def problems(client: Client, namespace: str, expected: Sequence[str] = ()) -> list[str]:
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
    nodes = {name_of(node): node for node in every(client, url("nodes"), f"{_HAS_NIC}=true")}
    if not nodes:
        return [*found, f"no node has an NVIDIA NIC, by the label {_HAS_NIC} of Node Feature Discovery"]
    for name in sorted(set(expected or nodes) - quarantined(client)):
        if name not in nodes:
            found.append(f"node {name} has no NVIDIA NIC, by the label {_HAS_NIC}")
        elif labels_of(nodes[name]).get("network.nvidia.com/operator.mofed.wait") == "true":
            found.append(f"node {name} is waiting for the NIC driver")
        else:
            found += [f"node {name} offers no {each}" for each in _resources(current) if not offers(nodes[name], each)]
    return found


def check(step: Step, settings: Settings) -> None:
    step.announce()


def install(step: Step, settings: Settings) -> None:
    helm.install(step, helm.wanted(step, settings, values(settings), privileged=True))


def configure(step: Step, settings: Settings) -> None:
    wanted = policy(settings)
    step.wait("the CRD", settings.timeout, lambda: crd_problems(step.client, ["nicclusterpolicies.mellanox.com"]))
    current = step.client.find(url("nicclusterpolicies", None, _POLICY))
    if not (current and merged(current, wanted) == current) and step.change(f"apply NicClusterPolicy {_POLICY}"):
        ownership = {"field_manager": "readiness.gpu", "force_conflicts": True}
        step.core("k8s", definition=wanted, apply=True, server_side_apply=ownership)


def wait(step: Step, settings: Settings) -> None:
    step.wait(
        "the Network Operator", settings.timeout, lambda: problems(step.client, settings.namespace, settings.nodes)
    )


def remove(step: Step, settings: Settings) -> None:
    if not releases.find(step.client, settings.namespace, settings.release):
        return
    address = url("nicclusterpolicies", None, _POLICY)
    if step.client.find(address) and step.change(f"delete NicClusterPolicy {_POLICY}"):
        step.client.delete(address)
    step.wait("the policy to go", settings.timeout, lambda: remaining(step.client, "nicclusterpolicies"))
    helm.remove(step, settings.namespace, settings.release, settings.timeout)


def _resources(current: Object) -> list[str]:
    try:
        config = json.loads(at(current, "spec.rdmaSharedDevicePlugin.config", "{}"))
        return [f"{x.get('resourcePrefix', 'rdma')}/{x['resourceName']}" for x in config.get("configList", [])]
    except (ValueError, KeyError, AttributeError):  # the plugin's own pods then fail, and are named
        return []
