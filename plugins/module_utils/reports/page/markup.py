"""Builds HTML in which whatever is not itself built here is text."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from ...text import printable


class Html(str):
    """Markup, as opposed to text."""

    __slots__ = ()


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(map(_markup, parts)))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """A child is text, markup, None or an iterable of those. `class_` is class, and `aria_label` aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(children)}</{name}>")


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", each) for each in heads)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="wide")


def badge(word: str, verdict: str | None = None) -> Html:
    return tag("span", word, class_=f"badge {verdict or word}")


def more(count: int, shown: int, what: str) -> Html | None:
    return tag("p", f"{count - shown} more {what} are in report.json.", class_="aside") if count > shown else None


def _markup(part: object) -> str:
    if part is None or isinstance(part, Html):
        return part or ""
    return joined(part) if isinstance(part, Iterable) and not isinstance(part, str) else _escaped(part)


def _escaped(value: object) -> str:
    # Braces too, so that the page stays text if it is ever passed through a template.
    return html.escape(printable(str(value))).replace("{", "&#123;")
