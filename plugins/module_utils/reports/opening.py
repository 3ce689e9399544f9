"""What report.txt and report.html begin with, in the same words: the verdict, the next steps and the findings."""

from __future__ import annotations

import re
from collections import Counter

from ..errors import counted, some
from ..search.findings import FABRIC_FAULT
from ..verdicts.conclusion import NOT_CHOSEN
from ..verdicts.parts import Part, remedy
from . import fabric
from .category import Json
from .reading import VERDICTS

Step = tuple[str, str]  # what to do, and the detail
PASSED_IN_PART = "PASSED IN PART"
_MOST_STEPS = 6
_BOUND = re.compile(r"\s*value\s*([<>])=\s*([\d.eE+-]+)\s*")
_TIMES = {"logLine": "when it was logged", "job": "when the job ended"}


def verdict(report: Json) -> str:
    """A run that passed without the nodes that a handoff holds back says nothing for the whole cluster."""
    return PASSED_IN_PART if report["result"] == "PASSED" and report.get("heldNodes") else str(report["result"])


def tally(report: Json) -> str:
    counts = Counter(node["verdict"] for node in report["nodes"])
    counts["held back"] = len(report.get("heldNodes", []))
    if not counts.total():
        return ""
    others = [f"{counts[word]} {word}" for word in (*VERDICTS, "held back") if counts[word] and word != "passed"]
    return ", ".join([f"{counts['passed']} of {counted(counts.total(), 'node')} passed", *others])


def date(report: Json) -> str:
    return str(report.get("endedAt") or f"running since {report['startedAt']}")


def next_steps(report: Json) -> list[Step]:
    if report["result"] == "RUNNING":
        return [("Wait for the run to end.", "If its playbook was killed, the same command resumes it.")]
    held = _held(report)
    if report["result"] == "PASSED":
        real = "Nothing needs repair.", "Keep report.json as the baseline of later runs."
        return [*held, ("Certify real GPUs before you rely on this.", "")] if report["simulated"] else held or [real]
    cause = [] if is_explained(report) else [("Put right the cause.", report.get("failureReason", ""))]
    faults = [(f"Check the fabric ({f['kind']}: {f['name']}).", f["message"]) for f in report["fabricFaults"]]
    further = [(sentence, "") for sentence in filter(None, [fabric.further_jobs(report["fabric"])])]
    steps = [*cause, *_repairs(report), *faults[:_MOST_STEPS], *_unproven(report), *further, *held]
    return [*steps, ("Certify again.", "")]


def is_explained(report: Json) -> bool:
    """Whether the next steps name what is at fault. If not, they quote the run's reason."""
    return bool(report["findings"] or report["fabricFaults"])


def finding_rows(finding: Json) -> list[tuple[str, str]]:
    """Names and values, without what is not known."""
    part, figure = finding["part"] or {}, finding["measurement"]
    rows = {
        "Part": _part_name(finding) if part else None,
        "Model": part.get("model"),
        "Serial": part.get("serial"),
        "UUID": part.get("uuid"),
        "GUID": part.get("guid"),
        "Port": part.get("port"),
        "PCI address": part.get("pci"),
        "Problem": finding["problem"],
        "Also seen": " ".join(finding["alsoSeen"][:2]),
        "Kernel log": finding["logLine"],
        "Measured": figure and _amount(figure["value"], figure),
        "Limit": figure and _limit(figure),
        "Healthy": figure and figure["healthy"] is not None and _amount(figure["healthy"], figure),
        "Time": finding["time"] and f"{finding['time']}, {_TIMES[finding['timeOf']]}",
        "Found by": finding["check"],
        "Failed jobs": finding["failedJobs"],
        "To do": _to_do(finding),
    }
    return [(name, str(value)) for name, value in rows.items() if value]


def _amount(value: float, figure: Json) -> str:
    return f"{value:g} {figure['unit']}".strip()


def _limit(figure: Json) -> str:
    if not (bound := _BOUND.fullmatch(figure["limit"])):
        return str(figure["limit"])
    return f"at {'least' if bound[1] == '>' else 'most'} {bound[2]} {figure['unit']}".strip()


def _part_name(finding: Json) -> str:
    return " ".join(filter(None, [finding["part"]["kind"], finding["part"]["name"]]))


def _to_do(finding: Json) -> str:
    if not (action := finding["action"]):
        return str(finding["checkFirst"])
    act = remedy(action, [finding["part"]["kind"]] if finding["part"] else [])
    return f"{finding['checkFirst']} {'If that does not cure it,' if action == 'replace' else 'Then'} {act}."


def _repairs(report: Json) -> list[Step]:
    """Nodes that need the same done share a step."""
    alike: dict[tuple[str, str], list[str]] = {}
    for finding in report["findings"]:
        part = f"{Part(**finding['part'])}: " if finding["part"] else ""
        alike.setdefault((part, _to_do(finding)), []).append(finding["node"])
    steps = [(f"Quarantine and repair {some(names, 8)}.", "".join(what)) for what, names in alike.items()]
    rest = dict.fromkeys(name for names in list(alike.values())[_MOST_STEPS:] for name in names)
    more = [(f"Quarantine and repair {some(rest, 8)}.", "See `findings` in report.json.")] if rest else []
    return steps[:_MOST_STEPS] + more


def _unproven(report: Json) -> list[Step]:
    alike: dict[str, list[str]] = {}
    for node in report["nodes"]:
        if node["verdict"] == "suspect" and node["reason"] != FABRIC_FAULT:
            alike.setdefault("Hold back, without blame:", []).append(node["name"])
        elif node["verdict"] == "untested" and node["reason"] != NOT_CHOSEN:
            alike.setdefault(f"Still to be tested ({node['reason']}):", []).append(node["name"])
    return [(step, f"{some(names, 8)}.") for step, names in list(alike.items())[:_MOST_STEPS]]


def _held(report: Json) -> list[Step]:
    names = [node["name"] for node in report.get("heldNodes", [])]
    detail = "An earlier round held them back, so this result says nothing of them. Then run handoff again."
    return [(f"Look into {some(names, 8)}.", detail)] if names else []
