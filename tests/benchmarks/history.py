"""The history: what it finds in a model of an aging fleet, and what a year costs. Name parts to run only those."""

import gc
import json
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from ansible_collections.readiness.gpu.plugins.module_utils.history.adding import add_run
from ansible_collections.readiness.gpu.plugins.module_utils.history.overview import build_overview
from ansible_collections.readiness.gpu.plugins.module_utils.history.recall import recall
from ansible_collections.readiness.gpu.plugins.module_utils.reports.history_page import render_history
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from playwright.sync_api import sync_playwright
from support.aging import DAY, AgingFleet

DAILY_LOSS, DRIVER_DROP = 0.002, 0.08


def follow(folder, nodes, days, change_on, decays, seed=0):
    """`decays` gives the day on which each node or GPU starts to decay. One that is convicted is repaired."""
    fleet, decays = AgingFleet(folder, nodes, seed=seed), dict(decays)
    homes = {serial: node for node, own in fleet.serials.items() for serial in own}
    found = {"named at a loss of": {}, "false alarms": [], "fleet drops": {}}
    for day in range(days):
        fleet.health = dict.fromkeys(fleet.serials, 1 - DRIVER_DROP * (day >= change_on))
        fleet.drivers = dict.fromkeys(fleet.serials, "580.2" if day >= change_on else "570.1")
        losses = {subject: DAILY_LOSS * (day - start) for subject, start in decays.items() if day >= start}
        fleet.health |= {subject: fleet.health.get(subject, 1) * (1 - loss) for subject, loss in losses.items()}
        report = fleet.run()
        failed = {node["name"] for node in report["nodes"] if node["verdict"] == "failed"}
        # Any job that missed a limit counts as an alarm, even if the search then cleared its node.
        alarmed = {
            node for r in fleet.last.results if r.judgement.status != "passed" for node in r.nodes(fleet.last.plan)
        }
        alarmed |= {node["name"] for node in report["nodes"] if node["verdict"] != "passed"}
        found["false alarms"] += [(day, node) for node in alarmed - {homes.get(each, each) for each in losses}]
        for subject in (subject for subject in losses if homes.get(subject, subject) in failed):
            found["named at a loss of"][subject] = round(losses[subject], 3)
            del decays[subject]
        for each in report["history"]["fleetDrops"]:
            found["fleet drops"].setdefault(day, []).append((each["metric"], each["drop"], each["change"]))
    return found


def model(folder):
    decays = {"n7": 0, "n600": 70, "S04005": 120}
    gc.disable()  # it would take a third of the time
    found = follow(folder, 1024, 180, 90, decays)
    gc.enable()
    print(json.dumps(found, indent=1))
    losses, drops = found["named at a loss of"], found["fleet drops"]
    named = all(change == "driver from 570.1 to 580.2" for own in drops.values() for _, _, change in own)
    in_time = losses.keys() == decays.keys() and max(losses.values()) < 0.1
    return in_time and named and min(drops, default=0) == 90 and len(found["false alarms"]) < 6


def _repeat_last_run(fleet, until):
    """Making up 365 runs would take a quarter of an hour, so the rows of the last are copied."""
    with sqlite3.connect(fleet.database.file) as db:
        db.execute("PRAGMA synchronous = OFF")
        (last,) = db.execute("SELECT max(id) FROM runs").fetchone()
        for later in range(1, until - fleet.day + 1):
            db.execute(
                "INSERT INTO runs SELECT id + ?1, run_id || '-' || ?1, name, namespace, suite, scheduler, "
                "started + ?1 * ?2, ended + ?1 * ?2, result, reason FROM runs WHERE id = ?3",
                (later, DAY, last),
            )
            for table in ("verdicts", "findings", "measurements", "trends"):
                columns = ", ".join(row[1] for row in db.execute(f"PRAGMA table_info({table})").fetchall()[1:])
                db.execute(f"INSERT INTO {table} SELECT run + ?, {columns} FROM {table} WHERE run = ?", (later, last))
    fleet.day = until


def _timed(what, work):
    began, computed = time.monotonic(), time.process_time()
    result = work()
    seconds = time.monotonic() - began
    print(f"{what}: {seconds:.2f} s, of which {time.process_time() - computed:.2f} s on this process's CPU")
    return result, seconds


def year(folder):
    gc.disable()  # only until the timing begins
    fleet = AgingFleet(folder, 4096)
    fleet.run(days=5)
    fleet.health = {"S00133": 0.85, "S20005": 0.955}
    fleet.run()
    _repeat_last_run(fleet, 364)
    outcome = fleet.outcome()
    report = build_report(outcome)
    gc.enable()
    _, adding = _timed("Adding run 365", lambda: add_run(fleet.database, report))
    _, reading = _timed("Reading the limits", lambda: recall(fleet.database, outcome.plan, fleet.now, 3600, None))
    with fleet.database.reading() as db:
        (rows,) = db.execute("SELECT count(*) FROM measurements").fetchone()
    print(f"{rows:,} measurements in {fleet.database.file.stat().st_size / 1e6:.0f} MB")
    file = folder / "history.html"
    _timed("Writing the page", lambda: file.write_text(render_history(build_overview(fleet.database))))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        _timed(f"Opening its {file.stat().st_size / 1e6:.1f} MB in Chromium", lambda: page.goto(file.as_uri()))
        return adding + reading < 5 and page.locator(".node").count() == 4096


if __name__ == "__main__":
    met = []
    for part in (model, year):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                met.append(part(Path(temporary)))
            print(f"{part.__name__}: {'met' if met[-1] else 'MISSED'}")
    sys.exit(not all(met))
