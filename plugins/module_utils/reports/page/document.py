"""What report.html shows: the verdict and what to do about it first, and then the grounds."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ...units import format_duration
from .. import fabric, opening
from ..boxes import SIMULATED
from ..category import Json
from ..reading import by_metric, entry_names, log_lines, seconds_taken, short_notes, shown_limit, worst_of
from . import charts, fleet
from .heat_map import HeatMap
from .rendering import PAGES

_TONES = {"PASSED": "passed", "Succeeded": "passed", "FAILED": "failed", "Failed": "failed", "INCOMPLETE": "suspect"}
_TONES[opening.PASSED_IN_PART] = "suspect"
_MOST_REMARKS, _MOST_DISTRIBUTIONS, _FEWEST_VALUES = 8, 3, 3


def render_page(report: Json) -> str:
    verdict = opening.verdict(report)
    checks = [
        _check(entry, category) for entry, category in zip(entry_names(report), report["categories"], strict=True)
    ]
    unmapped = report["result"] != "RUNNING" and len(report["nodes"]) > 1 and not any(c["fabric"] for c in checks)
    findings = fleet.findings(report)
    return PAGES.get_template("report.html.j2").render(
        report=report,
        stamp=SIMULATED if report["simulated"] else None,
        verdict=verdict,
        tone=_TONES.get(verdict, "untested"),
        tally=opening.tally(report),
        facts=_facts(report),
        steps=opening.next_steps(report),
        node_map=fleet.node_map(report, findings),
        findings=list(enumerate(findings)),
        most_findings=fleet.MOST_FINDINGS,
        explain=partial(fleet.explain, report),
        checks=checks,
        fabric_of_each_model=unmapped and " ".join(fabric.of_each_model(report)),
        failure_reason=opening.is_explained(report) and report.get("failureReason"),
        log_lines=log_lines,
        notes=report["notes"] and short_notes(report),
    )


def _facts(report: Json) -> Json:
    return {
        "Date": opening.date(report),
        "Suite": report.get("suite"),
        "GPU": report["gpu"],
        "Platform": report["platform"],
        "Took": "endedAt" in report and format_duration(seconds_taken(report)),
        "Run": report["runId"] and f"{report['namespace']}/{report['name']} ({report['runId']})".lstrip("/"),
    }


def _check(entry: str, category: Json) -> Json:
    metrics, mapped = _metrics_to_show(category), category.get("fabric")
    bases = Counter(each["limitBasis"] for each in category["measurements"] if "limitBasis" in each)
    return {
        "entry": entry,
        "category": category,
        "tone": _TONES.get(category["status"], "untested"),
        "worst_figures": [(worst, _held_against(worst)) for worst in map(worst_of, metrics)],
        "limit_basis": max(bases, key=bases.__getitem__, default=None),
        "sweep": charts.sweep(category),
        "distributions": [
            charts.distribution(own) for own in metrics[:_MOST_DISTRIBUTIONS] if len(own) >= _FEWEST_VALUES
        ],
        "goodput": sorted(category.get("goodput", []), key=lambda job: job["ratio"]),
        "fabric": mapped,
        "fabric_remarks": mapped and " ".join(fabric.sentences(mapped) + mapped["labelDisagreements"][:_MOST_REMARKS]),
        "heat_map": HeatMap(entry, mapped) if mapped and len(mapped["pairs"]) > 1 else None,
    }


def _metrics_to_show(category: Json) -> list[list[Json]]:
    """The metrics that were judged, those that failed first; or else the first that was measured."""
    metrics = list(by_metric(category).values())
    judged = [own for own in metrics if any(each["limit"] or each.get("comparisons") for each in own)]
    return sorted(judged, key=lambda own: all(each["passed"] is not False for each in own)) or metrics[:1]


def _held_against(measurement: Json) -> str:
    if measurement["limit"] and measurement["passed"] is False:
        return "limit {} ({})".format(*shown_limit(measurement)).removesuffix(" ()")
    limit = f"limit {measurement['limit']} ({measurement['limitOrigin']})" if measurement["limit"] else "no limit"
    return limit + "".join(f", {each['origin']} {each['floor']:g}" for each in measurement.get("comparisons", []))
