"""The speed of each measured pair of nodes, with the nodes in the order of their groups."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import accumulate

from ...errors import counted
from ..category import Json
from .markup import Html, joined, tag

_MOST_ROWS = 64  # beyond so many nodes, a row stands for several
_MOST_NAMED, _MOST_FIGURES = 48, 20  # rows that have room for their node's name, and for each pair's speed
_SIDE, _LONGEST_NAME, _LETTER, _LINE = 640, 24, 6.5, 12
# The least share of full speed in each shade, and its words.
_SHADES = (
    (0.97, "full speed"),
    (0.93, "3 to 7% less"),
    (0.85, "7 to 15%"),
    (0.7, "15 to 30%"),
    (0.4, "30 to 60%"),
    (1e-9, "over 60%"),
    (0, "the job failed"),
)


def heat_map(entry: str, fabric: Json) -> Html | None:
    if len(fabric["pairs"]) < 2:
        return None
    placed = {node for group in fabric["groups"] for node in group}
    others = sorted({node for pair in fabric["pairs"] for node in pair["nodes"]} - placed)
    parts = {f"Group {number}": group for number, group in enumerate(fabric["groups"], 1)}
    grid = _Grid(parts | ({"In no group": others} if others else {}))
    full = fabric["fullSpeed"] or max(pair["speed"] or 1 for pair in fabric["pairs"])
    picture = tag(
        "svg",
        tag("rect", x=grid.margin, y=grid.top, width=grid.side, height=grid.side, class_="unmeasured"),
        grid.cells(fabric["pairs"], full, fabric["unit"]),
        grid.borders(),
        grid.labels(),
        viewBox=f"0 0 {grid.margin + grid.side + 2} {grid.top + grid.side + _LINE + 2}",
        style=f"max-width: {grid.margin + grid.side + 2}px",
        role="img",
        aria_label=f"Heat map of the speed of {counted(len(fabric['pairs']), 'pair')} of nodes",
    )
    binned = f" A row is up to {grid.per_row} nodes, and a cell shows its slowest pair." if grid.per_row > 1 else ""
    key = [[tag("i", class_=f"heat{shade}"), words] for shade, (_, words) in enumerate(_SHADES)]
    caption = tag(
        "figcaption",
        f"{entry}: each pair's best speed, in {fabric['unit']}.{binned}",
        tag("div", key, tag("i", class_="unmeasured"), "not measured", class_="key"),
    )
    return tag("figure", caption, picture, class_="heat")


class _Grid:
    def __init__(self, parts: dict[str, list[str]]) -> None:
        nodes = [node for part in parts.values() for node in part]
        self.per_row = math.ceil(len(nodes) / _MOST_ROWS)
        # Each group starts a new row, unless there are so many that the rows would get too thin.
        self._parts = parts if len(parts) <= _MOST_ROWS or self.per_row == 1 else {f"{len(parts)} groups": nodes}
        rows = [
            [part[start : start + self.per_row] for start in range(0, len(part), self.per_row)]
            for part in self._parts.values()
        ]
        self._rows = [row for own in rows for row in own]
        self._starts = list(accumulate(map(len, rows), initial=0))
        self._named = len(nodes) <= _MOST_NAMED
        self._cell = min(40, _SIDE // len(self._rows))
        self.side = self._cell * len(self._rows)
        longest = min(_LONGEST_NAME, max(map(len, nodes))) if self._named else _LONGEST_NAME
        self.margin = round(longest * _LETTER) + 8
        self.top = self.margin if self._named else 2

    def cells(self, pairs: list[Json], full: float, unit: str) -> Html:
        row_of = {node: index for index, row in enumerate(self._rows) for node in row}
        slowest: dict[tuple[int, int], float] = {}
        for pair in pairs:
            first, second = (row_of[node] for node in pair["nodes"])
            for place in ((first, second), (second, first)):
                slowest[place] = min(slowest.get(place, math.inf), pair["speed"] or 0)
        shades = {p: next(i for i, (least, _) in enumerate(_SHADES) if s >= least * full) for p, s in slowest.items()}
        if len(self._rows) <= _MOST_FIGURES:
            return joined(self._cell_with_figure(place, slowest[place], shades[place], unit) for place in slowest)
        # One path for each shade keeps the page small.
        outlines, size = defaultdict(list), self._cell
        for (row, column), shade in shades.items():
            outlines[shade].append(f"M{self.margin + column * size} {self.top + row * size}h{size}v{size}h-{size}z")
        return joined(tag("path", d="".join(own), class_=f"heat{shade}") for shade, own in sorted(outlines.items()))

    def borders(self) -> Html:
        size = self._cell
        lines = [
            f"M{self.margin} {self.top + start * size}h{self.side}M{self.margin + start * size} {self.top}v{self.side}"
            for start in self._starts
        ]
        return tag("path", d="".join(lines), class_="border")

    def labels(self) -> Html:
        size, end = self._cell, self.margin - 6
        if self._named:
            names = [_shortened(row[0]) for row in self._rows]
            middles = [index * size + size // 2 + 4 for index in range(len(names))]
            return joined(
                [
                    tag("text", name, x=end, y=self.top + middle, text_anchor="end"),
                    tag("text", name, transform=f"translate({self.margin + middle} {end}) rotate(-90)"),
                ]
                for name, middle in zip(names, middles, strict=True)
            )
        labels, lowest = [], 0
        for (name, nodes), start, stop in zip(self._parts.items(), self._starts, self._starts[1:], strict=False):
            middle = self.top + (start + stop) * size // 2 + 4
            # A label moves down a little to clear the last one, and is left out if that is not enough.
            if (y := max(middle, lowest + _LINE)) <= middle + _LINE:
                labels.append(tag("text", f"{name}: {counted(len(nodes), 'node')}", x=end, y=y, text_anchor="end"))
                lowest = y
        return joined(labels)

    def _cell_with_figure(self, place: tuple[int, int], speed: float, shade: int, unit: str) -> Html:
        size = self._cell
        x, y = self.margin + place[1] * size, self.top + place[0] * size
        result = f"{speed:.4g} {unit}" if speed else "failed"
        return tag(
            "g",
            tag("title", f"{self._rows[place[0]][0]} with {self._rows[place[1]][0]}: {result}"),
            tag("rect", x=x, y=y, width=size - 1, height=size - 1),
            tag("text", f"{speed:.3g}" if speed else "✗", x=x + size // 2, y=y + size // 2 + 4),
            class_=f"heat{shade}",
        )


def _shortened(name: str) -> str:
    """Names differ in their first part, which is the host's, and there mostly at its end."""
    host = name if len(name) <= _LONGEST_NAME else name.partition(".")[0]
    return host if len(host) <= _LONGEST_NAME else f"…{host[1 - _LONGEST_NAME :]}"
