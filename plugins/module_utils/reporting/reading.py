"""What several of the outputs derive from report.json's data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..units import parse_time
from .category import Json, if_set

VERDICTS = ("failed", "suspect", "untested", "passed")
_FLOOR = re.compile(r"\s*value\s*>=?\s*(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*")


def entry_names(report: Json) -> list[str]:
    """One for each category. An entry that is listed again gets a number."""
    seen: Counter[str] = Counter()
    names = []
    for category in report["categories"]:
        seen[entry := f"{category['domain']}/{category['variant']}"] += 1
        names.append(entry if seen[entry] == 1 else f"{entry} #{seen[entry]}")
    return names


def seconds_taken(report: Json) -> int:
    return round(parse_time(report.get("endedAt") or report["startedAt"]) - parse_time(report["startedAt"]))


def floor_of(limit: str | None) -> float | None:
    """The number in a limit that is a plain lower bound."""
    found = _FLOOR.fullmatch(limit or "")
    return float(found[1]) if found else None


def worst_of(measurements: Sequence[Json]) -> Json:
    """One that failed, if any did. Under an upper bound, less is better."""
    sign = -1 if any("<" in (each["limit"] or "") for each in measurements) else 1
    return min(measurements, key=lambda each: (each["passed"] is not False, sign * each["value"]))


def by_metric(category: Json, *, reruns: bool = False) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for measurement in category["measurements"]:
        if reruns or not measurement.get("rerun"):
            found.setdefault(measurement["metric"], []).append(measurement)
    return found


def limits_of(category: Json) -> list[Json]:
    """Each distinct limit that its measurements were held against, or the lack of one."""
    found = {
        (each["metric"], each["limit"], each["limitOrigin"]): if_set(expected=each.get("expected"))
        for each in category["measurements"]
    }
    return [
        {"metric": metric, "limit": limit, "origin": origin} | more for (metric, limit, origin), more in found.items()
    ]
