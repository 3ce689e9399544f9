"""Fills in the words of a catalog entry's command. A word can do sums, but can build nothing large."""

from __future__ import annotations

import functools
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from ..units import parse_size

_LARGEST_EXPONENT, _LARGEST_NUMBER = 64, 2**64
# These take a length as an argument.
_PADDING_FILTERS = ("batch", "center", "format", "indent", "slice", "tojson", "wordwrap")
_PADDING_METHODS = ("center", "expandtabs", "format", "format_map", "ljust", "rjust", "to_bytes", "zfill")


class _Templates(SandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "%"))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if not all(isinstance(each, int | float) and abs(each) <= _LARGEST_NUMBER for each in (left, right)):
            raise SecurityError(f"{operator} takes two numbers of up to 64 bits")
        if operator == "**" and abs(right) > _LARGEST_EXPONENT:
            raise SecurityError(f"an exponent may be at most {_LARGEST_EXPONENT}")
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return (
            self.unsafe_undefined(obj, attribute) if attribute in _PADDING_METHODS else super().getattr(obj, attribute)
        )


TEMPLATES = _Templates(undefined=jinja2.StrictUndefined)
TEMPLATES.filters = {name: each for name, each in TEMPLATES.filters.items() if name not in _PADDING_FILTERS}
TEMPLATES.filters["bytes"] = parse_size
TEMPLATES.globals.clear()


@functools.cache  # the entries share most of their words
def variables_of(word: str) -> frozenset[str]:
    return frozenset(meta.find_undeclared_variables(TEMPLATES.parse(word)))
