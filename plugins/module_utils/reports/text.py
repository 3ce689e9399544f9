"""report.txt, drawn from report.json's data so that the two cannot disagree."""

from __future__ import annotations

from collections import defaultdict

from ..errors import some
from ..search.findings import FABRIC_FAULT
from ..text import printable
from . import fabric, opening
from .boxes import banner, bullets, card, cut, fields, heading, wrap
from .category import Json
from .reading import log_lines, racks_of, short_notes, shown_limit, title_of

_MOST_GROUPS = 8
_MOST_FAILURES = 3
_MOST_FINDINGS, _MOST_NODES = 5, 9
_MOST_RACKS = 16
_TAIL_LINES = 20


def render_report(report: Json) -> str:
    lines = banner(report.get("title", "Certification Report"), simulated=report["simulated"])
    lines += heading([("Result", _result(report)), ("Tally", opening.tally(report)), ("Date", opening.date(report))])
    lines += card("What to do next", _next_steps(report))
    for finding in report["findings"][:_MOST_FINDINGS]:
        lines += card(f"Finding: {_placed(finding['node'], finding['rack'])}", _finding(finding))
    if held := report.get("heldNodes"):
        lines += card("Held back by an earlier round", _held(held))
    lines += heading(
        [
            ("Name", report["name"]),
            ("Run", report["runId"]),
            ("Suite", report.get("suite")),
            ("Platform", report["platform"]),
            ("GPU", report["gpu"]),
            ("Nodes", report["totalNodes"]),
            ("Racks", some((f"{rack} ({len(nodes)})" for rack, nodes in racks_of(report).items()), _MOST_RACKS)),
            ("Excluded", some(report.get("excludedNodes", []))),
        ]
    )
    for category in report["categories"]:
        lines += card(title_of(category), _category(category))
    if found := _fabric(report):
        lines += card("Fabric", found)
    if others := _other_nodes(report):
        lines += card("Nodes", bullets(others, _MOST_NODES - len(report["findings"][:_MOST_FINDINGS])))
    for title, field in (("Warnings", "warnings"), ("Unread", "unread")):
        lines += card(title, bullets(remarks)) if (remarks := _remarks(report, field)) else []
    if report["notes"]:
        lines += card("Notes", bullets(short_notes(report)))
    return "\n".join(lines + card("Summary", _summary(report)))


def _result(report: Json) -> str:
    return opening.verdict(report) + (" (simulated)" if report["simulated"] else "")


def _next_steps(report: Json) -> list[str]:
    steps = enumerate(opening.next_steps(report), 1)
    return [line for number, step in steps for line in wrap(" ".join(step), f"{number}. ")]


def _placed(node: str, rack: str | None) -> str:
    return f"{node}, in {rack}" if rack else node


def _finding(finding: Json) -> list[str]:
    logs = [line for path in finding["evidence"][:1] for line in _file("Log", path)]
    return fields(opening.finding_rows(finding)) + logs


def _held(nodes: list[Json]) -> list[str]:
    lines = []
    for node in nodes[:_MOST_FINDINGS]:
        lines += bullets([f"{node['name']}: {node['message']}"])
        lines += _file("Report", node["report"], "  ") if node["report"] else []
    return lines + ([f"...and {len(nodes) - _MOST_FINDINGS} more"] if len(nodes) > _MOST_FINDINGS else [])


def _file(what: str, path: str, indent: str = "") -> list[str]:
    return [f"{indent}{what}: {printable(' '.join(path.splitlines()))}"]


def _fabric(report: Json) -> list[str]:
    faults = bullets([f"{f['name']} ({f['kind']}): {f['message']}" for f in report["fabricFaults"]])
    said = fabric.of_each_model(report) if report["totalNodes"] > 1 and "endedAt" in report else []
    said += filter(None, [fabric.further_jobs(report["fabric"])])
    return faults + [line for sentence in said for line in wrap(sentence)]


