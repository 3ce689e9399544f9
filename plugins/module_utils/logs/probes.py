"""Reads the JSON lines that catalog/probes/ print."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat

_OPENING = re.compile(r'\{"probe":')
_DECODER = json.JSONDecoder()
_STEPS_KEPT = 10  # at each end; a log profile reads them all
_MOST_RECORDS = 200_000
FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
    kind: ClassVar[str]


class Start(Record):
    kind = "start"
    format: int
    node: str
    device: str
    rails: int = 0


class End(Record):
    kind = "end"


class Error(Record):
    kind = "error"
    node: str
    gpu: int
    working: bool  # the GPU had been opened
    message: str


class Unread(Record):
    kind = "unread"
    what: str
    why: str


class DriverError(Record):
    kind = "driver-error"
    message: str


class Cuda(Record):
    kind = "cuda"
    code: int | None  # of cuInit; None if it could not be asked
    message: str


class Hip(Record):
    kind = "hip"
    code: int | None  # of hipInit; None if it could not be asked
    message: str


class AmdSmi(Record):
    kind = "amd-smi"
    command: str
    code: int | None  # None: it never answered
    text: str


class GpuXml(Record):
    kind = "gpu"
    gpu: int
    driver: str | None
    xml: str


class SmiRemarks(Record):
    """What nvidia-smi printed around its XML."""

    kind = "remarks"
    text: str


class NvlinkStatus(Record):
    kind = "nvlinks"
    text: str


class Ethernet(Record):
    kind = "ethernet"
    name: str
    gbps: float


class Bus(Record):
    kind = "bus"
    addresses: list[str]


class Port(Record):
    kind = "port"
    name: str
    state: str
    gbps: float
    model: str
    firmware: str
    counters: dict[str, int]
    guid: str = ""  # its adapter's node_guid
    device: str = ""  # the name of its adapter's device in sysfs


class KernelLog(Record):
    kind = "kernel-log"
    since: float | None  # seconds from the boot to its first line
    until: float
    clock: float | None = None  # the node's time of day at `until`, in seconds since the epoch


class KernelLine(Record):
    kind = "xid"
    line: str
    age: float | None  # seconds


class OfGpu(Record):
    node: str
    gpu: int
    uuid: str
    name: str


class Sample(Record):
    kind = "sample"
    gpu: int
    tflops: PositiveFloat


class Product(OfGpu):
    kind = "product"
    dtype: str
    samples: int
    repeats: int
    differing: NonNegativeInt
    wrong: NonNegativeInt
    digest: str


class Memory(OfGpu):
    kind = "memory"
    checked: int  # bytes
    installed: int = 0
    wrong: NonNegativeInt
    garbled: NonNegativeInt
    within: float
    to_device: float
    to_host: float
    generation: int | None = None
    width: int | None = None


class Exchange(Record):
    bytes: int
    seconds: PositiveFloat
    wrong: NonNegativeInt


class Exchanges(OfGpu):
    kind = "exchanges"
    rank: int
    collectives: dict[str, Exchange]


class RailEnd(Record):
    node: str
    nic: str | None  # None: whichever NCCL takes for the GPU
    gpu: int
    gbps: float
    state: str
    result: Exchange | None


class Rail(Record):
    kind = "rail"
    rail: int
    ends: list[RailEnd]


class Step(Record):
    kind = "step"
    step: int
    loss: float


class Model(Record):
    kind = "model"
    vocabulary: int


class Resumed(Record):
    kind = "resumed"
    intact: bool


class Trained(OfGpu):
    kind = "trained"
    rank: int
    step: int
    compute: PositiveFloat  # seconds in each step
    finite: bool
    checksum: str


R = TypeVar("R", bound=Record)


@dataclass
class ProbeScan:
    """Plain data, so that the journal can hold it in mid-log."""

    records: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by kind
    damaged: int = 0  # lines

    def feed(self, line: str) -> None:
        # Another process's output may come before or after it on the line.
        for found in _OPENING.finditer(line):
            try:
                record = _DECODER.raw_decode(line, found.start())[0]
                alike = self.records.setdefault(str(record.pop("kind")), [])
            except (ValueError, KeyError, RecursionError):
                self.damaged += 1
                continue
            if len(alike) < _MOST_RECORDS:
                alike.append(record)
        del self.records.get(Step.kind, [])[_STEPS_KEPT:-_STEPS_KEPT]

    def all(self, kind: type[R]) -> list[R]:
        """Raises ValidationError, a ValueError, on a record of another shape."""
        return [kind.model_validate(record) for record in self.records.get(kind.kind, [])]

    def first(self, kind: type[R]) -> R | None:
        return next(iter(self.all(kind)), None)
