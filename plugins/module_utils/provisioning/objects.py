"""Reads objects of any kind, and says why they are not ready."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.refusals import ApiError
from ..schedulers.kubernetes.taints import QUARANTINED_TAINT

RELEASE_ANNOTATION = "meta.helm.sh/release-name"
CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
# The GPU Operator's own label, and the forms in which Node Feature Discovery reports NVIDIA's PCI devices.
GPU_LABELS = (
    "nvidia.com/gpu.present",
    *(f"feature.node.kubernetes.io/pci-{device}.present" for device in ("10de", "0300_10de", "0302_10de")),
)


def url_of(resource: str, item: Object) -> str:
    return url(resource, item["metadata"].get("namespace"), name_of(item))


def every(client: Client, address: str, selector: str = "") -> list[Object]:
    """Empty also when the cluster does not know the kind."""
    try:
        return list(client.items(address, {"labelSelector": selector} if selector else None))
    except ApiError as error:
        if error.status == 404:
            return []
        raise


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def full_name(item: Object) -> str:
    return "/".join(filter(None, (item["metadata"].get("namespace"), name_of(item))))


def reference(item: Object) -> Object:
    """Return as much of a custom object as it takes to delete it, and to tell it from a successor."""
    metadata = {key: value for key, value in item["metadata"].items() if key in ("name", "namespace", "uid")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata}


def node_patch(node: Object, labels: Object, **more: Any) -> Object:
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name_of(node), "labels": labels}, **more}


def labels_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("labels") or {}


def release_of(item: Object) -> str | None:
    return (item["metadata"].get("annotations") or {}).get(RELEASE_ANNOTATION)


def status_of(item: Object) -> Object:
    return item.get("status") or {}


def condition(item: Object, kind: str) -> Object:
    return next((each for each in status_of(item).get("conditions") or [] if each["type"] == kind), {})


def holds(item: Object, kind: str) -> bool:
    return condition(item, kind).get("status") == "True"


def secret_text(secret: Object | None, key: str) -> str:
    return base64.b64decode(((secret or {}).get("data") or {}).get(key, "")).decode()


def taint_keys(node: Object) -> set[str]:
    return {taint["key"] for taint in node["spec"].get("taints") or []}


def is_quarantined(node: Object) -> bool:
    return QUARANTINED_TAINT in taint_keys(node)


def without_control_plane(nodes: list[Object]) -> list[Object]:
    """Less those whose taint reserves them for the control plane, unless there are no others."""
    return [node for node in nodes if CONTROL_PLANE_ROLE not in taint_keys(node)] or nodes


def quarantined(client: Client) -> set[str]:
    """Nothing waits for these nodes. They may stay broken until they are repaired."""
    return {name_of(node) for node in every(client, url("nodes")) if is_quarantined(node)}


def only_quarantine_lags(client: Client, namespace: str) -> bool:
    """Whether pods are unready on quarantined nodes and nowhere else, which keeps an operator's policy unready."""
    lagging = {pod["spec"].get("nodeName") for pod in every(client, url("pods", namespace)) if pod_problem(pod)}
    return bool(lagging) and lagging <= quarantined(client)


def offers(node: Object, resource: str) -> bool:
    return bool(status_of(node).get("allocatable", {}).get(resource, "0") != "0")


def has_gpu(node: Object) -> bool:
    return any(labels_of(node).get(label) == "true" for label in GPU_LABELS) or offers(node, "nvidia.com/gpu")


def because(detail: Object) -> str:
    return ": ".join(filter(None, (detail.get("reason"), " ".join(detail.get("message", "").split())[:400])))


def node_problem(node: Object) -> str | None:
    if holds(node, "Ready"):
        return None
    return f"node {name_of(node)} is not Ready: {because(condition(node, 'Ready')) or 'its kubelet has not reported'}"


def pod_problem(pod: Object) -> str | None:
    status, node = status_of(pod), pod["spec"].get("nodeName")
    if holds(pod, "Ready") or status.get("phase") == "Succeeded":
        return None
    if not node:
        return f"pod {full_name(pod)} is not scheduled: {because(condition(pod, 'PodScheduled')) or 'not tried yet'}"
    where = f"pod {full_name(pod)} on {node}"
    for kind, key in (("init container", "initContainerStatuses"), ("container", "containerStatuses")):
        for container in status.get(key) or []:
            state = container.get("state") or {}
            if not container.get("ready") and state.get("terminated", {}).get("exitCode") != 0:
                return f"{where}: {kind} {container['name']} {_doing(state)}"
    return f"{where} is {status.get('phase', 'Pending')}. {because(status)}".strip()


def _doing(state: Object) -> str:
    if "terminated" in state:
        return f"exited with {state['terminated']['exitCode']} ({because(state['terminated'])})"
    return f"is waiting ({because(state['waiting'])})" if "waiting" in state else "is running, but not ready"


