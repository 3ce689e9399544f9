"""A report.json, read down to what the history keeps. A run and an import both enter the history as one."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ..documents.baseline import SPEEDS, Better
from ..documents.formats import FormatVersion
from ..errors import ReadinessError
from ..model.assessment import InstalledGpu, InstalledPort, Inventory
from ..model.nodes import Verdict
from ..model.readings import Load, Machine, Reading, load_facts

_Count = Annotated[int, Field(ge=0, lt=1 << 62)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Measured(_Part):
    metric: str
    value: float
    unit: str
    nodes: list[str]
    limit: str | None = None
    limit_origin: str = "none"
    passed: bool | None = None
    size_bytes: _Count = 0
    gpu: _Count | None = None
    nic: str | None = None
    rerun: bool = False
    better: Better | None = None

    @property
    def direction(self) -> Better | None:
        """Reports of the first release do not say."""
        return self.better or ("higher" if self.metric in SPEEDS else None)


class _Category(_Part):
    domain: str
    variant: str
    gpu: str = ""
    nodes_per_job: _Count = 0
    gpus_per_node: _Count = 0
    images: list[str] = []
    settings_digest: str = ""
    measurements: list[Measured]


class _Gpu(_Part):
    index: _Count
    uuid: str
    name: str
    serial: str = ""
    vbios: str = ""


class _Nic(_Part):
    name: str
    model: str = ""
    firmware: str = ""
    guid: str = ""


class _Node(_Part):
    name: str
    verdict: Verdict
    reason: str
    message: str
    driver: str | None = None
    rack: str | None = None
    identity: dict[str, str] = {}
    gpus: list[_Gpu] = []
    nics: list[_Nic] = []

    def machine(self) -> Machine:
        gpus = [InstalledGpu(gpu.index, gpu.uuid, gpu.name, gpu.vbios, serial=gpu.serial) for gpu in self.gpus]
        ports = [InstalledPort(nic.name, "", 0, nic.model, nic.firmware, {}, nic.guid) for nic in self.nics]
        return Machine(self.name, self.identity, self.rack, Inventory(self.driver, gpus, ports))


class _Faulty(_Part):
    kind: str
    serial: str | None = None
    uuid: str | None = None
    guid: str | None = None


class Finding(_Part):
    node: str
    check: str | None = None
    part: _Faulty | None = None
    problem: str
    action: str | None = None


class _Failure(_Part):
    run_id: str
    node: str


class _Offender(_Part):
    cleared: bool
    failures: list[_Failure]


class _History(_Part):
    repeat_offenders: list[_Offender] = []


class RunReport(_Part):
    format_version: FormatVersion
    name: str
    namespace: str
    run_id: str
    suite: str = ""
    scheduler: str | None = None
    simulated: bool
    result: Literal["PASSED", "FAILED", "INCOMPLETE", "RUNNING"]
    failure_reason: str = ""
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    gpu: str
    categories: list[_Category]
    nodes: list[_Node]
    findings: list[Finding] = []
    history: _History | None = None

    @model_validator(mode="after")
    def _nodes_are_listed_once(self) -> Self:
        if len(self.machines) < len(self.nodes):
            raise ValueError("a node is listed twice")
        if not all(node.identity.get("gpuCount", "0").isdecimal() for node in self.nodes):
            raise ValueError("a node's gpuCount is not a number")
        return self

    @property
    def is_of_a_finished_run(self) -> bool:
        """A refusal has no id."""
        return bool(self.run_id and self.ended_at and self.result != "RUNNING")

    @cached_property
    def ended(self) -> float:
        return (self.ended_at or self.started_at).timestamp()

    @cached_property
    def machines(self) -> dict[str, Machine]:
        return {node.name: node.machine() for node in self.nodes}

    def readings(self) -> Iterator[tuple[Measured, Reading]]:
        seen: Counter[tuple[str, str]] = Counter()
        for category in self.categories:
            entry = f"{category.domain}/{category.variant}"
            seen[entry, category.gpu] += 1
            entry += f" #{seen[entry, category.gpu]}" if seen[entry, category.gpu] > 1 else ""
            facts = load_facts(category.images, self.suite, category.settings_digest)
            load = Load(entry, category.gpu or self.gpu, category.gpus_per_node, category.nodes_per_job, facts)
            # A loss that has diverged is no number, which SQLite cannot hold. Its finding is kept.
            for each in (each for each in category.measurements if each.nodes and math.isfinite(each.value)):
                machines = [self.machines.get(name) or Machine(name, {}, None, None) for name in each.nodes]
                yield each, load.read(machines, each.metric, each.value, each.size_bytes, each.gpu, each.nic)

    def faulty_part(self, finding: Finding) -> str | None:
        """A GPU that has left the bus is in no inventory, and is known by what its finding says."""
        if not (part := finding.part):
            return None
        if part.kind == "NIC":
            return part.guid and f"NIC {part.guid}"
        machine = self.machines.get(finding.node)
        for gpu in machine.inventory.gpus if machine and machine.inventory else ():
            if machine and gpu.uuid == part.uuid:
                return machine.gpus.get(gpu.index)
        return f"GPU {name}" if part.kind == "GPU" and (name := part.serial or part.uuid) else None


def read_run_report(data: object, source: str) -> RunReport:
    if not isinstance(data, dict) or not {"formatVersion", "nodes", "categories"} <= data.keys():
        raise ReadinessError(f"{source} is not a report.json of readiness.gpu.")
    try:
        return RunReport.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the report"
        raise ReadinessError(f"{source} cannot be read: {where}: {first['msg']}.") from None
