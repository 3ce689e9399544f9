"""Refuses a variable that looks like one of a role's and is none, since Ansible would pass over it."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable

from .errors import ReadinessError

_NEAR_NAME, _NEAR_PREFIX = 0.8, 0.9


def refuse_misspelt(prefix: str, known: Collection[str], defined: Iterable[str], stated: Collection[str]) -> None:
    """`stated` are those of the command line. Elsewhere users' own may share a prefix, so only near misses count."""
    options = [name.removeprefix(prefix) for name in known if name.startswith(prefix)]
    for name in sorted(set(defined).difference(known)):
        if name.startswith(prefix):
            own = name.removeprefix(prefix)
            near = difflib.get_close_matches(own, options, 1, 0 if name in stated else _NEAR_NAME)
            nearest = [prefix + each for each in near if not own.startswith("result")]
        else:
            nearest = [prefix + each for each in options if name in stated and _has_near_prefix(name, prefix, each)]
        if nearest:
            raise ReadinessError(
                f"{name} is not a variable of readiness.gpu. Did you mean {nearest[0]}? If it is your own, rename it."
            )


def _has_near_prefix(name: str, prefix: str, option: str) -> bool:
    return name.endswith(option) and bool(
        difflib.get_close_matches(name.removesuffix(option), [prefix], 1, _NEAR_PREFIX)
    )