def _category(category: Json) -> list[str]:
    lines = fields(
        [
            ("Status", category["status"]),
            ("Detail", category.get("statusDetail")),
            ("Runtime", category.get("runtime")),
            ("Scale", category.get("testScale")),
            ("Nodes/Job", category.get("nodesPerJob")),
            ("Jobs", category.get("jobs")),
            ("Placement", category.get("placement")),
            ("Repeats", ", ".join(iteration["status"] for iteration in category.get("iterations", []))),
            ("MNNVL", category.get("mnnvl")),
            ("Transport", ", ".join(category.get("transport", []))),
        ]
    )
    for section in (_bandwidth, _training, _limits, _groups, _degraded, _interruptions, _failures, _search):
        lines += ["", *found] if (found := section(category)) else []
    return lines


def _bandwidth(category: Json) -> list[str]:
    rows = [("Size", "AlgBW", "BusBW", "Samples")]
    rows += [(row["size"], row["algBW"], row["busBW"], row["samples"]) for row in category.get("bandwidth", [])]
    return ["Bandwidth:", *("  {:<10} {:<13} {:<13} {}".format(*row) for row in rows)] if rows[1:] else []


def _training(category: Json) -> list[str]:
    rows = [("Rack", "Nodes", "Goodput", "TFLOP/s", "Step")]
    rows += [
        (cut(row["name"], "")[:18] or "-", row["nodeCount"], row["goodput"], row["tflops"], row["stepTime"])
        for row in category.get("domains", [])[:_MOST_GROUPS]
    ]
    lines = ["Training:", *("  {:<19} {:<6} {:<12} {:<8} {}".format(*row) for row in rows)] if rows[1:] else []
    steady = [job["steadyRatio"] for job in category.get("goodput", []) if job["steadyRatio"] is not None]
    return lines + ([f"  Goodput after warm-up, at its lowest: {min(steady):.2f}"] if lines and steady else [])


def _degraded(category: Json) -> list[str]:
    dips = [
        f"{gpu['node']}, GPU {gpu['index']}: down to {gpu['min']}" for gpu in category.get("degradedComponents", [])
    ]
    return ["Below the floor at times:", *bullets(dips)] if dips else []


def _interruptions(category: Json) -> list[str]:
    attempts = [f"{each['group']} ({each['remedy']}): {each['message']}" for each in category.get("interruptions", [])]
    return ["Failed, and was started again:", *bullets(attempts, _MOST_FAILURES)] if attempts else []


def _limits(category: Json) -> list[str]:
    """The worst value of each metric, beside what it was held against."""
    by_metric: dict[str, list[Json]] = defaultdict(list)
    for measurement in category["measurements"]:
        if measurement["limit"] and not measurement.get("rerun"):
            by_metric[measurement["metric"]].append(measurement)
    compared = sorted({c["origin"] for each in category["measurements"] for c in each.get("comparisons", [])})
    also = wrap(f"Compared with: {', '.join(compared)}", "  ") if compared else []
    if not by_metric:
        why = next((f" and {each['limitBasis']}" for each in category["measurements"] if "limitBasis" in each), "")
        return (
            wrap(f"No threshold is set{why}, so speed was {'only compared' if compared else 'not judged'}.", "Limits: ")
            + also
            if category["measurements"]
            else []
        )
    lines = ["Limits:"]
    for metric, measurements in by_metric.items():
        sign = -1 if "<" in measurements[0]["limit"] else 1
        worst = min(measurements, key=lambda measurement: (measurement["passed"], sign * measurement["value"]))
        figure = f"{worst['value']:g} {worst['unit']}".strip()
        verb = "meets" if worst["passed"] else "FAILS"
        limit, basis = shown_limit(worst)
        lines += wrap(f"{metric} {figure} {verb} {limit}", "  ", "    ")
        lines += wrap(f"({basis})", "    ") if basis else []
    return lines + also


