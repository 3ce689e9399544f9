"""Picks the targeted nodes out of a cluster's, and explains an empty pick."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ....documents.catalog import Catalog
from ....documents.tailoring import in_order
from ....documents.target import Target
from ....errors import counted, some
from ....plan.fleet import Discovery
from .nics import offered
from .nodes import GPU, as_kube_nodes, read_node
from .survey import Survey

_SELECTOR = "selector, in certify_node_selector or spec.target.nodeSelector"


def discover(
    objects: Iterable[Mapping[str, Any]],
    target: Target,
    catalog: Catalog,
    platform: str | None = None,
    rack_label: str | None = None,
    survey: Survey | None = None,
    keep_labels: Iterable[str] = (),
) -> Discovery:
    """The nodes keep the labels in `keep_labels`, and those that the catalog packs groups by."""
    found = Discovery(no_gpu=f"has no {GPU} and no GPU label. Check its GPUs and the GPU Operator.")
    survey, label_values = survey or Survey(), defaultdict[str, set[str]](set)
    kept = {*keep_labels, *(each.topology_key for each in in_order(catalog.overrides) if each.topology_key)}
    for raw in objects:
        found.joined.add(raw["metadata"]["name"])
        labels = raw["metadata"].get("labels") or {}
        for key in target.node_selector.keys() & labels.keys():
            label_values[key].add(labels[key])
        if target.matches(raw):
            claimable = survey.devices_of(raw["metadata"]["name"])
            found.targeted.append(read_node(raw, catalog, platform, rack_label, claimable, kept))
    found.targeted.sort(key=lambda node: node.name)
    found.nics = list(offered(as_kube_nodes(found.gpu_nodes), catalog.fabrics))
    found.why_empty = "" if found.gpu_nodes else _why_no_gpu_nodes(found, target, label_values)
    return found


def _why_no_gpu_nodes(found: Discovery, target: Target, label_values: Mapping[str, set[str]]) -> str:
    if not found.joined:
        return "No node matches the target: the cluster has no nodes. Join the GPU nodes first."
    if found.targeted:
        return (
            f"No GPU node matches the target: none of {some(node.name for node in found.targeted)} has {GPU} or a GPU "
            "label. Install the GPU Operator or the NVIDIA device plugin, or correct spec.target."
        )
    start = f"No node matches the target, of {counted(len(found.joined), 'node')} in the cluster"
    for key, wanted in target.node_selector.items():
        values = label_values.get(key)
        if not values:
            source = " It comes from the GPU Operator's GPU Feature Discovery." if key.startswith("nvidia.com/") else ""
            return f"{start}: none has the label {key}.{source} Add the label, or correct the {_SELECTOR}."
        if wanted not in values:
            return f"{start}: {key} is {some(sorted(values))}, not {wanted}. Correct the {_SELECTOR}."
    if target.node_names and not found.joined.intersection(target.node_names):
        return f"{start}: they are {some(sorted(found.joined))}. Correct certify_nodes or spec.target.nodeNames."
    return f"{start}: none meets all the filters at once. Loosen them."
