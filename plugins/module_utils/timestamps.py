"""Times in log lines, as seconds since 1970: Go layouts, the kubelet's prefix and common loggers' stamps."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

UNDATED_YEAR = 1972  # stands in where a layout has no year; a leap year, so that 29 February parses

_MONTHS = "January February March April May June July August September October November December".split()
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_SECONDS = r"(?:[.,]\d+)?"  # Go takes a fraction after the seconds whether or not the layout shows one
_ELEMENTS = (
    {  # longer ones first, where one begins another
        "January": ("month_name", "(?i:" + "|".join(_MONTHS) + ")"),
        "Jan": ("month_name", "(?i:" + "|".join(name[:3] for name in _MONTHS) + ")"),
        "Monday": ("weekday", "(?i:" + "|".join(_DAYS) + ")"),
        "Mon": ("weekday", "(?i:" + "|".join(name[:3] for name in _DAYS) + ")"),
        "MST": ("zone_name", r"[A-Z]{3,5}|[-+]\d\d(?:\d\d)?"),
        "2006": ("year", r"\d{4}"),
        "002": ("day_of_year", r"\d{3}"),
        "__2": ("day_of_year", r" {0,2}\d{1,3}"),
        "_2": ("day", r" ?\d\d?"),
        "01": ("month", r"\d\d"),
        "02": ("day", r"\d\d"),
        "03": ("hour", r"\d\d"),
        "04": ("minute", r"\d\d"),
        "05": ("second", r"\d\d" + _SECONDS),
        "06": ("short_year", r"\d\d"),
        "15": ("hour", r"\d\d?"),
        "1": ("month", r"\d\d?"),
        "2": ("day", r"\d\d?"),
        "3": ("hour", r"\d\d?"),
        "4": ("minute", r"\d\d?"),
        "5": ("second", r"\d\d?" + _SECONDS),
        "PM": ("half", "[AP]M"),
        "pm": ("half", "[ap]m"),
    }
    | {
        lead + digits: ("zone", utc + "[-+]" + re.sub(r"\d", r"\\d", digits))
        for lead, utc in (("Z", "Z|"), ("-", ""))
        for digits in ("07:00:00", "070000", "07:00", "0700", "07")
    }
)
_PIECE = re.compile(r"(?<=5)[.,](?:0+|9+)(?!\d)|_(?=2006)|" + "|".join(_ELEMENTS) + "|.", re.DOTALL)

_DATE_TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?"
_ZONE = r"(?:Z|[-+]\d\d:\d\d)"
_KUBELET = re.compile(rf"(?:\[[^\]]*\] )?(\d{{4}}-\d\d-\d\dT[\d:.]{{8,18}}{_ZONE})(?: std(?:out|err) [FP])?(?: |$)")
# Only where loggers put one: a date in the middle of a message may be that of a build or a file.
_LOGGED = re.compile(rf"(?:^(?:\S*[:\]] ?)?|\[|\[NeMo \w |\] datetime: )({_DATE_TIME}{_ZONE}?)")


@dataclass(frozen=True)
class Stamp:
    time: float
    zoned: bool  # if not, it was read as UTC


@dataclass(frozen=True)
class Layout:
    pattern: re.Pattern[str]
    parts: tuple[str, ...]

    @property
    def dated(self) -> bool:
        return "year" in self.parts or "short_year" in self.parts

    def parse(self, text: str) -> Stamp | None:
        match = self.pattern.fullmatch(text.strip())
        if not match:
            return None
        parts = dict(zip(self.parts, match.groups(), strict=True))
        try:
            return Stamp(_local_time(parts) - _offset(parts.get("zone", "Z")), "zone" in parts)
        except (ValueError, OverflowError):
            return None


@functools.lru_cache(maxsize=32)
def go_layout(layout: str) -> Layout:
    pattern, parts = "", []
    for piece in _PIECE.findall(re.sub(" +", " ", layout.strip())):
        if piece in _ELEMENTS:
            parts.append(_ELEMENTS[piece][0])
            pattern += f"({_ELEMENTS[piece][1]})"
        elif len(piece) == 1:  # longer is a fraction, which the seconds take
            pattern += " +" if piece == " " else re.escape(piece)
    if not parts:
        raise ValueError(f"'{layout}' is not a Go time layout; write how 2006-01-02 15:04:05.999999 would be logged")
    return Layout(re.compile(pattern, re.ASCII), tuple(parts))


def without_kubelet_prefix(line: str) -> tuple[float | None, str]:
    match = _KUBELET.match(line)
    stamp = match and iso_stamp(match[1])
    return (stamp.time, line[match.end() :]) if match and stamp else (None, line)


def logged_stamp(line: str) -> Stamp | None:
    match = _LOGGED.search(line, 0, 200)
    return iso_stamp(match[1]) if match else None


def iso_stamp(text: str) -> Stamp | None:
    try:
        moment = datetime.fromisoformat(text)
        return Stamp(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), moment.tzinfo is not None)
    except (ValueError, OverflowError):
        return None


def _local_time(parts: dict[str, str]) -> float:
    year, month, hour = int(parts.get("year", UNDATED_YEAR)), int(parts.get("month", 1)), int(parts.get("hour", 0))
    if "short_year" in parts:
        year = 1969 + (int(parts["short_year"]) - 69) % 100
    if "month_name" in parts:
        month = 1 + [name[:3] for name in _MONTHS].index(parts["month_name"][:3].title())
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    moment = datetime(year, month, int(parts.get("day", 1)), hour, int(parts.get("minute", 0)), tzinfo=UTC)
    if "day_of_year" in parts:
        moment = moment.replace(month=1, day=1) + timedelta(days=int(parts["day_of_year"]) - 1)
    second = float(parts.get("second", "0").replace(",", "."))
    if second >= 60:
        raise ValueError("second out of range")
    return moment.timestamp() + second


def _offset(zone: str) -> int:
    seconds = sum(int(part) * unit for part, unit in zip(re.findall(r"\d\d", zone), (3600, 60, 1), strict=False))
    return -seconds if zone.startswith("-") else seconds
