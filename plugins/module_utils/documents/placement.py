"""The variables that aim any suite or document at some nodes, and fit its pods to the cluster's rules."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from ..errors import ReadinessError, some
from .model import LabelKey, LabelValue, Model, NodeName, ObjectName, matching
from .node_names import expand_names
from .options import KAI, VOLCANO, GangScheduler, Image, OwnLabel, Repository
from .target import Target

KUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_SCHEDULERS = {"volcano": VOLCANO, "kai": KAI}
_NAME = r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?"
_TAINT = re.compile(r"(?P<key>[^=:]+)(=(?P<value>[^:]*))?(:(?P<effect>.*))?")


def as_list(value: Any) -> Any:
    """The command line gives a list as text with commas."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    """Takes key=value,key=value too. YAML reads an unquoted true as a boolean, but labels hold text."""
    if isinstance(value, str):
        pairs = [part.partition("=") for part in as_list(value)]
        if not pairs or not all(equals for _, equals, _ in pairs):
            raise ValueError("should be a mapping, or key=value pairs separated by commas")
        return {key.strip(): text.strip() for key, _, text in pairs}
    if isinstance(value, dict):
        return {key: str(text).lower() if isinstance(text, bool) else text for key, text in value.items()}
    return value


class Toleration(Model):
    key: LabelKey | None = None
    operator: Literal["Equal", "Exists"] | None = None
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    toleration_seconds: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_taint(cls, data: Any) -> Any:
        """As kubectl writes one: key=value:effect."""
        if isinstance(data, str) and (taint := _TAINT.fullmatch(data)):
            return {"operator": "Equal" if taint["value"] else "Exists"} | {
                k: v for k, v in taint.groupdict().items() if v
            }
        return data

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("operator Exists takes no value")
        if not self.key and self.operator != "Exists":
            raise ValueError("needs a key, or operator Exists to tolerate every taint")
        return self


class Placement(Model):
    model_config = ConfigDict(alias_generator=None)

    nodes: list[NodeName] = []
    node_selector: Annotated[dict[LabelKey, LabelValue], BeforeValidator(_pairs)] = {}
    image: Image | None = None
    image_pull_secrets: Annotated[
        list[Annotated[str, matching(rf"({_NAME}/)?{_NAME}", "a Secret's name, or NAMESPACE/NAME")]],
        BeforeValidator(as_list),
    ] = []
    source_repo: Repository | None = None
    priority_class: ObjectName | None = None
    runtime_class: ObjectName | None = None
    tolerations: Annotated[list[Toleration], BeforeValidator(as_list)] = []
    labels: Annotated[dict[OwnLabel, LabelValue], BeforeValidator(_pairs), Field(max_length=32)] = {}
    annotations: Annotated[dict[OwnLabel, str], BeforeValidator(_pairs), Field(max_length=32)] = {}
    queue: Annotated[str, matching(rf"(kueue|volcano|kai)/{_NAME}", "kueue/NAME, volcano/NAME or kai/NAME")] | None = (
        None
    )
    driver_check: bool = True

    @field_validator("nodes", mode="before")
    @classmethod
    def _with_ranges(cls, value: Any) -> list[str]:
        given = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str | int) for each in given):
            raise ValueError("should be names or ranges, in a list or separated by commas")
        if not (names := sorted({name for each in given for name in expand_names(str(each))})):
            raise ValueError("names no node")
        return names

    def facts(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Placement.model_fields), exclude_defaults=True)

    def aimed(self, target: Target) -> Target:
        """A node must suit both the document's target and these variables."""
        if not (self.nodes or self.node_selector):
            return target
        for key, value in self.node_selector.items():
            if target.node_selector.get(key, value) != value:
                raise ReadinessError(
                    f"certify_node_selector asks for {key}={value}, and the document's target for "
                    f"{target.node_selector[key]}. Remove one."
                )
        if target.node_names and (outside := sorted(set(self.nodes).difference(target.node_names))):
            raise ReadinessError(f"certify_nodes names {some(outside)}, which the document's nodeNames leave out.")
        own = {"nodeNames": self.nodes or target.node_names, "nodeSelector": target.node_selector | self.node_selector}
        return Target.model_validate(target.dumped() | own)

    @property
    def kueue_labels(self) -> dict[str, str]:
        system, _, name = (self.queue or "").partition("/")
        return {KUEUE_LABEL: name} if system == "kueue" else {}

    def gang(self, written: GangScheduler | None) -> GangScheduler | None:
        """`written` is the document's."""
        system, _, name = (self.queue or "").partition("/")
        if system not in _SCHEDULERS:
            return written
        if written:
            raise ReadinessError("certify_queue and the document's gangScheduler both name a queue. Remove one.")
        return GangScheduler.model_validate({"schedulerName": _SCHEDULERS[system], "queue": name})
