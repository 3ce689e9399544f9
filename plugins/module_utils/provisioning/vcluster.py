"""A tenant cluster with Private Nodes. Here `step.client` is always the host cluster."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from pathlib import Path

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.fleet.nodes import UNCERTIFIED_TAINT
from . import access, helm, releases, vcluster_platform, vcluster_registration
from .access import Access
from .authorities import certificates, cluster_authority
from .charts import Source, fetch, same_version
from .networks import overlaps
from .objects import every, name_of, secret_text, status_of, url, workload_problems
from .releases import Release
from .settings import Name, Version, Words
from .step import Step, ToolError, listed
from .values import UNCERTIFIED, at, including, merged, nested
from .vcluster_platform import PlatformSettings, cli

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


def check_settings(step: Step, settings: Settings) -> None:
    """What can be refused before the host cluster exists, and so before any VM costs money."""
    refuse_unworkable(values(settings))
    vcluster_platform.refuse_unusable_password(settings)
    if not settings.file.exists() and not step.check_mode:
        step.require("vcluster")
        if not settings.can_log_in:
            raise ReadinessError("To make a tenant, set vcluster_platform_password or vcluster_platform_access_key.")


def check(step: Step, settings: Settings) -> None:
    if step.access.context.startswith(_CONTEXT):
        raise ReadinessError(f"{step.access.origin} is a tenant's. Set vcluster_host_kubeconfig to the host cluster's.")
    step.announce("Host cluster")
    if settings.file.exists() and not _is_ours(settings):
        raise ReadinessError(
            f"{settings.file} exists and is not this tenant's kubeconfig. Set vcluster_kubeconfig to a file of its own."
        )
    current = _tenant(step, settings)
    if settings.state == "absent":
        if current and not (current.chart == CHART and at(current.values, "privateNodes.enabled")):
            raise ReadinessError(f"The {current} is not a tenant with Private Nodes, so this role did not make it.")
        return
    chosen = values(settings)
    refuse_unworkable(chosen)
    vcluster_platform.refuse_unusable_password(settings)
    if current:
        refuse_conversion(current, chosen)
    if current and (known := vcluster_registration.find(step.client, current)) and known.project != settings.project:
        raise ReadinessError(
            f"The tenant {current.namespace}/{current.name} is in the Platform's project {known.project}, and cannot "
            f"be moved. Set vcluster_project to {known.project}."
        )
    own = {f"vcluster_{kind}_cidr": str(at(chosen, f"networking.{kind}CIDR", "")) for kind in ("pod", "service")}
    if found := overlaps(own, _ranges_in_use(step, settings)):
        raise ReadinessError(f"Choose address ranges that nothing else uses:\n{listed(found)}")
    # GKE picks its pods' range by itself, and the tenant does not talk to those pods, so this is no reason to stop.
    secondary = at(step.earlier, "gcp_infrastructure.secondary_ranges", {})
    for clash in overlaps(own, {f"the secondary range {name}": cidr for name, cidr in secondary.items()}):
        step.warnings.append(f"{clash}. The tenant's nodes and pods will not reach those addresses of the VPC.")


def install_platform(step: Step, settings: Settings) -> None:
    if settings.platform_install:
        vcluster_platform.install(step, settings)


def create(step: Step, settings: Settings) -> None:
    chosen = values(settings)
    current = helm.settled(step, settings.namespace, settings.name, settings.timeout)
    unchanged = (
        current and same_version(current.version, settings.version) and merged(current.values, chosen) == current.values
    )
    if not (current and unchanged and current.status == "deployed"):
        source = Source("vcluster", settings.chart, settings.repository, settings.version)
        chart, version = fetch(step, source)
        want = helm.Wanted(settings.name, settings.namespace, source, settings.timeout, chosen)
        if step.change(helm.describe(current, want)):
            if not current:
                vcluster_registration.delete_leftover(step.client, settings.namespace)
            # With Helm, `create` refuses --project, and its --add always means the project "default".
            add = f"--add={'true' if settings.project == 'default' else 'false'}"
            flags = ["--driver=helm", f"--chart-version={version}", f"--local-chart-dir={chart}", add]
            flags += [f"--values={step.write('values.yaml', chosen)}", "--connect=false", "--upgrade"]
            _make(step, settings, "create", settings.name, *flags)
    unregistered = (tenant := _tenant(step, settings)) and not vcluster_registration.find(step.client, tenant)
    if unregistered and step.change(f"add the tenant to the Platform's project {settings.project}"):
        _make(step, settings, "platform", "add", "vcluster", settings.name, f"--project={settings.project}")

    def unready() -> list[str]:
        secret = step.client.find(url("secrets", settings.namespace, f"vc-{settings.name}"))
        silent = [] if secret else [f"it has not written Secret vc-{settings.name}"]
        return workload_problems(step.client, settings.namespace, settings.name) or silent

    step.wait("the tenant's control plane", settings.timeout, unready)


def connect(step: Step, settings: Settings) -> Object:
    """Leaves a working kubeconfig if the tenant exists."""
    reply = {"kubeconfig": str(settings.file), "host": step.reference}
    if not (current := _tenant(step, settings)):
        return reply | {"reachable": False}
    login = access.resolve({"kubeconfig": str(settings.file)}, {}) if settings.file.exists() else None
    if not login or _trouble(step, login) or not _leads_to(step, login, current):
        if not step.change(f"write the tenant's kubeconfig to {settings.file}"):
            return reply | {"reachable": False}
        login = _log_in(step, settings, current)
        _write_private(settings.file, json.dumps(login.kubeconfig(settings.tenant_context), indent=2))
    proxied = not at(current.values, "exportKubeConfig.server")
    if proxied and settings.forward_tokens and settings.state == "present":
        platform = vcluster_platform.address(step, settings) or login.cluster["server"].partition("/kubernetes/")[0]
        vcluster_registration.forward_tokens(step, current, login, platform)
    return reply | {"reachable": True}


def remove(step: Step, settings: Settings) -> Object:
    current = helm.settled(step, settings.namespace, settings.name, settings.timeout)
    if current and step.change(f"delete the tenant {settings.namespace}/{settings.name}, with its data"):
        flags = [f"--namespace={settings.namespace}", "--driver=helm", "--ignore-not-found"]
        cli(step, settings, "delete", settings.name, *flags, login=settings.can_log_in)
        if not settings.can_log_in:
            step.warnings.append(f"With no login, the Platform's record of {settings.name} is kept. Delete it there.")
        step.wait(
            "the tenant to go", settings.timeout, lambda: ["its release remains"] if _tenant(step, settings) else []
        )
    if settings.file.exists() and step.change(f"delete {settings.file}"):
        settings.file.unlink()
    return {"kubeconfig": str(settings.file), "reachable": False, "host": step.reference}


def remove_platform(step: Step, settings: Settings) -> None:
    if not settings.platform_remove or not vcluster_platform.find(step, settings):
        return
    tenants = [f"{each.namespace}/{each.name}" for each in releases.installed(step.client) if each.chart == CHART]
    if others := [name for name in tenants if name != f"{settings.namespace}/{settings.name}"]:
        raise ReadinessError(
            f"The Platform still serves {some(others)}. Remove those, or unset vcluster_platform_remove."
        )
    if step.change("remove vCluster Platform"):
        flags = [f"--namespace={settings.platform_namespace}", "--non-interactive", "--ignore-not-found"]
        cli(step, settings, "platform", "destroy", *flags, login=False)


def _tenant(step: Step, settings: Settings) -> Release | None:
    return releases.find(step.client, settings.namespace, settings.name)


def _ranges_in_use(step: Step, settings: Settings) -> dict[str, str]:
    ranges = {f"vcluster_reserved_cidrs[{index}]": cidr for index, cidr in enumerate(settings.reserved_cidrs)}
    ranges |= {f"the subnet {name}": cidr for name, cidr in at(step.earlier, "gcp_infrastructure.subnets", {}).items()}
    return ranges | {
        f"the host cluster's node {name_of(node)}": address["address"]
        for node in every(step.client, url("nodes"))
        for address in status_of(node).get("addresses", [])
        if address["type"] == "InternalIP"
    }


def _make(step: Step, settings: Settings, *arguments: str) -> None:
    try:
        cli(step, settings, *arguments, f"--namespace={settings.namespace}")
    except ToolError as error:
        raise _explained(step, settings, error) from None


def _explained(step: Step, settings: Settings, error: ToolError) -> ReadinessError:
    if "license limits are exceeded" not in str(error):
        return helm.failure(step, "The tenant could not be created", settings.namespace, error)
    return ReadinessError(
        "vCluster Platform says 'license limits are exceeded'. A new instance says so, with nothing in use, until it "
        f"is activated, which only a person can do: log in to {vcluster_platform.address(step, settings)} as admin, "
        "activate it on the Platform's configuration page (the free plan will do), and run this again."
    )


def _is_ours(settings: Settings) -> bool:
    try:
        return access.resolve({"kubeconfig": str(settings.file)}, {}).context == settings.tenant_context
    except ReadinessError:
        return False


def _log_in(step: Step, settings: Settings, tenant: Release) -> Access:
    if at(tenant.values, "exportKubeConfig.server"):
        text = _exported(step, tenant, "config")
    elif known := vcluster_registration.find(step.client, tenant):
        flags = [f"--project={known.project}", "--print", "--silent", "--background-proxy=false"]
        text = cli(step, settings, "platform", "connect", "vcluster", known.name, *flags)
    else:
        raise ReadinessError(
            f"The tenant {tenant.namespace}/{tenant.name} is not registered with a Platform. Run provision to register "
            "it, or to delete it leave only vcluster in provision_components."
        )
    login = access.from_text(text, "the kubeconfig that vCluster gave")
    step.wait("the tenant's API", settings.timeout, lambda: _trouble(step, login))
    if not _leads_to(step, login, tenant):
        raise ReadinessError(
            f"{login.cluster['server']} leads to another cluster than the tenant {tenant.namespace}/{tenant.name}: "
            f"its certificate authority is not the one in Secret vc-{tenant.name}. Check vcluster_platform_url, and "
            "the tenant's name in the Platform."
        )
    return login


def _exported(step: Step, tenant: Release, key: str) -> str:
    return secret_text(step.client.find(url("secrets", tenant.namespace, f"vc-{tenant.name}")), key)


def _leads_to(step: Step, login: Access, tenant: Release) -> bool:
    # With exportKubeConfig.insecure the exported Secret holds no authority, and only the control plane's own does.
    expected = _exported(step, tenant, "certificate-authority") or secret_text(
        step.client.find(url("secrets", tenant.namespace, f"{tenant.name}-certs")), "ca.crt"
    )
    return bool(certificates(expected) & certificates(cluster_authority(login.client())))


def _trouble(step: Step, login: Access) -> list[str]:
    step.secrets += login.secrets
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
