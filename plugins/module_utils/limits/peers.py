"""Tells which of several like measurements stand out as slow."""

from __future__ import annotations

from collections.abc import Sequence

_FEWEST_FOR_SPREAD = 10
_WIDEST_GAP = 0.45


def floor_among(values: Sequence[float], least_gap: float, deviations: float) -> float:
    """The lowest value that is still like the others.

    Faults only slow things down, so both the reference and the spread come from the fast side, which holds even
    when over half are slow. On a uniform fleet the spread nears zero, hence the least gap.
    """
    ordered = sorted(values)
    reference, top = ordered[len(ordered) * 3 // 4], ordered[len(ordered) * 9 // 10]
    spread = (top - reference) / 0.607 if len(ordered) >= _FEWEST_FOR_SPREAD else 0  # as of a normal distribution
    return reference - max(least_gap * reference, min(deviations * spread, _WIDEST_GAP * reference))


def ceiling_among(values: Sequence[float], least_gap: float, deviations: float) -> float:
    """The highest time that is still like the others, or 0 if they have no ratio. A time is a speed turned over."""
    floor = floor_among([1 / value for value in values], least_gap, deviations) if min(values) > 0 else 0
    return 1 / floor if floor > 0 else 0
