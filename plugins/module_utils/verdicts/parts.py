"""Tells which part of a node a symptom is of, in the terms that its vendor asks for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..documents.standards import Action
from ..logs.xid import slot
from ..model.assessment import InstalledGpu, Inventory, Symptom


@dataclass(frozen=True)
class Part:
    """Whatever is not known is None."""

    kind: Literal["GPU", "NIC", "NVSwitch"]
    name: str | None = None  # a GPU's number, or a NIC's device
    model: str | None = None
    serial: str | None = None
    uuid: str | None = None
    guid: str | None = None
    port: int | None = None
    pci: str | None = None

    @property
    def place(self) -> tuple[object, ...]:
        """Equal for one part, however much each symptom tells of it."""
        return self.kind, slot(self.pci or "") or self.uuid or self.name, self.port

    def __str__(self) -> str:
        known = {"serial": self.serial, "GUID": self.guid, "port": self.port, "PCI": self.pci}
        facts = ", ".join(f"{name} {value}" for name, value in known.items() if value)
        return " ".join(filter(None, [self.kind, self.name, facts and f"({facts})"]))


def part_of(symptom: Symptom, inventories: Sequence[Inventory]) -> Part | None:
    """`inventories` are its node's. None if the symptom is of no one part."""
    details = symptom.details
    if symptom.nic:
        return _nic(symptom.nic, inventories)
    if details.switch:
        return Part("NVSwitch", pci=details.pci or None)
    if symptom.gpu is None and not details.pci:
        return None
    gpu = _installed(symptom, inventories) or InstalledGpu(-1, "", "")
    number = gpu.index if symptom.gpu is None else symptom.gpu
    serial = gpu.serial or details.serial
    return Part(
        "GPU",
        name=str(number) if number >= 0 else None,
        model=gpu.name or None,
        serial=serial if serial.strip("0") else None,  # cards without one give zeros
        uuid=gpu.uuid or details.uuid or None,
        pci=gpu.pci or details.pci or None,
    )


def distinct(parts: Iterable[Part | None]) -> list[Part]:
    """Each part once, as the symptom that tells the most of it has it."""
    found: dict[tuple[object, ...], Part] = {}
    for part in filter(None, parts):
        found[part.place] = max(found.get(part.place, part), part, key=lambda each: len(str(each)))
    return list(found.values())


def remedy(action: Action, kinds: Iterable[str]) -> str:
    """The action, with what it is done to."""
    kind, *others = {*kinds} or {"faulty part"}
    return {
        "fix configuration": "fix the node's configuration",
        "reset": "reset the GPU",
        "reboot": "reboot the node",
        "replace": "replace those parts" if others else f"replace the {kind}",
    }[action]


def _nic(name: str, inventories: Sequence[Inventory]) -> Part:
    device, _, number = name.partition(":")
    ports = [port for inventory in inventories for port in inventory.ports if port.name == name]
    model, guid, pci = (ports[0].model, ports[0].guid, ports[0].pci) if ports else ("", "", "")
    port = int(number) if number.isdecimal() else 1
    return Part("NIC", device, model or None, guid=guid or None, port=port, pci=pci or None)


def _installed(symptom: Symptom, inventories: Sequence[Inventory]) -> InstalledGpu | None:
    """A number is the last resort: it changes when a GPU is lost, or when a pod holds only some of them."""
    details, gpus = symptom.details, [gpu for inventory in inventories for gpu in inventory.gpus]
    if details.uuid:
        found = [gpu for gpu in gpus if gpu.uuid == details.uuid]
    elif details.pci:
        found = [gpu for gpu in gpus if slot(gpu.pci) == slot(details.pci)]
    elif details.serial.strip("0"):
        found = [gpu for gpu in gpus if gpu.serial == details.serial]
        found = found if len({gpu.uuid for gpu in found}) == 1 else []  # the GPUs of one board share its serial
    else:
        found = [gpu for gpu in gpus if gpu.index == symptom.gpu and all(each.whole for each in inventories)]
    return found[0] if found else None
