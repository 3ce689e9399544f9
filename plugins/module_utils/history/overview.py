"""history.json: the fleet's trend, each node's timeline, and the parts that are most likely to fail next."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import counted
from ..units import format_size, format_time
from .database import Database
from .norms import FEWEST_RUNS, StoredShape, read_norm, read_shapes
from .recall import DAY, OFFENCES_COUNT_DAYS, read_offences

Json = dict[str, Any]
Home = tuple[str, str]  # a node, and the slot in it
FORMAT_VERSION = 1
_WATCHED = 0.5  # of the loss that fails a part
_RISK_OF_A_FAILURE = 0.5


def build_overview(database: Database) -> Json:
    """Ages count from the last run, so that the same history always gives the same file."""
    with database.reading() as db:
        query = "SELECT id, run_id, name, suite, ended, result FROM runs ORDER BY ended, id"
        runs = {
            number: {"runId": run_id, "name": name, "suite": suite, "endedAt": format_time(ended), "result": result}
            for number, run_id, name, suite, ended, result in db.execute(query)
        }
        (latest,) = db.execute("SELECT coalesce(max(ended), 0) FROM runs").fetchone()
        shapes, (homes, moves) = read_shapes(db), _follow_parts(db)
        timelines, counts = _timelines(db, runs)
        return {
            "formatVersion": FORMAT_VERSION,
            "simulated": database.simulated,
            "runs": [run | {"verdicts": counts[number]} for number, run in runs.items()],
            "trends": [_trend(db, stored, runs) for stored in shapes.values() if stored.better],
            "fleetDrops": _fleet_drops(db),
            "atRisk": _at_risk(db, shapes, homes, latest),
            "nodes": [
                {"name": name, "verdict": spans[-1]["verdict"], "timeline": spans, "partChanges": moves.get(name, [])}
                for name, spans in sorted(timelines.items())
            ],
        }


def _timelines(db: sqlite3.Connection, runs: Mapping[int, Json]) -> tuple[dict[str, list[Json]], dict[int, Json]]:
    """A span lasts for as long as a node passes under one driver. Also return each run's count of verdicts."""
    timelines: dict[str, list[Json]] = defaultdict(list)
    counts: dict[int, Json] = {}
    for number, run in runs.items():
        query = "SELECT node, verdict, reason, message, driver FROM verdicts WHERE run = ?"
        rows, when = db.execute(query, (number,)).fetchall(), run["endedAt"]
        counts[number] = dict(Counter(row[1] for row in rows))
        for node, verdict, reason, message, driver in rows:
            spans = timelines[node]
            if (
                spans
                and (last := spans[-1])["reason"] == reason
                and (last["verdict"], last["driver"]) == (verdict, driver)
            ):
                last["to"], last["runs"], last["lastRunId"], last["message"] = (
                    when,
                    last["runs"] + 1,
                    run["runId"],
                    message,
                )
            else:
                said = {"verdict": verdict, "reason": reason, "message": message, "driver": driver}
                spans.append({"from": when, "to": when, "runs": 1, "lastRunId": run["runId"]} | said)
    return timelines, counts


def _trend(db: sqlite3.Connection, stored: StoredShape, runs: Mapping[int, Json]) -> Json:
    shape = stored.shape
    query = "SELECT run, lowest, median, highest, count FROM trends JOIN runs ON id = run WHERE shape = ?"
    return {
        "entry": shape.entry,
        "metric": shape.metric,
        "unit": stored.unit,
        "better": stored.better,
        "gpu": shape.model,
        "nodesPerJob": shape.nodes,
        "size": format_size(1 << shape.size - 1) if shape.size else None,
        "acrossRacks": shape.across_racks,
        "points": [
            {"at": runs[run]["endedAt"], "lowest": lowest, "median": median, "highest": highest, "count": count}
            for run, lowest, median, highest, count in db.execute(f"{query} ORDER BY ended", (stored.id,))
        ],
    }


def _fleet_drops(db: sqlite3.Connection) -> list[Json]:
    """Each as the first run that showed it tells it."""
    rows = db.execute(
        "SELECT min(ended), run_id, count(*), entry, metric, change, loss, shifts.nodes, message FROM shifts "
        "JOIN runs ON runs.id = run JOIN shapes ON shapes.id = shape GROUP BY shape, conditions, change ORDER BY 1"
    )
    names = "runId", "runs", "entry", "metric", "change", "drop", "nodes", "message"
    return [{"at": format_time(ended), **dict(zip(names, rest, strict=True))} for ended, *rest in rows]


