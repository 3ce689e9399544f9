"""The secret values of a request, which stay out of the journal, the logs and the reports."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..credentials import BLANK, credentials_in

_SECRET_NAME = re.compile(
    r"(?i)(^|_)(TOKEN|PASSWORD|PASSWD|SECRET|CREDENTIALS|(API|ACCESS|PRIVATE|LICENSE)_?KEY)(_KEY|_ID)?$"
)
_LIKELY_NAME = re.compile(r"(?i)(^|_)(KEY|PASS|PASSPHRASE|PAT|AUTH|CREDENTIAL)$|(TOKEN|PASSWORD)(_?\d+)?$")
_MARK = re.compile(r"<secret (\d+)>")
_HOLDERS = ("workload", "dependencies")  # of a plan
_KUBELET_TIME = r"^\d{4}-\d\d-\d\dT[-+:.\dZ]+"
# Text is full of these, so they cannot be told from it.
SHORTEST, _SWITCHES = 4, ("true", "false", "none", "null")


@dataclass(frozen=True)
class Secrets:
    values: tuple[str, ...] = ()

    @classmethod
    def within(cls, documents: Any) -> Secrets:
        """A journal knows each by its position, so a new way of finding them may only add to the end."""
        return cls().including(_declared(documents)).including(_likely(documents))

    def including(self, values: Iterable[str]) -> Secrets:
        return Secrets((*self.values, *longest_first(set(filter(None, values)).difference(self.values))))

    def hidden(self, plan: Any) -> Any:
        """Each value gives way to its number, which only the same request can turn back."""
        marks = {value: f"<secret {number}>" for number, value in enumerate(self.values)}
        inside = any_of(value for value in self.values if len(value) >= SHORTEST)
        return _mapped(
            plan, lambda text: marks.get(text) or inside.sub(lambda found: marks[found[0]], text), inside=False
        )

    def restored(self, plan: Any) -> Any:
        known = {str(number): value for number, value in enumerate(self.values)}
        return _mapped(plan, lambda text: _MARK.sub(lambda mark: known.get(mark[1], mark[0]), text), inside=False)

    def blanked(self, text: str) -> str:
        return self._pattern.sub(lambda found: found[1] or BLANK, text) if self.values else text

    def scrubbed(self, log: bytes) -> bytes:
        if not any(line.encode(errors="replace") in log for line in self._lines):
            return log
        return self.blanked(log.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    @cached_property
    def _lines(self) -> list[str]:
        """Line by line, since the kubelet puts a time before each."""
        lines = {line.strip() for value in self.values for line in value.splitlines()}
        return longest_first(line for line in lines if len(line) >= SHORTEST and line.lower() not in _SWITCHES)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """A short number is left alone within a longer one, which is a measurement."""
        short_number = re.compile(r"\d{1,7}")
        each = [
            rf"(?<![\d.]){line}(?!\.?\d)" if short_number.fullmatch(line) else re.escape(line) for line in self._lines
        ]
        return re.compile("|".join([f"({_KUBELET_TIME})", *each]), re.MULTILINE)


def longest_first(values: Iterable[str]) -> list[str]:
    return sorted(values, key=lambda value: (-len(value), value))


def any_of(values: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, longest_first(values))) or "(?!)")


def parts_of(data: Any) -> Iterator[Any]:
    """The data itself, and everything in it."""
    yield data
    for each in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from parts_of(each)


def _declared(documents: Any) -> Iterator[str]:
    """The data of Secrets, and the values of variables that are named as one."""
    for data in (each for each in parts_of(documents) if isinstance(each, dict)):
        if data.get("kind") == "Secret":
            yield from map(str, (data.get("stringData") or {}).values())
            for encoded in map(str, (data.get("data") or {}).values()):
                yield encoded
                with contextlib.suppress(ValueError):
                    yield base64.b64decode(encoded).decode()
        if isinstance(data.get("value"), str) and _SECRET_NAME.search(str(data.get("name"))):
            yield data["value"]


def _likely(documents: Any) -> Iterator[str]:
    for data in parts_of(documents):
        if isinstance(data, str):
            yield from credentials_in(data)
        elif isinstance(data, list) and all(isinstance(word, str) for word in data):  # a flag, and then its value
            yield from credentials_in(" ".join(data))
        elif isinstance(data, dict) and isinstance(data.get("value"), str):
            yield from [data["value"]] if _LIKELY_NAME.search(str(data.get("name"))) else ()


def _mapped(data: Any, change: Callable[[str], str], *, inside: bool) -> Any:
    if isinstance(data, dict):
        return {
            key: value if key == "start" else _mapped(value, change, inside=inside or key in _HOLDERS)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [_mapped(each, change, inside=inside) for each in data]
    return change(data) if inside and isinstance(data, str) else data
