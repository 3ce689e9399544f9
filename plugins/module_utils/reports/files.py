"""Writes the output folder. A file appears whole or not at all."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from ..errors import ReadinessError
from ..model.job import MANAGED
from ..model.plan import Plan
from ..model.results import Evidence
from ..units import parse_time
from ..verdicts.outcome import Outcome
from .archive import BUNDLE, digest_of, pack
from .boxes import SIMULATED
from .earlier import EARLIER, kept_in
from .junit import render_junit
from .metrics import render_metrics
from .page.document import render_page
from .results_file import build_report
from .text import render_report
from .tickets import TICKETS, write_up

REPORT_JSON = "report.json"
_MANIFESTS = "manifests.yaml"
CERTIFICATE = "certificate.json"
DECISION = "handoff.json"
REPORTS: dict[str, Callable[[dict[str, Any]], str]] = {
    "report.txt": render_report,
    "report.html": render_page,
    "junit.xml": render_junit,
    "metrics.prom": render_metrics,
    REPORT_JSON: lambda report: json.dumps(report, indent=2) + "\n",
}
# Go's YAML takes more for a number or a boolean than PyYAML does, such as 6e-4, 0o17 and y.
_NOT_TEXT_TO_KUBECTL = re.compile(r"[yYnN]|[-+]?(0[oObBxX]\w+|[\d_.]+([eE][-+]?\d+)?)")


def write_reports(outcome: Outcome, folder: Path) -> bool:
    """Returns whether anything changed. report.json comes after what it points to, and the bundle after that."""
    report, logs = build_report(outcome), logs_of(outcome)
    texts = {name: render(report) for name, render in REPORTS.items()}
    if not _holds(folder / REPORT_JSON, _encoded(texts[REPORT_JSON])):  # these are then of another run
        put_aside(folder)
    changes = [not (folder / path).exists() and write(folder / path, excerpt(log)) for path, log in logs.items()]
    tickets = _write_tickets(outcome, report, folder)
    changes += [write(folder / name, text) for name, text in texts.items()]
    if outcome.run_id and outcome.ended:
        changes.append(
            replace_file(folder / BUNDLE, lambda into: pack(report, folder, [*texts, *logs, *tickets], into))
        )
    return any(changes) or any(tickets.values())


def _write_tickets(outcome: Outcome, report: dict[str, Any], folder: Path) -> dict[str, bool]:
    """Return each file, and whether it changed."""
    changes = {}
    for ticket in write_up(outcome, report):
        for copy, log in ticket.evidence.items():
            with (folder / log).open("rb") as stream:
                changes[copy] = replace_file(folder / copy, functools.partial(shutil.copyfileobj, stream))
        changes[ticket.path] = write(folder / ticket.path, ticket.text)
    return changes


def write_refusal(folder: Path, message: str, plan: Plan) -> None:
    with contextlib.suppress(OSError):  # the refusal is the message that matters
        write_reports(Outcome(plan, [], "", time.time(), time.time(), message), folder)


def holds_a_running_report(folder: Path) -> bool:
    return _report_in(folder).get("result") == "RUNNING"


def last_result(folder: Path) -> Path:
    """The report.json of the last run that ended, which a later start or refusal has moved aside."""
    kept = sorted(folder.glob(f"{EARLIER}/*/{REPORT_JSON}"), key=lambda file: file.stat().st_mtime_ns)
    return kept[-1] if kept and _is_placeholder(_report_in(folder)) else folder / REPORT_JSON


def put_aside(folder: Path) -> None:
    """Moves a result into earlier/. What says that it passed goes first, in case this is cut short."""
    report = _report_in(folder)
    names = (CERTIFICATE, DECISION, *(() if _is_placeholder(report) else reversed(REPORTS)), BUNDLE, TICKETS)
    if there := [file for name in names if (file := folder / name).exists()]:
        kept = first = folder / kept_in(str(report.get("runId", "")), _ended(report) or there[0].stat().st_mtime)
        for number in itertools.count(2):
            if not kept.exists():
                break
            kept = first.with_name(f"{first.name}-{number}")
        kept.mkdir(parents=True, exist_ok=True)
        for file in there:
            with contextlib.suppress(FileNotFoundError):  # another playbook that shares the folder has moved it
                file.replace(kept / file.name)


def _report_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / REPORT_JSON).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _ended(report: dict[str, Any]) -> float | None:
    try:
        return parse_time(report["endedAt"])
    except (KeyError, ValueError, TypeError):
        return None


def _is_placeholder(report: dict[str, Any]) -> bool:
    """Whether it only says that a run is under way, or was refused."""
    return report.get("result") == "RUNNING" or report.get("runId") == ""


def logs_of(outcome: Outcome) -> dict[str, Evidence]:
    return {evidence.path: evidence for result in outcome.results for evidence in result.all_evidence}


def write_manifests(objects: Iterable[dict[str, Any]], folder: Path, *, simulated: bool) -> tuple[Path, bool]:
    file = folder / _MANIFESTS
    _earlier_manifests(folder)
    stamp = f"# {SIMULATED}\n" if simulated else ""
    return file, write(file, stamp + yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, explicit_start=True))


def write_images(images: Iterable[str], folder: Path) -> tuple[Path, bool]:
    """The list has no room for a mark of ours, so an earlier plan's manifests vouch for it."""
    file, text = folder / "images.txt", "".join(f"{image}\n" for image in images)
    planned = _earlier_manifests(folder) + text
    if any(line.rpartition("/")[2] not in planned for line in _text_of(file).split()):
        raise _not_a_plan_s(file)
    return file, write(file, text)


def _earlier_manifests(folder: Path) -> str:
    """Refuses a file of that name that is not a plan's."""
    text = _text_of(folder / _MANIFESTS)
    if text.strip() and not _is_ours(text):
        raise _not_a_plan_s(folder / _MANIFESTS)
    return text


def _text_of(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""


def _not_a_plan_s(file: Path) -> ReadinessError:
    return ReadinessError(f"{file} is not a plan's, and would be overwritten. Move it, or change certify_output_dir.")


def _is_ours(manifests: str) -> bool:
    return all(f"{label}: {value}" in manifests for label, value in MANAGED.items())


def excerpt(evidence: Evidence) -> str:
    """A log that was collected into another folder lives on in the journal as an excerpt."""
    header = f"[Excerpt from the run's journal. The whole log, SHA-256 {evidence.sha256}, was saved where the job ran.]"
    return f"{header}\n{evidence.excerpt}\n"


def is_excerpt(file: Path, evidence: Evidence) -> bool:
    return _holds(file, _encoded(excerpt(evidence)))


def write(file: Path, text: str, mode: int = 0o666) -> bool:
    data = _encoded(text)
    return not _holds(file, data) and replace_file(file, lambda into: into.write(data), mode)


def replace_file(file: Path, fill: Callable[[BinaryIO], object], mode: int = 0o666) -> bool:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as into:
            fill(into)
        if file.is_file() and digest_of(file) == digest_of(partial):
            return False
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    return True


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _holds(file: Path, data: bytes) -> bool:
    return file.is_file() and file.read_bytes() == data


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if _NOT_TEXT_TO_KUBECTL.fullmatch(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)
