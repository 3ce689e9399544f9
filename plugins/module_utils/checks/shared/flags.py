"""Changes the flags of a command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...model.plan import Check


def with_flags(command: Sequence[str], values: dict[str, str]) -> list[str]:
    """Replaces the values of flags that the command has."""
    return [values.get(before, word) for before, word in zip(["", *command], command, strict=False)]


def with_flag(check: Check, flag: str, value: int) -> Check:
    command = with_flags(check.workload.command, {flag: str(value)})
    return replace(check, workload=replace(check.workload, command=command))
