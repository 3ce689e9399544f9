"""Compares what gcloud lists with the GKE cluster and the GPU VMs that are wanted."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from . import access
from .objects import every, node_problem
from .settings import Name, Names, RoleSettings
from .task import Task
from .values import at

_LABEL, _OWNER = "managed-by", "readiness-gpu"
_DESCRIPTION = f"{_LABEL}={_OWNER}"  # routers and firewall rules have no labels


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


def _is_ours(task: Task, kind: str, item: Object) -> bool:
    labels = item.get("labels") or item.get("resourceLabels") or {}
    if labels.get(_LABEL) == _OWNER or item.get("description") == _DESCRIPTION:
        return True
    task.warnings.append(f"The {kind} {item['name']} is kept, since this role did not make it.")
    return False


def plan_early(task: Task, settings: Settings) -> Object:
    if not settings.project:
        raise ReadinessError("Set gcp_infrastructure_project to the ID of a Google Cloud project.")
    if len(set(settings.vms)) < len(settings.vms):
        raise ReadinessError("gcp_infrastructure_vms names a VM twice.")
    file = Path(access.absolute(settings.kubeconfig))
    if file.exists() and access.resolve({"kubeconfig": str(file)}, {}).context != _context(settings):
        raise ReadinessError(
            f"{file} is another cluster's kubeconfig. Give gcp_infrastructure_kubeconfig a file of its own."
        )
    task.say(f"Google Cloud: project {settings.project}, zone {settings.zone}")
    task.require("gcloud")
    paths = {"kubeconfig": str(file), "ssh_key": access.absolute(settings.ssh_key)}
    return paths | {"region": settings.region, "node_tag": settings.node_tag, "owner": _DESCRIPTION}


def plan(task: Task, settings: Settings) -> Object:
    listed = {kind: json.loads(text) for kind, text in task.given.items()}
    named = {kind: {item["name"]: item for item in items} for kind, items in listed.items()}
    cluster, router = named["clusters"].get(settings.cluster, {}), named["routers"].get(settings.router, {})
    vms = {name: named["vms"][name] for name in settings.vms if name in named["vms"]}
    rules = {name: x for name, x in named["rules"].items() if name in (settings.firewall, settings.internal_firewall)}
    for name, vm in vms.items() if settings.state == "present" else ():
        if (actual := vm["machineType"].rpartition("/")[2]) != settings.machine_type:
            raise ReadinessError(
                f"The VM {name} is of type {actual}, not {settings.machine_type}. Delete or rename it."
            )
    file = Path(access.absolute(settings.kubeconfig))
    server = access.resolve({"kubeconfig": str(file)}, {}).cluster["server"] if file.exists() else ""
    subnets = {f"{x['region'].rpartition('/')[2]}/{x['name']}": x for x in listed["subnets"]}  # A name is regional.
    found = {"VM": vms.values(), "firewall rule": rules.values(), "router": [router], "GKE cluster": [cluster]}
    has_nat = settings.nat in [nat["name"] for nat in router.get("nats", [])]
    missing_rules = [name for name in (settings.firewall, settings.internal_firewall) if name and name not in rules]
    missing = [name for name in settings.vms if name not in vms]
    stopped = [name for name, vm in vms.items() if vm["status"] == "TERMINATED"]
    untagged = [
        name
        for name, vm in vms.items()
        if settings.internal_firewall and settings.node_tag not in at(vm, "tags.items", [])
    ]
    changes = {
        f"create the GKE cluster {settings.cluster}": not cluster,
        f"create the router {settings.router}": not router,
        f"create the NAT {settings.nat}": not has_nat,
        f"create the firewall rules {some(missing_rules)}": missing_rules,
        f"tag {some(untagged)}": untagged,
        f"start {some(stopped)}": stopped,
        f"create {some(missing)}": missing,
    }
    return {
        "changes": [change for change, is_due in changes.items() if is_due],
        "cluster_status": cluster.get("status", ""),
        "has_router": bool(router),
        "has_nat": has_nat,
        "has_kubeconfig": bool(cluster) and server == f"https://{cluster.get('endpoint')}",
        "missing_rules": missing_rules,
        "missing_vms": missing,
        "stopped_vms": stopped,
        "untagged_vms": untagged,
        "ssh_arguments": {
            name: _ssh_arguments(settings, vm) for name, vm in vms.items() if vm["status"] != "TERMINATED"
        },
        "subnets": {name: each["ipCidrRange"] for name, each in subnets.items()},
        "secondary_ranges": {
            f"{extra['rangeName']} of {name}": extra["ipCidrRange"]
            for name, each in subnets.items()
            for extra in each.get("secondaryIpRanges", [])
        },
        "to_delete": {
            kind: [item["name"] for item in items if item and settings.state == "absent" and _is_ours(task, kind, item)]
            for kind, items in found.items()
        },
    }


def control_cluster_problems(client: Client) -> list[str]:
    problems = [node_problem(node) for node in every(client, url("nodes"))] or ["it has no node"]
    return [] if None in problems else list(filter(None, problems))


def _context(settings: Settings) -> str:
    return f"gke_{settings.project}_{settings.zone}_{settings.cluster}"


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
