"""The page's charts, as inline SVG."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from ...errors import counted, some
from ...units import format_duration, format_size
from ..category import Json
from ..reading import floor_of, worst_of
from .markup import Html, joined, tag

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 360, 170, 40, 340, 12, 148
_BINS = 30
_PHASES = {"lostWork": "lost work", "reschedule": "rescheduling", "resume": "starting", "save": "saving"}
Scale = Callable[[float], float]


def sweep(category: Json) -> Html | None:
    """Bus bandwidth against message size: the median job, the range of all jobs, and the survivors' rerun."""
    own = [point for point in category.get("sweep", []) if not point.get("rerun")]
    rerun = [point for point in category.get("sweep", []) if point.get("rerun")]
    if not own:
        return None
    judged = [each for each in category["measurements"] if each["metric"] == "busBandwidthGBps"]
    floors = _floors([each for each in judged if not each.get("rerun")])
    powers = [math.log2(point["sizeBytes"]) for point in own + rerun]
    x = _scale(min(powers), max(powers), _LEFT, _RIGHT)
    ticks = _ticks(max([*floors, *(point["max"] for point in own + rerun)]))
    y = _scale(0, ticks[-1], _BOTTOM, _TOP)

    def points(sweep: Sequence[Json], key: str) -> str:
        return " ".join(f"{x(math.log2(point['sizeBytes']))},{y(point[key])}" for point in sweep)

    step = max(1, math.ceil((max(powers) - min(powers)) / 5))
    marks = range(round(max(powers)), round(min(powers)) - 1, -step)
    last = own[-1]
    drawn = [
        _axes(ticks, y, [(x(power), format_size(1 << power)) for power in marks]),
        tag("polygon", points=f"{points(own, 'max')} {points(own[::-1], 'min')}", class_="band"),
        tag("polyline", points=points(own, "min"), class_="curve low"),
        tag("polyline", points=points(own, "median"), class_="curve"),
        tag("polyline", points=points(rerun, "median"), class_="curve rerun") if rerun else None,
        tag("circle", cx=x(math.log2(last["sizeBytes"])), cy=y(last["median"]), r=3, class_="bar"),
        *(tag("line", x1=_LEFT, x2=_RIGHT, y1=y(floor), y2=y(floor), class_="limit") for floor in floors),
        *(tag("text", f"limit {floor:g}", x=_LEFT + 4, y=y(floor) - 4, class_="bound") for floor in floors[-1:]),
    ]
    caption = "Bus bandwidth (GB/s) by message size" + ": median and range" * (last["min"] < last["max"]) + "."
    caption += " Green: without the faulty nodes." * bool(rerun) + " The limit is for the largest size." * bool(floors)
    return _figure(drawn, caption)


def distribution(measurements: Sequence[Json]) -> Html:
    values, floors = [each["value"] for each in measurements], _floors(measurements)
    low, high = min([*values, *floors]), max([*values, *floors])
    margin = (high - low) * 0.05 or abs(high) * 0.05 or 1
    low, high = low - margin, high + margin
    x, width = _scale(low, high, _LEFT, _RIGHT), (_RIGHT - _LEFT) / _BINS
    places = [min(_BINS - 1, int((value - low) / (high - low) * _BINS)) for value in values]
    counts = Counter(places)
    failed = Counter(place for place, each in zip(places, measurements, strict=True) if each["passed"] is False)
    ticks = _ticks(max(4, *counts.values()), whole=True)
    y = _scale(0, ticks[-1], _BOTTOM, _TOP)

    def bar(place: int, count: int, style: str) -> Html:
        top = min(y(count), _BOTTOM - 4)  # so that one among thousands shows
        size = {"width": width - 1, "height": round(_BOTTOM - top, 1)}
        return tag("rect", tag("title", count), x=_LEFT + place * width, y=top, class_=style, **size)

    marks = [low + (high - low) * share for share in (0.05, 0.35, 0.65, 0.95)]
    drawn = [
        _axes(ticks, y, [(x(mark), f"{mark:.4g}") for mark in marks]),
        *(bar(place, count, "bar") for place, count in counts.items()),
        *(bar(place, count, "bar failed") for place, count in failed.items()),
        *(tag("line", x1=x(floor), x2=x(floor), y1=_TOP, y2=_BOTTOM, class_="limit") for floor in floors),
        *(
            tag("text", f"limit {floor:g}", x=min(x(floor), 280) + 4, y=_TOP + 12, class_="bound")
            for floor in floors[:1]
        ),
    ]
    first, worst = measurements[0], worst_of(measurements)
    unit, where = f" ({first['unit']})" * bool(first["unit"]), worst.get("node") or some(worst["nodes"], 2)
    return _figure(drawn, f"{first['metric']}{unit}: {counted(len(values), 'value')}, worst on {where}.")


def timeline(job: Json) -> Html:
    whole = job["wallSeconds"]
    pauses = [
        tag(
            "i",
            class_=span["kind"],
            title=f"{_PHASES[span['kind']]}: {format_duration(span['end'] - span['start'])}",
            style=f"left:{span['start'] / whole:.2%};width:{(span['end'] - span['start']) / whole:.2%}",
        )
        for span in job.get("timeline", [])
    ]
    terms = [(kind, f"{name} {format_duration(job[f'{kind}Seconds'])}") for kind, name in _PHASES.items()]
    key = tag(
        "span", ([tag("i", class_=kind), text] for kind, text in [("training", "training"), *terms]), class_="key"
    )
    caption = f"Goodput {job['ratio']:.2f} over {format_duration(whole)} on {some(job['nodes'], 2)}"
    return tag("figure", tag("div", pauses, class_="timeline"), tag("figcaption", caption, key))


def _floors(measurements: Sequence[Json]) -> list[float]:
    """The lowest and the highest, since jobs of other shapes have other limits."""
    found = sorted(floor for each in measurements if (floor := floor_of(each["limit"])) is not None)
    return sorted({*found[:1], *found[-1:]})


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _ticks(top: float, *, whole: bool = False) -> list[float]:
    top = top or 1
    unit = 10 ** math.floor(math.log10(top / 4))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * 5 >= top)
    return [step * index for index in range(math.ceil(top * (1 if whole else 1.02) / step) + 1)]


def _axes(ticks: Sequence[float], y: Scale, marks: Sequence[tuple[float, str]]) -> Html:
    lines = (tag("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick), class_="grid") for tick in ticks)
    left = (tag("text", f"{tick:g}", x=_LEFT - 5, y=y(tick) + 4, text_anchor="end") for tick in ticks)
    below = (tag("text", text, x=x, y=_BOTTOM + 15, text_anchor="middle") for x, text in marks)
    return joined([lines, left, below])


def _figure(drawn: Sequence[Html | None], caption: str) -> Html:
    chart = tag("svg", drawn, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=caption)
    return tag("figure", chart, tag("figcaption", caption))
