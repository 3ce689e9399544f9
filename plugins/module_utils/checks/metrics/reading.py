"""Finds numbers in the output of a user's command, by patterns and by paths into JSON."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import re2

from ...text import without_colour

_STEP = re.compile(r"""\.?([^\s.\[\]'"*]+)|\.?\[(-?\d{1,9})\]|\.?\[['"]([^'"]*)['"]\]|\.?(\[\*\]|\*)""")
_OPENING = re.compile(r"""\s*(?:\[\s*)?(?:\{\s*(?:"|$)|(?<=\[)\s*$)""")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_LONGEST_DOCUMENT = 1 << 18  # characters; the journal may have to hold one in mid-log
Step = str | int | None  # a key, a position, or every item


@functools.lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        program = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"not an RE2 pattern: {reason}") from None
    if program.groups != 1:
        raise ValueError(r"needs exactly one group, around the number, as in 'speed: (\S+)'. Write others as (?:...)")
    return program


@functools.lru_cache(maxsize=256)
def parse_path(path: str) -> tuple[Step, ...]:
    rest, steps = path.removeprefix("$"), list[Step]()
    while rest or not steps:
        if not (found := _STEP.match(rest)):
            raise ValueError(f"'{path}' is not a path such as results[0].speed, gpus[*].speed or latency['99.9']")
        key, position, quoted, _ = found.groups()
        steps.append(int(position) if position else key or quoted)
        rest = rest[found.end() :]
    return tuple(steps)


def _follow(value: Any, steps: Sequence[Step]) -> Iterator[Any]:
    """Below a `*`, an item that lacks the rest of the path gives None, since it may be the one that failed."""
    if not steps:
        yield value
    elif steps[0] is None and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from list(_follow(item, steps[1:])) or [None]
    elif not isinstance(value, str):
        with contextlib.suppress(LookupError, TypeError):
            yield from _follow(value[steps[0]], steps[1:])


@dataclass
class Tally:
    count: int = 0
    total: float = 0
    least: float = 0
    most: float = 0
    last: float = 0
    not_a_number: str | None = None  # the first such text

    def add(self, text: str) -> None:
        if not (_NUMBER.fullmatch(text.strip()) and math.isfinite(self.total + (value := float(text)))):
            self.not_a_number = text[:40] if self.not_a_number is None else self.not_a_number
            return
        self.least, self.most = (min(self.least, value), max(self.most, value)) if self.count else (value, value)
        self.count, self.total, self.last = self.count + 1, self.total + value, value


@dataclass
class MetricScan:
    """Plain data, so that the journal can hold it in mid-log."""

    patterns: dict[str, str] = field(default_factory=dict)  # by metric, like the next two
    paths: dict[str, str] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    document: str = ""  # JSON that has begun and not yet ended
    damaged: bool = False  # some JSON could not be read

    def feed(self, line: str) -> None:
        line = without_colour(line).removeprefix("\ufeff")
        for name, pattern in self.patterns.items():
            for found in compile_pattern(pattern).finditer(line):
                self.tallies.setdefault(name, Tally()).add(found.group(1) or "")
        if self.paths and (self.document or _OPENING.match(line)):
            self._continue_document(line)

    def _continue_document(self, line: str) -> None:
        self.document += f"{line}\n"
        if len(self.document) > _LONGEST_DOCUMENT:
            self.document, self.damaged = "", True
        elif line.rstrip().endswith(("}", "]")):
            try:
                value = json.loads(self.document)
            except (ValueError, RecursionError) as error:
                if getattr(error, "pos", 0) < len(self.document.rstrip()):  # or else more of it is to come
                    self.document, self.damaged = "", True
                return
            self.document = ""
            for name, path in self.paths.items():
                for found in _follow(value, parse_path(path)):
                    self.tallies.setdefault(name, Tally()).add(found if isinstance(found, str) else json.dumps(found))
