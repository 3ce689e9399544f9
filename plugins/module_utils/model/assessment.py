"""What a job shows of single nodes and their parts: symptoms, and the inventory."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ..documents.standards import Action
from .measurement import Measurement

_MOST_TOLD = 3


@dataclass(frozen=True)
class Details:
    """What a ticket needs beyond a symptom's sentence. Whatever is not known is empty."""

    uuid: str = ""
    serial: str = ""
    pci: str = ""
    switch: bool = False  # the address is an NVSwitch's
    advice: str = ""  # what to check first
    measurement: Measurement | None = None  # that missed its limit
    healthy: float | None = None  # what sound parts gave in the same job
    line: str = ""  # of the kernel log
    logged_at: float | None = None


@dataclass(frozen=True)
class Symptom:
    """A signal of one node's own."""

    node: str
    message: str  # a sentence that names the part
    action: Action | None = None  # None: a warning, which fails nothing
    gpu: int | None = None
    nic: str | None = None
    details: Details = field(default_factory=Details, compare=False)  # an Xid that recurs is still one symptom


@dataclass(frozen=True)
class InstalledGpu:
    index: int
    uuid: str
    name: str
    vbios: str = ""
    lanes: int | None = None
    nvlinks: int | None = None
    counters: dict[str, int] = field(default_factory=dict)
    nvlink_speed: float = 0  # GB/s of the links that join it to all of its node's other GPUs
    pcie_speed: float = 0
    serial: str = ""
    pci: str = ""


@dataclass(frozen=True)
class InstalledPort:
    name: str
    state: str
    gbps: float
    model: str
    firmware: str
    counters: dict[str, int]
    guid: str = ""
    pci: str = ""


@dataclass(frozen=True)
class Inventory:
    driver: str | None
    gpus: list[InstalledGpu]
    ports: list[InstalledPort]
    ethernet_gbps: float = 0  # of its fastest NIC
    log_span: tuple[float, float] | None = None  # what the kernel log covered, in seconds since the boot
    whole: bool = False  # it lists every GPU on the PCI bus, so a GPU's number means the same in other jobs


@dataclass(frozen=True)
class Assessment:
    symptoms: list[Symptom] = field(default_factory=list)
    failure: str | None = None  # of the job, where nothing tells whose it is
    gap: str | None = None  # in the proof
    corrupt: bool = False  # the failure is of wrong values
    slow: bool = field(default=False, kw_only=True)  # the failure is of nothing but missed limits
    leads: list[Symptom] = field(default_factory=list)  # each holds only if its node is convicted by other means
    measurements: list[Measurement] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    # For the comparison with other jobs.
    model: str = ""  # of GPU
    on_cpu: bool = False
    uuids: dict[int, str] = field(default_factory=dict)
    digests: dict[int, str] = field(default_factory=dict)  # of each GPU's product
    inventory: Inventory | None = None

    @property
    def faults(self) -> list[Symptom]:
        return [symptom for symptom in self.symptoms if symptom.action]

    def gpu(self, index: int) -> str:
        return gpu_name(index, self.uuids.get(index))

    def showing(self, symptoms: Iterable[Symptom]) -> Assessment:
        """One fault is enough for a part."""
        known = {(fault.gpu, fault.nic) for fault in self.faults} - {(None, None)}
        return replace(self, symptoms=self.symptoms + [new for new in symptoms if (new.gpu, new.nic) not in known])


def gpu_name(index: int, uuid: str | None) -> str:
    return f"GPU {index} ({uuid})" if uuid else f"GPU {index}"


def gravest(symptoms: Iterable[Symptom]) -> Action | None:
    actions = [symptom.action for symptom in symptoms if symptom.action]
    return max(actions, key=typing.get_args(Action).index, default=None)


def describe_symptoms(symptoms: Sequence[Symptom], *, naming_nodes: bool = True) -> str:
    sentences = [f"{each.node}: {each.message}" if naming_nodes else each.message for each in symptoms[:_MOST_TOLD]]
    return " ".join(sentences) + f" And {len(symptoms) - _MOST_TOLD} more." * (len(symptoms) > _MOST_TOLD)
