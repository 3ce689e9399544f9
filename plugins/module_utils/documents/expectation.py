"""What the user paid for. A shortfall fails the run."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, TypeAdapter, field_validator, model_validator

from .model import Model, ObjectName, Positive
from .options import FabricName

Speed = Annotated[float, Field(gt=0, le=1e6)]


class Expectation(Model):
    model_config = ConfigDict(alias_generator=None)

    nodes: Any = None  # a count, or a list of names
    gpus_per_node: Positive | None = None
    fabric: FabricName | Literal["rdma", "tcp"] | None = None
    nics: Positive | None = None  # on each node
    nic_gbps: Annotated[float, Field(gt=0, le=12800)] | None = None
    oversubscription: Annotated[float, Field(ge=1, le=50)] | None = None
    # What healthy machines of this kind reach, in GB/s and TFLOP/s.
    network_bandwidth: Speed | None = None
    node_bandwidth: Speed | None = None
    host_bandwidth: Speed | None = None
    gpu_tflops: Speed | None = None

    @field_validator("nodes")
    @classmethod
    def _count_or_names(cls, value: Any) -> int | list[str]:
        if isinstance(value, str) and not value.strip().isdigit():
            value = [name.strip() for name in value.split(",") if name.strip()]
        try:
            if isinstance(value, list) and value:
                return sorted(set(TypeAdapter(list[ObjectName]).validate_python(value)))
            return int(TypeAdapter(Positive).validate_python(str(value)))
        except ValueError:
            raise ValueError(f"should be a count above zero or a list of node names, not {value!r}") from None

    @field_validator("fabric", mode="before")
    @classmethod
    def _usual_spellings(cls, value: Any) -> Any:
        return value.lower().replace("infiniband", "ib") if isinstance(value, str) else value

    @field_validator("oversubscription", mode="before")
    @classmethod
    def _ratio(cls, value: Any) -> Any:
        if isinstance(value, str) and (ratio := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*:\s*([1-9]\d*)\s*", value)):
            return float(ratio[1]) / int(ratio[2])
        if isinstance(value, int) and value > 60 and value % 60 == 1:
            raise ValueError(f"YAML reads {value // 60}:1 as a number; quote it, or write {value // 60}")
        return value

    @model_validator(mode="after")
    def _whole_statement(self) -> Self:
        if bool(self.nics) != bool(self.nic_gbps):
            raise ValueError("nics and nic_gbps go together; give both, or neither")
        if self.fabric == "tcp" and (self.nics or self.oversubscription):
            raise ValueError(
                "nics, nic_gbps and oversubscription describe an RDMA fabric; for tcp, set network_bandwidth"
            )
        return self

    def including(self, hosts: list[str] | int) -> Expectation:
        """An inventory's nodes are expected too: by name, or else by their number."""
        if isinstance(hosts, int):
            return self.model_copy(update={"nodes": hosts}) if hosts > self.node_count else self
        names = sorted({*hosts, *self.node_names})
        return self.model_copy(update={"nodes": names}) if hosts and len(names) >= self.node_count else self

    @property
    def node_names(self) -> list[str]:
        return self.nodes if isinstance(self.nodes, list) else []

    @property
    def node_count(self) -> int:
        return len(self.node_names) or self.nodes or 0
