"""Decides which targeted nodes can be tested, and what the state of each other one means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from ..documents.expectation import Expectation
from ..documents.standards import Action
from ..documents.target import Target
from ..errors import counted, some
from ..reasons import NODE_GONE
from ..schedulers.kubernetes.fleet.discovery import Discovery
from ..schedulers.kubernetes.fleet.nodes import GPU, Node

T = TypeVar("T")
Verdict = Literal["passed", "failed", "suspect", "untested"]
HARDWARE = "HardwareFailureDetected"
MIXED = "mixed"
CORDON_TAINT = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True)
class Exclusion:
    node: str
    verdict: Verdict
    reason: str
    message: str  # reads on from the node's name
    action: Action | None = None


@dataclass
class Fleet:
    platform: str
    architecture: str
    eligible: list[Node]
    excluded: list[Exclusion] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)  # against certify_expect; each fails the run
    notes: list[str] = field(default_factory=list)

    def exclude(self, exclusions: Iterable[Exclusion | None]) -> None:
        found = [exclusion for exclusion in exclusions if exclusion]
        names = {exclusion.node for exclusion in found}
        self.excluded += found
        self.eligible = [node for node in self.eligible if node.name not in names]


def most_common(values: Iterable[T]) -> T:
    """Ties go to the value met first."""
    return Counter(values).most_common(1)[0][0]


def screen(
    found: Discovery, target: Target, expect: Expectation, gpus_asked: int | None, among: list[Node] | None = None
) -> Fleet:
    """`gpus_asked` is the largest gpusPerNode, if every category sets one. `among` are the nodes of one model."""
    nodes = among or found.gpu_nodes
    known = [node.architecture for node in nodes if node.architecture]
    fleet = Fleet(_platform(found.gpu_nodes), most_common(known) if known else "unknown", nodes)
    _note_blind_spots(fleet)
    _find_absent(fleet, found, target, expect)

    if not any(selector.key == CORDON_TAINT for selector in target.taint_selectors):
        fleet.exclude(map(_cordoned, fleet.eligible))
    fleet.exclude(_other_model(node, fleet.architecture) for node in fleet.eligible)
    fleet.exclude(map(_partitioned, fleet.eligible))
    fleet.exclude(map(_departed, fleet.eligible))
    # A fault that every node shares points at the cluster, so it blames none of them.
    some_ready = any(node.ready for node in nodes)
    fleet.exclude(_not_ready(node, some_ready) for node in fleet.eligible if node.ready is False)
    offered = any(node.gpus for node in fleet.eligible)
    shared = len(fleet.eligible) > 1 and all(node.gpus < node.gpus_installed for node in fleet.eligible)
    fleet.exclude(_short_of_gpus(node, offered, shared) for node in fleet.eligible)
    fleet.exclude(map(_silent, fleet.eligible))
    _agree_on_claims(fleet)
    if expect.gpus_per_node:
        _hold_to_expected_gpus(fleet, nodes, expect.gpus_per_node)
    else:
        _find_odd_counts(fleet)
    _even_out(fleet, gpus_asked)
    return fleet


def _platform(nodes: Sequence[Node]) -> str:
    platforms = {node.platform for node in nodes}
    return MIXED if len(platforms) > 1 else next(iter(platforms), "unknown")


def _note_blind_spots(fleet: Fleet) -> None:
    if fleet.platform == "onprem" and any(node.provider == "vcluster" for node in fleet.eligible):
        fleet.notes.append("vcluster:// provider IDs hide the platform. If it is not onprem, set certify_platform.")
    if unnamed := [node.name for node in fleet.eligible if not node.architecture]:
        fleet.notes.append(f"No label names the GPU model of {some(unnamed)}. GPU Feature Discovery adds one.")


def _find_absent(fleet: Fleet, found: Discovery, target: Target, expect: Expectation) -> None:
    """Nodes that the user named, in the target or the expectation, and that are not among the GPU nodes."""
    present = {node.name for node in found.gpu_nodes}
    targeted = {node.name for node in found.targeted}
    expected = set(expect.node_names)
    for name in sorted({*target.node_names, *expected} - present):
        if name not in found.joined:
            reason, message = "NotJoined", "is not in the cluster. Join it, or correct its name."
        elif name in targeted:
            reason, message = "NoGPU", f"has no {GPU} and no GPU label. Check its GPUs and the GPU Operator."
        elif name in expected:
            reason, message = "NotTargeted", "does not match the target. Check its labels."
        else:
            continue  # nodeNames is one filter among several
        fleet.excluded.append(Exclusion(name, "untested", reason, message))
    if missing := sorted(expected - present):
        fleet.shortfalls.append(f"Expected GPU nodes are missing: {some(missing)}.")
    elif isinstance(expect.nodes, int) and len(present) < expect.nodes:
        fleet.shortfalls.append(
            f"Expected {counted(expect.nodes, 'GPU node')}, but found {len(present)}. "
            "The rest never joined, show no GPU, or do not match spec.target."
        )


def _cordoned(node: Node) -> Exclusion | None:
    if not node.cordoned or node.quarantined:
        return None
    message = f"is cordoned. Uncordon it, or select the taint {CORDON_TAINT} in spec.target.taintSelectors."
    return Exclusion(node.name, "untested", "Cordoned", message)


def _other_model(node: Node, architecture: str) -> Exclusion | None:
    if node.architecture in (None, architecture):
        return None
    message = f"has {node.architecture} GPUs, and most nodes have {architecture}. Select it in a run of its own."
    return Exclusion(node.name, "untested", "DifferentGPU", message)


def _partitioned(node: Node) -> Exclusion | None:
    if not node.partitioning:
        return None
    message = f"has {node.partitioning} on, and NCCL needs whole GPUs. Turn {node.partitioning} off while certifying."
    return Exclusion(node.name, "untested", "GPUsPartitioned", message)


def _departed(node: Node) -> Exclusion | None:
    message = f"{node.departure}. That says nothing of its hardware."
    return Exclusion(node.name, "untested", NODE_GONE, message) if node.departure else None


def _not_ready(node: Node, others_ready: bool) -> Exclusion:
    state = f"is NotReady ({node.ready_detail})" if node.ready_detail else "is NotReady"
    if others_ready:
        return Exclusion(node.name, "failed", HARDWARE, f"{state}. Check its kubelet, power and network.")
    message = f"{state}, as is every targeted node. Check the cluster's network plugin and kubelets."
    return Exclusion(node.name, "untested", "NotReady", message)


def _short_of_gpus(node: Node, others_offer: bool, shared: bool) -> Exclusion | None:
    if node.gpus < node.gpus_installed and others_offer:
        message = f"offers {node.gpus} of its {counted(node.gpus_installed, 'GPU')}."
        plugin = "DRA driver" if node.gpus_by_claim else "device plugin"
        if shared:
            advice = f"Every node lacks some, so look first at what they share, such as the {plugin}'s settings."
            return Exclusion(node.name, "suspect", HARDWARE, f"{message} {advice}")
        return Exclusion(node.name, "failed", HARDWARE, f"{message} Check nvidia-smi and the {plugin} there.", "reboot")
    if node.gpus:
        return None
    message = f"offers no {GPU}. Check that the NVIDIA driver and its device plugin or DRA driver are running there."
    return Exclusion(node.name, "untested", "NoAllocatableGPU", message)


def _silent(node: Node) -> Exclusion | None:
    return None if node.ready else Exclusion(node.name, "untested", "NotReady", "has no Ready condition yet.")


def _agree_on_claims(fleet: Fleet) -> None:
    """The pods of a job all ask for their GPUs in the same way."""
    ways = {True: "DRA claims", False: GPU}
    usual = most_common([node.gpus_by_claim for node in fleet.eligible] or [False])
    message = f"offers its GPUs as {ways[not usual]}, and most nodes as {ways[usual]}. Certify it in a run of its own."
    fleet.exclude(
        Exclusion(node.name, "untested", "DifferentGPU", message)
        for node in fleet.eligible
        if node.gpus_by_claim != usual
    )


def _hold_to_expected_gpus(fleet: Fleet, nodes: Sequence[Node], expected: int) -> None:
    if short := [node.name for node in nodes if node.gpus < expected]:
        fleet.shortfalls.append(f"Expected {counted(expected, 'GPU')} per node, but found fewer on {some(short)}.")
    verdict: Verdict = "failed" if len(short) < len(nodes) else "untested"
    reason = HARDWARE if verdict == "failed" else "FewerGPUsThanExpected"
    fleet.exclude(
        Exclusion(
            node.name,
            verdict,
            reason,
            f"has {counted(node.gpus, 'GPU')}, and {expected} were expected.",
            "reboot" if verdict == "failed" else None,
        )
        for node in fleet.eligible
        if node.gpus < expected
    )


def _even_out(fleet: Fleet, gpus_asked: int | None) -> None:
    """A job takes the same number of GPUs on each node."""
    counts = sorted((node.gpus for node in fleet.eligible), reverse=True)
    if not counts or (gpus_asked and gpus_asked > counts[0]):
        return  # planning refuses a gpusPerNode that no node has
    needed = gpus_asked or most_common(counts)
    advice = f"and the checks use {needed} per node. Certify it in a run of its own, with certify_nodes."
    fleet.exclude(
        Exclusion(node.name, "untested", "DifferentGPUCount", f"has {counted(node.gpus, 'GPU')}, {advice}")
        for node in fleet.eligible
        if node.gpus < needed or (node.gpus > needed and not gpus_asked)
    )


def _find_odd_counts(fleet: Fleet) -> None:
    most: dict[tuple[str | None, str | None], int] = {}
    for node in fleet.eligible:
        most[node.product, node.instance_type] = max(node.gpus, most.get((node.product, node.instance_type), 0))
    fleet.exclude(_odd_count(node, most[node.product, node.instance_type]) for node in fleet.eligible)


def _odd_count(node: Node, most_alike: int) -> Exclusion | None:
    """A GPU that was lost before boot is missing from the node's own labels too. Only its peers give it away."""
    if node.gpus == most_alike or node.gpus.bit_count() == 1:  # machines come with 1, 2, 4, 8 or 16
        return None
    message = (
        f"has {counted(node.gpus, 'GPU')}, and nodes of its kind have {most_alike}. Check nvidia-smi there; "
        "certify_expect.gpus_per_node settles which is right."
    )
    return Exclusion(node.name, "suspect", HARDWARE, message)
