"""vCluster Platform: its release, and a login that lasts for one task."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from ..errors import ReadinessError
from ..web import request
from . import helm, releases
from .charts import Source
from .objects import secret_text, url, workload_problems
from .releases import Release
from .settings import ChartSettings, Name, Version, numbers
from .step import Step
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


def find(step: Step, settings: PlatformSettings) -> Release | None:
    """By its chart, since the release may have any name. Its objects' names are fixed, so a cluster has one."""
    found = next((each for each in releases.installed(step.client) if each.chart in CHARTS), None)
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


def install(step: Step, settings: PlatformSettings) -> None:
    """With Helm: `vcluster platform start` does the same, but prints the password and passes it as an argument."""
    current = find(step, settings)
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
    step.secrets.append(str(at(values, "admin.password", "")))
    source = Source("vcluster_platform", settings.platform_chart, settings.repository, settings.platform_version)
    name = current.name if current else _RELEASE
    helm.install(step, helm.Wanted(name, settings.platform_namespace, source, settings.timeout, values))

    def unready() -> list[str]:
        nameless = [] if address(step, settings) else ["it has no loft.host name yet; or set vcluster_platform_url"]
        return workload_problems(step.client, settings.platform_namespace, name) or nameless

    step.wait("vCluster Platform", settings.timeout, unready)


def address(step: Step, settings: PlatformSettings) -> str:
    host = settings.platform_url or secret_text(
        step.client.find(url("secrets", settings.platform_namespace, "loft-router-domain")), "domain"
    )
    return host and f"https://{host.removeprefix('https://').rstrip('/')}"


def cli(step: Step, settings: PlatformSettings, *arguments: str, login: bool = True) -> str:
    """Runs vcluster against the host cluster, with a configuration of its own."""
    config = Path(step.folder(), "config.json")
    config.write_text(json.dumps({"telemetryDisabled": True, "platform": _login(step, settings) if login else {}}))
    argv = ["vcluster", *arguments, f"--config={config}"]
    return step.run(*argv, seconds=max(settings.timeout, 60), environ={"KUBECONFIG": step.kubeconfig})


def _login(step: Step, settings: PlatformSettings) -> dict[str, Any]:
    host, key = address(step, settings), settings.platform_access_key.get_secret_value()
    password = settings.platform_password.get_secret_value()
    if not host:
        raise ReadinessError("The Platform's address is not known. Set vcluster_platform_url.")
    if not settings.can_log_in:
        raise ReadinessError(f"To log in to {host}, set vcluster_platform_access_key or vcluster_platform_password.")
    if not key:
        keys: list[str] = []

        def refused() -> list[str]:
            body = json.dumps({"username": "admin", "password": password}).encode()
            try:
                headers = {"Content-Type": "application/json"}
                reply = request(
                    f"{host}/auth/password/login", body=body, headers=headers, verify=settings.platform_validate_certs
                )
                keys.append(json.loads(reply)["accessKey"])
            except (ValueError, KeyError):
                return [f"{host} gave no access key"]
            except ReadinessError as error:
                if not any(sign in str(error) for sign in ("answered 401", "answered 403", "CERTIFICATE_VERIFY")):
                    return [str(error)]
                raise ReadinessError(
                    f"Cannot log in as admin: {error} Check vcluster_platform_password, vcluster_platform_url and "
                    "vcluster_platform_validate_certs."
                ) from None
            return []

        step.wait("the Platform to take a login", settings.timeout, refused)
        (key,) = keys
        step.secrets.append(key)
    return {"host": host, "accesskey": key, "insecure": not settings.platform_validate_certs}
