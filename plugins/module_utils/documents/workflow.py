"""NVCRE's Workflow document: a Job for each group of nodes, with dependencies and conditional overrides."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from .. import cel
from .envelope import RunEnvelope, ServerMetadata
from .job import JobSpec
from .model import Count, Duration, LabelKey, Model, Namespace, ObjectName, Positive, accepted_by, matching
from .options import GangScheduler, Thresholds
from .raw import Raw, typed
from .target import Target

Placement = Literal["Pinned", "Unpinned"]
WHEN_VARIABLES = ("gpuArchitecture", "platform", "fabric", "workloadKind", "topology", "config")


class TextMatch(Model):
    equals: str = ""
    one_of: list[str] = Field(default=[], alias="in")
    not_in: list[str] = []

    def matches(self, value: str) -> bool:
        return self.equals in ("", value) and value in (self.one_of or [value]) and value not in self.not_in


class CountMatch(Model):
    equals: int | None = None
    greater_than: int | None = None
    less_than: int | None = None

    def matches(self, value: int) -> bool:
        return (
            self.equals in (None, value)
            and (self.greater_than is None or value > self.greater_than)
            and (self.less_than is None or value < self.less_than)
        )


class TopologyMatch(Model):
    mode: Literal["simple", "topology"] | None = None
    domain_count: CountMatch = Field(default_factory=CountMatch)


class When(Model):
    platform: TextMatch = Field(default_factory=TextMatch)
    gpu_architecture: TextMatch = Field(default_factory=TextMatch)
    fabric: TextMatch = Field(default_factory=TextMatch)
    workload_kind: str = ""
    topology: TopologyMatch = Field(default_factory=TopologyMatch)
    config: Raw = {}
    expression: Annotated[str, accepted_by(lambda text: cel.check_names(text, WHEN_VARIABLES))] | None = None


class DependencyMetadata(Model):
    model_config = ConfigDict(extra="allow")

    name: ObjectName
    namespace: Namespace | None = None


class Dependency(Model):
    """Any object. The fields beyond these are its own."""

    model_config = ConfigDict(extra="allow")

    api_version: Annotated[str, matching(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+", "an API version such as v1")]
    kind: Annotated[str, matching(r"[A-Z][A-Za-z0-9]*", "a kind such as ConfigMap")]
    metadata: DependencyMetadata
    when: When = Field(default_factory=When)

    def manifest(self) -> dict[str, Any]:
        metadata = {"name": self.metadata.name} | (self.metadata.model_extra or {})
        head = {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}
        return dict(typed(head | (self.model_extra or {})))


class Topology(Model):
    topology_key: LabelKey | Literal[""] = ""  # empty: the nodes' racks
    strict_domain: bool = False


class Diagnose(Model):
    min_group_size: Positive = 2
    topology_key: LabelKey | None = None


class Execution(Model):
    max_concurrent: Count = 0
    timeout_per_job: Duration | None = None
    retry_failed_groups: Count = 0


class Orchestration(Model):
    target: Target = Field(default_factory=Target)
    topology: Topology | None = None
    placement: Placement = "Pinned"
    diagnose: Diagnose | None = None
    execution: Execution = Field(default_factory=Execution)
    iterations: Positive = 1


class PatchStep(Model):
    """One operation of RFC 6902."""

    op: Literal["add", "remove", "replace", "move", "copy", "test"]
    path: Annotated[str, matching(r"/.*", "a JSON pointer such as /spec/workload/trainJob/trainer/env/-")]
    source: str | None = Field(None, alias="from")
    value: Any = None

    @field_validator("value")
    @classmethod
    def _typed_by_its_place(cls, value: Any, info: ValidationInfo) -> Any:
        fields = [part for part in info.data.get("path", "").split("/") if part != "-" and not part.isdecimal()]
        parent = fields[-2] if len(fields) > 1 and fields[-2] in ("labels", "annotations") else None
        return typed(value, parent or (fields[-1] if fields else ""))


class Override(Model):
    when: When
    job_template: Raw | None = None
    job_template_patch: list[PatchStep] = []
    dependencies: list[Dependency] = []
    orchestration: Orchestration | None = None


class Tracking(Model):
    per_node: bool = False
    per_domain: bool = False


class ThresholdSet(Model):
    thresholds: Thresholds = {}


class Performance(Model):
    enabled: bool = False
    plugin: str = ""
    config: Raw = {}
    tracking: Tracking = Field(default_factory=Tracking)
    thresholds: ThresholdSet = Field(default_factory=ThresholdSet)
    measurement_timeout: Duration | None = None

    @model_validator(mode="after")
    def _thresholds_are_in_force(self) -> Self:
        if self.thresholds.thresholds and not self.enabled:
            raise ValueError("thresholds are given, but enabled is not true; set it, or remove them")
        return self

    @model_validator(mode="after")
    def _only_what_is_honoured(self) -> Self:
        if self.plugin:
            raise ValueError("plugin is not supported, since a log profile does the measuring; remove it")
        if self.tracking.per_node or self.tracking.per_domain:
            raise ValueError("tracking is not supported, since speed is measured for each job; remove it")
        return self


class Validation(Model):
    performance: Performance = Field(default_factory=Performance)


class JobTemplate(Model):
    metadata: ServerMetadata = Field(default_factory=ServerMetadata)
    spec: JobSpec


class WorkflowSpec(Model):
    namespace: Namespace | None = None
    job_template: JobTemplate
    orchestration: Orchestration
    dependencies: list[Dependency] = []
    overrides: list[Override] = []
    validation: Validation = Field(default_factory=Validation)
    gang_scheduler: GangScheduler | None = None


class Workflow(RunEnvelope):
    kind: Literal["Workflow"]
    spec: WorkflowSpec
