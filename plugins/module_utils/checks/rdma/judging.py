"""Judges perftest rail by rail. What is slow between host memories has two ends; what only a GPU slows has one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from ...documents.model import Model
from ...logs.probes import Rail, RailEnd, Record, Start
from ...model.assessment import Assessment, Details, Symptom
from ...model.measurement import Measurement
from ..shared.links import find_bad_ports, find_link_errors
from ..shared.symptoms import CABLE, Probed
from .perftest import read_bandwidth, read_latency

_GPUDIRECT = "Check nvidia-peermem or DMA-BUF, ACS and the IOMMU, and the PCIe link of the GPU first."
_NOT_BUILT_FOR_IT = re.compile(r"Unsupported memory type|unrecognized option|Invalid Command or flag")
_TESTS_OF_A_PAIR = 5
_METRICS = {
    ("bandwidth", False): "rdmaHostGBps",
    ("bandwidth", True): "rdmaGpuGBps",
    ("latency", False): "rdmaHostLatencyUs",
    ("latency", True): "rdmaGpuLatencyUs",
}


class RdmaSettings(Model):
    bandwidth: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    latency: Annotated[float, Field(gt=0, allow_inf_nan=False)]


class CountedEnd(RailEnd):
    before: dict[str, int]
    after: dict[str, int]


class CountedRail(Record):
    kind = Rail.kind
    rail: int
    ends: list[CountedEnd]


class Side(Record):
    code: int | None  # None: it was not started, or never ended
    text: str


class Run(Record):
    kind = "perftest"
    rail: int
    test: Literal["bandwidth", "latency"]
    gpu_at: Literal["", "client", "server"]
    sender: int  # the client's rank
    receiver: int
    client: Side
    server: Side

    @property
    def value(self) -> float | None:
        """GB/s or microseconds."""
        if self.client.code != 0 or self.server.code != 0:
            return None
        if self.test == "latency":
            return read_latency(self.client.text)
        gbits = read_bandwidth(self.client.text)
        return None if gbits is None else round(gbits / 8, 2)

    @property
    def gpu_side(self) -> Side:
        return self.server if self.gpu_at == "server" else self.client


@dataclass(frozen=True)
class Trial:
    run: Run
    ends: tuple[CountedEnd, CountedEnd]  # the sender's, and the receiver's
    measurement: Measurement | None

    @property
    def subject(self) -> CountedEnd:
        return self.ends[self.run.gpu_at == "server"]

    @property
    def trouble(self) -> str | None:
        if not (held := self.measurement):
            said = self.run.gpu_side.text or self.run.server.text or "no output"
            return f"gave no {self.run.test} ({' '.join(' '.join(said.splitlines()[-3:]).split())})"
        missed = f"gave {held.value:g} {held.unit}, which fails '{held.limit}' ({held.basis})"
        return missed if held.passed is False else None


def assess(job: Probed) -> Assessment:
    rails, runs, start = job.scan.all(CountedRail), job.scan.all(Run), job.scan.first(Start)
    if start and not start.rails:
        return Assessment(gap="Some node of the job sees no InfiniBand or RoCE device. Give the job the RDMA NICs.")
    symptoms: list[Symptom] = []
    gaps: list[str] = []
    leads, failures, trials = [], [], []
    for rail in rails:
        own = [_hold(job, rail, run) for run in runs if run.rail == rail.rail]
        trials += own
        symptoms += find_bad_ports(rail.ends)
        symptoms += [each for end in rail.ends for each in find_link_errors(end.node, end.nic, end.before, end.after)]
        if bad := next((each for each in own if each.trouble and _is_of_the_link(job, each, own)), None):
            says = f"{bad.trouble}." if bad.run.gpu_at else f"{bad.trouble} between host memories."
            failures.append(f"The rail of NIC {bad.subject.nic} {says}")
            details = Details(advice=CABLE, measurement=bad.measurement)
            leads += [
                Symptom(end.node, f"Its NIC {end.nic} {says} {CABLE}", "replace", nic=end.nic, details=details)
                for end in bad.ends
            ]
        elif not any(find_bad_ports(rail.ends)):
            symptoms += _find_gpudirect_faults(own)
            gaps += _find_gaps(rail, own)
    strangers = any(sorted(end.node for end in rail.ends) != sorted(job.nodes) for rail in rails)
    if strangers or not start or start.rails != len(rails):
        gaps.append("Its log lacks some of the rails, or of their ends.")
    return Assessment(
        symptoms,
        failure=" ".join(failures[:2]) or None,
        gap=next(iter(gaps), None),
        slow=bool(failures) and all(each.measurement for each in trials if not each.run.gpu_at),
        leads=leads if len(failures) < max(2, len(rails)) else [],  # with every rail bad, it is no one NIC's doing
        measurements=[each.measurement for each in trials if each.measurement],
    )


def _hold(job: Probed, rail: CountedRail, run: Run) -> Trial:
    if not 0 <= min(run.sender, run.receiver) <= max(run.sender, run.receiver) < len(rail.ends):
        raise ValueError(f"a run of rail {rail.rail} names an end that it lacks")
    trial = Trial(run, (rail.ends[run.sender], rail.ends[run.receiver]), None)
    if (value := run.value) is None:
        return trial
    settings, end = RdmaSettings.model_validate(job.settings), trial.subject
    metric, gpu = _METRICS[run.test, bool(run.gpu_at)], end.gpu if run.gpu_at else None
    if run.test == "latency":
        limit, passed = f"value <= {settings.latency:g}", value <= settings.latency
        held = Measurement(metric, value, "us", limit, passed, "catalog", gpu, "settings.latency")
    else:
        floor, basis = _find_floor(job, settings, end, through_gpu=bool(run.gpu_at))
        held = Measurement(metric, value, "GB/s", f"value >= {floor:g}", value >= floor, "expected", gpu, basis)
        if run.gpu_at and not (held.passed or job.nic_cap or settings.bandwidth):
            basis = f"it is below {basis}, but nothing gives the speed of its GPU's PCIe link"
            held = replace(held, limit=None, passed=None, basis=basis)
        held = replace(held, better=None if run.gpu_at else "higher")
    return replace(trial, measurement=replace(held, node=end.node, nic=end.nic))


def _find_floor(job: Probed, settings: RdmaSettings, end: CountedEnd, *, through_gpu: bool) -> tuple[float, str]:
    figure, share, source = end.gbps / 8, job.limits.rail_share, f"the port's {end.gbps:g} Gb/s"
    if settings.bandwidth:
        figure, share = settings.bandwidth / 8, job.standards.stated.share
        source = f"the {settings.bandwidth:g} Gb/s in settings.bandwidth"
    elif 0 < job.nic_cap < figure:  # a host's PCIe is seldom of a later generation than its GPUs'
        figure, source = (
            job.nic_cap,
            f"the {job.nic_cap:g} GB/s that {'its' if through_gpu else 'a'} GPU's link carries",
        )
    return float(f"{figure * share:.3g}"), f"{share:.0%} of {source}"


def _is_of_the_link(job: Probed, trial: Trial, trials: Sequence[Trial]) -> bool:
    """A GPU that misses the limit which host memory only just meets is no worse than the link."""
    if not (trial.run.gpu_at and (value := trial.run.value)):
        return not trial.run.gpu_at
    hosts = [each.run.value for each in trials if each.run.test == trial.run.test and not each.run.gpu_at]
    ratios = [host / value if trial.run.test == "latency" else value / host for host in hosts if host]
    return max(ratios, default=1) > 1 - job.limits.rail_gap


def _find_gpudirect_faults(trials: Sequence[Trial]) -> Iterator[Symptom]:
    """The rail is sound between host memories, so the cable and the other end are cleared."""
    faulty = [each for each in trials if each.run.gpu_at and each.trouble and _is_of_the_gpu_end(each)]
    for trial in {each.subject.node: each for each in faulty[::-1]}.values():
        end = trial.subject
        message = f"GPUDirect between GPU {end.gpu} and NIC {end.nic} {trial.trouble}, while host memory is sound."
        details = Details(advice=_GPUDIRECT, measurement=trial.measurement)
        yield Symptom(end.node, f"{message} {_GPUDIRECT}", "fix configuration", end.gpu, details=details)


def _is_of_the_gpu_end(trial: Trial) -> bool:
    """Any other failure may be of the test itself, or of the other end."""
    return bool(trial.measurement) or bool(re.search(r"allocate MR|Completion with error", trial.run.gpu_side.text))


def _find_gaps(rail: CountedRail, trials: Sequence[Trial]) -> Iterator[str]:
    for trial in trials:
        where = f"GPU {trial.subject.gpu} of {trial.subject.node}"
        if _NOT_BUILT_FOR_IT.search(trial.run.gpu_side.text):
            yield f"This perftest cannot use the memory of {where}. Give one that is built with CUDA and DMA-BUF."
        elif not trial.measurement:
            yield f"The test with {where} {trial.trouble}."
        elif not trial.measurement.limit:
            yield f"{where} gave {trial.measurement.value:g} GB/s: {trial.measurement.basis}. Set settings.bandwidth."
    if len({(each.run.test, each.run.gpu_at, each.run.sender) for each in trials}) < _TESTS_OF_A_PAIR * len(rail.ends):
        yield f"Its log lacks some of the tests of NIC {rail.ends[0].nic}."
