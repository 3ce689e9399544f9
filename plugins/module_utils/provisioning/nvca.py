"""NVIDIA's Cluster Agent, which makes the cluster a target for Cloud Functions."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import yaml
from pydantic import SecretStr

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import helm, nvca_prerequisites, releases
from .charts import Source
from .objects import every, full_name, status_of, workload_problems
from .releases import Release
from .settings import ReleaseSettings, Version, Words, numbers
from .task import Task
from .values import at, merged, nested

CHARTS = ("nvca-operator", "helm-nvca-operator")
GATE = "2.51.0"
_AGENT_NAMESPACE = "nvca-system"
_NGC_CHART = ("https://helm.ngc.nvidia.com/nvidia/nvcf-byoc/charts/nvca-operator-{}.tgz", "1.15.4")
_SELF_CHART = ("https://helm.ngc.nvidia.com/nvidia/nvcf/charts/helm-nvca-operator-{}.tgz", "1.12.7")
# For each mode: the chart value that each required variable fills.
_NGC = {"service_key": "ngcConfig.serviceKey", "nca_id": "ncaID", "cluster_id": "clusterID"}
_MODES = {
    "ngc-managed": _NGC,
    "helm-managed": _NGC
    | {
        "cluster_name": "clusterName",
        "cloud_provider": "helmManaged.cloudProvider",
        "region": "helmManaged.clusterRegion",
        "cluster_group_id": "helmManaged.clusterGroupID",
        "cluster_group_name": "helmManaged.clusterGroupName",
        "agent_version": "helmManaged.nvcaVersion",
    },
    "self-managed": {
        "nca_id": "ncaID",
        "cluster_name": "clusterName",
        "agent_version": "selfManaged.nvcaVersion",
        "icms_url": "selfManaged.icmsServiceURL",
        "reval_url": "selfManaged.revalServiceURL",
        "nats_url": "selfManaged.natsURL",
    },
}
# The self-managed chart names no image. These are the values that its own installer fills, and each one's image.
_SELF_IMAGES = {
    "image.repository": "nvca-operator",
    "nvcaImage.repositoryOverride": "nvca",
    "selfManaged.imageCredHelper.imageRepository": "nvcf-image-credential-helper",
}
_NGC_REGISTRY = "nvcr.io/"
_SELF_REPOSITORY = f"{_NGC_REGISTRY}nvidia/nvcf"
_IMMUTABLE = ("cloud_provider", "region", "cluster_group_id", "cluster_group_name")


class Settings(ReleaseSettings):
    mode: Literal["ngc-managed", "helm-managed", "self-managed"]
    chart_username: str
    chart_password: SecretStr
    service_key: SecretStr
    nca_id: str
    cluster_id: str
    cluster_name: str
    cluster_group_id: str
    cluster_group_name: str
    cloud_provider: str
    region: str
    agent_version: Version
    icms_url: str
    reval_url: str
    nats_url: str
    image_repository: str
    image_pull_secrets: Words
    min_kubernetes: Version
    max_kubernetes: Version
    caching: bool

    def text(self, name: str) -> str:
        value = getattr(self, name)
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def validate(settings: Settings) -> None:
    needed = _MODES[settings.mode]
    if missing := [f"nvca_{name}" for name in needed if not settings.text(name)]:
        raise ReadinessError(f"nvca_mode {settings.mode} needs {', '.join(missing)}.")
    optional = {"service_key", "cluster_id", "cluster_group_id", "region"} if settings.mode == "self-managed" else set()
    others = {name for mode in _MODES.values() for name in mode} - needed.keys() - optional
    if extra := sorted(f"nvca_{name}" for name in others if settings.text(name)):
        raise ReadinessError(
            f"nvca_mode {settings.mode} has no use for {', '.join(extra)}. Unset it, or change the mode."
        )
    if settings.image_repository and settings.mode != "self-managed":
        raise ReadinessError(f"nvca_mode {settings.mode} has no use for nvca_image_repository. Use nvca_values.")
    if settings.repository and not settings.chart:
        raise ReadinessError("nvca_repository needs nvca_chart, the chart's name in it.")
    if settings.agent_version and len(numbers(settings.agent_version)) != 3:
        raise ReadinessError(f"nvca_agent_version: '{settings.agent_version}' is not a version such as {GATE}.")
    if settings.mode == "self-managed" and bool(settings.cluster_id) != bool(settings.cluster_group_id):
        raise ReadinessError("Set both nvca_cluster_id and nvca_cluster_group_id, or neither to have them registered.")


def values(settings: Settings, identity: Object) -> Object:
    ours: Object = {path: settings.text(name) for name, path in _MODES[settings.mode].items()}
    ours["ngcConfig.clusterSource"] = settings.mode
    repository = settings.image_repository.rstrip("/") or _SELF_REPOSITORY
    if settings.mode == "self-managed":
        ours |= {path: f"{repository}/{image}" for path, image in _SELF_IMAGES.items()}
    if settings.image_repository:  # NVIDIA's list of published images has no samba in the usual folder
        ours["selfManaged.sharedStorage.imageRepository"] = f"{repository}/samba"
    if key := settings.text("service_key"):
        ours["ngcConfig.serviceKey"] = key
    if not key or not repository.startswith(_NGC_REGISTRY):  # the chart would make the key a mirror's password
        ours["generateImagePullSecret"] = False
    if settings.image_pull_secrets:
        ours["imagePullSecrets"] = [{"name": name} for name in settings.image_pull_secrets]
    return merged(nested(ours | identity), settings.values)


def source(settings: Settings) -> Source:
    pattern, usual = _SELF_CHART if settings.mode == "self-managed" else _NGC_CHART
    version = settings.version or usual
    # The service key goes to NGC alone, never to a mirror.
    password = settings.text("chart_password") or ("" if settings.chart else settings.text("service_key"))
    login = (settings.chart_username, password) if password else None
    return Source("nvca", settings.chart or pattern.format(version), settings.repository, version, login)


def needs_gate(running: str, wanted: str) -> bool:
    return bool(running) and numbers(running) < numbers(GATE) and numbers(wanted) >= (3,)


def agent_version(client: Client, namespace: str) -> str:
    return next((status_of(each).get("version", "") for each in every(client, url("nvcfbackends", namespace))), "")


def problems(client: Client, namespace: str, release: str | None, version: str = "") -> list[str]:
    found = workload_problems(client, namespace, release)
    backends = every(client, url("nvcfbackends", namespace))
    if not backends:
        return [*found, "the operator has made no NVCFBackend: check the key and the IDs, and read its log"]
    for backend in backends:
        running, health = status_of(backend).get("version", ""), status_of(backend).get("agentStatus", "unknown")
        if version and numbers(running) != numbers(version):
            found.append(f"NVCFBackend {full_name(backend)} is at version {running or 'none'}, not {version}")
        if health.lower() != "healthy":
            found.append(f"NVCFBackend {full_name(backend)} is {health}")
    # The version changes when the agent's manifests are applied, before its pods do.
    return found + workload_problems(client, _AGENT_NAMESPACE)


def plan(task: Task, settings: Settings) -> Object:
    version = task.announce()
    current = releases.find(task.client, settings.namespace, settings.release)
    if settings.state == "absent":
        return {
            "held": False,
            "helm": current and helm.to_remove(current, settings.timeout, _to_delete(task, settings)),
        }
    validate(settings)
    if not current and (reason := nvca_prerequisites.unreleased(task.client)):
        task.warnings.append(f"NVCA is not installed yet: {reason}. Run this again once the cluster is released.")
        return {"held": True}
    if current and settings.mode == "helm-managed":
        _refuse_new_identity(settings, current)
    secrets = {name: task.client.find(url("secrets", settings.namespace, name)) for name in settings.image_pull_secrets}
    if missing := [name for name, secret in secrets.items() if not secret]:
        raise ReadinessError(
            f"nvca_image_pull_secrets: namespace {settings.namespace} has no Secret {some(missing)}. Create it there, "
            f"and in {_AGENT_NAMESPACE} and nvcf-backend."
        )
    task.warnings += nvca_prerequisites.version_warnings(version, settings.min_kubernetes, settings.max_kubernetes)
    nvca_prerequisites.require(task, first=not current, caching=settings.caching, smb=settings.mode == "self-managed")
    identity = _identity(task, settings, current) if settings.mode == "self-managed" else {}
    chosen = values(settings, identity or {})
    task.secrets.append(str(at(chosen, "ngcConfig.serviceKey", "")))
    want = helm.Wanted(settings.release, settings.namespace, source(settings), settings.timeout, chosen)
    path = _MODES[settings.mode].get("agent_version", "")
    gated = current and _must_pass_gate(task, current, path, str(at(chosen, path, "")))
    return {
        "held": False,
        "must_register": identity is None,
        "gate": helm.to_install(task, replace(want, values=merged(chosen, nested({path: GATE})))) if gated else None,
        "helm": helm.to_install(task, want),
        "agent_version": str(at(chosen, path, "")),
    }


def _must_pass_gate(task: Task, current: Release, path: str, target: str) -> bool:
    """Agents before 2.51.0 lose count of workloads and GPUs when they go straight to 3.x."""
    running = agent_version(task.client, current.namespace)
    if not path:
        if needs_gate(running, "3"):
            task.warnings.append(f"NVCA is at {running}. In NGC, take it to {GATE} before any 3.x.")
        return False
    asked = str(at(current.values, path, ""))
    running = running or asked
    at_gate = numbers(running) == numbers(asked) == numbers(GATE) and numbers(target) >= (3,)  # but perhaps unhealthy
    if gated := needs_gate(running, target) or at_gate:
        task.say(f"NVCA must be healthy at {GATE} before it goes to {target}")
    return gated


def _to_delete(task: Task, settings: Settings) -> list[Object]:
    if functions := every(task.client, url("pods", "nvcf-backend")):
        raise ReadinessError(f"Functions still run here: {some(map(full_name, functions))}. Undeploy them first.")
    task.warnings.append("The cluster's registration is kept, since deleting it cannot be undone. Delete it in NVCF.")
    return every(task.client, url("nvcfbackends", settings.namespace))


def _identity(task: Task, settings: Settings, current: Release | None) -> Object | None:
    """Return the cluster's IDs, or None if it must be registered first."""
    keys = ("clusterID", "clusterGroupID")
    if settings.cluster_id:
        return dict(zip(keys, (settings.cluster_id, settings.cluster_group_id), strict=True))
    known = current.values if current else {}
    if all(map(known.get, keys)) and (known.get("clusterName"), known.get("ncaID")) == (
        settings.cluster_name,
        settings.nca_id,
    ):
        return {key: known[key] for key in keys}
    if (output := task.given.get("registration")) is None:
        if task.say_change(f"register cluster {settings.cluster_name} with {task.scrub(settings.icms_url)}"):
            task.require("nvcf-cli")
        return None
    found = yaml.safe_load("\n".join(line for line in output.splitlines() if line.partition(":")[0] in keys)) or {}
    if not all(map(found.get, keys)):
        raise ReadinessError(
            "`nvcf-cli cluster register` printed no IDs. Set nvca_cluster_id and nvca_cluster_group_id."
        )
    return {key: str(found[key]) for key in keys}


def _refuse_new_identity(settings: Settings, current: Release) -> None:
    for name in _IMMUTABLE:
        before = at(current.values, _MODES["helm-managed"][name])
        if before and before != settings.text(name):
            raise ReadinessError(f"nvca_{name} cannot change after registration, and is '{before}' in {current}.")
