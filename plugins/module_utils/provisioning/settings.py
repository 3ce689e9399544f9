"""A role's variables, without their prefix. Their defaults and descriptions are in the role."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SecretStr, ValidationError

from ..errors import ReadinessError
from ..units import parse_duration


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise ValueError(f"'{text}' is not a name of up to 63 lower-case letters, digits and dashes")
    return text


def _words(value: Any) -> Any:
    return [word.strip() for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def _text(value: Any) -> Any:
    if isinstance(value, float):  # 2.10 would arrive as 2.1
        raise ValueError("it was read as a number; put it in quotes")
    return value


Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[list[Name], BeforeValidator(_words)]
Words = Annotated[list[str], BeforeValidator(_words)]
Seconds = Annotated[float, BeforeValidator(lambda text: parse_duration(str(text)))]
Version = Annotated[str, BeforeValidator(_text)]


class Variables(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def read(cls, role: str, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problems = [
                f"{role}_{'.'.join(map(str, each['loc']))}: {each['msg'].removeprefix('Value error, ')}."
                for each in error.errors()
            ]
            raise ReadinessError(" ".join(problems)) from None

    @property
    def public(self) -> dict[str, Any]:
        """The settings that tasks may print. Chart values and addresses can hold credentials."""
        hidden = ("values", "policy", "chart", "repository", "url")
        return {name: value for name, value in self if not name.endswith(hidden) and not isinstance(value, SecretStr)}

    @property
    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]


class RoleSettings(Variables):
    state: Literal["present", "absent"]
    timeout: Seconds


class ClusterSettings(RoleSettings):
    kubeconfig: str
    context: str


class ChartSettings(RoleSettings):
    namespace: Name
    chart: str
    repository: str
    version: Version
    values: dict[str, Any]


class ReleaseSettings(ClusterSettings, ChartSettings):
    release: Name


def numbers(version: str) -> tuple[int, ...]:
    """(1, 34, 3) of v1.34.3-gke.1; empty if there are none."""
    found = re.match(r"v?(\d+(?:\.\d+)*)", version)
    return tuple(map(int, found[1].split("."))) if found else ()
