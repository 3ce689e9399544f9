"""Names the part, the shape and the conditions of a measurement, alike for a run and for its report.json."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from .assessment import Inventory
from .plan import Check

NO_PART = ""  # a job of several nodes, or a GPU that no inventory names


class Shape(NamedTuple):
    """Measurements of one shape can be compared across runs."""

    entry: str
    model: str
    gpus: int  # that the job held on each node
    metric: str
    nodes: int
    size: int  # of the messages, as a power of two; 0 if there are none
    shared: bool  # the check's jobs have several nodes
    across_racks: bool

    @property
    def key(self) -> str:
        return "|".join(map(str, self))


class Reading(NamedTuple):
    shape: Shape
    conditions: str
    part: str
    nodes: tuple[str, ...]
    value: float


class Versions(NamedTuple):
    driver: str
    firmware: str
    kernel: str


@dataclass(frozen=True)
class Machine:
    name: str
    identity: Mapping[str, str]
    rack: str | None
    inventory: Inventory | None

    @cached_property
    def id(self) -> str:
        """Empty where nothing tells this machine from another of its name."""
        return self.identity.get("systemUUID") or self.identity.get("machineID") or ""

    @cached_property
    def gpus(self) -> dict[int, str]:
        """Each GPU's part, by its number. Some cards have no serial, and the GPUs of one board share theirs."""
        listed = self.inventory.gpus if self.inventory else []
        serials = Counter(gpu.serial for gpu in listed)
        names = {g.index: g.serial if g.serial.strip("0") and serials[g.serial] == 1 else g.uuid for g in listed}
        return {index: f"GPU {name}" for index, name in names.items() if name}

    @cached_property
    def nics(self) -> dict[str, str]:
        return {port.name: f"NIC {port.guid}" for port in (self.inventory.ports if self.inventory else []) if port.guid}

    @cached_property
    def assembly(self) -> str:
        """The node as a part. What it measures depends on its GPUs and NICs, so it starts afresh with a new one."""
        parts = sorted([*self.gpus.values(), *self.nics.values()])
        return f"node {_digest([self.id or self.name, *parts])}"

    @cached_property
    def versions(self) -> Versions:
        found = self.inventory or Inventory(None, [], [])
        firmware = {gpu.vbios for gpu in found.gpus} | {port.firmware for port in found.ports}
        driver = found.driver or self.identity.get("driverLabel", "")
        return Versions(driver, ", ".join(sorted(firmware - {""})), self.identity.get("kernelVersion", ""))


class Load:
    """One check of a run."""

    def __init__(self, entry: str, model: str, gpus: int, job_size: int, facts: Mapping[str, str]) -> None:
        self._entry, self._model, self._gpus, self._shared = entry, model, gpus, job_size > 1
        self._facts = tuple(facts.items())
        self._known: dict[tuple[tuple[str, ...], str, int], tuple[Shape, str]] = {}

    def read(
        self, machines: Sequence[Machine], metric: str, value: float, size: int, gpu: int | None, nic: str | None
    ) -> Reading:
        nodes = tuple([machine.name for machine in machines])
        if not (known := self._known.get(key := (nodes, metric, size))):  # a node's GPUs all share these
            conditions = _conditions(frozenset(machine.versions for machine in machines), self._facts)
            known = self._known[key] = self._shape(machines, metric, size), conditions
        part = _part(machines[0], known[0].gpus, gpu, nic) if len(nodes) == 1 else NO_PART
        return Reading(*known, part, nodes, value)

    def _shape(self, machines: Sequence[Machine], metric: str, size: int) -> Shape:
        first, across = machines[0], len({machine.rack for machine in machines}) > 1
        model = first.identity.get("gpuProduct") or self._model
        gpus = self._gpus or int(first.identity.get("gpuCount") or len(first.gpus))
        bits = (size * 3 // 2).bit_length()
        return Shape(self._entry, model, gpus, metric, len(machines), bits, self._shared, across)


@lru_cache(maxsize=256)
def _conditions(versions: frozenset[Versions], facts: tuple[tuple[str, str], ...]) -> str:
    joined = [" and ".join(sorted(set(each))) for each in zip(*versions, strict=True)]
    return json.dumps(dict(zip(Versions._fields, joined, strict=True)) | dict(facts), sort_keys=True)


def load_facts(images: Sequence[str], suite: str, settings: str) -> dict[str, str]:
    return {"image": ", ".join(images), "suite": suite, "settings": settings}


def settings_of(check: Check) -> str:
    """A digest of what the check runs. It leaves out counts and times, since a time budget changes those."""
    words = [re.sub(r"(^|=)[\d.]+$", r"\1", word) for word in check.workload.command]
    return _digest([*words, str(check.tuning.mnnvl), str(check.workload.through_nics)])[:6]


def _part(machine: Machine, held: int, gpu: int | None, nic: str | None) -> str:
    if nic:
        return machine.nics.get(nic) or machine.nics.get(f"{nic}:1", NO_PART)
    if gpu is None:
        return machine.assembly
    # A job that holds only some of the GPUs numbers them anew.
    whole = held == len(machine.gpus) == int(machine.identity.get("gpuCount") or held)
    return machine.gpus.get(gpu, NO_PART) if whole else NO_PART


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:16]
