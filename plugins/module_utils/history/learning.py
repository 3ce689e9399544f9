"""Learns from a stored run: each part's baseline, the fleet's level under new conditions, and the trends.

A baseline is fixed after a part's first runs, so that a slow drift never becomes the baseline.
"""

from __future__ import annotations

import json
import math
import sqlite3
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..limits.shifts import Cohort, Shift, find_shifts, share_of
from ..model.past import Norm
from ..model.readings import Reading
from .norms import StoredShape, count_nodes, read_norm, read_shapes

BASELINE_RUNS = 5
_WEIGHT_OF_THE_LATEST = 0.3  # in a part's moving average


def relearn(db: sqlite3.Connection) -> None:
    for table in ("levels", "baselines", "shifts", "trends"):
        db.execute(f"DELETE FROM {table}")
    for (run,) in db.execute("SELECT id FROM runs ORDER BY ended, id").fetchall():
        learn_from(db, run)


def learn_from(db: sqlite3.Connection, run: int) -> None:
    shapes, readings, parts, conditions = read_shapes(db), defaultdict(list), {}, {}
    for shape, facts, facts_id, part, part_id, nodes, value in db.execute(
        "SELECT shape, facts, conditions.id, name, part, nodes, value FROM measurements JOIN parts ON parts.id = part "
        "JOIN conditions ON conditions.id = measurements.conditions WHERE run = ? AND NOT rerun",
        (run,),
    ):
        readings[shape].append(Reading(shapes[shape].shape, facts, part, tuple(nodes.split(",")), value))
        parts[part], conditions[facts] = part_id, facts_id
    query = (
        "SELECT node FROM verdicts JOIN runs ON id = run WHERE run = ? AND verdict = 'passed' AND result != 'FAILED'"
    )
    lesson = _Lesson(db, run, parts, conditions, {node for (node,) in db.execute(query, (run,))}, count_nodes(db))
    for shape, own in readings.items():
        lesson.note_trend(shapes[shape], own)
        if shapes[shape].better:
            lesson.learn(shapes[shape], [each for each in own if each.value > 0])


@dataclass
class _Lesson:
    db: sqlite3.Connection
    run: int
    parts: Mapping[str, int]  # their ids
    conditions: Mapping[str, int]
    teachers: set[str]  # the nodes that passed, unless the run failed
    known_nodes: int

    def note_trend(self, stored: StoredShape, readings: Sequence[Reading]) -> None:
        values = sorted(each.value for each in readings)
        row = self.run, stored.id, values[0], statistics.median(values), values[-1], len(values)
        self.db.execute("INSERT INTO trends VALUES (?, ?, ?, ?, ?, ?)", row)

    def learn(self, stored: StoredShape, readings: Sequence[Reading]) -> None:
        teaching = [each for each in readings if self.teachers.issuperset(each.nodes)]
        if norm := read_norm(self.db, stored, fewest_runs=1):
            shifts = find_shifts({stored.shape: norm}, readings, self.known_nodes)
            self._note_drops(stored, shifts)
            self._follow_parts(stored, norm, readings, shifts)
            levels = _levels(norm, {each.conditions for each in teaching}, shifts)
        else:
            levels = dict.fromkeys((each.conditions for each in teaching), 1.0)
        self.db.executemany(
            "INSERT OR IGNORE INTO levels (shape, conditions, level) VALUES (?, ?, ?)",
            [(stored.id, self.conditions[facts], level) for facts, level in levels.items()],
        )
        self._extend_baselines(stored, [each for each in teaching if each.conditions in levels], levels)

    def _note_drops(self, stored: StoredShape, shifts: Mapping[Cohort, Shift]) -> None:
        self.db.executemany(
            "INSERT INTO shifts VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (self.run, stored.id, self.conditions[each.conditions], change, each.drop, each.nodes, each.message)
                for each in shifts.values()
                if each.drop
                for change in [" and ".join(each.differences) or None]
            ],
        )

    def _follow_parts(
        self, stored: StoredShape, norm: Norm, readings: Sequence[Reading], shifts: Mapping[Cohort, Shift]
    ) -> None:
        """Failed runs count here too, since the moving average sets no limit."""
        # A gain of the whole fleet would otherwise hide a part's loss.
        levels = {s.conditions: max(s.level, s.median) if s.changed else s.level for s in shifts.values() if s.level}
        self.db.executemany(
            f"UPDATE baselines SET recent = recent + {_WEIGHT_OF_THE_LATEST} * (? - recent) "
            "WHERE shape = ? AND part = ?",
            [
                (share_of(usual, each.value, norm) / levels[each.conditions], stored.id, self.parts[each.part])
                for each in readings
                if (usual := norm.parts.get(each.part)) and each.conditions in levels
            ],
        )

    def _extend_baselines(self, stored: StoredShape, readings: Sequence[Reading], levels: Mapping[str, float]) -> None:
        query = "SELECT part, CASE WHEN runs < ? THEN samples END FROM baselines WHERE shape = ?"
        earlier: dict[int, str | None] = dict(self.db.execute(query, (BASELINE_RUNS, stored.id)))
        figures, power = defaultdict(list), -1 if stored.better == "higher" else 1
        for each in readings:
            if earlier.get(self.parts[each.part], "[]"):
                figures[self.parts[each.part]].append(each.value * levels[each.conditions] ** power)
        rows = []
        for part, own in figures.items():
            samples = [*json.loads(earlier.get(part) or "[]"), _rounded(statistics.median(own))]
            usual = _rounded(statistics.median(samples))
            rows.append((stored.id, part, json.dumps(samples), len(samples), usual, _spread(samples)))
        self.db.executemany(
            "INSERT INTO baselines VALUES (?, ?, ?, ?, ?, ?, 1) ON CONFLICT (shape, part) DO UPDATE SET "
            "samples = excluded.samples, runs = excluded.runs, usual = excluded.usual, spread = excluded.spread",
            rows,
        )


def _levels(norm: Norm, conditions: set[str], shifts: Mapping[Cohort, Shift]) -> dict[str, float]:
    """Return the level of each of the conditions that may be learned from. A drop that has no cause is not."""
    by_conditions, levels = {shift.conditions: shift for shift in shifts.values()}, {}
    for facts in sorted(conditions):
        shift = by_conditions.get(facts)
        if not shift:  # none of its parts has a past, so they set their own baselines
            levels[facts] = norm.levels.get(facts, 1.0)
        elif shift.changed and shift.level:
            levels[facts] = shift.median
        elif not shift.changed and not shift.drop:
            levels[facts] = norm.levels[facts]
    return levels


def _spread(samples: Sequence[float]) -> float | None:
    """Return the standard deviation as a share of the mean. statistics.stdev is too slow for a fleet's GPUs."""
    mean = statistics.fmean(samples)
    return math.dist(samples, [mean] * len(samples)) / mean / math.sqrt(len(samples) - 1) if samples[1:] else None


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