def pod_problems(client: Client, namespace: str, selector: str = "") -> list[str]:
    return [problem for pod in every(client, url("pods", namespace), selector) if (problem := pod_problem(pod))]


def outdated_drivers(client: Client, namespace: str, selector: str, version: str) -> list[str]:
    """A driver's DaemonSet replaces no pod itself, and its operator's `ready` may date from before the change."""
    excused = quarantined(client)
    return [
        f"pod {full_name(pod)} on {pod['spec'].get('nodeName')} does not run the driver {version} yet"
        for pod in every(client, url("pods", namespace), selector)
        if pod["spec"].get("nodeName") not in excused
        and not any(version in container["image"] for container in pod["spec"]["containers"])
    ]


def rollout_problems(client: Client, resource: str, workload: Object) -> list[str]:
    """Empty once every pod of a Deployment, DaemonSet or StatefulSet is of its newest revision, and ready."""
    status = status_of(workload)
    if resource == "daemonsets":
        wanted = status.get("desiredNumberScheduled", 0)
        rolling = workload["spec"].get("updateStrategy", {}).get("type") != "OnDelete"  # the GPU driver's is not
        keys = ["numberAvailable", *(["updatedNumberScheduled"] if rolling else [])]
    else:
        wanted = workload["spec"].get("replicas", 1)
        keys = ["updatedReplicas", "availableReplicas", "replicas"]
    seen = status.get("observedGeneration", 0) >= workload["metadata"]["generation"]
    if seen and all(status.get(key, 0) == wanted for key in keys):
        return []
    selector = ",".join(f"{key}={value}" for key, value in workload["spec"]["selector"].get("matchLabels", {}).items())
    pods, excused = every(client, url("pods", workload["metadata"]["namespace"]), selector), quarantined(client)
    others = [pod for pod in pods if pod["spec"].get("nodeName") not in excused]
    problems = list(filter(None, map(pod_problem, others)))
    owed = wanted - (len(pods) - len(others))
    if (
        resource == "daemonsets"
        and seen
        and owed < wanted
        and not problems
        and all(status.get(key, 0) >= owed for key in keys)
    ):
        return []
    if resource != "daemonsets":  # these are waited for, since they can move
        problems += [
            f"pod {full_name(pod)} is on {pod['spec']['nodeName']}, which is in quarantine, and is not ready"
            for pod in pods
            if pod["spec"].get("nodeName") in excused and pod_problem(pod)
        ]
    summary = (
        f"{resource[:-1]} {full_name(workload)} is not rolled out. {because(condition(workload, 'ReplicaFailure'))}"
    )
    return problems or [summary.strip()]


def workloads(client: Client, namespace: str, release: str | None = None) -> list[tuple[str, Object]]:
    return [
        (resource, item)
        for resource in ("deployments", "daemonsets", "statefulsets")
        for item in every(client, url(resource, namespace))
        if release in (None, release_of(item))
    ]


def workload_problems(client: Client, namespace: str, release: str | None = None) -> list[str]:
    found = workloads(client, namespace, release)
    if not found:
        return [f"nothing{f' of release {release}' if release else ''} runs in namespace {namespace}"]
    return [problem for resource, item in found for problem in rollout_problems(client, resource, item)]


def crd_problems(client: Client, names: Iterable[str]) -> list[str]:
    found = {name: client.find(url("customresourcedefinitions", None, name)) for name in names}
    return [
        f"CRD {name} is {'not established' if crd else 'missing'}"
        for name, crd in found.items()
        if not (crd and holds(crd, "Established"))
    ]


def lingering(client: Client, namespace: str, selectors: Sequence[Object] = (), prefix: str = "") -> list[str]:
    """The pods that a removal waits for. Those of a dead node, such as a preempted VM, can never confirm their end."""
    dead = {
        name_of(node) for node in every(client, url("nodes")) if condition(node, "Ready").get("status") == "Unknown"
    }
    return [
        f"pod {full_name(pod)} on {pod['spec'].get('nodeName', 'no node')} has not ended"
        for pod in every(client, url("pods", namespace))
        if pod["spec"].get("nodeName") not in dead
        if any(each and each.items() <= labels_of(pod).items() for each in selectors)
        or (prefix and name_of(pod).startswith(prefix))
    ]


def remaining(client: Client, objects: Sequence[Object]) -> list[str]:
    """Say which deleted objects are still there. One that its operator has made anew does not count."""
    uids = {item["metadata"]["uid"] for item in objects}
    return [
        f"{item['kind']} {full_name(item)} is still there"
        + (f", held by {', '.join(held)}" if (held := item["metadata"].get("finalizers")) else "")
        for kind in sorted({item["kind"].lower() for item in objects})
        for item in every(client, url(re.sub("y$", "ie", kind) + "s"))
        if item["metadata"]["uid"] in uids
    ]
