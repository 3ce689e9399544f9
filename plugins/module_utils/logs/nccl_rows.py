"""Reassembles the rows of an nccl-tests table.

The tool writes a row in three pieces, and anything else that the job prints can land between them.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

_HEAD = re.compile(
    r"(?<![\w.])(\d{1,20})\s+(\d{1,20})\s+"
    r"(u?int\d*|char|half|double|b?float\d*|bf16|fp?8\w*)(?:\s+(sum|prod|max|min|avg|mulsum|none))?"
)
_NUMBER = re.compile(r"N/A|-?(?:\d+(?:\.\d*)?(?:e[-+]\d+)?|inf|nan)")
_ROW_TIMESTAMP = re.compile(r"\s\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s*$")
# What launchers and log collectors put before a line: " 0: ", "host: ", "[pod/x] ", "12:00:01 ", "stdout F ".
_PREFIX = re.compile(r"\s*(?:\[[^\]]*\]:?|\d{4}-\d\d-\d\d|std(?:out|err) [FP]|\S*[:|]\S*|\S+\s+\|)(?=\s|$)")
# A launcher that tags each write, and not each line, leaves the rank's tag between the pieces of a row.
_RANK_TAG = re.compile(r"\[\d+(?:[,:]\d+)?\]:?(?= )")
_ROUNDING_ERROR = re.compile(r"\de-\d+|0e\+00")


@dataclass(frozen=True)
class Half:
    time_us: float
    algbw: float
    busbw: float
    wrong: int | None  # None: not checked


@dataclass(frozen=True)
class Row:
    size_bytes: int
    count: int
    type: str
    redop: str | None
    root: int | None
    out_of_place: Half
    in_place: Half


@dataclass
class Columns:
    root: bool
    half: int  # values in each half: 4, or 8 with per-iteration figures
    counts_wrong: bool  # False for the old "error" column, which holds harmless rounding errors

    @classmethod
    def from_header(cls, line: str) -> Columns | None:
        """None if a name was blanked, as it is when a secret is spelt like it."""
        if "***" in line:
            return None
        names = line.split()
        return cls(root="root" in names, half=8 if "i_min" in names else 4, counts_wrong="error" not in names)

    @classmethod
    def guess(cls, values: list[str]) -> Columns:
        """For a table whose header was cut off."""
        root = bool(values) and (values[0] == "-1" or len(values) in (9, 17))
        half = 8 if len(values) >= 16 else 4
        return cls(root, half, counts_wrong=not any(_ROUNDING_ERROR.fullmatch(value) for value in values))


@dataclass
class RowJoiner:
    columns: Columns | None = None
    head: tuple[int, int, str, str | None] | None = None
    values: list[str] = field(default_factory=list)

    def feed(self, text: str, *, cut: bool) -> Row | None:
        """Takes a line, or with `cut` the part of one that came before another message."""
        text = _RANK_TAG.sub(" ", _ROW_TIMESTAMP.sub("", text))
        if match := _HEAD.search(text):
            self.head = (int(match[1]), int(match[2]), match[3], match[4])
            self.values = _leading_numbers(text[match.end() :])
        elif self.head:
            self.values += _continuation(text, cut)
        return self._finish()

    def _finish(self) -> Row | None:
        if not self.head:
            return None
        columns = self.columns or Columns.guess(self.values)
        values = self.values[columns.root :]
        if len(values) < 2 * columns.half:
            return None
        head, self.head = self.head, None
        root = int(finite(self.values[0])) if columns.root else None
        return Row(*head, root, _half(values, columns), _half(values[columns.half :], columns))


def finite(value: str | float) -> float:
    """A figure that is not a finite number measured nothing, so it counts as zero."""
    number = 0.0 if value == "N/A" else float(value)
    return number if math.isfinite(number) else 0.0


def _half(values: list[str], columns: Columns) -> Half:
    time, algbw, busbw, check = values[:4]
    wrong = None if check == "N/A" else int(abs(finite(check))) if columns.counts_wrong else 0
    return Half(finite(time), finite(algbw), finite(busbw), wrong)


def _leading_numbers(text: str) -> list[str]:
    numbers = []
    for token in text.split():
        match = _NUMBER.match(token)
        if match:
            numbers.append(match[0])
        if not match or match.end() < len(token):  # other text is glued on: the piece ends here
            break
    return numbers


def _continuation(text: str, cut: bool) -> list[str]:
    while prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    numbers = _leading_numbers(text)
    # A piece is a whole half. Anything shorter is some other line that happens to start with a number.
    whole = len(numbers) % 4 == 0 and (cut or text[:1].isspace() or len(numbers) == len(text.split()))
    return numbers if whole else []
