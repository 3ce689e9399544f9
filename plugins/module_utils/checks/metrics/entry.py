"""What a catalog entry with `output: metrics` may say."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ... import cel
from ...documents.baseline import Better
from ...documents.catalog import Entry
from ...documents.model import Model, accepted_by, matching
from .reading import compile_pattern, parse_path

MetricName = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9_]{0,62}", "a metric's name: use letters, digits and _")]


class Metric(Model):
    pattern: Annotated[str, accepted_by(compile_pattern)] | None = None
    path: Annotated[str, accepted_by(parse_path)] | None = None
    take: Literal["worst", "last", "min", "max", "mean"] = "worst"  # if the output has it several times
    unit: Annotated[str, matching(r"[^\x00-\x1f]{0,20}", "a unit of up to 20 characters")] = ""
    better: Better | None = None
    rule: Annotated[str, accepted_by(cel.check_threshold)] | None = None

    @model_validator(mode="after")
    def _one_way_to_read_it(self) -> Self:
        if (self.pattern is None) == (self.path is None):
            raise ValueError("needs either pattern or path")
        return self


class MetricsEntry(Entry):
    metrics: dict[MetricName, Metric] = Field(default_factory=dict, max_length=32)
    training_profile: str | None = None  # the name of a log profile, like the next
    bandwidth_profile: str | None = None
