"""The speed of each measured pair of nodes, with the nodes in the order of their groups."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ...errors import counted
from ..category import Json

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


class Cell(NamedTuple):
    x: int
    y: int
    nodes: tuple[str, str]
    speed: float
    shade: int


class HeatMap:
    shade_names = tuple(words for _, words in _SHADES)

    def __init__(self, entry: str, fabric: Json) -> None:
        self.entry, self.unit, self.pair_count, self._fabric = entry, fabric["unit"], len(fabric["pairs"]), fabric
        placed = {node for group in fabric["groups"] for node in group}
        parts = {f"Group {number}": group for number, group in enumerate(fabric["groups"], 1)}
        if others := sorted({node for pair in fabric["pairs"] for node in pair["nodes"]} - placed):
            parts["In no group"] = others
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
        self.has_room_for_names = len(nodes) <= _MOST_NAMED
        self.has_room_for_figures = len(self._rows) <= _MOST_FIGURES
        self.size = min(40, _SIDE // len(self._rows))
        self.side = self.size * len(self._rows)
        longest = min(_LONGEST_NAME, max(map(len, nodes))) if self.has_room_for_names else _LONGEST_NAME
        self.margin = round(longest * _LETTER) + 8
        self.top = self.margin if self.has_room_for_names else 2
        self.width, self.height = self.margin + self.side + 2, self.top + self.side + _LINE + 2

    def cells(self) -> Iterator[Cell]:
        pairs = self._fabric["pairs"]
        full = self._fabric["fullSpeed"] or max(pair["speed"] or 1 for pair in pairs)
        row_of = {node: index for index, row in enumerate(self._rows) for node in row}
        slowest: dict[tuple[int, int], float] = {}
        for pair in pairs:
            first, second = (row_of[node] for node in pair["nodes"])
            for place in ((first, second), (second, first)):
                slowest[place] = min(slowest.get(place, math.inf), pair["speed"] or 0)
        for (row, column), speed in slowest.items():
            shade = next(index for index, (least, _) in enumerate(_SHADES) if speed >= least * full)
            nodes = self._rows[row][0], self._rows[column][0]
            yield Cell(self.margin + column * self.size, self.top + row * self.size, nodes, speed, shade)

    def borders(self) -> list[int]:
        return [start * self.size for start in self._starts]

    def labels(self) -> list[tuple[int, str]]:
        """Each node's name if there is room, or else each group's, with its distance from the top."""
        size = self.size
        if self.has_room_for_names:
            return [(index * size + size // 2 + 4, _shortened(row[0])) for index, row in enumerate(self._rows)]
        labels, lowest = [], -self.top
        for (name, nodes), start, stop in zip(self._parts.items(), self._starts, self._starts[1:], strict=False):
            middle = (start + stop) * size // 2 + 4
            # A label moves down a little to clear the last one, and is left out if that is not enough.
            if (y := max(middle, lowest + _LINE)) <= middle + _LINE:
                labels.append((y, f"{name}: {counted(len(nodes), 'node')}"))
                lowest = y
        return labels


def _shortened(name: str) -> str:
    """Names differ in their first part, which is the host's, and there mostly at its end."""
    host = name if len(name) <= _LONGEST_NAME else name.partition(".")[0]
    return host if len(host) <= _LONGEST_NAME else f"…{host[1 - _LONGEST_NAME :]}"
