"""Durations, times and sizes, written as NVCRE writes them."""

from __future__ import annotations

import re
from datetime import UTC, datetime

_DURATION_PART = re.compile(r"(\d+)(d|h|ms|m|s)")
_SECONDS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_LONGEST_DAYS = 3650
_SIZE = re.compile(r"(\d{1,18})([KMGT]?)")


def parse_duration(text: str) -> float:
    """Seconds in a duration such as 2h30m."""
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in _DURATION_PART.findall(text))
    if seconds > _LONGEST_DAYS * _SECONDS["d"]:
        raise ValueError(f"a duration may be at most {_LONGEST_DAYS}d")
    if _DURATION_PART.sub("", text) or seconds <= 0:
        raise ValueError(f"'{text}' is not a duration above zero; write it like 90s, 30m or 2h30m")
    return seconds


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def parse_time(text: str) -> float:
    """Seconds since the epoch at an RFC 3339 time."""
    return datetime.fromisoformat(text).timestamp()


def format_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_size(text: str) -> int:
    """Bytes in a size such as 16G."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(f"'{text}' is not a size; write digits with an optional K, M, G or T, like 16G")
    return int(match[1]) << 10 * " KMGT".index(match[2] or " ")


def format_size(size: int) -> str:
    """Whole 1024-based units. nccl-tests trims sizes to fit the rank count, so just under 1 GB reads 1 GB."""
    for unit, shift in (("GB", 30), ("MB", 20), ("KB", 10)):
        if size >= 0.99 * (1 << shift):
            return f"{round(size / (1 << shift))} {unit}"
    return f"{size} B"
