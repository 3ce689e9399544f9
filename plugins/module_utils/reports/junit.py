"""junit.xml: a case for the result, one for each category, and one for each node."""

from __future__ import annotations

import re
from collections.abc import Iterable
from xml.etree import ElementTree

from ..text import printable
from .category import Json
from .reading import entry_names, seconds_taken

_NOT_XML = re.compile("[\ufffe\uffff]")
_MOST_GROUPS = 10


def render_junit(report: Json) -> str:
    """What fell short is a failure. What was not shown either way is an error, so that it is never green."""
    name = report["name"] + " (simulated)" * report["simulated"]
    root = _element(None, "testsuites", name=name, time=seconds_taken(report))
    checks = _suite(root, name, report)
    outcome = {"PASSED": None, "FAILED": "failure"}.get(report["result"], "error")
    _case(checks, "result", outcome, report["result"], report.get("failureReason", "The run is unfinished."))
    for entry, category in zip(entry_names(report), report["categories"], strict=True):
        message = category.get("failureReason") or category.get("statusDetail") or "It has not finished."
        case = _case(checks, entry, _outcome(report, category), category["status"], message, _failed_groups(category))
        case.set("time", str(category.get("runtimeSeconds", 0)))
    for fault in report["fabricFaults"]:
        _case(checks, f"fabric: {fault['name']}", "failure", fault["kind"], fault["message"])
    nodes = _suite(root, f"{name} nodes", report)
    for node in report["nodes"]:
        outcome = {"passed": None, "untested": "error"}.get(node["verdict"], "failure")
        outcome = "skipped" if node["reason"] == "NotChosen" else outcome
        _case(nodes, node["name"], outcome, f"{node['verdict']}: {node['reason']}", node["message"], node["evidence"])
    for parent in (checks, nodes, root):
        counts = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        parent.attrib |= {count: str(len(parent.findall(f".//{tag}"))) for count, tag in counts.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _outcome(report: Json, category: Json) -> str | None:
    if category["status"] == "Succeeded":
        return None
    return "failure" if category["status"] == "Failed" and report["result"] != "INCOMPLETE" else "error"


def _failed_groups(category: Json) -> list[str]:
    return [
        f"{group['name']}: {group['message']}\n{group.get('failureLog', {}).get('tail', '')}"
        for group in category.get("failedGroups", [])[:_MOST_GROUPS]
    ]


def _suite(root: ElementTree.Element, name: str, report: Json) -> ElementTree.Element:
    suite = _element(root, "testsuite", name=name, timestamp=report["startedAt"].removesuffix("Z"))
    properties = _element(suite, "properties")
    facts = {key: report.get(key) for key in ("result", "runId", "namespace", "platform", "gpu", "exclusionReason")}
    facts |= {"simulated": str(report["simulated"]).lower(), "excludedNodes": ",".join(report.get("excludedNodes", []))}
    for key, value in facts.items():
        if value:
            _element(properties, "property", name=key, value=value)
    return suite


def _case(
    suite: ElementTree.Element, name: str, outcome: str | None, kind: str, message: str, details: Iterable[str] = ()
) -> ElementTree.Element:
    case = _element(suite, "testcase", name=name, classname=suite.get("name"))
    if outcome:
        _element(case, outcome, type=kind, message=message).text = _text("\n".join([message, *details]))
    return case


def _element(parent: ElementTree.Element | None, tag: str, /, **attributes: object) -> ElementTree.Element:
    element = ElementTree.Element(tag, {name: _text(str(value)) for name, value in attributes.items()})
    if parent is not None:
        parent.append(element)
    return element


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
