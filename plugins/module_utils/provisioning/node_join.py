"""The cluster's side of joining and removing hosts. Each step runs once, for all the hosts of the play."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client
from ..schedulers.kubernetes.api.editing import evict_from, update
from ..schedulers.kubernetes.fleet.nodes import UNCERTIFIED_TAINT
from . import access, tokens
from .authorities import certificates
from .gpu_support import WAIVER, Requirements
from .networks import overlaps
from .objects import (
    every,
    holds,
    is_quarantined,
    labels_of,
    name_of,
    node_problem,
    rollout_problems,
    status_of,
    taint_keys,
    url,
    url_of,
)
from .settings import ClusterSettings, Words, numbers
from .step import Step
from .values import at, tolerate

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


def refuse_mixture(hosts: Mapping[str, Host]) -> None:
    (first, model), *others = hosts.items()
    for alias, host in others:
        if differing := [name for name, value in host["common"].items() if value != model["common"][name]]:
            raise ReadinessError(f"{first} and {alias} differ in {differing[0]}. Give each group a play of its own.")


def find_quarantined(step: Step, settings: Settings) -> Object:
    """The hosts whose nodes are in quarantine, and which may therefore be down. It goes by the inventory alone."""
    nodes = (
        [node for node in _nodes(step.client).values() if is_quarantined(node)] if settings.state == "present" else []
    )
    known = {
        each["address"].lower(): name_of(node) for node in nodes for each in status_of(node).get("addresses") or []
    }
    known |= {name_of(node): name_of(node) for node in nodes}
    found = {}
    for alias, (stated, address) in step.given["hosts"].items():
        guesses = [stated] if stated else [alias, address, alias.partition(".")[0]]
        if name := next((known[each.lower()] for each in guesses if each.lower() in known), None):
            found[alias] = name
    return {"nodes": found}


def plan(step: Step, settings: Settings) -> Object:
    version, hosts = step.announce(), step.given["hosts"]
    refuse_mixture(hosts)
    target, nodes = tokens.target(step.client, settings.endpoint), _nodes(step.client)
    method = settings.method if settings.method != "auto" else _method(step, target, nodes)
    shared = {name for name, count in Counter(host["name"] for host in hosts.values()).items() if count > 1}
    planned = {}
    for alias, host in hosts.items():
        node = nodes.get(host["name"])
        state = standing(host, node, target.ca_cert)
        if settings.state == "absent":
            planned[alias] = _removal(step, host, node, state)
            continue
        problem = refusal(host, node, state)
        if host["name"] in shared:
            problem = f"Several hosts would be the node {host['name']}. Give each its own hostname or node_join_name."
        elif not problem and state != "member":
            problem = _obstacle(host, target, method, version) or _unsupported(step, host, method, version)
        joins = state != "member" and not problem
        planned[alias] = {
            "refusal": problem,
            "join": joins,
            "reset": joins and state != "clean",
            "stale": joins and bool(node),
            "packages": kubeadm_packages(host, version) if joins and method == "kubeadm" else [],
        }
    acting = any(each["join"] or (each["reset"] and method == "vcluster") for each in planned.values())
    release = "v" + ".".join(map(str, numbers(version)))
    kubelet = step.client.find(url("configmaps", "kube-system", "kubelet-config")) or {}
    return {
        "hosts": planned,
        "method": method,
        "seconds": settings.timeout,
        "needs_token": acting and not step.check_mode,
        "ca_cert": target.ca_cert,
        "version": release,
        "systemd_cgroups": "cgroupDriver: cgroupfs" not in at(kubelet, "data.kubelet", ""),
        "cluster": step.reference,
    }


def forget(step: Step, settings: Settings) -> None:
    """Deletes Nodes. A host that joined into an old one would inherit its labels, and miss the taint."""
    for name in step.given["nodes"]:
        if step.client.find(url("nodes", None, name)) and step.change(f"delete Node {name}"):
            step.client.delete(url("nodes", None, name))


def settle(step: Step, settings: Settings) -> None:
    client, hosts = step.client, {host["name"]: host for host in step.given["hosts"].values()}

    def absent() -> list[str]:
        return [f"node {name} has not registered" for name in sorted(hosts.keys() - _nodes(client).keys())]

    step.wait("the nodes to register", settings.timeout, absent)
    for name, node in _nodes(client).items():
        host = hosts.get(name, {})
        # Only a node that has just joined: one that was released stays so.
        taint = host.get("uncertified") and name in step.given["new"] and UNCERTIFIED_TAINT not in taint_keys(node)
        labels = {key: _label(value) for key, value in host.get("labels", {}).items()}
        if (taint or not labels.items() <= labels_of(node).items()) and step.change(f"mark node {name}"):
            update(client, url_of("nodes", node), partial(_mark, labels=labels, taint=bool(taint)))
    # A tenant may taint its nodes itself, whatever this role was told.
    tainted = any(UNCERTIFIED_TAINT in taint_keys(node) for node in _nodes(client).values())
    tainting = tainted or any(host["uncertified"] for host in hosts.values())
    if tainting:
        tolerate(step, [("deployments", item) for item in _essentials(client, settings)])

    def unready() -> list[str]:
        nodes = _nodes(client)
        awaited = [name for name in hosts if name not in nodes or not is_quarantined(nodes[name])]
        found = [node_problem(nodes[name]) if name in nodes else f"node {name} is gone" for name in awaited]
        essentials = _essentials(client, settings) if tainting else []
        return list(filter(None, found)) or [
            x for item in essentials for x in rollout_problems(client, "deployments", item)
        ]

    step.wait("the nodes to be ready", settings.timeout, unready)


def check_isolation(step: Step, settings: Settings) -> None:
    named = {"kubeconfig": settings.host_kubeconfig, "context": settings.host_context}
    if not any(named.values()) and not (named := at(step.earlier, "vcluster.host")):
        return
    found = access.resolve(named, step.environ)
    step.secrets += found.secrets
    client = found.client()
    step.say(f"Host cluster: {client.target}")
    theirs, hosts = _nodes(client), step.given["hosts"].values()
    if seen := [host["name"] for host in hosts if (node := theirs.get(host["name"])) and _is_same_machine(host, node)]:
        raise ReadinessError(
            f"Private nodes must not appear in the host cluster, but {client.target} has {some(seen)}."
        )


def drain(step: Step, settings: Settings) -> None:
    client, nodes = step.client, _nodes(step.client)
    names = [name for name in step.given["nodes"] if name in nodes]
    if not names or not settings.drain or not step.change(f"drain {some(names)}"):
        return
    for name in names:  # all of them first, or pods would only move from one to the next
        update(client, url("nodes", None, name), lambda node: node["spec"].update(unschedulable=True))
    # A dead node's pods can never confirm that they ended.
    alive = {name for name in names if holds(nodes[name], "Ready")}
    step.wait(
        "the nodes to drain (node_join_drain=false skips it)", settings.timeout, lambda: evict_from(client, alive)
    )


def _is_same_machine(host: Host, node: Object) -> bool:
    return at(status_of(node), "nodeInfo.machineID", "") in (host["machine_id"], "")


def _nodes(client: Client) -> dict[str, Object]:
    return {name_of(node): node for node in every(client, url("nodes"))}


def _method(step: Step, target: tokens.Target, nodes: Mapping[str, Object]) -> str:
    private = any(node["spec"].get("providerID", "").startswith("vcluster://") for node in nodes.values())
    tenant = at(step.earlier, "vcluster.kubeconfig") == step.reference["kubeconfig"]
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
    address = {f"the address of {host['name']}": host["address"]} if host["address"] else {}
    found = [
        x for kind, cidr in target.networks.items() for x in overlaps({f"The cluster's {kind} range": cidr}, address)
    ]
    return f"{found[0]}. Make the cluster with other ranges." if found else ""


def _unsupported(step: Step, host: Host, method: str, version: str) -> str:
    """Where the GPU Operator is to follow. vCluster's script brings its own containerd."""
    if not (required := at(step.earlier, "gpu_operator.requirements")):
        return ""
    gaps = Requirements(**required).gaps(version, host["system"], host["runtime"] if method == "kubeadm" else "")
    blocking = [gap.text for gap in gaps if gap.blocks]
    return " ".join([f"{host['name']} is left as it is.", *blocking, WAIVER]) if blocking else ""


def _removal(step: Step, host: Host, node: Object | None, state: str) -> Object:
    ours = bool(node and _is_same_machine(host, node))
    if state == "foreign":
        step.warnings.append(f"{host['name']} belongs to another cluster, and is left as it is.")
    elif host["control_plane"]:
        step.warnings.append(f"{host['name']} runs the control plane, and is left as it is.")
        return {"refusal": "", "join": False, "reset": False, "stale": False}
    return {"refusal": "", "join": False, "reset": state not in ("clean", "foreign"), "stale": ours}


def _label(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _mark(node: Object, labels: Mapping[str, str], taint: bool) -> None:
    node["metadata"]["labels"] = labels_of(node) | dict(labels)
    if taint and UNCERTIFIED_TAINT not in taint_keys(node):
        node["spec"].setdefault("taints", []).append({"key": UNCERTIFIED_TAINT, "effect": "NoSchedule"})


def _essentials(client: Client, settings: Settings) -> list[Object]:
    return [item for item in every(client, url("deployments")) if name_of(item) in settings.tolerating]
