"""Turns the parts' baselines into the norms that a run is held to."""

from __future__ import annotations

import sqlite3
import statistics
from dataclasses import dataclass

from ..documents.baseline import Better
from ..model.past import Norm
from ..model.readings import NO_PART, Shape
from ..search.trials import TOLERANCE

OWN_GAP = 0.07
FEWEST_RUNS = 3  # of a part, before it is held to them
_FEWEST_PARTS = 3  # of a kind, before another is held to them
_DEVIATIONS = 6
_DEVIATIONS_PER_SPREAD = 1.2  # the median spread of a few samples understates the noise, and a baseline has its own
_DEVIATIONS_PER_MAD = 1.48


@dataclass(frozen=True)
class StoredShape:
    id: int
    shape: Shape
    unit: str
    better: Better | None


def read_shapes(db: sqlite3.Connection) -> dict[int, StoredShape]:
    shapes = {}
    for number, *fields, shared, across, unit, better in db.execute(
        f"SELECT id, {', '.join(Shape._fields)}, unit, better FROM shapes"
    ):
        shapes[number] = StoredShape(number, Shape._make([*fields, bool(shared), bool(across)]), unit, better)
    return shapes


def read_norm(
    db: sqlite3.Connection, stored: StoredShape, fewest_runs: int = FEWEST_RUNS, tolerance: float | None = None
) -> Norm | None:
    """`tolerance` is the user's, which replaces both of the least gaps."""
    query = "SELECT name, usual, spread FROM baselines JOIN parts ON id = part WHERE shape = ? AND runs >= ?"
    if not stored.better or not (rows := db.execute(query, (stored.id, fewest_runs)).fetchall()):
        return None
    parts = {name: usual for name, usual, _ in rows}
    like, variety = parts.pop(NO_PART, 0), 0.0
    if len(parts) >= _FEWEST_PARTS:
        like = statistics.median(parts.values())
        variety = _DEVIATIONS_PER_MAD * statistics.median(abs(usual / like - 1) for usual in parts.values())
    noise = _DEVIATIONS_PER_SPREAD * statistics.median([each for _, _, each in rows if each is not None] or [0])
    # What a node measures with others also depends on them, and on the rest of the network's traffic.
    least = tolerance or (TOLERANCE if stored.shape.shared else OWN_GAP)
    query = "SELECT facts, level FROM levels JOIN conditions ON conditions.id = conditions WHERE shape = ?"
    return Norm(
        better=stored.better,
        levels=dict(db.execute(f"{query} ORDER BY levels.id", (stored.id,))),
        parts=parts,
        own_gap=max(least, _DEVIATIONS * noise),
        like=like,
        like_gap=max(tolerance or TOLERANCE, _DEVIATIONS * max(noise, variety)),
    )


def count_nodes(db: sqlite3.Connection) -> int:
    """Return how many nodes the history has seen."""
    return int(db.execute("SELECT count(DISTINCT node) FROM sightings").fetchone()[0])
