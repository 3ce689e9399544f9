"""The one exception that users see, and help with wording it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class ReadinessError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    by_lower = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.8)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Use one of: {', '.join(sorted(by_lower.values()))}."


def some(names: Iterable[str], most: int = 4) -> str:
    """A list for a sentence, which stays short on a fleet of thousands."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


class SetupError(ReadinessError):
    """The checks cannot run here. It ends the run, and blames no node."""

    @property
    def ends_the_run(self) -> bool:
        return True


class HostError(ReadinessError):
    """A host could not do an errand."""


class UnreachableHostError(HostError):
    pass


class HeldError(ReadinessError):
    """Another playbook is at work on these nodes."""
