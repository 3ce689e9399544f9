"""Names GPU models, and sorts a fleet's nodes by them, so that like is tested with like."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..documents.hardware import Gpus
from ..model.nodes import Node
from ..vendors import Vendor

_BRAND = re.compile(r"^(amd-|instinct-|nvidia-|tesla-|geforce-|quadro-)+")


def architecture_of(product: str, gpus: Gpus) -> str | None:
    """`product` has hyphens for spaces."""
    words = _BRAND.sub("", gpus.aliases.get(product, product).lower()).split("-")
    # An RTX card's model is in the words that follow: RTX-PRO-6000, RTX-A6000.
    return "".join(words[: 3 if words[:2] == ["rtx", "pro"] else 2 if words[0] == "rtx" else 1]) or None


def vendor_of(nodes: Sequence[Node]) -> Vendor:
    """Return the maker of most of their GPUs."""
    counts = Counter(node.vendor for node in nodes if node.vendor)
    return counts.most_common(1)[0][0] if counts else "nvidia"


def by_model(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    """Largest first. A model is named by its architecture, or by its product where the fleet has several of one."""
    usual, vendors = vendor_of(nodes), defaultdict[str, list[Node]](list)
    for node in nodes:
        vendors[node.vendor or usual].append(node)
    if len(vendors) < 2:
        return _by_model_of_one_vendor(nodes)
    models = [
        (vendor if name == "unknown" else name, alike)
        for vendor, own in vendors.items()
        for name, alike in _by_model_of_one_vendor(own).items()
    ]
    return dict(sorted(models, key=lambda item: -len(item[1])))


def _by_model_of_one_vendor(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    architectures = Counter(node.architecture for node in nodes if node.architecture)
    if not architectures:
        return {"unknown": list(nodes)}
    products: dict[str | None, Counter[str]] = defaultdict(Counter)
    for node in nodes:
        if node.product and not node.partitioning:  # which changes the product's name
            products[node.architecture][node.product] += 1
    models = defaultdict(list)
    # A node whose labels say less than the others' is taken to be of the usual kind.
    for node in nodes:
        architecture = node.architecture or architectures.most_common(1)[0][0]
        known = products[architecture]
        if len(known) > 1:
            models[node.product if node.product and node.product in known else known.most_common(1)[0][0]].append(node)
        else:
            models[architecture].append(node)
    return dict(sorted(models.items(), key=lambda item: -len(item[1])))
