"""What several of the outputs derive from report.json's data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from .. import cel
from ..errors import counted
from ..units import parse_time
from .category import Json, if_set

VERDICTS = ("failed", "suspect", "untested", "passed")
_RAN_WITHOUT = re.compile(r"(\S+/\S+)( ran without .*)")
_FLOOR = re.compile(r"\s*value\s*>=?\s*(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*")


def title_of(category: Json) -> str:
    """With its GPU model, in a fleet of several."""
    entry = f"{category['domain']}/{category['variant']}"
    return f"{entry} ({category['gpu']})" if "gpu" in category else entry


def entry_names(report: Json) -> list[str]:
    """One for each category. An entry that is listed again gets a number."""
    seen: Counter[str] = Counter()
    names = []
    for category in report["categories"]:
        seen[entry := title_of(category)] += 1
        names.append(entry if seen[entry] == 1 else f"{entry} #{seen[entry]}")
    return names


def seconds_taken(report: Json) -> int:
    return round(parse_time(report.get("endedAt") or report["startedAt"]) - parse_time(report["startedAt"]))


def floor_of(limit: str | None) -> float | None:
    """The number in a limit that is a plain lower bound."""
    found = _FLOOR.fullmatch(limit or "")
    return float(found[1]) if found else None


def missed_limit(
    own: str | None, basis: str, floors: Sequence[tuple[str, float]], better: str | None
) -> tuple[str, str] | None:
    """The one limit to show, and its basis: its `own` if it missed that, or else the first floor that it missed."""
    if own:
        return own, basis
    return (f"value {'<=' if better == 'lower' else '>='} {floors[0][1]:g}", floors[0][0]) if floors else None


def shown_limit(measurement: Json) -> tuple[str, str]:
    """Of one that has a limit. If it failed, this is the limit that its job's message names."""
    own, basis = measurement["limit"], measurement.get("limitBasis", "")
    floors = [(each["origin"], each["floor"]) for each in measurement.get("comparisons", []) if not each["passed"]]
    return (
        floors
        and missed_limit(
            None if cel.holds(own, measurement["value"]) else own, basis, floors, measurement.get("better")
        )
    ) or (
        own,
        basis,
    )


def short_notes(report: Json) -> list[str]:
    """Checks that ran without the same nodes share one note."""
    alike: dict[str, list[str]] = {}
    for note in report["notes"]:
        entry, rest = found.groups() if (found := _RAN_WITHOUT.fullmatch(note)) else ("", note)
        alike.setdefault(rest, []).append(entry)
    return [f"{counted(len(each), 'check') if each[1:] and each[0] else each[0]}{rest}" for rest, each in alike.items()]


def log_lines(group: Json) -> list[str]:
    """The end of a failed job's log, without a probe's records: its message and the findings say what those show."""
    tail = group.get("failureLog", {}).get("tail", "")
    return [line for line in tail.split("\n") if not line.startswith('{"probe":')] if tail else []


def racks_of(report: Json) -> dict[str, list[str]]:
    """Each labelled rack's nodes, in the order of the racks' numbers."""
    racks: dict[str, list[str]] = {}
    for node in (node for node in report["nodes"] if "rack" in node):
        racks.setdefault(node["rack"], []).append(node["name"])
    return {rack: racks[rack] for rack in sorted(racks, key=in_number_order)}


def in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)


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
