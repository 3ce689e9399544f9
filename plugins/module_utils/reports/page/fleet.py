"""What the page says of nodes: their map, and why each one did not pass."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import counted, some
from ..category import Json
from ..opening import finding_rows
from ..reading import VERDICTS, entry_names, in_number_order

MOST_FINDINGS = 50
_PURPOSES = {
    "screening": "in a pair",
    "confirmation": "with a good partner",
    "uplink": "across racks",
    "alone": "alone",
    "attribution": "to say where to look",
    "bisection": "in half of the job",
}


@dataclass(frozen=True)
class _Job:
    """A job that a node ran, as a row of the node's finding."""

    entry: str
    purpose: str
    result: str
    tone: str
    logs: list[str]
    round: int | None = None
    partners: str = ""
    speed: str = ""


def findings(report: Json) -> list[list[Json]]:
    """The nodes that did not pass, worst first, with those in the same state together."""
    alike: dict[tuple[int, str], list[Json]] = defaultdict(list)
    for node in report["nodes"]:
        if node["verdict"] != "passed":
            own = node["message"] if node["verdict"] == "failed" else node["message"].removeprefix(f"{node['name']} ")
            alike[VERDICTS.index(node["verdict"]), own].append(node)
    return [alike[key] for key in sorted(alike, key=lambda key: key[0])]


def node_map(report: Json, found: list[list[Json]]) -> Json:
    racks: dict[str, list[Json]] = defaultdict(list)
    for node in report["nodes"]:
        racks[node.get("rack") or ""].append(node)
    counts = Counter(node["verdict"] for node in report["nodes"])
    return {
        "size": len(report["nodes"]),
        "counts": [(verdict, counts[verdict]) for verdict in VERDICTS if counts[verdict]],
        "racks": {rack: racks[rack] for rack in sorted(racks, key=in_number_order)},
        "faulty_racks": {fault["name"] for fault in report["fabricFaults"] if fault["kind"] == "rack"},
        "finding_of": {node["name"]: number for number, own in enumerate(found[:MOST_FINDINGS]) for node in own},
    }


def explain(report: Json, numbered: tuple[int, list[Json]]) -> Json:
    number, nodes = numbered
    name = nodes[0]["name"]
    jobs = list(_jobs_of(report, name)) if len(nodes) <= 2 else []
    return {
        "number": number,
        "nodes": nodes,
        "tickets": [finding_rows(each) for each in report["findings"] if each["node"] == name and len(nodes) == 1],
        "jobs": jobs,
        "logs": [path for job in jobs for path in job.logs] or nodes[0]["evidence"],
    }


def _jobs_of(report: Json, name: str) -> Iterator[_Job]:
    for entry, category in zip(entry_names(report), report["categories"], strict=True):
        if group := next((each for each in category.get("failedGroups", []) if name in each.get("nodes", [])), None):
            logs = [group["evidence"]] if group.get("evidence") else []
            yield _Job(entry, f"the check, on {counted(group['nodeCount'], 'node')}", group["reason"], "failed", logs)
        yield from (_trial(entry, trial, name) for trial in category.get("trials", []) if name in trial["nodes"])


def _trial(entry: str, trial: Json, name: str) -> _Job:
    others = (f"{node} (good)" if node in trial["partners"] else node for node in trial["nodes"] if node != name)
    verdict = {True: "passed", False: "failed", None: "untested"}[trial["passed"]]
    speed = f" {trial['busBandwidthGBps']:.1f} GB/s" if trial["busBandwidthGBps"] else ""
    limit = f", limit {trial['limit']}" if trial["limit"] and speed else ""
    purpose = f"{_PURPOSES.get(trial['purpose'], trial['purpose'])}{', NVLink off' if trial['nvlinkOff'] else ''}"
    return _Job(entry, purpose, verdict, verdict, trial["evidence"], trial["round"], some(others, 3), speed + limit)
