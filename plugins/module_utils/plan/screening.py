"""Decides which targeted nodes can be tested, and what the state of each other one means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..documents.expectation import Expectation
from ..documents.target import Target
from ..errors import counted, some
from ..model.nodes import Exclusion, Node, Verdict
from ..reasons import HARDWARE
from .fleet import Discovery, Fleet, Screened

T = TypeVar("T")
MIXED = "mixed"


def most_common(values: Iterable[T]) -> T:
    """Ties go to the value met first."""
    return Counter(values).most_common(1)[0][0]


def screen(
    fleet: Fleet,
    found: Discovery,
    target: Target,
    expect: Expectation,
    gpus_asked: int | None,
    among: list[Node] | None = None,
) -> Screened:
    """`gpus_asked` is the largest gpusPerNode, if every category sets one. `among` are the nodes of one model."""
    nodes = among or found.gpu_nodes
    known = [node.architecture for node in nodes if node.architecture]
    screened = Screened(_platform(found.gpu_nodes), most_common(known) if known else "unknown", nodes)
    _find_absent(screened, found, target, expect)
    screened.exclude(_other_model(node, screened.architecture) for node in screened.eligible)
    screened.exclude(map(_partitioned, screened.eligible))
    fleet.exclude_unfit(screened, target)
    if expect.gpus_per_node:
        _hold_to_expected_gpus(screened, nodes, expect.gpus_per_node)
    else:
        _find_odd_counts(screened)
    _even_out(screened, gpus_asked)
    return screened


def _platform(nodes: Sequence[Node]) -> str:
    platforms = {node.platform for node in nodes}
    return MIXED if len(platforms) > 1 else next(iter(platforms), "unknown")


def _find_absent(screened: Screened, found: Discovery, target: Target, expect: Expectation) -> None:
    """Nodes that the user named, in the target or the expectation, and that are not among the GPU nodes."""
    present = {node.name for node in found.gpu_nodes}
    targeted = {node.name for node in found.targeted}
    expected = set(expect.node_names)
    for name in sorted({*target.node_names, *expected} - present):
        if name not in found.joined:
            reason, message = "NotJoined", "is not in the cluster. Join it, or correct its name."
        elif name in targeted:
            reason, message = "NoGPU", found.no_gpu
        elif name in expected:
            reason, message = "NotTargeted", "does not match the target. Check its labels."
        else:
            continue  # nodeNames is one filter among several
        screened.excluded.append(Exclusion(name, "untested", reason, message))
    if missing := sorted(expected - present):
        screened.shortfalls.append(f"Expected GPU nodes are missing: {some(missing)}.")
    elif isinstance(expect.nodes, int) and len(present) < expect.nodes:
        screened.shortfalls.append(
            f"Expected {counted(expect.nodes, 'GPU node')}, but found {len(present)}. "
            "The rest never joined, show no GPU, or do not match spec.target."
        )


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


def _hold_to_expected_gpus(screened: Screened, nodes: Sequence[Node], expected: int) -> None:
    if short := [node.name for node in nodes if node.gpus < expected]:
        screened.shortfalls.append(f"Expected {counted(expected, 'GPU')} per node, but found fewer on {some(short)}.")
    verdict: Verdict = "failed" if len(short) < len(nodes) else "untested"
    reason = HARDWARE if verdict == "failed" else "FewerGPUsThanExpected"
    screened.exclude(
        Exclusion(
            node.name,
            verdict,
            reason,
            f"has {counted(node.gpus, 'GPU')}, and {expected} were expected.",
            "reboot" if verdict == "failed" else None,
        )
        for node in screened.eligible
        if node.gpus < expected
    )


def _even_out(screened: Screened, gpus_asked: int | None) -> None:
    """A job takes the same number of GPUs on each node."""
    counts = sorted((node.gpus for node in screened.eligible), reverse=True)
    if not counts or (gpus_asked and gpus_asked > counts[0]):
        return  # planning refuses a gpusPerNode that no node has
    needed = gpus_asked or most_common(counts)
    advice = f"and the checks use {needed} per node. Certify it in a run of its own, with certify_nodes."
    screened.exclude(
        Exclusion(node.name, "untested", "DifferentGPUCount", f"has {counted(node.gpus, 'GPU')}, {advice}")
        for node in screened.eligible
        if node.gpus < needed or (node.gpus > needed and not gpus_asked)
    )


def _find_odd_counts(screened: Screened) -> None:
    most: dict[tuple[str | None, str | None], int] = {}
    for node in screened.eligible:
        most[node.product, node.instance_type] = max(node.gpus, most.get((node.product, node.instance_type), 0))
    screened.exclude(_odd_count(node, most[node.product, node.instance_type]) for node in screened.eligible)


def _odd_count(node: Node, most_alike: int) -> Exclusion | None:
    """A GPU that was lost before boot is missing from the node's own labels too. Only its peers give it away."""
    if node.gpus == most_alike or node.gpus.bit_count() == 1:  # machines come with 1, 2, 4, 8 or 16
        return None
    message = (
        f"has {counted(node.gpus, 'GPU')}, and nodes of its kind have {most_alike}. Check {node.smi} there; "
        "certify_expect.gpus_per_node settles which is right."
    )
    return Exclusion(node.name, "suspect", HARDWARE, message)
