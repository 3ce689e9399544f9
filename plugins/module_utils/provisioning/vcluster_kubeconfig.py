"""Keeps a kubeconfig that works, and that leads to the tenant and to no other cluster."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import url
from . import access, releases, vcluster_platform, vcluster_registration
from .access import Access
from .authorities import certificates, cluster_authority
from .objects import secret_text
from .releases import Release
from .task import Task
from .values import at
from .vcluster import Settings


def ensure(task: Task, settings: Settings, printed: str | None) -> Object:
    """Write the file if need be. Where that takes what the Platform prints, return the `registration` to ask for."""
    if not (tenant := releases.find(task.client, settings.namespace, settings.name)):
        return {"reachable": False}
    exported = at(tenant.values, "exportKubeConfig.server")
    login = access.resolve({"kubeconfig": str(settings.file)}, {}) if settings.file.exists() else None
    changed = not login or bool(_trouble(task, login)) or not _leads_to(task, login, tenant)
    if changed or not login:
        if not exported and printed is None and not task.check_mode:
            return {"reachable": False, "registration": _registration(task, tenant)}
        if not task.say_change(f"write the tenant's kubeconfig to {settings.file}"):
            return {"reachable": False, "changed": True}
        login = _verified(task, tenant, printed or _exported(task, tenant, "config"), settings.timeout)
        _write_private(settings.file, json.dumps(login.kubeconfig(settings.tenant_context), indent=2))
    if not exported and settings.forward_tokens and settings.state == "present":
        platform = vcluster_platform.address(task.client, settings.platform_namespace, settings.platform_url)
        platform = platform or login.cluster["server"].partition("/kubernetes/")[0]
        changed |= vcluster_registration.forward_tokens(task, tenant, login, platform)
    return {"reachable": True, "changed": changed}


def _registration(task: Task, tenant: Release) -> Object:
    if not (known := vcluster_registration.find(task.client, tenant)):
        raise ReadinessError(
            f"The tenant {tenant.namespace}/{tenant.name} is not registered with a Platform. Run provision to register "
            "it, or to delete it leave only vcluster in provision_components."
        )
    return {"name": known.name, "project": known.project}


def _verified(task: Task, tenant: Release, text: str, timeout: float) -> Access:
    login = access.from_text(text, "the kubeconfig that vCluster gave")
    task.wait("the tenant's API", timeout, lambda: _trouble(task, login))
    if not _leads_to(task, login, tenant):
        raise ReadinessError(
            f"{login.cluster['server']} leads to another cluster than the tenant {tenant.namespace}/{tenant.name}: "
            f"its certificate authority is not the one in Secret vc-{tenant.name}. Check vcluster_platform_url, and "
            "the tenant's name in the Platform."
        )
    return login


def _exported(task: Task, tenant: Release, key: str) -> str:
    return secret_text(task.client.find(url("secrets", tenant.namespace, f"vc-{tenant.name}")), key)


def _leads_to(task: Task, login: Access, tenant: Release) -> bool:
    # With exportKubeConfig.insecure the exported Secret holds no authority, and only the control plane's own does.
    expected = _exported(task, tenant, "certificate-authority") or secret_text(
        task.client.find(url("secrets", tenant.namespace, f"{tenant.name}-certs")), "ca.crt"
    )
    return bool(certificates(expected) & certificates(cluster_authority(login.client())))


def _trouble(task: Task, login: Access) -> list[str]:
    task.secrets += login.secrets
    try:
        cluster_authority(login.client())
    except ReadinessError as error:
        return [str(error)]
    return []


def _write_private(file: Path, text: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=file.parent)
    with os.fdopen(descriptor, "w") as stream:
        stream.write(text)
    Path(draft).replace(file)
