"""Reads what the history says about a run that is being planned."""

from __future__ import annotations

import sqlite3
from collections import defaultdict

from ..model.past import Offence, Past
from ..model.plan import Plan
from .database import Database
from .norms import count_nodes, read_norm, read_shapes

OFFENCES_COUNT_DAYS, _OFFENCES_LISTED_DAYS = 90, 365
DAY = 86400
_LONGEST_MESSAGE = 400


def recall(database: Database, plan: Plan, now: float, offender_load: float, tolerance: float | None) -> Past:
    """It takes in every known part of the plan's GPU models, since only the run shows which node each is in now."""
    entries = {check.entry for check in plan.checks}
    models = {each.get("gpuProduct") for each in plan.identities.values()}
    models |= {check.model or plan.architecture for check in plan.checks}
    with database.reading() as db:
        norms = {
            stored.shape.key: norm
            for stored in read_shapes(db).values()
            if stored.shape.entry.partition(" #")[0] in entries and stored.shape.model in models
            if (norm := read_norm(db, stored, tolerance=tolerance))
        }
        offences = read_offences(db, now - _OFFENCES_LISTED_DAYS * DAY)
        return Past(norms, count_nodes(db), offences, now - OFFENCES_COUNT_DAYS * DAY, offender_load)


def read_offences(db: sqlite3.Connection, since: float) -> list[Offence]:
    """Oldest first. One with a finding that names no part is the machine's."""
    parts: dict[tuple[int, str], set[str | None]] = defaultdict(set)
    for run, node, part in db.execute("SELECT run, node, name FROM findings LEFT JOIN parts ON id = part"):
        parts[run, node].add(part)
    rows = db.execute(
        "SELECT run, runs.run_id, ended, verdicts.node, machine, message, cleared_by FROM verdicts INDEXED BY failures "
        "JOIN runs ON id = run LEFT JOIN clearances c ON c.run_id = runs.run_id AND c.node = verdicts.node "
        "WHERE verdict = 'failed' AND ended >= ? ORDER BY ended, verdicts.node",
        (since,),
    )
    return [
        Offence(run_id, ended, node, machine, named, message[:_LONGEST_MESSAGE], bool(cleared))
        for run, run_id, ended, node, machine, message, cleared in rows
        for named in [[] if None in parts[run, node] else sorted(filter(None, parts[run, node]))]
    ]
