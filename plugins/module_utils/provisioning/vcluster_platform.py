"""vCluster Platform: its release and its address."""

from __future__ import annotations

from typing import Any

from pydantic import SecretStr

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import helm, releases
from .charts import Source
from .objects import secret_text, workload_problems
from .releases import Release
from .settings import ChartSettings, Name, Version, numbers
from .task import Task
from .values import at, merged, nested

CHARTS = ("vcluster-platform", "loft")  # one chart, published under two names
_RELEASE = "loft"  # the name that the CLI gives it


class PlatformSettings(ChartSettings):
    platform_install: bool
    platform_remove: bool
    platform_namespace: Name
    platform_chart: str
    platform_version: Version
    platform_values: dict[str, Any]
    platform_url: str
    platform_password: SecretStr
    platform_access_key: SecretStr
    platform_validate_certs: bool

    @property
    def can_log_in(self) -> bool:
        return bool(self.platform_access_key.get_secret_value() or self.platform_password.get_secret_value())


def find(task: Task, settings: PlatformSettings) -> Release | None:
    """By its chart, since the release may have any name. Its objects' names are fixed, so a cluster has one."""
    found = next((each for each in releases.installed(task.client) if each.chart in CHARTS), None)
    if found and at(found.values, "agentOnly"):
        raise ReadinessError(
            f"The {found} is the agent of a Platform that runs elsewhere. Set vcluster_platform_url to that one, and "
            "turn vcluster_platform_install and vcluster_platform_remove off."
        )
    if found and found.namespace != settings.platform_namespace:
        raise ReadinessError(
            f"vCluster Platform is already installed as {found}. Set vcluster_platform_namespace to {found.namespace}."
        )
    return found


def refuse_unusable_password(settings: PlatformSettings) -> None:
    given_to_chart = settings.platform_install and not at(settings.platform_values, "admin.password")
    if given_to_chart and settings.platform_password.get_secret_value().startswith("$"):
        raise ReadinessError(
            "vcluster_platform_password begins with $. The Platform's chart would take it for the name of an "
            "environment variable, and show it in the Deployment. Choose another password."
        )


def to_install(task: Task, settings: PlatformSettings) -> Object:
    current = find(task, settings)
    if current and numbers(current.version) > numbers(settings.platform_version) > ():
        raise ReadinessError(
            f"vCluster Platform is at {current.version}, and other tenants may depend on it, so it is not taken "
            f"back to {settings.platform_version}. Raise vcluster_platform_version, or turn "
            "vcluster_platform_install off."
        )
    password = settings.platform_password.get_secret_value()
    # Other tenants depend on it, so whatever was set before is kept, as the CLI keeps it.
    values = merged(current.values if current else {}, nested({"admin.password": password} if password else {}))
    values = merged(values, settings.platform_values)
    if not current and not at(values, "admin.password"):
        raise ReadinessError("Set vcluster_platform_password: the chart's own default for the admin is public.")
    task.secrets.append(str(at(values, "admin.password", "")))
    source = Source("vcluster_platform", settings.platform_chart, settings.repository, settings.platform_version)
    name = current.name if current else _RELEASE
    return helm.to_install(task, helm.Wanted(name, settings.platform_namespace, source, settings.timeout, values))


def address(client: Client, namespace: str, stated: str) -> str:
    host = stated or secret_text(client.find(url("secrets", namespace, "loft-router-domain")), "domain")
    return host and f"https://{host.removeprefix('https://').rstrip('/')}"


def problems(client: Client, namespace: str, release: str, stated: str) -> list[str]:
    nameless = (
        [] if address(client, namespace, stated) else ["it has no loft.host name yet; or set vcluster_platform_url"]
    )
    return workload_problems(client, namespace, release) or nameless


def find_address(task: Task, namespace: str, stated: str, can_log_in: bool) -> Object:
    """Return where to log in, once it is clear that a login is possible and of use."""
    task.require("vcluster")
    if not (found := address(task.client, namespace, stated)):
        raise ReadinessError("The Platform's address is not known. Set vcluster_platform_url.")
    if not can_log_in:
        raise ReadinessError(f"To log in to {found}, set vcluster_platform_access_key or vcluster_platform_password.")
    return {"address": found}
