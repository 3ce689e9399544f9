"""Reads the table that perftest's programs print."""

from __future__ import annotations

import re

_NUMBERS = re.compile(r"\s*\d+(\s+\d+(\.\d+)?)+\s*")
# A column's title may hold a space, as in `BW average[Gb/sec]` and `99% percentile[usec]`.
_TITLE = re.compile(r"#\w+|\S[^\[\]#]*\[[^\]]*\]")
_GBITS = {"Gb/sec": 1, "MB/sec": 8 * 2**20 / 1e9, "MiB/sec": 8 * 2**20 / 1e9}  # older versions write MB for MiB


def read_last_row(text: str) -> dict[str, float]:
    """Return it by the columns' titles, or nothing if it is missing or cut short."""
    titles: list[str] = []
    row: dict[str, float] = {}
    for line in text.splitlines():
        if line.lstrip().startswith("#bytes"):
            titles, row = _TITLE.findall(line), {}
        elif titles and _NUMBERS.fullmatch(line):
            values = line.split()
            row = dict(zip(titles, map(float, values), strict=True)) if len(values) == len(titles) else {}
    return row


def read_bandwidth(text: str) -> float | None:
    """Return Gb/s."""
    row = read_last_row(text)
    return next((row[title] * scale for unit, scale in _GBITS.items() if (title := f"BW average[{unit}]") in row), None)


def read_latency(text: str) -> float | None:
    """Return the median, in microseconds."""
    return read_last_row(text).get("t_typical[usec]")
