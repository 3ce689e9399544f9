"""Decides which hosts join or leave, and says why their nodes are not ready."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.editing import evict_from
from ..schedulers.kubernetes.taints import UNCERTIFIED_TAINT
from . import tokens
from .authorities import certificates
from .gpu_support import WAIVER, Requirements
from .networks import overlaps
from .objects import (
    every,
    holds,
    is_quarantined,
    labels_of,
    name_of,
    node_patch,
    node_problem,
    rollout_problems,
    status_of,
    taint_keys,
)
from .settings import ClusterSettings, Words, numbers
from .task import Task
from .values import at, toleration_patches

Host = Mapping[str, Any]  # what the host reported, and its own variables


class Settings(ClusterSettings):
    method: Literal["auto", "kubeadm", "vcluster"]
    endpoint: str
    host_kubeconfig: str
    host_context: str
    tolerating: Words
    drain: bool


def standing(host: Host, node: Object | None, ca_cert: str) -> str:
    """`clean`, `unfinished` (a join of this cluster broke off), `member`, `orphan` (its Node is gone) or `foreign`."""
    if host["ca_cert"] and not certificates(host["ca_cert"]) & certificates(ca_cert):
        return "foreign"
    if host["ca_cert"] and host["joined"]:
        return "member" if node and _is_same_machine(host, node) else "orphan"
    if host["ca_cert"]:
        return "unfinished"
    return "foreign" if host["joined"] or host["kubelet_running"] else "clean"


def refusal(host: Host, node: Object | None, state: str) -> str:
    name, unasked = host["name"], "Set node_join_reset for this host to reset it, which ends every pod on it."
    if host["control_plane"] and state != "member":
        return f"{name} runs a control plane, which this role never resets."
    if state == "foreign" and not host["reset"]:
        return f"{name} belongs to another cluster ({host['server'] or 'a kubelet runs there'}). {unasked}"
    if node and not _is_same_machine(host, node) and holds(node, "Ready"):
        return f"Another machine is already the Ready node {name}. Set node_join_name for this host."
    if state == "orphan" and not host["reset"]:
        return f"{name} has joined this cluster, but has no Node of that name. Check node_join_name. {unasked}"
    return ""


def kubeadm_packages(host: Host, cluster_version: str) -> list[str]:
    """What a kubeadm join needs beside node_join_packages. Up to 1.31, kubeadm refuses a host without conntrack."""
    old = min(numbers(cluster_version), numbers(host["kubeadm_version"] or cluster_version)) < (1, 32)
    return ["containerd", "conntrack"] if old else ["containerd"]


def needs_containerd_config(host: Host, method: str) -> bool:
    """A configuration is written where there is none, a package's own, or one without the CRI. Others are kept."""
    config, installed = host["containerd_config"], "containerd" not in host["missing"]
    if config["has_nvidia_settings"]:
        return False
    if method == "vcluster":  # Its script installs containerd itself, but keeps a configuration that is there.
        return bool(config["disables_cri"] and installed)
    return bool(not installed or not config["exists"] or config["is_packaged"] or config["disables_cri"])


def refuse_mixture(hosts: Mapping[str, Host]) -> None:
    (first, model), *others = hosts.items()
    for alias, host in others:
        if differing := [name for name, value in host["common"].items() if value != model["common"][name]]:
            raise ReadinessError(f"{first} and {alias} differ in {differing[0]}. Give each group a play of its own.")


def plan_early(task: Task, settings: Settings) -> Object:
    """The hosts whose nodes are in quarantine, and which may therefore be down. It goes by the inventory alone."""
    nodes = (
        [node for node in _nodes(task.client).values() if is_quarantined(node)] if settings.state == "present" else []
    )
    known = {
        each["address"].lower(): name_of(node) for node in nodes for each in status_of(node).get("addresses") or []
    }
    known |= {name_of(node): name_of(node) for node in nodes}
    found = {}
    for alias, (stated, address) in task.given["hosts"].items():
        guesses = [stated] if stated else [alias, address, alias.partition(".")[0]]
        if name := next((known[each.lower()] for each in guesses if each.lower() in known), None):
            found[alias] = name
    return {"nodes": found}


