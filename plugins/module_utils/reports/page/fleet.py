"""The page's sections on nodes: the map, and why each one did not pass."""

from __future__ import annotations

from collections import Counter, defaultdict

from ...errors import counted, some
from ..category import Json
from ..opening import finding_rows
from ..reading import VERDICTS, entry_names, in_number_order
from .markup import Html, badge, joined, more, table, tag

_SIGNS = {"failed": "✕", "suspect": "?", "untested": "·", "passed": ""}  # colour alone would not print
_MOST_NAMED, _MOST_LARGE, _MOST_FINDINGS, _MOST_LOGS = 32, 512, 50, 4
_MOST_PARTS = 4
_PURPOSES = {
    "screening": "in a pair",
    "confirmation": "with a good partner",
    "uplink": "across racks",
    "alone": "alone",
    "attribution": "to say where to look",
    "bisection": "in half of the job",
}


def findings(report: Json) -> list[list[Json]]:
    """The nodes that did not pass, worst first, with those in the same state together."""
    alike: dict[tuple[int, str], list[Json]] = defaultdict(list)
    for node in report["nodes"]:
        if node["verdict"] != "passed":
            own = node["message"] if node["verdict"] == "failed" else node["message"].removeprefix(f"{node['name']} ")
            alike[VERDICTS.index(node["verdict"]), own].append(node)
    return [alike[key] for key in sorted(alike, key=lambda key: key[0])]


def node_map(report: Json) -> Html:
    nodes = report["nodes"]
    racks: dict[str, list[Json]] = defaultdict(list)
    for node in nodes:
        racks[node.get("rack") or ""].append(node)
    links = {node["name"]: f"#finding-{n}" for n, own in enumerate(findings(report)[:_MOST_FINDINGS]) for node in own}
    faulty, named = {f["name"] for f in report["fabricFaults"] if f["kind"] == "rack"}, len(nodes) <= _MOST_NAMED

    def cell(node: Json) -> Html:
        text = f"{_SIGNS[node['verdict']]} {node['name'] * named}".strip()
        title = f"{node['name']}: {node['verdict']}"
        return tag("a", text, class_=node["verdict"], title=title, href=links.get(node["name"]))

    boxes = [
        tag(
            "div",
            rack or ("No rack label" if len(racks) > 1 else None),
            tag("div", map(cell, racks[rack]), style=f"--across:{8 if len(racks[rack]) <= 72 else 128}"),
            class_="rack suspect" if rack in faulty else "rack",
        )
        for rack in sorted(racks, key=in_number_order)
    ]
    counts = Counter(node["verdict"] for node in nodes)
    key = ([badge(f"{_SIGNS[v]} {counts[v]} {v}".strip(), v), " "] for v in VERDICTS if counts[v])
    style = "map named" if named else "map dense" if len(nodes) > _MOST_LARGE else "map"
    return joined([tag("p", key), tag("div", boxes, class_=style)])


def node_list(report: Json) -> Html:
    rows = (
        (node["name"], node.get("rack"), node["verdict"], node["reason"], node.get("driver"))
        for node in report["nodes"]
    )
    return tag("details", tag("summary", "Every node"), table(("Node", "Rack", "Verdict", "Reason", "Driver"), rows))


def explained(report: Json) -> Html | None:
    found = findings(report)
    shown = [_finding(report, number, nodes) for number, nodes in enumerate(found[:_MOST_FINDINGS])]
    return joined([shown, more(len(found), _MOST_FINDINGS, "findings")]) if found else None


def held_back(report: Json) -> Html:
    nodes = report.get("heldNodes", [])
    shown = [
        tag("article", tag("h3", node["name"]), tag("p", node["message"]), _its_report(node), class_="suspect")
        for node in nodes[:_MOST_FINDINGS]
    ]
    return joined([shown, more(len(nodes), _MOST_FINDINGS, "nodes")])


def _its_report(held: Json) -> Html | None:
    return tag("div", f"Its report: {held['report']}", class_="aside") if held["report"] else None


def _ticket(finding: Json) -> Html:
    rows = (tag("tr", tag("th", name, scope="row"), tag("td", value)) for name, value in finding_rows(finding))
    return tag("table", tag("tbody", rows), class_="ticket")


def _finding(report: Json, number: int, nodes: list[Json]) -> Html:
    first, names = nodes[0], [node["name"] for node in nodes]
    where = f", in {first['rack']}" if first.get("rack") and len(nodes) == 1 else ""
    title = tag(
        "h3", some(names, 8), " ", badge(first["verdict"]), " ", tag("span", first["reason"], where, class_="aside")
    )
    rounds = _rounds(report, first["name"]) if len(nodes) <= 2 else []
    logs = [path for *_, paths in rounds for path in paths] or first["evidence"]
    tickets = [each for each in report["findings"] if each["node"] == first["name"]] if len(nodes) == 1 else []
    return tag(
        "article",
        title,
        list(map(_ticket, tickets[:_MOST_PARTS])) or tag("p", first["message"]),
        more(len(tickets), _MOST_PARTS, "findings"),
        table(("Check", "Round", "Job", "With", "Result"), (row[:-1] for row in rounds)) if rounds else None,
        [tag("div", path, class_="aside") for path in logs[-_MOST_LOGS:]],
        id=f"finding-{number}",
        class_=first["verdict"],
    )


def _rounds(report: Json, name: str) -> list[tuple[object, object, object, object, object, list[str]]]:
    rows: list[tuple[object, object, object, object, object, list[str]]] = []
    for entry, category in zip(entry_names(report), report["categories"], strict=True):
        for group in [group for group in category.get("failedGroups", []) if name in group.get("nodes", [])][:1]:
            job, logs = f"the check, on {counted(group['nodeCount'], 'node')}", [group.get("evidence")]
            rows.append((entry, None, job, None, badge(group["reason"], "failed"), list(filter(None, logs))))
        for trial in (trial for trial in category.get("trials", []) if name in trial["nodes"]):
            others = some(
                (node + " (good)" * (node in trial["partners"]) for node in trial["nodes"] if node != name), 3
            )
            verdict = {True: "passed", False: "failed", None: "untested"}[trial["passed"]]
            speed = f" {trial['busBandwidthGBps']:.1f} GB/s" if trial["busBandwidthGBps"] else ""
            limit = f", limit {trial['limit']}" if trial["limit"] and speed else ""
            job = _PURPOSES.get(trial["purpose"], trial["purpose"]) + ", NVLink off" * trial["nvlinkOff"]
            rows.append((entry, trial["round"], job, others, [badge(verdict), speed, limit], trial["evidence"]))
    return rows
