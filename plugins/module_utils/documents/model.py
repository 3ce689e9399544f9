"""The base of every document model, its shared field types, and errors that name the field's path."""

from __future__ import annotations

import functools
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from ..credentials import without_credentials
from ..errors import ReadinessError, suggest
from ..units import parse_duration

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_MOST_PROBLEMS = 5
_MAY_HOLD_SECRETS = "env data stringData inline sourceRepo source_repo command args mpiArgs image image_mirror".split()


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = field_names(cls)
        return {key: value for key, value in data.items() if value is not None or key not in known}

    def dumped(self) -> dict[str, Any]:
        """What was given, as a document would say it."""
        return self.model_dump(by_alias=True, exclude_unset=True)


M = TypeVar("M", bound=BaseModel)


def matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"'{text}' is not {what}")
        return text

    return AfterValidator(check)


def accepted_by(parse: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        try:
            parse(text)
        except ReadinessError as error:  # pydantic adds the field's path to a ValueError only
            raise ValueError(str(error)) from None
        return text

    return AfterValidator(check)


Positive = Annotated[int, Field(ge=1, lt=2**31)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Duration = Annotated[str, accepted_by(parse_duration)]
Quantity = Annotated[
    str,
    matching(r"\d{1,18}(\.\d{1,9})?(m|[kMGTPE]|[KMGTPE]i)?", "a quantity such as 500Gi or 16"),
    WithJsonSchema({"type": ["string", "number"]}),
]
NodeName = Annotated[str, matching(r"\w[-\w.:]{0,252}", "a node's name")]
Namespace = Annotated[str, matching(_DNS_LABEL, "a namespace: use up to 63 lower-case letters, digits and hyphens")]
ObjectName = Annotated[str, matching(_DNS_NAME, "a name: use lower-case letters, digits, hyphens and dots")]
RunName = Annotated[ObjectName, Field(max_length=63)]  # it is also a label's value
LabelKey = Annotated[str, matching(rf"({_DNS_NAME}/)?{_LABEL_WORD}", "a label key such as nvidia.com/gpu.product")]
LabelValue = Annotated[str, matching(rf"({_LABEL_WORD})?", "a label value: use up to 63 letters, digits, -, _ and .")]
ResourceName = Annotated[
    str, matching(rf"(?!(.*\.)?(kubernetes|k8s)\.io/){_DNS_NAME}/{_LABEL_WORD}", "a device resource such as rdma/ib")
]


@functools.cache
def field_names(model: type[BaseModel]) -> Mapping[str, str]:
    """A field's name in documents -> its name in Python."""
    return {field.alias or name: name for name, field in model.model_fields.items()}


def validate(model: type[M], data: Any, source: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = error.errors()
    # A misspelt field is also reported as a missing one; the misspelling is the cause.
    misspelt = {problem["loc"][:-1] for problem in found if problem["type"] == "extra_forbidden"}
    causes = [problem for problem in found if problem["type"] != "missing" or problem["loc"][:-1] not in misspelt]
    causes = [problem for problem in causes if problem["type"] != "too_short" or len(found) == 1] or found
    raise ReadinessError(f"{source}: " + " ".join(_describe(model, problem) for problem in causes[:_MOST_PROBLEMS]))


def _describe(model: type[BaseModel], problem: Any) -> str:
    location = [part for part in problem["loc"] if part != "[key]"]
    # A slip of the keyboard can put a secret anywhere below these fields, even into a key.
    private = any(part in _MAY_HOLD_SECRETS for part in location)
    if problem["type"] == "extra_forbidden":
        advice = suggest(location[-1], field_names(_model_at(model, location[:-1])))
        if private and not advice.startswith("Did you mean"):
            return f"{_path(location[:-1])} has a field that is not known. {advice}"
        return f"{_path(location)} is not a known field. {advice}"
    path = _path(location)
    if problem["type"] == "missing":
        return f"{path} is required."
    if problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
        text = text.replace(f"'{problem['input']}'", "it") if private else text
    elif problem["type"] in ("model_type", "dict_type"):
        text = "should be a mapping of keys to values"
    else:
        given = (
            f", not '{without_credentials(problem['input'])[:80]}'"
            if isinstance(problem["input"], str) and not private
            else ""
        )
        text = problem["msg"].removeprefix("Input ").replace(", unable to parse string as an integer", "") + given
    return f"{path + ': ' if path else ''}{text}{'' if text.endswith(('.', '?')) else '.'}"


def _path(location: Sequence[str | int]) -> str:
    """A key is cut where a value may have been glued to it, as in `value:text`."""
    keys = (
        f"[{part}]" if isinstance(part, int) else "." + re.sub(r"(?s)([:=]).+", r"\1...", part) for part in location
    )
    return "".join(keys).lstrip(".")


def _model_at(model: type[BaseModel], location: Sequence[str | int]) -> type[BaseModel]:
    for part in location:
        if isinstance(part, str) and part in field_names(model):
            model = _model_in(model.model_fields[field_names(model)[part]].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
