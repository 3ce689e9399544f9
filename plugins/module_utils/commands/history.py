"""The work of the history module: it imports reports, and writes history.json and its page."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import ReadinessError, counted
from ..history.adding import holds_run, import_runs
from ..history.database import Database
from ..history.overview import build_overview
from ..history.run_report import RunReport, read_run_report
from ..reports.files import REPORT_JSON, write
from ..reports.history_page import render_history
from ..text import decode, normalise, printable
from .call import Call

_MOST_SHOWN, _MOST_RETURNED = 10, 50


def history(call: Call) -> dict[str, Any]:
    if call.refusal:
        raise ReadinessError(call.refusal)
    if not (folder := call.history_dir):
        raise ReadinessError("Set certify_history_dir to the folder of the history.")
    imported = _import(call, folder, _find_reports(call.params.get("reports") or []))
    simulated = call.params.get("simulated")
    if simulated is None:
        simulated = Database(folder, True).file.exists() and not Database(folder, False).file.exists()
    overview = build_overview(database := Database(folder, simulated))
    if not overview["runs"] and not (call.check_mode and imported):
        raise ReadinessError(
            f"There is no run in {database.file}. Certify with this certify_history_dir, or name earlier reports in "
            "history_import."
        )
    data, page = call.output_dir / "history.json", call.output_dir / "history.html"
    written = not call.check_mode and _write({data: json.dumps(overview) + "\n", page: render_history(overview)})
    return {
        "changed": bool(imported) or written,
        "simulated": simulated,
        "imported": imported,
        "runs": len(overview["runs"]),
        "at_risk": overview["atRisk"][:_MOST_RETURNED],
        "history_path": str(data),
        "page_path": str(page),
        "_text": printable(_describe(overview, page)),
    }


def _find_reports(paths: Sequence[str]) -> list[Path]:
    files = []
    for path in (Path(each).expanduser().absolute() for each in paths):
        found = sorted(path.rglob(REPORT_JSON)) if path.is_dir() else [path]
        if not found:
            raise ReadinessError(f"history_import: there is no {REPORT_JSON} under {path}. Check the path.")
        files += found
    return files


def _read(file: Path) -> RunReport:
    try:
        data = json.loads(normalise(decode(file.read_bytes())))
    except OSError as error:
        raise ReadinessError(f"history_import: cannot read {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ReadinessError(f"history_import: {file} is not JSON: {error}.") from None
    return read_run_report(data, f"history_import: {file}")


def _import(call: Call, folder: Path, files: Sequence[Path]) -> int:
    """Every file is read once before anything is added, and only one is in memory at a time."""
    new: dict[bool, dict[object, Path]] = {False: {}, True: {}}
    unfinished = 0
    for file in files:
        report = _read(file)
        known_by = report.run_id, report.namespace, report.name, report.started_at.timestamp()
        unfinished += not report.is_of_a_finished_run
        with Database(folder, report.simulated).reading() as db:
            if report.is_of_a_finished_run and not holds_run(db, *known_by):
                new[report.simulated][known_by] = file
    for simulated, own in new.items():
        if own and not call.check_mode:
            reports: Iterator[RunReport] = map(_read, own.values())
            import_runs(Database(folder, simulated), reports)
    count = len(new[False]) + len(new[True])
    if files:
        call.say(
            f"{'Would import' if call.check_mode else 'Imported'} {counted(count, 'run')} ({len(new[True])} simulated) "
            f"from {counted(len(files), 'report')}. Already known: {len(files) - count - unfinished}. "
            f"Of no finished run: {unfinished}"
        )
    return count


def _write(texts: dict[Path, str]) -> bool:
    try:
        changes = [write(file, text) for file, text in texts.items()]
    except OSError as error:
        raise ReadinessError(f"Cannot write {error.filename}: {error.strerror}. Change certify_output_dir.") from None
    return any(changes)


def _describe(overview: dict[str, Any], page: Path) -> str:
    stamp = " (simulated)" if overview["simulated"] else ""
    lines = [f"History{stamp}: {counted(len(overview['runs']), 'run')} on {counted(len(overview['nodes']), 'node')}"]
    lines += [f"{each['at'][:10]}, {each['message']}" for each in overview["fleetDrops"][-_MOST_SHOWN:]]
    lines += [
        f"At risk: {' '.join(filter(None, [each['node'], each['slot']]))}. {each['reasons'][0]}"
        for each in overview["atRisk"][:_MOST_SHOWN]
    ]
    return "\n".join([*lines, f"The page is {page}"])
