"""The page: the verdict and what to do about it first, and then the grounds."""

from __future__ import annotations

from collections import Counter

from ...errors import counted, some
from ...units import format_duration
from .. import fabric, opening
from ..boxes import SIMULATED
from ..category import Json
from ..reading import by_metric, entry_names, log_lines, seconds_taken, short_notes, shown_limit, worst_of
from . import charts, fleet
from .heat_map import heat_map
from .markup import Html, badge, joined, more, table, tag
from .style import STYLE

_TONES = {"PASSED": "passed", "Succeeded": "passed", "FAILED": "failed", "Failed": "failed", "INCOMPLETE": "suspect"}
_TONES[opening.PASSED_IN_PART] = "suspect"
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; """
    'img-src data:"><link rel="icon" href="data:,">'
)
_MOST_REMARKS, _MOST_EXCERPTS, _MOST_TIMELINES, _MOST_SPREADS, _FEWEST_VALUES = 8, 5, 6, 3, 3
_MOST_HEAT_MAPS = 6


def render_page(report: Json) -> str:
    categories = list(zip(entry_names(report), report["categories"], strict=True))
    sections = {
        "What to do next": tag(
            "ol", (tag("li", tag("b", step), " ", detail) for step, detail in opening.next_steps(report))
        ),
        "Nodes": report["nodes"] and joined([fleet.node_map(report), fleet.node_list(report)]),
        "Findings": fleet.explained(report),
        "Held back by an earlier round": fleet.held_back(report),
        "Fabric": len(report["nodes"]) > 1 and _fabric(report, categories),
        "Why it did not pass": opening.is_explained(report) and tag("p", report.get("failureReason")),
        "Checks": categories and table(("Check", "Status", "Jobs", "Time", "Measured"), map(_check, categories)),
        "Measurements": joined(map(_charts, categories)),
        "Logs": joined(map(_excerpts, categories)),
        "Notes": report["notes"] and tag("ul", (tag("li", note) for note in short_notes(report))),
    }
    title = f"{opening.verdict(report)}{' (simulated)' * report['simulated']}: {report['name']}"
    body = tag(
        "body",
        tag("p", SIMULATED, class_="stamp") if report["simulated"] else None,
        _header(report),
        (tag("section", tag("h2", name), content) for name, content in sections.items() if content),
    )
    head = tag("head", _HEAD, tag("title", title), tag("style", Html(STYLE)))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _header(report: Json) -> Html:
    verdict = opening.verdict(report)
    facts = {
        "Date": opening.date(report),
        "Suite": report.get("suite"),
        "GPU": report["gpu"],
        "Platform": report["platform"],
        "Took": "endedAt" in report and format_duration(seconds_taken(report)),
        "Run": report["runId"] and f"{report['namespace']}/{report['name']} ({report['runId']})".lstrip("/"),
    }
    return tag(
        "header",
        tag("h1", tag("b", verdict), " ", report.get("title") or report["name"]),
        tag("p", opening.tally(report)),
        tag("dl", (tag("div", tag("dt", name), tag("dd", value)) for name, value in facts.items() if value)),
        class_=_TONES.get(verdict, "untested"),
    )


def _fabric(report: Json, categories: list[tuple[str, Json]]) -> Html | None:
    measured = [(entry, category["fabric"]) for entry, category in categories if "fabric" in category]
    shown = [
        [tag("p", " ".join(fabric.sentences(own) + own["labelDisagreements"][:_MOST_REMARKS])), heat_map(entry, own)]
        for entry, own in measured[:_MOST_HEAT_MAPS]
    ]
    if shown or report["result"] == "RUNNING":
        return joined([shown, more(len(measured), _MOST_HEAT_MAPS, "maps")])
    return tag("p", fabric.of_each_model(report))


def _check(named: tuple[str, Json]) -> list[object]:
    entry, category = named
    measured = [tag("div", _worst(own)) for own in _telling(category)]
    status = badge(category["status"], _TONES.get(category["status"], "untested"))
    return [entry, status, category.get("jobs"), category.get("runtime"), [measured, category.get("statusDetail")]]


def _telling(category: Json) -> list[list[Json]]:
    """The metrics that were judged, those that failed first; or else the first that was measured."""
    metrics = list(by_metric(category).values())
    judged = [own for own in metrics if any(each["limit"] or each.get("comparisons") for each in own)]
    return sorted(judged, key=lambda own: all(each["passed"] is not False for each in own)) or metrics[:1]


def _worst(measurements: list[Json]) -> list[object]:
    worst = worst_of(measurements)
    limit = f"limit {worst['limit']} ({worst['limitOrigin']})" if worst["limit"] else "no limit"
    others = "".join(f", {each['origin']} {each['floor']:g}" for each in worst.get("comparisons", []))
    if worst["limit"] and worst["passed"] is False:
        limit, others = "limit {} ({})".format(*shown_limit(worst)).removesuffix(" ()"), ""
    figure = tag("b", f"{worst['value']:.5g} {worst['unit']}".strip())
    return [
        f"{worst['metric']} ",
        figure,
        " ",
        tag("span", limit, others, class_="aside", title=worst.get("limitBasis")),
    ]


def _charts(named: tuple[str, Json]) -> Html | None:
    entry, category = named
    spreads = [charts.distribution(own) for own in _telling(category)[:_MOST_SPREADS] if len(own) >= _FEWEST_VALUES]
    plots = list(filter(None, [charts.sweep(category), *spreads]))
    jobs = sorted(category.get("goodput", []), key=lambda job: job["ratio"])
    if not plots and not jobs:
        return None
    bases = Counter(each["limitBasis"] for each in category["measurements"] if "limitBasis" in each)
    return joined(
        [
            tag("h3", entry),
            [tag("p", f"Limit: {basis}.", class_="aside") for basis, _ in bases.most_common(1)],
            tag("div", plots, class_="charts"),
            map(charts.timeline, jobs[:_MOST_TIMELINES]),
            more(len(jobs), _MOST_TIMELINES, "timelines"),
        ]
    )


def _excerpts(named: tuple[str, Json]) -> Html:
    entry, category = named
    groups = category.get("failedGroups", [])
    shown = [
        [
            tag("h3", f"{entry} on {some(group.get('nodes', [])) or counted(group['nodeCount'], 'node')}"),
            tag("p", group["message"]),
            tag("pre", "\n".join(lines)) if (lines := log_lines(group)) else None,
            tag("p", group.get("evidence"), class_="aside"),
        ]
        for group in groups[:_MOST_EXCERPTS]
    ]
    return joined([shown, more(len(groups), _MOST_EXCERPTS, "jobs that did not pass")])
