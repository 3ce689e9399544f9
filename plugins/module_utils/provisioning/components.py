"""The version and state of each part of the stack, by the tests that its role waits for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.refusals import ApiError
from . import (
    dra_driver,
    gpu_operator,
    network_operator,
    nvca,
    prometheus_crds,
    releases,
    trainer,
    vcluster,
    vcluster_platform,
)
from .objects import name_of, node_problem, workload_problems
from .releases import Release

Probe = Callable[[Client, Release], list[str]]


def _running(client: Client, release: Release) -> list[str]:
    return workload_problems(client, release.namespace, release.name)


def _gpu_operator(client: Client, release: Release) -> list[str]:
    return gpu_operator.problems(client, release.namespace, fake=release.chart == gpu_operator.FAKE_CHART)


# Each one's charts, its test, and a CRD that shows an installation by other means than Helm.
_COMPONENTS: dict[str, tuple[tuple[str, ...], Probe, str | None]] = {
    "vcluster_platform": (vcluster_platform.CHARTS, _running, None),
    "vcluster": ((vcluster.CHART,), _running, None),
    "prometheus_crds": (
        (prometheus_crds.CHART,),
        lambda client, _: prometheus_crds.problems(client),
        prometheus_crds.SERVICE_MONITORS,
    ),
    "gpu_operator": ((gpu_operator.CHART, gpu_operator.FAKE_CHART), _gpu_operator, "clusterpolicies.nvidia.com"),
    "network_operator": (
        (network_operator.CHART,),
        lambda client, release: network_operator.problems(client, release.namespace),
        "nicclusterpolicies.mellanox.com",
    ),
    "dra_driver": (
        (dra_driver.CHART, dra_driver.OLD_CHART),
        lambda client, release: dra_driver.problems(client, release.namespace, release.name),
        None,
    ),
    "trainer": (
        (trainer.CHART,),
        lambda client, release: trainer.problems(client, release.namespace, release.name),
        trainer.CRDS[0],
    ),
    "nvca": (nvca.CHARTS, lambda client, release: nvca.problems(client, release.namespace, release.name), None),
}


def components(client: Client) -> list[dict[str, Any]] | None:
    """None without the right to read Helm's records."""
    try:
        installed = releases.installed(client)
    except ApiError as error:
        if error.status == 403:
            return None
        raise
    rows = []
    for name, (charts, probe, crd) in _COMPONENTS.items():
        found = [_row(client, name, release, probe) for release in installed if release.chart in charts]
        rows += found or [_without_release(client, name, crd)]
    return rows


def _row(client: Client, name: str, release: Release, probe: Probe) -> dict[str, Any]:
    row = {"name": name, "release": f"{release.namespace}/{release.name}", "version": release.version}
    if release.status != "deployed":
        return row | {"state": "pending" if release.in_progress else "failed", "detail": release.description}
    try:
        problems = probe(client, release)
        agent = nvca.agent_version(client, release.namespace) if name == "nvca" else ""
    except ApiError as error:
        return row | {"state": "unknown", "detail": error.said}
    more = f", and {len(problems) - 1} more" if len(problems) > 1 else ""
    detail = f"{problems[0]}{more}" if problems else (agent and f"agent {agent}") or None
    return row | {"state": "not_ready" if problems else "ready", "detail": detail}


def _without_release(client: Client, name: str, crd: str | None) -> dict[str, Any]:
    row = {"name": name, "release": None, "version": None}
    if name == "vcluster":  # seen from inside, its release is in the host
        nodes = client.items(url("nodes"))
        if private := [node for node in nodes if node["spec"].get("providerID", "").startswith("vcluster://")]:
            down = [name_of(node) for node in private if node_problem(node)]
            detail = f"this is a tenant, with {len(private) - len(down)} of {len(private)} private nodes ready"
            return row | {"state": "not_ready" if down else "ready", "detail": detail}
    try:
        if crd and client.find(url("customresourcedefinitions", None, crd)):
            return row | {"state": "unknown", "detail": "its CRDs are there, but no Helm release"}
    except ApiError as error:
        return row | {"state": "unknown", "detail": error.said}
    return row | {"state": "absent", "detail": None}
