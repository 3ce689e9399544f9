"""Finds the kinds of check, by their folders."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path

from .. import checks
from ..documents.catalog import Entry
from ..errors import ReadinessError
from ..model.plan import Check
from .base import Kind


@functools.cache
def all_kinds() -> dict[str, Kind]:
    files = sorted(file for root in checks.__path__ for file in Path(root).glob("*/kind.py"))
    kinds = [importlib.import_module(f"{checks.__name__}.{file.parent.name}.kind").KIND for file in files]
    return {kind.name: kind for kind in kinds}


def kind_of(subject: Check | Entry) -> Kind:
    if subject.kind not in all_kinds():
        raise ReadinessError(f"This release has no check of the kind '{subject.kind}'. Upgrade the collection.")
    return all_kinds()[subject.kind]


def kind_reading(measurement: str) -> Kind | None:
    """Return the kind that judges a user's workload by this measurement, such as a built-in log profile."""
    return next((kind for kind in all_kinds().values() if measurement in kind.reads), None)


def kind_for_own_workload(measurement: str = "exit code") -> Kind:
    if not (kind := kind_reading(measurement)):
        raise LookupError(measurement)
    return kind
