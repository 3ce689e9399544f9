"""A tenant cluster with Private Nodes. Here `task.client` is always the host cluster."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.taints import UNCERTIFIED_TAINT
from . import access, helm, releases, vcluster_platform, vcluster_registration
from .charts import Source
from .networks import overlaps
from .objects import every, name_of, status_of, workload_problems
from .releases import Release
from .settings import Name, Version, Words
from .task import Task, listed
from .values import UNCERTIFIED, at, including, merged, nested
from .vcluster_platform import PlatformSettings

CHART = "vcluster"
_CONTEXT = "readiness-gpu-tenant_"  # marks a kubeconfig as one that this role wrote
_DIGEST = "readiness.gpu/values"
_FIXED = {
    "privateNodes.vpn.enabled": False,
    "privateNodes.vpn.nodeToNode.enabled": False,
    "networking.podCIDR": "10.244.0.0/16",
    "networking.serviceCIDR": "10.96.0.0/12",
}


class Settings(PlatformSettings):
    name: Name
    project: Name
    host_kubeconfig: str
    host_context: str
    kubeconfig: str
    kubernetes_version: Version
    vpn: bool
    node_to_node_vpn: bool
    pod_cidr: str
    service_cidr: str
    reserved_cidrs: Words
    uncertified: bool
    forward_tokens: bool

    @property
    def file(self) -> Path:
        return Path(access.absolute(self.kubeconfig))

    @property
    def tenant_context(self) -> str:
        return f"{_CONTEXT}{self.namespace}_{self.name}"


def values(settings: Settings) -> Object:
    ours: Object = {
        "privateNodes.enabled": True,
        "privateNodes.vpn.enabled": settings.vpn,
        "privateNodes.vpn.nodeToNode.enabled": settings.node_to_node_vpn,
        "networking.podCIDR": settings.pod_cidr,
        "networking.serviceCIDR": settings.service_cidr,
    }
    if settings.kubernetes_version:
        ours["controlPlane.distro.k8s.image.tag"] = f"v{settings.kubernetes_version.removeprefix('v')}"
    parts = ("controlPlane.coredns.deployment", "controlPlane.advanced.konnectivity.agent")
    required = {f"{part}.tolerations": [UNCERTIFIED] for part in parts}
    if settings.uncertified:  # the join script has no flag for a taint
        required["privateNodes.joinNode.nodeRegistration.taints"] = [{"key": UNCERTIFIED_TAINT, "effect": "NoSchedule"}]
    chosen = including(merged(nested(ours), settings.values), required)
    # The CLI adds values of its own, so the release's cannot simply be compared with these.
    digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:16]
    return merged(chosen, nested({"controlPlane.statefulSet.annotations": {_DIGEST: digest}}))


def refuse_unworkable(chosen: Object) -> None:
    if at(chosen, "privateNodes.enabled") is not True:
        raise ReadinessError(
            "This role makes tenants with Private Nodes. Take privateNodes.enabled out of vcluster_values."
        )
    if at(chosen, "privateNodes.vpn.enabled"):
        return
    if at(chosen, "privateNodes.vpn.nodeToNode.enabled"):
        raise ReadinessError("vcluster_node_to_node_vpn needs vcluster_vpn.")
    if (
        not at(chosen, "controlPlane.endpoint")
        and at(chosen, "controlPlane.service.spec.type", "ClusterIP") == "ClusterIP"
    ):
        raise ReadinessError(
            "Without vcluster_vpn, nodes must reach the tenant's API directly. Set controlPlane.endpoint or "
            "controlPlane.service.spec.type in vcluster_values."
        )


def refuse_conversion(current: Release, chosen: Object) -> None:
    if current.chart != CHART:
        raise ReadinessError(
            f"The {current} is of chart {current.chart}, not a vCluster. Choose another vcluster_name."
        )
    if not at(current.values, "privateNodes.enabled"):
        raise ReadinessError(
            f"The tenant {current.namespace}/{current.name} has shared nodes, and Private Nodes can be chosen only at "
            "creation. Choose another vcluster_name, or delete that tenant yourself."
        )
    for path, default in _FIXED.items():
        if (before := at(current.values, path, default)) != at(chosen, path, default):
            raise ReadinessError(
                f"{path} is fixed when a tenant is created: it is {before}, and cannot become {at(chosen, path)}."
            )


def plan_early(task: Task, settings: Settings) -> Object:
    """What can be refused before the host cluster exists, and so before any VM costs money."""
    refuse_unworkable(values(settings))
    vcluster_platform.refuse_unusable_password(settings)
    if not settings.file.exists() and not task.check_mode:
        task.require("vcluster")
        if not settings.can_log_in:
            raise ReadinessError("To make a tenant, set vcluster_platform_password or vcluster_platform_access_key.")
    return {}


def check(task: Task, settings: Settings) -> None:
    if task.access.context.startswith(_CONTEXT):
        raise ReadinessError(f"{task.access.origin} is a tenant's. Set vcluster_host_kubeconfig to the host cluster's.")
    task.announce("Host cluster")
    if settings.file.exists() and not _is_ours(settings):
        raise ReadinessError(
            f"{settings.file} exists and is not this tenant's kubeconfig. Set vcluster_kubeconfig to a file of its own."
        )
    current = _tenant(task, settings)
    if settings.state == "absent":
        if current and not (current.chart == CHART and at(current.values, "privateNodes.enabled")):
            raise ReadinessError(f"The {current} is not a tenant with Private Nodes, so this role did not make it.")
        return
    chosen = values(settings)
    refuse_unworkable(chosen)
    vcluster_platform.refuse_unusable_password(settings)
    if current:
        refuse_conversion(current, chosen)
    if current and (known := vcluster_registration.find(task.client, current)) and known.project != settings.project:
        raise ReadinessError(
            f"The tenant {current.namespace}/{current.name} is in the Platform's project {known.project}, and cannot "
            f"be moved. Set vcluster_project to {known.project}."
        )
    own = {f"vcluster_{kind}_cidr": str(at(chosen, f"networking.{kind}CIDR", "")) for kind in ("pod", "service")}
    if found := overlaps(own, _ranges_in_use(task, settings)):
        raise ReadinessError(f"Choose address ranges that nothing else uses:\n{listed(found)}")
    # GKE picks its pods' range by itself, and the tenant does not talk to those pods, so this is no reason to stop.
    secondary = at(task.earlier, "gcp_infrastructure.secondary_ranges", {})
    for clash in overlaps(own, {f"the secondary range {name}": cidr for name, cidr in secondary.items()}):
        task.warnings.append(f"{clash}. The tenant's nodes and pods will not reach those addresses of the VPC.")


def plan(task: Task, settings: Settings) -> Object:
    check(task, settings)
    current, folder = _tenant(task, settings), task.new_folder()
    config = folder / "config.json"  # The program's own configuration, so that the user's login is not touched.
    config.write_text(json.dumps({"telemetryDisabled": True}))
    reply = {
        "kubeconfig": str(settings.file),
        "host": task.reference,
        "config": str(config),
        "can_log_in": settings.can_log_in,
    }
    if settings.state == "absent":
        if current and not settings.can_log_in:
            task.warnings.append(f"With no login, the Platform's record of {settings.name} is kept. Delete it there.")
        platform = settings.platform_remove and vcluster_platform.find(task, settings)
        tenants = [
            f"{x.namespace}/{x.name}" for x in releases.installed(task.client) if x.chart == CHART and x != current
        ]
        return reply | {
            "helm": current and helm.to_remove(current, settings.timeout),
            "remove_platform": bool(platform),
            "other_tenants": some(tenants),
        }
    source = Source("vcluster", settings.chart, settings.repository, settings.version)
    want = helm.Wanted(settings.name, settings.namespace, source, settings.timeout, values(settings), by_vcluster=True)
    return reply | {
        "platform": vcluster_platform.to_install(task, settings) if settings.platform_install else None,
        "helm": helm.to_install(task, want),
        "is_registered": bool(current and vcluster_registration.find(task.client, current)),
        "has_leftover": not current and vcluster_registration.has_leftover(task.client, settings.namespace),
    }


def find_registration(task: Task, namespace: str, name: str) -> Object:
    tenant = releases.find(task.client, namespace, name)
    return {"is_registered": bool(tenant and vcluster_registration.find(task.client, tenant))}


def problems(client: Client, namespace: str, name: str) -> list[str]:
    silent = [] if client.find(url("secrets", namespace, f"vc-{name}")) else [f"it has not written Secret vc-{name}"]
    return workload_problems(client, namespace, name) or silent


def remaining(client: Client, namespace: str, name: str) -> list[str]:
    return ["its release remains"] if releases.find(client, namespace, name) else []


def _tenant(task: Task, settings: Settings) -> Release | None:
    return releases.find(task.client, settings.namespace, settings.name)


def _ranges_in_use(task: Task, settings: Settings) -> dict[str, str]:
    ranges = {f"vcluster_reserved_cidrs[{index}]": cidr for index, cidr in enumerate(settings.reserved_cidrs)}
    ranges |= {f"the subnet {name}": cidr for name, cidr in at(task.earlier, "gcp_infrastructure.subnets", {}).items()}
    return ranges | {
        f"the host cluster's node {name_of(node)}": address["address"]
        for node in every(task.client, url("nodes"))
        for address in status_of(node).get("addresses", [])
        if address["type"] == "InternalIP"
    }


def _is_ours(settings: Settings) -> bool:
    try:
        return access.resolve({"kubeconfig": str(settings.file)}, {}).context == settings.tenant_context
    except ReadinessError:
        return False
