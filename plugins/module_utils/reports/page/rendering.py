"""Fills the HTML templates. Whatever a template prints is text, unless another template made it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from ...errors import counted, some
from ...text import printable
from ...units import format_duration
from .charts import FRAME


def _as_text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    # Braces are escaped too, so that the page stays text if it is ever passed through a template.
    return escape(printable("" if value is None else str(value))).replace("{", Markup("&#123;"))


def _attributes(values: Mapping[str, object]) -> Markup:
    written = (Markup(' {}="{}"').format(name, _as_text(value)) for name, value in values.items() if value is not None)
    return Markup().join(written)


PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
PAGES.filters |= {"attributes": _attributes, "counted": counted, "duration": format_duration, "some": some}
PAGES.globals["frame"] = FRAME
