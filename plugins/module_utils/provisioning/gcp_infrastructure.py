"""A GKE control cluster and GPU VMs on Google Cloud. Through gcloud: google.cloud has neither Spot nor Cloud NAT."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

from ..errors import ReadinessError, some
from ..model.job import Object
from ..parallel import in_parallel
from . import access
from .objects import every, node_problem, url
from .settings import Name, Names, RoleSettings
from .step import Step, ToolError
from .values import at

_LABEL, _OWNER = "managed-by", "readiness-gpu"
_DESCRIPTION = f"{_LABEL}={_OWNER}"  # routers and firewall rules have no labels
_IAP_RANGE = "35.235.240.0/20"
_TAG = "readiness-gpu-iap"


class Settings(RoleSettings):
    project: str
    zone: Name
    network: Name
    subnet: Name
    cluster: Name
    cluster_machine_type: str
    cluster_flags: list[str]
    kubeconfig: str
    router: Name
    nat: Name
    firewall: str
    internal_firewall: str
    vms: Names
    machine_type: str
    spot: bool
    image_family: str
    image_project: str
    disk_size: str
    vm_flags: list[str]
    group: str
    ssh_key: str

    @property
    def region(self) -> str:
        return self.zone.rpartition("-")[0]

    @property
    def node_tag(self) -> str:
        """Of this cluster's VMs alone, so that another cluster's are not let in."""
        return f"{_OWNER}-{self.cluster}"


def _gcloud(step: Step, settings: Settings, command: str, *arguments: str, **more: Any) -> str:
    argv = ["gcloud", *command.split(), *arguments, f"--project={settings.project}", "--quiet"]
    return step.run(*argv, seconds=max(settings.timeout, 60), **more)


def _list(step: Step, settings: Settings, kind: str, *flags: str) -> dict[str, Object]:
    return {item["name"]: item for item in json.loads(_gcloud(step, settings, f"{kind} list", *flags, "--format=json"))}


def _cluster(step: Step, settings: Settings) -> Object | None:
    return _list(step, settings, "container clusters", f"--zone={settings.zone}").get(settings.cluster)


def _router(step: Step, settings: Settings) -> Object | None:
    return _list(step, settings, "compute routers", f"--regions={settings.region}").get(settings.router)


def _vms(step: Step, settings: Settings) -> dict[str, Object]:
    found = _list(step, settings, "compute instances", f"--zones={settings.zone}")
    return {name: found[name] for name in settings.vms if name in found}


def _firewall_rules(step: Step, settings: Settings) -> dict[str, Object]:
    names = [name for name in (settings.firewall, settings.internal_firewall) if name]
    found = _list(step, settings, "compute firewall-rules") if names else {}
    return {name: found[name] for name in names if name in found}


def _is_ours(step: Step, kind: str, item: Object) -> bool:
    labels = item.get("labels") or item.get("resourceLabels") or {}
    if labels.get(_LABEL) == _OWNER or item.get("description") == _DESCRIPTION:
        return True
    step.warnings.append(f"The {kind} {item['name']} is kept, since this role did not make it.")
    return False


def check(step: Step, settings: Settings) -> None:
    if not settings.project:
        raise ReadinessError("Set gcp_infrastructure_project to the ID of a Google Cloud project.")
    if len(set(settings.vms)) < len(settings.vms):
        raise ReadinessError("gcp_infrastructure_vms names a VM twice.")
    file = Path(access.absolute(settings.kubeconfig))
    if file.exists() and access.resolve({"kubeconfig": str(file)}, {}).context != _context(settings):
        raise ReadinessError(
            f"{file} is another cluster's kubeconfig. Give gcp_infrastructure_kubeconfig a file of its own."
        )
    step.say(f"Google Cloud: project {settings.project}, zone {settings.zone}")


def create_cluster(step: Step, settings: Settings) -> None:
    if not _cluster(step, settings) and step.change(f"create the GKE cluster {settings.cluster}"):
        fixed = (
            "--num-nodes=1 --disk-type=pd-balanced --disk-size=50 --release-channel=regular --enable-ip-alias "
            "--enable-shielded-nodes --enable-autorepair --enable-autoupgrade --no-enable-basic-auth "
            "--no-issue-client-certificate --metadata=disable-legacy-endpoints=true"
        )
        flags = [f"--zone={settings.zone}", f"--machine-type={settings.cluster_machine_type}", *fixed.split()]
        flags += [f"--network={settings.network}", f"--subnetwork={settings.subnet}", f"--labels={_DESCRIPTION}"]
        flags += [f"--workload-pool={settings.project}.svc.id.goog", *settings.cluster_flags]
        # gcloud also writes the new cluster's credentials to KUBECONFIG, which here is in the scratch folder.
        _gcloud(step, settings, "container clusters create", settings.cluster, *flags)

    def unready() -> list[str]:
        cluster = _cluster(step, settings) or {}
        state = cluster.get("status", "missing")
        return [] if state in ("RUNNING", "RECONCILING") else [f"it is {state}. {cluster.get('statusMessage', '')}"]

    step.wait(f"the GKE cluster {settings.cluster}", settings.timeout, unready)


def create_network(step: Step, settings: Settings) -> None:
    router = _router(step, settings)
    if not router and step.change(f"create the router {settings.router}"):
        flags = [f"--region={settings.region}", f"--network={settings.network}", f"--description={_DESCRIPTION}"]
        _gcloud(step, settings, "compute routers create", settings.router, *flags)
    nats = [nat["name"] for nat in (router or {}).get("nats", [])]
    if settings.nat not in nats and step.change(f"create the NAT {settings.nat}"):
        fixed = "--auto-allocate-nat-external-ips --nat-all-subnet-ip-ranges --enable-logging --log-filter=ERRORS_ONLY"
        flags = [f"--router={settings.router}", f"--router-region={settings.region}", *fixed.split()]
        _gcloud(step, settings, "compute routers nats create", settings.nat, *flags)
    ssh = ["--allow=tcp:22", f"--source-ranges={_IAP_RANGE}", f"--target-tags={_TAG}"]
    # Only the network `default` comes with a rule that lets its VMs reach each other.
    internal = ["--allow=tcp,udp,icmp", f"--source-tags={settings.node_tag}", f"--target-tags={settings.node_tag}"]
    rules = [(settings.firewall, "SSH through IAP", ssh), (settings.internal_firewall, "traffic between VMs", internal)]
    present = _firewall_rules(step, settings)
    for name, purpose, flags in rules:
        if name and name not in present and step.change(f"create the firewall rule {name}, for {purpose}"):
            common = [f"--network={settings.network}", f"--description={_DESCRIPTION}"]
            _gcloud(step, settings, "compute firewall-rules create", name, *flags, *common)


def create_vms(step: Step, settings: Settings) -> None:
    found, zone = _vms(step, settings), f"--zone={settings.zone}"
    for name, vm in found.items():
        if (actual := vm["machineType"].rpartition("/")[2]) != settings.machine_type:
            raise ReadinessError(
                f"The VM {name} is of type {actual}, not {settings.machine_type}. Delete or rename it."
            )
        tagged = settings.node_tag in at(vm, "tags.items", [])
        if settings.internal_firewall and not tagged and step.change(f"tag {name} as {settings.node_tag}"):
            _gcloud(step, settings, "compute instances add-tags", name, zone, f"--tags={settings.node_tag}")
    stopped = [name for name, vm in found.items() if vm["status"] == "TERMINATED"]
    if stopped and step.change(f"start {some(stopped)}"):
        _gcloud(step, settings, "compute instances start", *stopped, zone)
    missing = [name for name in settings.vms if name not in found]
    if missing and step.change(f"create {some(missing)}"):
        fixed = (
            "--maintenance-policy=TERMINATE --boot-disk-type=pd-balanced --boot-disk-auto-delete --no-address "
            "--metadata=enable-oslogin=TRUE,block-project-ssh-keys=TRUE --no-service-account --no-scopes"
        )
        spot = "--provisioning-model=SPOT --instance-termination-action=DELETE --no-restart-on-failure"
        flags = [
            zone,
            f"--machine-type={settings.machine_type}",
            *fixed.split(),
            *(spot.split() if settings.spot else []),
        ]
        flags += [f"--image-family={settings.image_family}", f"--image-project={settings.image_project}"]
        flags += [
            f"--boot-disk-size={settings.disk_size}",
            f"--network={settings.network}",
            f"--subnet={settings.subnet}",
        ]
        flags += [f"--labels={_DESCRIPTION}", f"--tags={_TAG},{settings.node_tag}", *settings.vm_flags]
        _gcloud(step, settings, "compute instances create", *missing, *flags)


def locate(step: Step, settings: Settings) -> Object:
    """How to reach what exists: the control cluster's kubeconfig, and each VM's inventory variables."""
    file, cluster = Path(access.absolute(settings.kubeconfig)), _cluster(step, settings)
    known = access.resolve({"kubeconfig": str(file)}, {}).cluster["server"] if file.exists() else ""
    current = bool(cluster) and known == f"https://{at(cluster or {}, 'endpoint')}"
    if cluster and not current and step.change(f"write the control cluster's kubeconfig to {file}"):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        command, zone = "container clusters get-credentials", f"--zone={settings.zone}"
        _gcloud(step, settings, command, settings.cluster, zone, environ={"KUBECONFIG": str(file)})
        current = True
    if current and settings.state == "present":
        client = access.resolve({"kubeconfig": str(file)}, {}).client()

        def unready() -> list[str]:
            problems = [node_problem(node) for node in every(client, url("nodes"))] or ["it has no node"]
            return [] if None in problems else list(filter(None, problems))

        step.wait("a node of the control cluster", settings.timeout, unready)
    flags = [f"--network={settings.network}", "--format=json"]
    found = json.loads(_gcloud(step, settings, "compute networks subnets list", *flags))
    subnets = {f"{each['region'].rpartition('/')[2]}/{each['name']}": each for each in found}  # a name is regional
    return {
        "kubeconfig": str(file),
        "reachable": current,
        "subnets": {name: each["ipCidrRange"] for name, each in subnets.items()},
        "secondary_ranges": {
            f"{extra['rangeName']} of {name}": extra["ipCidrRange"]
            for name, each in subnets.items()
            for extra in each.get("secondaryIpRanges", [])
        },
        "hosts": _hosts(step, settings),
    }


def remove(step: Step, settings: Settings) -> None:
    zone = f"--zone={settings.zone}"
    vms = [name for name, vm in _vms(step, settings).items() if _is_ours(step, "VM", vm)]
    if vms and step.change(f"delete {some(vms)}"):
        _gcloud(step, settings, "compute instances delete", *vms, zone)
    for name, rule in _firewall_rules(step, settings).items():
        if _is_ours(step, "firewall rule", rule) and step.change(f"delete the firewall rule {name}"):
            _gcloud(step, settings, "compute firewall-rules delete", name)
    router = _router(step, settings)
    if (
        router
        and _is_ours(step, "router", router)
        and step.change(f"delete the router {settings.router}, with its NAT")
    ):
        _gcloud(step, settings, "compute routers delete", settings.router, f"--region={settings.region}")
    cluster = _cluster(step, settings)
    if cluster and _is_ours(step, "GKE cluster", cluster) and step.change(f"delete the GKE cluster {settings.cluster}"):
        _gcloud(step, settings, "container clusters delete", settings.cluster, zone)
    file = Path(access.absolute(settings.kubeconfig))
    if file.exists() and step.change(f"delete {file}"):
        file.unlink()


def _context(settings: Settings) -> str:
    return f"gke_{settings.project}_{settings.zone}_{settings.cluster}"


def _hosts(step: Step, settings: Settings) -> list[Object]:
    vms = {name: vm for name, vm in _vms(step, settings).items() if vm["status"] != "TERMINATED"}
    if settings.state == "present" and not step.check_mode and (lost := [n for n in settings.vms if n not in vms]):
        raise ReadinessError(f"{some(lost)} stopped just after starting, as Spot VMs may. Run this again.")
    key, users = access.absolute(settings.ssh_key), {}

    def log_in(name: str) -> str | None:
        """gcloud makes the key, registers it with OS Login and records the host's; the VM says who we are there."""
        flags = [f"--zone={settings.zone}", "--tunnel-through-iap", f"--ssh-key-file={key}", "--command=id -un"]
        try:
            users[name] = _gcloud(step, settings, "compute ssh", name, *flags).split()[-1]
        except ToolError as error:
            return f"VM {name}: {error}"
        return None

    def silent() -> list[str]:
        left = [name for name in vms if name not in users]
        first = [log_in(left.pop(0))] if left and not users else []  # alone, or each would make a key
        return list(filter(None, first + in_parallel(log_in, left)))

    if step.check_mode:
        step.warnings += silent()
    step.wait("SSH through IAP", settings.timeout, silent)
    return [
        {"name": name, "user": users[name], "key": key, "ssh_arguments": _ssh_arguments(settings, vm)}
        for name, vm in vms.items()
        if name in users
    ]


def _ssh_arguments(settings: Settings, vm: Object) -> str:
    tunnel = ["gcloud", "compute", "start-iap-tunnel", vm["name"], "22", "--listen-on-stdin", "--verbosity=warning"]
    tunnel += [f"--project={settings.project}", f"--zone={settings.zone}"]
    options = {
        "ProxyCommand": shlex.join(tunnel).replace("%", "%%"),
        "HostKeyAlias": f"compute.{vm['id']}",
        "UserKnownHostsFile": f'"{access.absolute("~/.ssh/google_compute_known_hosts")}"',
        "IdentitiesOnly": "yes",
    }
    return shlex.join(word for name, value in options.items() for word in ("-o", f"{name}={value}"))
