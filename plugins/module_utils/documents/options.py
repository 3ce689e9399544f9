"""The options of a Certification, which stand under `spec` or under one category. The other kinds share some."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from .. import cel
from ..errors import suggest
from ..units import parse_size
from .model import (
    Count,
    Duration,
    LabelKey,
    LabelValue,
    Model,
    ObjectName,
    Positive,
    Quantity,
    ResourceName,
    accepted_by,
    field_names,
    matching,
)
from .raw import Raw

BANDWIDTH_METRICS = ("busBandwidthGBps", "algBandwidthGBps")
TRAINING_METRICS = ("goodputRatio", "avgTFLOPsPerGPU", "avgStepTimeSec")
THRESHOLD_KEYS = BANDWIDTH_METRICS + TRAINING_METRICS
VOLCANO, KAI = "volcano", "kai-scheduler"
KAI_QUEUE = "kai.scheduler/queue"
_LAUNCHER_VARIABLES = {
    "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames",
    "OMPI_MCA_orte_set_default_slots",
    "OMPI_MCA_plm_rsh_args",
    "JOB_COMPLETION_INDEX",
}

Scale = Literal["full-scale", "intra-node", "intra-rack", "diagnose"]
FabricName = Literal["efa", "ib", "roce", "tcpxo"]


def _threshold_key(key: str) -> None:
    if key not in THRESHOLD_KEYS:
        raise ValueError(f"'{key}' is not a threshold key. {suggest(key, THRESHOLD_KEYS)}")


def _free_variable(name: str) -> None:
    if name in _LAUNCHER_VARIABLES or name.startswith(("PET_", "READINESS_")):
        raise ValueError(f"{name} is set by the launcher; remove it")


def _free_label(key: str) -> None:
    if key == "app.kubernetes.io/managed-by" or key.startswith(("nvcre.nvidia.com/", "readiness.gpu/")):
        raise ValueError(f"label {key} is reserved; remove it")


OwnLabel = Annotated[LabelKey, accepted_by(_free_label)]
VariableName = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name"), accepted_by(_free_variable)]


Thresholds = Annotated[
    dict[Annotated[str, accepted_by(_threshold_key)], Annotated[str, accepted_by(cel.check_threshold)]],
    Field(json_schema_extra={"propertyNames": {"enum": list(THRESHOLD_KEYS)}}),
]
HealthExpression = Annotated[str, accepted_by(lambda expression: cel.check_names(expression, ["node"]))]
Image = Annotated[str, Field(max_length=512), matching(r"[^\s@]*(@\w+:[0-9a-f]+)?", "an image reference")]
_REPOSITORY = matching(r"(https|ssh)://([-\w.]+@)?[-\w.]+(:\d+)?(/[-\w.~%+/]*)?", "an https:// or ssh:// URL")


def _without_credentials(url: str) -> None:
    if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", url):
        raise ValueError(
            "a user or password here would be stored in the run's journal; put the source in the image instead"
        )


Repository = Annotated[str, Field(max_length=2048), accepted_by(_without_credentials), _REPOSITORY]


class EnvVar(Model):
    name: VariableName
    value: str = ""


class ContainerVariable(EnvVar):
    value_from: Raw | None = None

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        if self.value and self.value_from:
            raise ValueError("value and valueFrom exclude each other; remove one")
        return self


def _each_once(variables: list[EnvVar]) -> list[EnvVar]:
    names = [variable.name for variable in variables]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{twice[0]} is given twice; remove one")
    return variables


Variables = Annotated[list[ContainerVariable], AfterValidator(_each_once)]


class NameReference(Model):
    name: ObjectName


class NetworkAttachment(Model):
    network: Annotated[str, matching(r"([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9.]*", "a name or namespace/name")]
    resource_name: ResourceName


CHECKPOINT_OPTIONS = (
    "storageSize",
    "storageClassName",
    "saveInterval",
    "saveRetainInterval",
    "saveTopK",
    "maxRestarts",
)


class WorkloadMetadata(Model):
    labels: Annotated[dict[OwnLabel, LabelValue], Field(max_length=32)] = {}


class GangScheduler(Model):
    scheduler_name: ObjectName
    queue: LabelValue = ""
    queue_label_key: OwnLabel | Literal[""] = ""

    @property
    def labels(self) -> dict[str, str]:
        if self.scheduler_name == VOLCANO:  # which reads the queue from a PodGroup
            return {self.queue_label_key: self.queue or "default"} if self.queue_label_key else {}
        return {self.queue_label_key or KAI_QUEUE: self.queue or "default-queue"}


class Amounts(Model):
    cpu: Quantity | None = None
    memory: Quantity | None = None


class Resources(Model):
    limits: Amounts = Field(default_factory=Amounts)
    requests: Amounts = Field(default_factory=Amounts)

    @model_validator(mode="after")
    def _requests_fit_limits(self) -> Self:
        from kubernetes.utils.quantity import parse_quantity  # here, since only Kubernetes has resources

        for name, limit in self.limits:
            if limit and (request := getattr(self.requests, name)) and parse_quantity(request) > parse_quantity(limit):
                raise ValueError(f"requests.{name} ({request}) is above limits.{name} ({limit})")
        return self


class PodOptions(Model):
    """Those that a WorkloadRun has too."""

    gpus_per_node: Positive | None = None
    mlnx_per_node: Count | None = None
    nic_resource_name: ResourceName | None = None
    network_attachments: Annotated[list[NetworkAttachment], Field(max_length=16)] = []
    rdma_device_access: Literal["devicePlugin", "hostPath"] | None = None
    enable_mnnvl: bool | None = Field(None, alias="enableMNNVL")
    image_pull_secrets: list[NameReference] = []
    workload_metadata: WorkloadMetadata | None = None
    thresholds: Thresholds = {}

    @model_validator(mode="before")
    @classmethod
    def _empty_is_unset(cls, data: Any) -> Any:
        known = field_names(cls)
        return {k: v for k, v in data.items() if v != "" or k not in known} if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _one_way_to_the_nics(self) -> Self:
        if self.network_attachments and self.nic_resource_name:
            raise ValueError("networkAttachments and nicResourceName exclude each other; remove one")
        if self.network_attachments and self.rdma_device_access == "hostPath":
            raise ValueError("networkAttachments and rdmaDeviceAccess: hostPath exclude each other; remove one")
        return self


class Options(PodOptions):
    nodes_per_job: Positive | None = None
    image: Image | None = None
    env: Annotated[list[EnvVar], Field(max_length=32), AfterValidator(_each_once)] = []
    test_scale: Scale | None = None
    min_group_size: Positive | None = None
    repeat_count: Positive | None = None
    max_concurrent: Count | None = None
    timeout_per_job: Duration | None = None
    measurement_timeout: Duration | None = None

    max_bytes: Annotated[str, accepted_by(parse_size)] | None = None
    num_iterations: Positive | None = None
    num_cycles: Positive | None = None
    dcgm_host: Annotated[str, matching(r"[A-Za-z0-9\[][-A-Za-z0-9.:\]]*", "a host or host:port")] | None = None
    gemm_floor_tflops: Positive | None = Field(None, alias="gemmFloorTFLOPS")

    max_steps: Annotated[int, Field(ge=-1, lt=2**31)] | None = None
    exit_duration_mins: Positive | None = None
    startup_stall_timeout_seconds: Positive | None = None
    resources: Resources | None = None
    source_repo: Repository | None = None
    enable_checkpoint: bool | None = None
    storage_size: Quantity | None = None
    storage_class_name: ObjectName | None = None
    save_interval: Positive | None = None
    save_retain_interval: Positive | None = None
    save_top_k: Positive | None = None
    max_restarts: Count | None = None
    settings: dict[str, str | int | float | bool] = {}  # of the entry's own, which gives their defaults

    def given(self) -> dict[str, Any]:
        """The options that are set, by their names in documents. An empty map or list counts as unset."""
        values = {alias: getattr(self, name) for alias, name in field_names(Options).items()}
        return {alias: value for alias, value in values.items() if value not in (None, [], {})}

    def over(self, lower: Options) -> Options:
        """These options, with `lower` filling the gaps. Only env, settings and the workload's labels merge."""
        values = lower.given()
        if self.network_attachments or self.nic_resource_name:
            values.pop("networkAttachments", None)
            values.pop("nicResourceName", None)
        values |= self.given()
        values["env"] = list({variable.name: variable for variable in [*lower.env, *self.env]}.values())
        values["settings"] = lower.settings | self.settings
        if self.workload_metadata and lower.workload_metadata:
            labels = lower.workload_metadata.labels | self.workload_metadata.labels
            values["workloadMetadata"] = WorkloadMetadata.model_construct(labels=labels)
        return Options.model_construct(**values)
