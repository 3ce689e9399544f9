"""What catalog/hosts/facts.py says of a host's AMD GPUs."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...documents.catalog import Catalog
from ...errors import ReadinessError
from ...logs.amd_smi import AmdGpu, read_gpus, read_listing
from ...model.nodes import Node
from ...plan.models import architecture_of
from ...plan.screening import most_common


@dataclass(frozen=True)
class AmdFacts:
    """Each pair is the exit code and the output of amd-smi."""

    static: tuple[int, str]
    device_ids: Sequence[str]  # of all AMD's devices on the PCI bus
    partition: tuple[int, str] = (1, "")
    users: Sequence[str] = ()

    @property
    def trouble(self) -> str:
        return self._read()[1]

    def complete(self, node: Node, catalog: Catalog) -> Node:
        """Return the node with these GPUs. An integrated GPU beside them does not count."""
        gpus, cards = self._read()[0], catalog.cards
        on_the_bus = [each for each in self.device_ids if cards.amd_product(each)]
        gpus = [gpu for gpu in gpus if cards.amd_product(gpu.device_id)] or gpus
        if not gpus:
            return replace(node, vendor="amd" if on_the_bus else None, gpus_installed=len(on_the_bus))
        product = most_common(cards.amd_product(gpu.device_id) or gpu.name for gpu in gpus).replace(" ", "-")
        mode = next((gpu.partition for gpu in gpus if gpu.partition not in (None, "SPX")), None)
        identity = {"gpuProduct": product, "driverLabel": gpus[0].driver, "gpuCount": str(len(gpus))}
        return replace(
            node,
            vendor="amd",
            product=product or None,
            architecture=architecture_of(product, catalog.gpus),
            gpus=len(gpus),
            gpus_installed=max(len(gpus), on_the_bus.count(gpus[0].device_id)),
            driver=gpus[0].driver,
            partitioning=mode and f"{mode} partitioning",
            identity=node.identity | {name: value for name, value in identity.items() if value},
        )

    def _read(self) -> tuple[list[AmdGpu], str]:
        """Return the GPUs, or else why there are none."""
        code, said = self.static
        if code:
            return [], " ".join(said.split())[:200].rstrip(".") or f"amd-smi exits with code {code}"
        try:
            listings = {"static": read_listing(said)}
        except ReadinessError as error:
            return [], f"amd-smi cannot be read: {error}"
        with contextlib.suppress(ReadinessError):  # the inventory asks again, and then it counts
            listings["partition"] = read_listing(self.partition[1])
        return read_gpus(listings), ""