def _search(category: Json) -> list[str]:
    rounds: dict[tuple[int, str], list[Json]] = defaultdict(list)
    for trial in category.get("trials", []):
        if trial["round"]:
            rounds[trial["round"], trial["purpose"]].append(trial)
    failures = category.get("failedGroups") or any(t["passed"] is False for own in rounds.values() for t in own)
    lines = ["Search for faulty nodes:" if failures else "Nodes measured in small jobs:"] if rounds else []
    for (number, purpose), trials in rounds.items():
        failed = [f"({some(trial['nodes'], 2)})" for trial in trials if trial["passed"] is False]
        passed = f"{sum(trial['passed'] is True for trial in trials)} of {len(trials)} passed"
        lines += wrap(f"{purpose}: {passed}" + f"; failed: {some(failed, 3)}" * bool(failed), f"  {number:2}  ")
    return lines + bullets([each["message"] for each in category.get("unrepeatedFailures", [])], _MOST_FAILURES)


def _groups(category: Json) -> list[str]:
    groups = sorted(
        category.get("groupBandwidth", []), key=lambda row: (not row["failed"], float(row["busBW"].split(" ")[0] or 0))
    )
    lines = ["Groups, slowest first:"] if groups else []
    for row in groups[:_MOST_GROUPS]:
        lines += wrap(row["groupName"], f"  {'✗' if row['failed'] else '✓'} {row['busBW'] or '-':>12}  ")
    return lines + ([f"  ...and {len(groups) - _MOST_GROUPS} more"] if len(groups) > _MOST_GROUPS else [])


def _failures(category: Json) -> list[str]:
    failed = category.get("failedGroups", [])
    lines = ["Failed groups:"] if failed else []
    for group in failed[:_MOST_FAILURES]:
        lines += wrap(f"{group['name']} ({some(group.get('nodes', []))}): {group['reason']}", "  ", "    ")
        if group["reason"] != "SetupFailed":  # that message ends the report
            lines += wrap(group["message"], "    ")
        if group["reason"] != "ThresholdViolation":
            lines += [cut(line, "    > ") for line in log_lines(group)[-_TAIL_LINES:]]
        lines += _file("Log", group["evidence"], "    ") if "evidence" in group else []
    return lines + ([f"  ...and {len(failed) - _MOST_FAILURES} more"] if len(failed) > _MOST_FAILURES else [])


def _other_nodes(report: Json) -> list[str]:
    """Those that are blamed or left out, and whose findings were not all shown. Nodes in the same state go together."""
    excluded, alike = set(report.get("excludedNodes", [])), defaultdict(list)
    blamed = [finding["node"] for finding in report["findings"]]
    shown = set(blamed[:_MOST_FINDINGS]).difference(blamed[_MOST_FINDINGS:])
    for node in (node for node in report["nodes"] if node["name"] not in shown):
        if node["verdict"] in ("failed", "suspect") or node["name"] in excluded:
            message = "See above." if node["reason"] == FABRIC_FAULT else node["message"]
            alike[node["verdict"], node["reason"], message.removeprefix(f"{node['name']} ")].append(node["name"])
    return [
        f"{some(names)} ({verdict}, {reason}): {message}" for (verdict, reason, message), names in sorted(alike.items())
    ]


def _remarks(report: Json, field: str) -> list[str]:
    alike = defaultdict(list)
    for node in report["nodes"]:
        for remark in node[field]:
            alike[remark].append(node["name"])
    return [f"{some(names)}: {remark}" for remark, names in alike.items()]


def _summary(report: Json) -> list[str]:
    def named(verdict: str) -> str:
        return some((node["name"] for node in report["nodes"] if node["verdict"] == verdict), 8)

    passed = sum(category["status"] == "Succeeded" for category in report["categories"])
    lines = fields(
        [
            ("Categories", f"{passed}/{len(report['categories'])} passed"),
            ("Failed Nodes", named("failed") or "none"),
            ("Suspect", named("suspect")),
            ("Untested", named("untested")),
            ("Held Back", some((node["name"] for node in report.get("heldNodes", [])), 8)),
            ("Result", _result(report)),
        ]
    )
    if report["result"] == "PASSED" and "heldNodes" not in report:
        return lines
    reason = ["", *wrap(report["failureReason"])] if "failureReason" in report else []
    return [*lines, *reason, "", "What to do next is at the top of this report."]
