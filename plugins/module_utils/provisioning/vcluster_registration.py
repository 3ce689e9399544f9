"""The Platform's record of a tenant: its name and project there, and whether its own tokens get through."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..errors import ReadinessError
from ..schedulers.kubernetes.api.client import Client, url
from .access import Access
from .objects import labels_of, name_of, secret_text
from .releases import Release
from .task import Task
from .values import at

_SECRET = "vcluster-platform-api-key"
_MANAGEMENT = "/apis/management.loft.sh/v1"


@dataclass(frozen=True)
class Registration:
    name: str
    project: str


def find(client: Client, tenant: Release) -> Registration | None:
    """If the project has a tenant of the same name already, the CLI registers this one with a random suffix."""
    namespace = at(tenant.values, "platform.apiKey.namespace") or tenant.namespace
    secret = client.find(url("secrets", namespace, at(tenant.values, "platform.apiKey.secretName") or _SECRET))
    if not secret:
        return None
    project = secret_text(secret, "project") or at(tenant.values, "platform.project") or "default"
    return Registration(secret_text(secret, "name") or tenant.name, project)


def has_leftover(client: Client, namespace: str) -> bool:
    """The CLI's Secret outlives its tenant if the namespace stays, and would pass for the next tenant's."""
    secret = client.find(url("secrets", namespace, _SECRET))
    return bool(secret and "vcluster.loft.sh/created-by-cli" in labels_of(secret))


def forward_tokens(task: Task, tenant: Release, login: Access, platform: str) -> bool:
    """Without this the Platform's proxy takes only its own keys, and refuses the kubeconfig that a handoff writes."""
    management = replace(login, cluster=login.cluster | {"server": f"{platform}/kubernetes/management"}).client()
    try:
        service = task.client.get(url("services", tenant.namespace, tenant.name))["metadata"]["uid"]
        records = management.items(f"{_MANAGEMENT}/virtualclusterinstances")
        record = next((each for each in records if at(each, "status.serviceUID") == service), None)
        if not record:
            raise ReadinessError("The Platform lists no such tenant.")
        mode = at(record, "spec.template.forwardTokenMode", "Off")
        if at(record, "spec.template.forwardToken") or mode != "Off":
            return False
        if task.say_change("let the Platform forward the tenant's own tokens"):
            folder = f"{_MANAGEMENT}/namespaces/{record['metadata']['namespace']}/virtualclusterinstances"
            template = {"forwardToken": True, "forwardTokenMode": "TokenReview"}
            management.request("PATCH", f"{folder}/{name_of(record)}", None, {"spec": {"template": template}})
        return True
    except ReadinessError as error:  # only a handoff's kubeconfig needs it, and the handoff tries that first
        task.warnings.append(
            f"Token forwarding could not be turned on for {tenant.name}. {error} Before you use "
            "handoff_tenant_kubeconfig, set forwardToken for this tenant in the Platform."
        )
        return False
