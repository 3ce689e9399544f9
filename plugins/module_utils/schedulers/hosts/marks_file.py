"""Reads the file of marks. It has format 1: for each node, either `certified` or `quarantine`."""

from __future__ import annotations

from ...errors import ReadinessError
from ...model.job import Object
from .state_folder import StateFolder

MARKS = "marks.json"


def nodes_in(stored: Object) -> Object:
    if stored.get("formatVersion", 1) != 1:
        raise ReadinessError(f"{MARKS} has format {stored['formatVersion']}, and this release reads format 1. Upgrade.")
    return dict(stored.get("nodes", {}))


def read_marks(folder: StateFolder) -> Object:
    return nodes_in(folder.read_json(MARKS))


def quarantine_record(marks: Object) -> str:
    """Return what tells one quarantine of a node from the next, or nothing if it is in none."""
    return str(marks.get("quarantine", {}).get("run", ""))
