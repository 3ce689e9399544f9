"""Reads lists of node names with ranges, as Slurm writes them, gpu-[01-04,07], or as Ansible does, gpu-[01:04]."""

from __future__ import annotations

import itertools
import math
import re

_MOST = 100_000
_NAME = re.compile(r"(?:\[[^\]]*\]|[^,\s])+")
_RANGE = re.compile(r"\s*(\d{1,9})(?:[-:](\d{1,9}))?\s*")


def expand_names(text: str) -> list[str]:
    return [name for pattern in _NAME.findall(text) for name in _expand(pattern)]


def _expand(pattern: str) -> list[str]:
    # The odd parts stood between brackets.
    parts = [_numbers(part) if index % 2 else [part] for index, part in enumerate(re.split(r"\[([^\]]*)\]", pattern))]
    if math.prod(map(len, parts)) > _MOST:
        raise ValueError(f"'{pattern}' names more than {_MOST} nodes")
    return ["".join(chosen) for chosen in itertools.product(*parts)]


def _numbers(ranges: str) -> list[str]:
    numbers = []
    for each in ranges.split(","):
        found = _RANGE.fullmatch(each)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not found or not 0 < len(span) <= _MOST:
            raise ValueError(f"'[{ranges}]' is not a range such as [01-04] or [1-4,7]")
        numbers += [str(number).zfill(len(found[1])) for number in span]
    return numbers
