"""Where the points, bars and labels of the page's charts go."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from ...errors import counted, some
from ...units import format_size
from ..category import Json
from ..reading import floor_of, worst_of

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 340, 12, 148
FRAME = {"width": 360, "height": 170, "left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
_BINS = 30
Scale = Callable[[float], float]


def sweep(category: Json) -> Json | None:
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
    caption = [
        f"Bus bandwidth (GB/s) by message size{': median and range' if last['min'] < last['max'] else ''}.",
        "Green: without the faulty nodes." if rerun else "",
        "The limit is for the largest size." if floors else "",
    ]
    return {
        "caption": " ".join(filter(None, caption)),
        "ticks": [(y(tick), tick) for tick in ticks],
        "marks": [(x(power), format_size(1 << power)) for power in marks],
        "limits": [(y(floor), floor) for floor in floors],
        "band": f"{points(own, 'max')} {points(own[::-1], 'min')}",
        "curves": {
            "curve low": points(own, "min"),
            "curve": points(own, "median"),
            "curve rerun": points(rerun, "median"),
        },
        "last": (x(math.log2(last["sizeBytes"])), y(last["median"])),
    }


def distribution(measurements: Sequence[Json]) -> Json:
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

    def box(place: int, count: int, style: str) -> Json:
        top = min(y(count), _BOTTOM - 4)  # One value among thousands must still show.
        return {
            "x": _LEFT + place * width,
            "y": top,
            "width": width - 1,
            "height": round(_BOTTOM - top, 1),
            "class": style,
        }

    marks = [low + (high - low) * share for share in (0.05, 0.35, 0.65, 0.95)]
    first, worst = measurements[0], worst_of(measurements)
    unit, where = f" ({first['unit']})" if first["unit"] else "", worst.get("node") or some(worst["nodes"], 2)
    layers = {"bar": counts, "bar failed": failed}
    return {
        "caption": f"{first['metric']}{unit}: {counted(len(values), 'value')}, worst on {where}.",
        "ticks": [(y(tick), tick) for tick in ticks],
        "marks": [(x(mark), f"{mark:.4g}") for mark in marks],
        "limits": [(x(floor), floor) for floor in floors],
        "bars": [(count, box(place, count, style)) for style, own in layers.items() for place, count in own.items()],
    }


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
