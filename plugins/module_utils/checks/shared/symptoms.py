"""What a probe's judge is given, and the words and limits that all of them use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...documents.standards import Action, Limits, Standards
from ...logs.probes import OfGpu, ProbeScan, Start
from ...model.assessment import Details, Symptom, gpu_name
from ...model.job import Object
from ...model.measurement import Measurement

DEVIATIONS = 6.0  # below its peers, for a GPU to be slow; it is blamed without a second try
CABLE = "Check its cable, transceiver and switch port first."
MEMORY = "Check its row remaps and ECC counters first."
LINK = "Check its PCIe link, riser and slot first."


@dataclass(frozen=True)
class Probed:
    """One job of a probe."""

    scan: ProbeScan
    nodes: Sequence[str]
    gpus: int  # on each node
    standards: Standards
    nic_cap: float = 0  # GB/s that a GPU's PCIe link gives NCCL, if that is known
    settings: Mapping[str, object] = field(default_factory=dict)  # of its entry
    details: Object = field(default_factory=dict)  # of its check

    @property
    def limits(self) -> Limits:
        return self.standards.cards.limits

    @property
    def on_cpu(self) -> bool:
        return any(start.device == "cpu" for start in self.scan.all(Start))

    @property
    def on_amd(self) -> bool:
        return any(start.device == "rocm" for start in self.scan.all(Start))


def of_gpu(
    record: OfGpu, predicate: str, action: Action | None, advice: str = "", measurement: Measurement | None = None
) -> Symptom:
    message = f"{gpu_name(record.gpu, record.uuid)} {predicate} {advice}".strip()
    details = Details(record.uuid, advice=advice, measurement=measurement)
    return Symptom(record.node, message, action, record.gpu, details=details)


def of_link(node: str, nic: str | None, sentence: str) -> Symptom:
    """A link that is down, slow or flapping. The NIC itself is the last of its parts to be replaced."""
    return Symptom(node, f"{sentence} {CABLE}", "replace", nic=nic, details=Details(advice=CABLE))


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
