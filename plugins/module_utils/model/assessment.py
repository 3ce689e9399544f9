"""What a probe's judge is given, and what it makes of it."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ..documents.standards import Action, Limits, Standards
from ..logs.probes import OfGpu, ProbeScan, Start
from .measurement import Measurement

DEVIATIONS = 6.0  # below its peers, for a GPU to be slow; it is blamed without a second try
CABLE = "Check its cable, transceiver and switch port first."
MEMORY = "Check its row remaps and ECC counters first."
LINK = "Check its PCIe link, riser and slot first."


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
    whole: bool = False  # it lists every GPU on the PCI bus, so a GPU's number means the same in other pods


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


@dataclass(frozen=True)
class Probed:
    """One job of a probe."""

    scan: ProbeScan
    nodes: Sequence[str]
    gpus: int  # on each node
    standards: Standards
    nic_cap: float = 0  # GB/s that a GPU's PCIe link gives NCCL, if that is known

    @property
    def limits(self) -> Limits:
        return self.standards.cards.limits

    @property
    def on_cpu(self) -> bool:
        return any(start.device == "cpu" for start in self.scan.all(Start))


def gpu_name(index: int, uuid: str | None) -> str:
    return f"GPU {index} ({uuid})" if uuid else f"GPU {index}"


def of_gpu(
    record: OfGpu, predicate: str, action: Action | None, advice: str = "", measurement: Measurement | None = None
) -> Symptom:
    message = f"{gpu_name(record.gpu, record.uuid)} {predicate} {advice}".strip()
    details = Details(record.uuid, advice=advice, measurement=measurement)
    return Symptom(record.node, message, action, record.gpu, details=details)


def of_link(node: str, nic: str | None, sentence: str) -> Symptom:
    """A link that is down, slow or flapping. The NIC itself is the last of its parts to be replaced."""
    return Symptom(node, f"{sentence} {CABLE}", "replace", nic=nic, details=Details(advice=CABLE))


def gravest(symptoms: Iterable[Symptom]) -> Action | None:
    actions = [symptom.action for symptom in symptoms if symptom.action]
    return max(actions, key=typing.get_args(Action).index, default=None)


def against_peak(record: OfGpu, metric: str, value: float, unit: str, peak: float | None, share: float) -> Measurement:
    if not peak:
        return Measurement(metric, value, unit, None, None, gpu=record.gpu)
    floor = round(peak * share, 1)
    basis = f"{share:.0%} of the peak of {peak:g}"
    return Measurement(metric, value, unit, f"value >= {floor:g}", value >= floor, "expected", record.gpu, basis)


def against_stated(measurement: Measurement, stated: float | None, share: float) -> Measurement:
    """The user's figure takes the place of the catalog's, which is shown beside it if it is stricter."""
    if not stated:
        return measurement
    floor, basis = float(f"{stated * share:.4g}"), f"{share:.0%} of the {stated:g} in certify_expect"
    usual = float((measurement.limit or "0").removeprefix("value >= "))
    if usual > floor:
        measurement, basis = replace(measurement, expected=usual), f"{basis}, where the catalog asks for {usual:g}"
    passed = measurement.value >= floor
    return replace(measurement, limit=f"value >= {floor:g}", passed=passed, origin="expected", basis=basis)


def shortfall(measurement: Measurement) -> str:
    limit = (measurement.limit or "").removeprefix("value >= ")
    return f"{measurement.value:g} {measurement.unit}, below the limit of {limit} ({measurement.basis})"
