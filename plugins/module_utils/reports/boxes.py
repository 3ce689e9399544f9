"""The 66-column boxes of the text outputs."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence

from ..text import printable

_INSIDE = 64
_TEXT = _INSIDE - 3
_SHORTEST_PIECE, _LONGEST_PATH = 16, 4096
SIMULATED = "SIMULATED: stand-in GPUs. This says nothing about hardware."


def banner(title: str, *, simulated: bool) -> list[str]:
    rows = wrap(title) + [SIMULATED] * simulated
    return [f"╔{'═' * _INSIDE}╗", *(f"║{row.center(_INSIDE)}║" for row in rows), f"╚{'═' * _INSIDE}╝", ""]


def card(title: str, lines: Iterable[str]) -> list[str]:
    def boxed(rows: Iterable[str]) -> list[str]:
        """A row that holds a long path runs past the edge."""
        return [f"│  {row.ljust(_TEXT)} │" if len(row) <= _TEXT else f"│  {row}" for row in rows]

    rule = "─" * _INSIDE
    return [f"┌{rule}┐", *boxed(wrap(title)), f"├{rule}┤", *boxed(lines), f"└{rule}┘", ""]


def wrap(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """Every piece of outside text passes through here, where control characters are spelt out."""
    indent = " " * len(first) if rest is None else rest
    text = printable(" ".join(text.split("\n")))
    room = max(_SHORTEST_PIECE, _TEXT - max(len(first), len(indent)))
    text = re.sub(rf"\S{{{room + 1},}}", lambda word: _in_pieces(word[0], room), text)
    wrapper = textwrap.TextWrapper(_TEXT, first, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(text) or [first]


def _in_pieces(word: str, room: int) -> str:
    """A path stays whole, so that it can be copied."""
    if "/" in word and len(word) <= _LONGEST_PATH:
        return word
    return " ".join(word[start : start + room] for start in range(0, len(word), room))


def fields(pairs: Sequence[tuple[str, object]]) -> list[str]:
    """Aligned "Name: value" lines, without those that have no value."""
    shown = [(name, value) for name, value in pairs if value not in (None, "")]
    width = max((len(name) for name, _ in shown), default=0) + 2
    return [line for name, value in shown for line in wrap(str(value), f"{name}:".ljust(width))]


def heading(pairs: Sequence[tuple[str, object]]) -> list[str]:
    return [*(f"  {line}" for line in fields(pairs)), ""]


def bullets(items: Sequence[str], most: int = 10) -> list[str]:
    more = [f"...and {len(items) - most} more"] if len(items) > most else []
    return [line for item in items[:most] for line in wrap(item, "- ")] + more


def cut(text: str, indent: str) -> str:
    """One line of a log, cut to fit."""
    line = indent + printable(" ".join(text.split()))
    return line if len(line) <= _TEXT else line[: _TEXT - 1] + "…"
