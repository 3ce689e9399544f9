"""NVCRE's LogProfile document: how to read a workload's log."""

from __future__ import annotations

import functools
from typing import Annotated, Any, Literal

import re2
from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..timestamps import go_layout
from .envelope import API_VERSION, Envelope
from .loading import sole_document
from .model import Count, Model, accepted_by, validate

_DURATIONS = ("stepTiming", "elapsedTime", "saveDuration")
_PER_SECOND = {"s": 1, "ms": 1000, "us": 1_000_000}
_NEEDED_CAPTURES = {  # one of each
    "training_step": ("globalStep", "iteration"),
    "bandwidth_result": ("busBW", "algBW"),
    "network_transport": ("transport",),
}


@functools.lru_cache(maxsize=256)
def _compiled(regex: str) -> tuple[Any, dict[str, int]]:
    """The program and its named groups. It searches bytes, which spares RE2 counting characters."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex.encode(), options), dict(re2.compile(regex, options).groupindex)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"not an RE2 pattern: {reason}") from None


class Pattern(Model):
    regex: Annotated[str, Field(min_length=1), accepted_by(_compiled)]
    example: str | None = None
    units: dict[str, Literal["s", "ms", "us"]] = {}

    @field_validator("example")
    @classmethod
    def _example_matches(cls, example: str, info: ValidationInfo) -> str:
        if example and "regex" in info.data and not _compiled(info.data["regex"])[0].search(example.encode()):
            raise ValueError("the regex does not match this example")
        return example

    @field_validator("units")
    @classmethod
    def _units_apply(cls, units: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        for name in units if "regex" in info.data else ():
            if name not in _DURATIONS or name not in _compiled(info.data["regex"])[1]:
                raise ValueError(f"'{name}' is not a duration that the regex captures ({', '.join(_DURATIONS)})")
        return units

    def captures(self, line: bytes) -> dict[str, str] | None:
        """The named groups that caught something; None if the line does not match."""
        program, groups = _compiled(self.regex)
        match = program.search(line)
        if not match:
            return None
        return {name: text.decode(errors="replace") for name, index in groups.items() if (text := match.group(index))}

    def per_second(self, capture: str) -> int:
        return _PER_SECOND[self.units.get(capture, "s")]


class Patterns(Model):
    training_step: Pattern | None = None
    checkpoint_save: Pattern | None = None
    checkpoint_done: Pattern | None = None
    checkpoint_restore: Pattern | None = None
    checkpoint_loaded: Pattern | None = None
    application_start: Pattern | None = None
    warmup_step: Pattern | None = None
    bandwidth_result: Pattern | None = None
    network_transport: Pattern | None = None

    @field_validator(*_NEEDED_CAPTURES)
    @classmethod
    def _captures_enough(cls, pattern: Pattern, info: ValidationInfo) -> Pattern:
        needed = _NEEDED_CAPTURES[str(info.field_name)]
        if not any(name in _compiled(pattern.regex)[1] for name in needed):
            raise ValueError("the regex needs the group " + " or ".join(f"(?P<{name}>...)" for name in needed))
        return pattern

    @model_validator(mode="after")
    def _not_empty(self) -> Patterns:
        if not self.model_fields_set:
            raise ValueError("give at least one pattern, such as trainingStep")
        return self


class Timestamp(Model):
    layout: Annotated[str, accepted_by(go_layout)]


class WorkerStrategy(Model):
    type: Literal["Single", "Multi"] = "Single"
    lifecycle_pod: Literal["first", "last"] = "first"
    training_step_pod: Literal["first", "last"] = "first"
    replicated_job_name: str = "trainer"  # a job has one set of pods, whatever this calls it


class LogProfileSpec(Model):
    timestamp: Timestamp
    patterns: Patterns
    worker_strategy: WorkerStrategy = Field(default_factory=WorkerStrategy)
    container_name: str = ""
    warmup_steps: Count = 0
    log_interval: Count = 1


class LogProfile(Envelope):
    kind: Literal["LogProfile"]
    spec: LogProfileSpec


def read_log_profile(documents: list[Any], source: str) -> LogProfile:
    """Also takes the spec alone."""
    document = sole_document(documents, "LogProfile", source)
    if not document.keys() & {"apiVersion", "kind", "metadata", "spec"}:
        document = {"apiVersion": API_VERSION, "kind": "LogProfile", "spec": document}
    return validate(LogProfile, document, source)
