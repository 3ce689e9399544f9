"""The Prometheus Operator's CRDs, without the operator."""

from __future__ import annotations

from ..errors import ReadinessError, some
from ..schedulers.kubernetes.api.client import Client
from . import helm, releases
from .objects import crd_problems, every, full_name, url
from .settings import ReleaseSettings
from .step import Step

CHART = "prometheus-operator-crds"
_GROUP = "monitoring.coreos.com"
SERVICE_MONITORS = f"servicemonitors.{_GROUP}"


class Settings(ReleaseSettings):
    force: bool


def problems(client: Client) -> list[str]:
    return crd_problems(client, [SERVICE_MONITORS])


def check(step: Step, settings: Settings) -> None:
    step.announce()


def install(step: Step, settings: Settings) -> None:
    ours = releases.find(step.client, settings.namespace, settings.release)
    if not ours and step.client.find(url("customresourcedefinitions", None, SERVICE_MONITORS)):
        step.say("Something else has installed the CRDs. They are left to it.")
        return
    helm.install(step, helm.wanted(step, settings, settings.values))


def wait(step: Step, settings: Settings) -> None:
    step.wait("the CRDs", settings.timeout, lambda: problems(step.client))


def remove(step: Step, settings: Settings) -> None:
    if not releases.find(step.client, settings.namespace, settings.release):
        return
    if not settings.force and (used := _objects(step.client)):
        raise ReadinessError(
            f"Removing the CRDs would delete {some(used)}. Remove those first, or set prometheus_crds_force."
        )
    helm.remove(step, settings.namespace, settings.release, settings.timeout)


def _objects(client: Client) -> list[str]:
    return [
        f"{kind['kind']} {full_name(item)}"
        for version in (client.find(f"/apis/{_GROUP}") or {}).get("versions", [])
        for kind in client.get(f"/apis/{version['groupVersion']}")["resources"]
        if "/" not in kind["name"]
        for item in every(client, f"/apis/{version['groupVersion']}/{kind['name']}")
        if not item["metadata"].get("ownerReferences")  # an operator makes those again, or has gone
    ]
