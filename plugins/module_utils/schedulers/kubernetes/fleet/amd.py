"""Reads what AMD's device plugin, node labeller and GPU Operator put on a Node object."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ....documents.catalog import Catalog

AMD_GPU = "amd.com/gpu"
_PARTITION_RESOURCE = re.compile(r"amd\.com/([a-z]px_nps\d)")  # under the plugin's `mixed` naming


def shows_gpus(labels: Mapping[str, str], resources: Mapping[str, int], catalog: Catalog) -> bool:
    return (
        any(amount for name, amount in resources.items() if name == AMD_GPU or _PARTITION_RESOURCE.fullmatch(name))
        or any(labels.get(label) == "true" for label in catalog.amd.labels.presence)
        or product_of(labels, catalog) is not None
    )


def product_of(labels: Mapping[str, str], catalog: Catalog) -> str | None:
    """The PCI ID comes first, since the name is the board's: an MI350X is called MI350 OAM there."""
    names = catalog.amd.labels
    product = catalog.cards.amd_product(labels.get(names.device_id, "")) or labels.get(names.product, "")
    return re.sub("[ _]", "-", product) or None


def partitioning_of(labels: Mapping[str, str], resources: Mapping[str, int], catalog: Catalog) -> str | None:
    offered = [found[1] for name, amount in resources.items() if amount and (found := _PARTITION_RESOURCE.match(name))]
    modes = [mode.partition("_")[0].upper() for mode in [*offered, labels.get(catalog.amd.labels.partition, "")]]
    return next((f"{mode} partitioning" for mode in modes if mode not in ("", "SPX")), None)


def maintenance_of(taints: Sequence[Mapping[str, Any]], catalog: Catalog) -> str:
    """Return what the GPU Operator is doing to the node, in words that read on from its name."""
    known = catalog.amd.taints
    return next((f"{known[each['key']]} (taint {each['key']})" for each in taints if each["key"] in known), "")
