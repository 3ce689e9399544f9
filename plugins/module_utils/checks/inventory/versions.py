"""Holds each node's ports, links and versions against those of the other nodes with its GPUs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ...model.assessment import Assessment, Details, Inventory, Symptom, gpu_name
from ..shared.probe_comparison import Assessed
from . import gpu_state, ports


def find_differences(jobs: Assessed) -> list[Assessment]:
    differences: dict[str, list[Symptom]] = defaultdict(list)
    for model in {found.model for _, found in jobs if found.inventory and found.model}:
        nodes = {node: found.inventory for node, found in jobs if found.inventory and found.model == model}
        for symptom in (*ports.compare(nodes), *_versions(nodes)):
            differences[symptom.node].append(symptom)
    return [found.showing(differences[node]) for node, found in jobs]


def _versions(nodes: Mapping[str, Inventory]) -> Iterator[Symptom]:
    """Another version is a warning. Fewer lanes or NVLinks than most have are a fault."""
    facts = [(node, *fact) for node, own in nodes.items() for fact in _facts(own)]
    values: dict[str, Counter[str | int]] = defaultdict(Counter)
    for _, kind, _, _, value in facts:
        values[kind][value] += 1
    for node, kind, gpu, owner, value in facts:
        (usual, count), total = values[kind].most_common(1)[0], values[kind].total()
        what = kind.partition(" of ")[0]
        if isinstance(value, int) and isinstance(usual, int):
            if value < usual and 2 * count > total:
                uuid = next(each.uuid for each in nodes[node].gpus if each.index == gpu)
                details = Details(uuid, advice=gpu_state.FIRST_CHECKS["pcie" if "PCIe" in what else "nvlink"])
                message = f"{owner} has {value} {what}, where its peers have {usual}."
                yield Symptom(node, message, "reboot", gpu, details=details)
        elif value != usual:
            yield Symptom(node, f"{owner} has {what} {value}, where {count} of {total} have {usual}.", gpu=gpu)


def _facts(own: Inventory) -> Iterator[tuple[str, int | None, str, str | int]]:
    """Each has its kind, its GPU, its owner's name and its value."""
    if own.driver:
        yield "driver", None, "It", own.driver
    for gpu in own.gpus:
        # A machine's slots may differ by design, so each is held against the same slot of the others.
        known = {"VBIOS": gpu.vbios or None, f"PCIe lanes of {gpu.index}": gpu.lanes, "NVLinks up": gpu.nvlinks}
        name = gpu_name(gpu.index, gpu.uuid)
        yield from ((kind, gpu.index, name, value) for kind, value in known.items() if value is not None)
    for port in (port for port in own.ports if port.firmware):
        yield f"firmware of {port.model}", None, f"NIC {port.name}", port.firmware
