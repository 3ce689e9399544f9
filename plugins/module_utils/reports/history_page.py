"""history.html: one file that needs no network and no script."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..units import parse_time
from .boxes import SIMULATED
from .category import Json
from .page.rendering import PAGES
from .reading import VERDICTS, in_number_order

_WIDTH, _HEIGHT = 1000, 200
_MOST_AT_RISK, _MOST_EVENTS, _MOST_CHARTS = 50, 6, 48


@dataclass(frozen=True)
class _Axis:
    """Time, from the first run to the last."""

    first: float
    last: float

    def x(self, time: str) -> float:
        share = (parse_time(time) - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return round(10 + share * (_WIDTH - 20), 1)


def render_history(history: Json) -> str:
    runs = history["runs"]
    axis = _Axis(parse_time(runs[0]["endedAt"]), parse_time(runs[-1]["endedAt"]))
    trends = sorted(history["trends"], key=lambda trend: -len(trend["points"]))
    nodes = sorted(history["nodes"], key=lambda node: (VERDICTS.index(node["verdict"]), in_number_order(node["name"])))
    return PAGES.get_template("history.html.j2").render(
        history=history,
        stamp=SIMULATED if history["simulated"] else "",
        at_risk=history["atRisk"][:_MOST_AT_RISK],
        charts=[_chart(trend, history["fleetDrops"], axis) for trend in trends[:_MOST_CHARTS] if trend["points"]],
        bars=_bars(runs, axis),
        nodes=[_timeline(node, axis) for node in nodes],
    )


def _chart(trend: Json, drops: Sequence[Json], axis: _Axis) -> Json:
    points = trend["points"]
    low, high = min(each["lowest"] for each in points), max(each["highest"] for each in points)

    def line(name: str, order: int = 1) -> str:
        heights = [(each[name] - low) / (high - low) if high > low else 0.5 for each in points]
        placed = [f"{axis.x(p['at'])},{_HEIGHT * (0.95 - 0.9 * h):.1f}" for p, h in zip(points, heights, strict=True)]
        return " ".join((placed * (2 if len(placed) == 1 else 1))[::order])

    own = [each for each in drops if (each["entry"], each["metric"]) == (trend["entry"], trend["metric"])]
    drawn = {"median": line("median"), "band": f"{line('highest')} {line('lowest', -1)}"}
    return trend | drawn | {"low": low, "high": high, "marks": [(axis.x(each["at"]), each["message"]) for each in own]}


def _bars(runs: Sequence[Json], axis: _Axis) -> list[Json]:
    """Each run's failed and suspect nodes."""
    counts = [run["verdicts"].get("failed", 0) + run["verdicts"].get("suspect", 0) for run in runs]
    most = max(counts)
    return [
        {"x": axis.x(run["endedAt"]), "height": round(100 * count / most, 1), "count": count, "run": run}
        for run, count in zip(runs, counts, strict=True)
        if count
    ]


def _timeline(node: Json, axis: _Axis) -> Json:
    spans = node["timeline"]
    events = [(span["to"], f"{span['verdict']}: {span['message']}") for span in spans if span["verdict"] != "passed"]
    events += [
        (after["from"], f"The driver is now {after['driver']}.")
        for before, after in itertools.pairwise(span for span in spans if span["driver"])
        if before["driver"] != after["driver"]
    ]
    events += [(change["at"], _part_change(change)) for change in node["partChanges"]]
    return node | {
        "spans": [(span["verdict"], axis.x(span["from"]), axis.x(span["to"])) for span in spans],
        "runs": sum(span["runs"] for span in spans),
        "last": spans[-1]["to"],
        "events": sorted(events, reverse=True)[:_MOST_EVENTS],
        "more": max(0, len(events) - _MOST_EVENTS),
    }


def _part_change(change: Json) -> str:
    origin = f", from {change['cameFrom']}" if change["cameFrom"] else ""
    replaced = f", in place of {change['replaces']}" if change["replaces"] else ""
    return f"{change['slot']} is now {change['part']}{origin}{replaced}."