def plan(task: Task, settings: Settings) -> Object:
    version, hosts = task.announce(), task.given["hosts"]
    refuse_mixture(hosts)
    target, nodes = tokens.target(task.client, settings.endpoint), _nodes(task.client)
    method = settings.method if settings.method != "auto" else _method(task, target, nodes)
    shared = {name for name, count in Counter(host["name"] for host in hosts.values()).items() if count > 1}
    planned = {}
    for alias, host in hosts.items():
        node = nodes.get(host["name"])
        state = standing(host, node, target.ca_cert)
        if settings.state == "absent":
            planned[alias] = _removal(task, host, node, state)
            continue
        problem = refusal(host, node, state)
        if host["name"] in shared:
            problem = f"Several hosts would be the node {host['name']}. Give each its own hostname or node_join_name."
        elif not problem and state != "member":
            problem = _obstacle(host, target, method, version) or _unsupported(task, host, method, version)
        joins = state != "member" and not problem
        if joins and host["has_nouveau"]:
            task.warnings.append(f"{host['name']} has loaded nouveau, which keeps NVIDIA's driver out. Blacklist it.")
        planned[alias] = {
            "refusal": problem,
            "join": joins,
            "reset": joins and state != "clean",
            "stale": joins and bool(node),
            "write_containerd_config": joins and needs_containerd_config(host, method),
            "packages": kubeadm_packages(host, version) if joins and method == "kubeadm" else [],
        }
    acting = any(each["join"] or (each["reset"] and method == "vcluster") for each in planned.values())
    release = "v" + ".".join(map(str, numbers(version)))
    named = {"kubeconfig": settings.host_kubeconfig, "context": settings.host_context}
    kubelet = task.client.find(url("configmaps", "kube-system", "kubelet-config")) or {}
    return {
        "hosts": planned,
        "method": method,
        "node_objects": {host["name"]: {"metadata": {"name": host["name"]}} for host in hosts.values()},
        "needs_token": acting and not task.check_mode,
        "ca_cert": target.ca_cert,
        "version": release,
        "systemd_cgroups": "cgroupDriver: cgroupfs" not in at(kubelet, "data.kubelet", ""),
        "cluster": task.reference,
        "host_cluster": named if any(named.values()) else at(task.earlier, "vcluster.host"),
    }


def unregistered(client: Client, names: Sequence[str]) -> list[str]:
    return [f"node {name} has not registered" for name in sorted(set(names) - _nodes(client).keys())]


def find_patches(task: Task, hosts: Sequence[Host], new: Sequence[str], tolerating: Sequence[str]) -> Object:
    """Return the labels and the taint that the nodes lack, and the tolerations that the essential Deployments lack."""
    nodes, patches = _nodes(task.client), []
    for host in (host for host in hosts if host["name"] in nodes):
        node, labels = nodes[host["name"]], {key: _label(value) for key, value in host["labels"].items()}
        # Only a node that has just joined is tainted, so that one which was released stays so.
        if host["uncertified"] and host["name"] in new and UNCERTIFIED_TAINT not in taint_keys(node):
            taints = [*at(node, "spec.taints", []), {"key": UNCERTIFIED_TAINT, "effect": "NoSchedule"}]
            patches.append(node_patch(node, labels, spec={"taints": taints}))
        elif not labels.items() <= labels_of(node).items():
            patches.append(node_patch(node, labels))
    # A tenant may taint its nodes itself, whatever this role was told.
    tainted = any(UNCERTIFIED_TAINT in taint_keys(node) for node in nodes.values())
    essential = tolerating if tainted or any(host["uncertified"] for host in hosts) else []
    tolerations = toleration_patches(("deployments", item) for item in _deployments(task.client, essential))
    return {"nodes": patches, "deployments": tolerations, "essential": essential}


def problems(client: Client, names: Sequence[str], deployments: Sequence[str]) -> list[str]:
    nodes = _nodes(client)
    awaited = [name for name in names if name not in nodes or not is_quarantined(nodes[name])]
    found = [node_problem(nodes[name]) if name in nodes else f"node {name} is gone" for name in awaited]
    return list(filter(None, found)) or [
        problem
        for item in _deployments(client, deployments)
        for problem in rollout_problems(client, "deployments", item)
    ]


