"""Adds runs to the history."""

from __future__ import annotations

import contextlib
import gc
import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from ..model.readings import NO_PART, Shape
from .database import Database
from .learning import learn_from, relearn
from .run_report import Measured, RunReport, read_run_report


def add_run(database: Database, report: Mapping[str, object]) -> bool:
    """`report` is the data of a report.json. Return whether the run was new."""
    with _without_collection(), database.writing() as db:
        if run := _insert(db, read_run_report(report, "The run's report")):
            learn_from(db, run)
    return bool(run)


def import_runs(database: Database, reports: Iterable[RunReport]) -> int:
    """All of them or none. Return how many were new."""
    with database.writing() as db:
        (latest,) = db.execute("SELECT coalesce(max(ended), 0) FROM runs").fetchone()
        added = sorted((report.ended, run) for report in reports if (run := _insert(db, report)))
        if added and added[0][0] < latest:  # a part's first runs may now be others
            relearn(db)
        else:
            for _, run in added:
                learn_from(db, run)
    return len(added)


def holds_run(db: sqlite3.Connection, run_id: str, namespace: str, name: str, started: float) -> bool:
    query = "SELECT 1 FROM runs WHERE run_id = ? AND namespace = ? AND name = ? AND started = ?"
    return bool(db.execute(query, (run_id, namespace, name, int(started))).fetchone())


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """A large run makes a million objects and no cycles, and looking for cycles would take half of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _insert(db: sqlite3.Connection, report: RunReport) -> int | None:
    known_by = report.run_id, report.namespace, report.name, int(report.started_at.timestamp())
    if holds_run(db, *known_by):
        return None
    run = db.execute(
        "INSERT INTO runs (run_id, namespace, name, started, suite, scheduler, ended, result, reason) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*known_by, report.suite, report.scheduler, report.ended, report.result, _stored(report.failure_reason)),
    ).lastrowid
    parts = _insert_parts(db, report)
    db.executemany(
        "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (run, node.name, machine.id, node.verdict, node.reason, message, machine.versions.driver)
            for node in report.nodes
            for machine, message in [(report.machines[node.name], _stored(node.message, node.verdict != "passed"))]
        ),
    )
    db.executemany(
        "INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?)",
        [
            (run, each.node, parts.get(report.faulty_part(each)), each.check, _stored(each.problem), each.action)
            for each in report.findings
        ],
    )
    cleared = [each for each in report.history.repeat_offenders if each.cleared] if report.history else []
    db.executemany(
        "INSERT OR IGNORE INTO clearances VALUES (?, ?, ?)",
        [(failure.run_id, failure.node, run) for each in cleared for failure in each.failures],
    )
    rows = [(run, position, *row) for position, row in enumerate(_measurements(db, report, parts))]
    db.executemany("INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return run


def _insert_parts(db: sqlite3.Connection, report: RunReport) -> dict[str | None, int]:
    """Return the id of every part, by its name."""
    seen: list[tuple[str, str, str, str | None, str | None]] = []  # the part, its node, slot, model and UUID
    for node in report.nodes:
        machine = report.machines[node.name]
        seen.append((machine.assembly, node.name, "", None, None))
        seen += [
            (p, node.name, f"GPU {g.index}", g.name, g.uuid) for g in node.gpus if (p := machine.gpus.get(g.index))
        ]
        seen += [(p, node.name, nic.name, nic.model, None) for nic in node.nics if (p := machine.nics.get(nic.name))]
    named = [NO_PART, *filter(None, map(report.faulty_part, report.findings))]
    parts = [*((part, model, uuid) for part, _, _, model, uuid in seen), *((part, None, None) for part in named)]
    db.executemany("INSERT OR IGNORE INTO parts (name, model, uuid) VALUES (?, ?, ?)", parts)
    ids = dict(db.execute("SELECT name, id FROM parts"))
    db.executemany(
        "INSERT INTO sightings VALUES (?, ?, ?, ?, ?) ON CONFLICT (part, node, slot) "
        "DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)",
        [(ids[part], node, slot, report.ended, report.ended) for part, node, slot, _, _ in seen],
    )
    return ids


def _measurements(
    db: sqlite3.Connection, report: RunReport, parts: dict[str | None, int]
) -> Iterator[tuple[object, ...]]:
    shapes: dict[Shape, int] = {}
    conditions: dict[str, int] = {}
    for each, reading in report.readings():
        if reading.shape not in shapes:
            shapes[reading.shape] = _shape_id(db, reading.shape, each)
        if (facts := reading.conditions) not in conditions:
            db.execute("INSERT OR IGNORE INTO conditions (facts) VALUES (?)", (facts,))
            (conditions[facts],) = db.execute("SELECT id FROM conditions WHERE facts = ?", (facts,)).fetchone()
        ids = shapes[reading.shape], conditions[facts], parts.get(reading.part) or parts[NO_PART]
        held = each.limit, each.limit_origin, each.passed
        yield *ids, ",".join(reading.nodes), each.gpu, each.nic, each.value, *held, each.rerun


def _shape_id(db: sqlite3.Connection, shape: Shape, first: Measured) -> int:
    columns, marks = ", ".join(Shape._fields), ", ".join("?" * len(shape))
    db.execute(
        f"INSERT INTO shapes ({columns}, unit, better) VALUES ({marks}, ?, ?) "
        f"ON CONFLICT ({columns}) DO UPDATE SET better = coalesce(better, excluded.better)",
        (*shape, first.unit, first.direction),
    )
    return int(db.execute(f"SELECT id FROM shapes WHERE ({columns}) = ({marks})", shape).fetchone()[0])


def _stored(text: str, wanted: bool = True) -> str | None:
    """A log may hold bytes that are no text, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode() if wanted else None
