"""Runs CUDA's vector-add sample on each node, once for each revision of the operator and version of the driver."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import ReadinessError, counted
from ..model.job import Object
from ..parallel import in_parallel
from ..schedulers.kubernetes.api.client import Client
from ..schedulers.kubernetes.api.refusals import ApiError
from .objects import every, labels_of, name_of, offers, pod_problem, status_of, url, url_of
from .releases import Release
from .step import Step, listed

_NAME = "readiness-gpu-vector-add"
_LABEL = "readiness.gpu/vector-add"


def resource(node: Object) -> str | None:
    """What to ask for to get one GPU there, whole, shared or sliced."""
    names = sorted(status_of(node).get("allocatable", {}))
    return next(
        (name for name in names if name.startswith(("nvidia.com/gpu", "nvidia.com/mig-")) and offers(node, name)), None
    )


def run(step: Step, release: Release, nodes: Sequence[Object], image: str, command: list[str], timeout: float) -> None:
    client, namespace = step.client, release.namespace
    record = client.find(url("configmaps", namespace, _NAME))
    passed: dict[str, str] = (record or {}).get("data") or {}
    due = {name_of(node): node for node in nodes if passed.get(name_of(node)) != _stamp(node, release)}
    if not due or not step.change(f"run CUDA's vector-add on {counted(len(due), 'node')}"):
        return
    _sweep(client, namespace)
    try:
        made = in_parallel(lambda node: client.create(_pod(namespace, node, image, command, timeout)), due.values())
        names = dict(zip(map(name_of, made), due, strict=True))

        def pods() -> list[Object]:
            return [pod for pod in every(client, url("pods", namespace), _LABEL) if name_of(pod) in names]

        step.wait("CUDA's vector-add", timeout, lambda: list(filter(None, map(_unfinished, pods()))))
        verdicts: dict[str, str | None] = dict.fromkeys(due, "its pod was deleted")
        verdicts |= dict(in_parallel(lambda pod: (names[name_of(pod)], _failure(client, pod)), pods()))
    finally:
        _sweep(client, namespace)
    passed |= {name: _stamp(due[name], release) for name, failure in verdicts.items() if not failure}
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": _NAME}, "data": passed}
    client.request("PUT" if record else "POST", url("configmaps", namespace, _NAME if record else None), None, manifest)
    if failures := [f"node {name}: {failure}" for name, failure in verdicts.items() if failure]:
        raise ReadinessError(f"CUDA's vector-add failed:\n{listed(failures)}")


def forget(client: Client, namespace: str) -> None:
    _sweep(client, namespace)
    client.delete(url("configmaps", namespace, _NAME))


def _sweep(client: Client, namespace: str) -> None:
    client.delete(url("pods", namespace), {"labelSelector": _LABEL})


def _stamp(node: Object, release: Release) -> str:
    driver = labels_of(node).get("nvidia.com/cuda.driver-version.full", "unknown")
    return f"{node['metadata']['uid']} revision {release.revision} driver {driver}"


def _pod(namespace: str, node: Object, image: str, command: list[str], timeout: float) -> Object:
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name_of(node)]}]}
    container = {"name": "vector-add", "image": image, "resources": {"limits": {resource(node): 1}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "vector-add-", "namespace": namespace, "labels": {_LABEL: "true"}},
        "spec": {
            "restartPolicy": "Never",
            "activeDeadlineSeconds": int(timeout) + 60,
            "automountServiceAccountToken": False,
            "affinity": {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}}
            },
            "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
            "containers": [container | ({"command": [word.replace("$", "$$") for word in command]} if command else {})],
        },
    }


def _unfinished(pod: Object) -> str | None:
    if status_of(pod).get("phase") in ("Succeeded", "Failed"):
        return None
    terms = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    (node,) = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"]
    return f"node {node}: {pod_problem(pod) or 'the test is still running'}"


def _failure(client: Client, pod: Object) -> str | None:
    try:
        lines = list(client.stream(f"{url_of('pods', pod)}/log", {"tailLines": 20}, 30).lines())
    except ApiError as error:
        return pod_problem(pod) or f"its log cannot be read: {error.said}"
    log = [line.decode(errors="replace").strip() for line in lines]
    if status_of(pod)["phase"] == "Succeeded" and "Test PASSED" in log:
        return None
    return f"{pod_problem(pod) or 'the pod ended without saying Test PASSED'}. Its log ends: {' | '.join(log[-3:])}"
