"""Chooses the nodes for CUDA's vector-add, and reads the results. A pass holds for one revision and one driver."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from ..errors import counted, some
from ..model.job import Object
from ..parallel import in_parallel
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.refusals import ApiError
from ..text import printable
from . import releases
from .devices import gpu_nodes
from .objects import every, labels_of, name_of, offers, pod_problem, status_of, url_of
from .releases import Release
from .task import Task, listed

_RECORD = "readiness-gpu-vector-add"
_LABEL = "readiness.gpu/vector-add"


def resource(node: Object) -> str | None:
    """What to ask for to get one GPU there, whole, shared or sliced."""
    names = sorted(status_of(node).get("allocatable", {}))
    return next(
        (name for name in names if name.startswith(("nvidia.com/gpu", "nvidia.com/mig-")) and offers(node, name)), None
    )


def find_untested(task: Task, namespace: str, release: str, expected: Sequence[str]) -> Object:
    """Return the nodes that are due, each with its GPU resource and the stamp that a pass will record."""
    current = releases.find(task.client, namespace, release)
    nodes = gpu_nodes(task.client, expected)[0] if current else []
    if without := [name_of(node) for node in nodes if not resource(node)]:
        task.warnings.append(f"CUDA was not tested on {some(without)}, where no device plugin offers a GPU.")
    passed = (task.client.find(url("configmaps", namespace, _RECORD)) or {}).get("data") or {}
    stamped = [(node, _stamp(node, current)) for node in nodes if current and resource(node)]
    due = [
        {"name": name_of(x), "resource": resource(x), "stamp": stamp}
        for x, stamp in stamped
        if passed.get(name_of(x)) != stamp
    ]
    if due:
        task.say_change(f"run CUDA's vector-add on {counted(len(due), 'node')}")
    return {
        "nodes": due,
        "attempt": uuid.uuid4().hex,
        "has_old_pods": bool(every(task.client, url("pods", namespace), _LABEL)),
    }


def problems(client: Client, namespace: str, attempt: str) -> list[str]:
    return [
        f"node {node}: {pod_problem(pod) or 'the test is still running'}"
        for node, pod in _pods(client, namespace, attempt).items()
        if status_of(pod).get("phase") not in ("Succeeded", "Failed")
    ]


def read_results(task: Task, namespace: str, attempt: str, nodes: Sequence[Object]) -> Object:
    pods, stamps = _pods(task.client, namespace, attempt), {node["name"]: node["stamp"] for node in nodes}
    read = in_parallel(
        lambda name: _failure(task.client, pods[name]) if name in pods else "its pod was deleted", stamps
    )
    failures = {name: failure for name, failure in zip(stamps, read, strict=True) if failure}
    return {
        "passed": {name: stamp for name, stamp in stamps.items() if name not in failures},
        "failures": printable(listed([f"node {name}: {failure}" for name, failure in failures.items()])),
    }


def _pods(client: Client, namespace: str, attempt: str) -> dict[str, Object]:
    return {
        pod["metadata"]["annotations"][_LABEL]: pod
        for pod in every(client, url("pods", namespace), f"{_LABEL}={attempt}")
    }


def _stamp(node: Object, release: Release) -> str:
    driver = labels_of(node).get("nvidia.com/cuda.driver-version.full", "unknown")
    return f"{node['metadata']['uid']} revision {release.revision} driver {driver}"


def _failure(client: Client, pod: Object) -> str | None:
    try:
        lines = list(client.stream(f"{url_of('pods', pod)}/log", {"tailLines": 20}, 30).lines())
    except ApiError as error:
        return pod_problem(pod) or f"its log cannot be read: {error.said}"
    log = [line.decode(errors="replace").strip() for line in lines]
    if status_of(pod)["phase"] == "Succeeded" and "Test PASSED" in log:
        return None
    return f"{pod_problem(pod) or 'the pod ended without saying Test PASSED'}. Its log ends: {' | '.join(log[-3:])}"
