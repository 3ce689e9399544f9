"""Compares a node's inventory with the one before the load."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...documents.standards import Action
from ...model.assessment import Details, Inventory, Symptom, gpu_name
from ...model.plan import Plan
from ...model.results import JobResult
from ..shared.links import find_link_errors
from ..shared.probe_comparison import assessment_of, reassessed
from ..shared.symptoms import of_link

# Any other counter that grows is a warning.
_FAILING: dict[str, Action] = {
    "uncorrectable ECC errors": "reset",
    "remapped rows": "reset",
    "retired pages": "reset",
    "microseconds of hardware slowdown": "replace",
}


def unseen(before: Inventory, after: Inventory) -> str | None:
    """The kernel keeps only so much of its log, and drops the oldest lines."""
    if not (before.log_span and after.log_span) or after.log_span[0] <= before.log_span[1]:
        return None
    return "Its kernel log has lost lines since the last inventory, and Xids may be among them. Raise log_buf_len."


def changes(node: str, before: Inventory, after: Inventory) -> Iterator[Symptom]:
    gpus, ports = {gpu.uuid: gpu for gpu in after.gpus}, {port.name: port for port in after.ports}
    # A job that takes only some of a node's GPUs may get others the next time.
    fewer = 0 < len(after.gpus) < len(before.gpus)
    for old in before.gpus:
        name, details = gpu_name(old.index, old.uuid), Details(old.uuid)
        if new := gpus.get(old.uuid):
            for growth, action in _growth(old.counters, new.counters):
                yield Symptom(node, f"{name}: {growth}", action, old.index, details=details)
        elif fewer:
            yield Symptom(node, f"{name} vanished under load.", "reboot", old.index, details=details)
    for was in (port for port in before.ports if port.state == "ACTIVE"):
        now, name = ports.get(was.name), f"NIC {was.name}"
        if now and (now.state != "ACTIVE" or now.gbps < was.gbps):
            message = (
                f"{name} was up at {was.gbps:g} Gb/s before the load, and is {now.state} at {now.gbps:g} after it."
            )
            yield of_link(node, was.name, message)
        yield from find_link_errors(node, was.name, was.counters, now.counters if now else {})


def _growth(before: Mapping[str, int], after: Mapping[str, int]) -> Iterator[tuple[str, Action | None]]:
    for name, count in after.items():
        if count > before.get(name, count):
            yield f"its count of {name} rose from {before[name]} to {count} under load.", _FAILING.get(name)


def before_and_after_load(plan: Plan, results: list[JobResult], before: dict[str, Inventory]) -> list[JobResult]:
    """Holds each inventory against the node's last one, which it then replaces in `before`."""
    held = []
    for result in results:
        found, node = assessment_of(result), result.nodes(plan)[0]
        if found.inventory and not found.gap:
            if node in before:
                grown, gap = changes(node, before[node], found.inventory), unseen(before[node], found.inventory)
                result = reassessed(result, replace(found.showing(grown), gap=gap))
            before[node] = found.inventory
        held.append(result)
    return held