def _follow_parts(db: sqlite3.Connection) -> tuple[dict[str, Home], dict[str, list[Json]]]:
    """Return where each part is that has not been replaced, and each node's changes of parts."""
    rows = db.execute("SELECT name, node, slot, first, last FROM sightings JOIN parts ON id = part ORDER BY first")
    in_slot: dict[Home, tuple[float, str]] = {}
    seen_in: dict[str, tuple[float, Home]] = {}
    changes = defaultdict(list)
    for part, node, slot, first, last in rows:
        before, came_from = in_slot.get((node, slot)), seen_in.get(part, (0, (node, slot)))[1][0]
        if slot and (before or came_from != node):
            change = {"at": format_time(first), "slot": slot, "part": part, "replaces": before and before[1]}
            changes[node].append(change | {"cameFrom": came_from if came_from != node else None})
        in_slot[node, slot] = max(before or (0, ""), (last, part))
        seen_in[part] = max(seen_in.get(part, (0, ("", ""))), (last, (node, slot)))
    return {part: home for part, (_, home) in seen_in.items() if in_slot[home][1] == part}, changes


def _at_risk(
    db: sqlite3.Connection, shapes: Mapping[int, StoredShape], homes: Mapping[str, Home], now: float
) -> list[Json]:
    """The score only orders the parts. A part that is at its limit scores 1, and each recent failure adds a half."""
    risks: dict[Home, list[tuple[float, str]]] = defaultdict(list)
    for home, score, reason in (*_losses(db, shapes, homes), *_failures(db, homes, now)):
        risks[home].append((score, reason))
    parts = {home: part for part, home in homes.items() if home[1]}
    rows: list[Json] = [
        {
            "node": node,
            "slot": slot or None,
            "part": parts.get((node, slot)),
            "score": round(sum(score for score, _ in own), 2),
            "reasons": [reason for _, reason in sorted(own, reverse=True)],
        }
        for (node, slot), own in sorted(risks.items())
    ]
    return sorted(rows, key=lambda row: -row["score"])


def _losses(
    db: sqlite3.Connection, shapes: Mapping[int, StoredShape], homes: Mapping[str, Home]
) -> Iterator[tuple[Home, float, str]]:
    query = (
        "SELECT name, recent, usual FROM baselines JOIN parts ON id = part WHERE shape = ? AND runs >= ? AND recent < ?"
    )
    for stored in shapes.values():
        if not (norm := read_norm(db, stored)):
            continue
        for part, recent, usual in db.execute(query, (stored.id, FEWEST_RUNS, 1 - _WATCHED * norm.own_gap)):
            if part in homes:
                figure = f"{usual:.4g} {stored.unit}".strip()
                reason = (
                    f"{stored.shape.entry}: {stored.shape.metric} has lately been {1 - recent:.1%} worse than the "
                    f"{figure} of its first runs, beyond what the fleet has lost. It fails at {norm.own_gap:.0%}."
                )
                yield homes[part], (1 - recent) / norm.own_gap, reason


def _failures(db: sqlite3.Connection, homes: Mapping[str, Home], now: float) -> Iterator[tuple[Home, float, str]]:
    query = "SELECT machine FROM verdicts JOIN runs ON id = run WHERE run IN (SELECT id FROM runs) AND node = ?"
    records = defaultdict(list)
    for offence in read_offences(db, now - OFFENCES_COUNT_DAYS * DAY):
        (machine,) = db.execute(f"{query} ORDER BY ended DESC LIMIT 1", (offence.node,)).fetchone()
        same = [(offence.node, "")] if machine == offence.machine else []
        for home in [homes[part] for part in offence.parts if part in homes] if offence.parts else same:
            records[home].append(offence)
    for home, own in records.items():
        reason = (
            f"It failed in {counted(len(own), 'run')} of the last {OFFENCES_COUNT_DAYS} days, most recently on "
            f"{format_time(own[-1].ended)[:10]}: {own[-1].message}"
        )
        yield home, _RISK_OF_A_FAILURE * len(own), reason
