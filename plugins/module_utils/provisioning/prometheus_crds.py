"""The Prometheus Operator's CRDs, without the operator."""

from __future__ import annotations

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import helm, releases
from .objects import crd_problems, every, full_name
from .settings import ReleaseSettings
from .task import Task

CHART = "prometheus-operator-crds"
_GROUP = "monitoring.coreos.com"
SERVICE_MONITORS = f"servicemonitors.{_GROUP}"


class Settings(ReleaseSettings):
    force: bool


def problems(client: Client) -> list[str]:
    return crd_problems(client, [SERVICE_MONITORS])


def plan(task: Task, settings: Settings) -> Object:
    task.announce()
    current = releases.find(task.client, settings.namespace, settings.release)
    if settings.state == "absent":
        if current and not settings.force and (used := _objects(task.client)):
            raise ReadinessError(
                f"Removing the CRDs would delete {some(used)}. Remove those first, or set prometheus_crds_force."
            )
        return {"helm": current and helm.to_remove(current, settings.timeout)}
    if not current and task.client.find(url("customresourcedefinitions", None, SERVICE_MONITORS)):
        task.say("Something else has installed the CRDs. They are left to it.")
        return {"helm": None}
    return {"helm": helm.to_install(task, helm.wanted(task, settings, settings.values))}


def _objects(client: Client) -> list[str]:
    return [
        f"{kind['kind']} {full_name(item)}"
        for version in (client.find(f"/apis/{_GROUP}") or {}).get("versions", [])
        for kind in client.get(f"/apis/{version['groupVersion']}")["resources"]
        if "/" not in kind["name"]
        for item in every(client, f"/apis/{version['groupVersion']}/{kind['name']}")
        if not item["metadata"].get("ownerReferences")  # an operator makes those again, or has gone
    ]
