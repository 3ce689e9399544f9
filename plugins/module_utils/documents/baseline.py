"""An earlier report.json, read down to the speeds that a new run is held against."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ..errors import ReadinessError
from ..text import normalise
from .formats import FormatVersion
from .model import Model, validate

Better = Literal["higher", "lower"]
MODEL_JOINT = " + "  # between the GPU models of a mixed fleet
# Of these, more is better, and healthy jobs of one shape agree.
GPU_SPEEDS = ("matmulTFLOPS", "deviceMemoryGBps")  # their probes find the peers themselves
SPEEDS = ("busBandwidthGBps", "steadyTFLOPsPerGPU", "sustainedTFLOPS", "railBusGBps", *GPU_SPEEDS)


class _Part(Model):
    model_config = ConfigDict(extra="ignore")


class _Measurement(_Part):
    metric: str
    value: Annotated[float, Field(allow_inf_nan=False)]
    nodes: list[str]
    passed: bool | None = None
    size_bytes: int | None = None
    better: Better | None = None


class _Category(_Part):
    domain: str
    variant: str
    gpu: str = ""  # in a report of several models
    measurements: list[_Measurement]


class _Report(_Part):
    format_version: FormatVersion
    gpu: str
    simulated: bool
    categories: list[_Category]


@dataclass(frozen=True)
class Baseline:
    gpu: str
    simulated: bool
    figures: dict[str, dict[str, float]]  # entry, with its model in a mixed fleet -> shape -> the median

    @property
    def models(self) -> list[str]:
        return self.gpu.split(MODEL_JOINT)

    def of(self, entry: str, model: str) -> dict[str, float]:
        return self.figures.get(entry if self.models == [model] else f"{entry} {model}", {})


def shape(metric: str, nodes: int, size: int | None) -> str:
    """Measurements of one shape can be compared. A size is taken to its nearest power of two."""
    return f"{metric}/{nodes}/{(size * 3 // 2).bit_length() if size else 0}"


def read_baseline(text: str) -> Baseline:
    advice = "Give the report.json of an earlier run."
    try:
        report = validate(_Report, json.loads(normalise(text)), "certify_baseline")
    except ReadinessError as error:
        raise ReadinessError(f"{error} {advice}") from None
    except (ValueError, RecursionError) as error:
        raise ReadinessError(f"certify_baseline is not JSON: {error}. {advice}") from None
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for category in report.categories:
        for each in category.measurements:
            if (each.better or each.metric in SPEEDS) and each.passed is not False:
                key = shape(each.metric, len(each.nodes), each.size_bytes)
                values[f"{category.domain}/{category.variant} {category.gpu}".strip()][key].append(each.value)
    if not values:
        raise ReadinessError(f"certify_baseline holds no speed that passed. {advice}")
    medians = {entry: {key: statistics.median(own) for key, own in shapes.items()} for entry, shapes in values.items()}
    return Baseline(report.gpu, report.simulated, medians)