def find_in_host_cluster(task: Task, cluster: Mapping[str, str], hosts: Sequence[Host]) -> Object:
    task.role, task.named = "node_join_host", cluster  # Errors then name node_join_host_kubeconfig.
    task.say(f"Host cluster: {task.client.target}")
    theirs = _nodes(task.client)
    return {"nodes": [x["name"] for x in hosts if x["name"] in theirs and _is_same_machine(x, theirs[x["name"]])]}


def evict(client: Client, names: Sequence[str]) -> list[str]:
    """Ask the nodes' pods to leave, and say which have not. A dead node's pods can never confirm that they ended."""
    return evict_from(client, {name for name, node in _nodes(client).items() if name in names and holds(node, "Ready")})


def _is_same_machine(host: Host, node: Object) -> bool:
    return at(status_of(node), "nodeInfo.machineID", "") in (host["machine_id"], "")


def _nodes(client: Client) -> dict[str, Object]:
    return {name_of(node): node for node in every(client, url("nodes"))}


def _method(task: Task, target: tokens.Target, nodes: Mapping[str, Object]) -> str:
    private = any(node["spec"].get("providerID", "").startswith("vcluster://") for node in nodes.values())
    tenant = at(task.earlier, "vcluster.kubeconfig") == task.reference["kubeconfig"]
    return "vcluster" if target.script_endpoint or private or tenant else "kubeadm"


def _obstacle(host: Host, target: tokens.Target, method: str, version: str) -> str:
    others = host["set_for"]["vcluster" if method == "kubeadm" else "kubeadm"]
    if unused := [name for name, is_set in others.items() if is_set]:
        return f"A {method} join has no use for {', '.join(unused)}. Unset that for {host['name']}."
    if method == "kubeadm" and numbers(host["kubelet_version"])[:2] > numbers(version)[:2]:
        return f"The kubelet on {host['name']} is {host['kubelet_version']}, newer than the cluster's {version}."
    kubeadm = host["kubeadm_version"] or version
    if method == "kubeadm" and numbers(kubeadm) < (1, 31) and "crictl" in host["missing"]:
        return f"kubeadm {kubeadm} needs crictl, which {host['name']} lacks. Install cri-tools there."
    if host["containerd_config"]["has_nvidia_settings"] and host["containerd_config"]["disables_cri"]:
        return f"containerd on {host['name']} disables the CRI plugin, and has NVIDIA's settings. Enable it by hand."
    address = {f"the address of {host['name']}": host["address"]} if host["address"] else {}
    found = [
        x for kind, cidr in target.networks.items() for x in overlaps({f"The cluster's {kind} range": cidr}, address)
    ]
    return f"{found[0]}. Make the cluster with other ranges." if found else ""


def _unsupported(task: Task, host: Host, method: str, version: str) -> str:
    """Where the GPU Operator is to follow. vCluster's script brings its own containerd."""
    if not (required := at(task.earlier, "gpu_operator.requirements")):
        return ""
    gaps = Requirements(**required).gaps(version, host["system"], host["runtime"] if method == "kubeadm" else "")
    blocking = [gap.text for gap in gaps if gap.blocks]
    return " ".join([f"{host['name']} is left as it is.", *blocking, WAIVER]) if blocking else ""


def _removal(task: Task, host: Host, node: Object | None, state: str) -> Object:
    ours = bool(node and _is_same_machine(host, node))
    if state == "foreign":
        task.warnings.append(f"{host['name']} belongs to another cluster, and is left as it is.")
    elif host["control_plane"]:
        task.warnings.append(f"{host['name']} runs the control plane, and is left as it is.")
        return {"refusal": "", "join": False, "reset": False, "stale": False}
    return {"refusal": "", "join": False, "reset": state not in ("clean", "foreign"), "stale": ours}


def _label(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _deployments(client: Client, names: Sequence[str]) -> list[Object]:
    return [item for item in every(client, url("deployments")) if name_of(item) in names] if names else []
