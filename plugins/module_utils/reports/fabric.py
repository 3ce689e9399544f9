"""The fabric as the search measured it: for report.json, and in sentences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import counted, some
from ..model.plan import Plan
from ..model.results import JobResult
from ..search.findings import Fabric, Findings
from ..verdicts.observations import observed

Json = dict[str, Any]
_NOT_PAIRS = ("pilot", "rerun", "bisection")
_MOST_GROUPS, _MOST_JOBS = 6, 12
_UNMEASURED = "Nodes were not compared in pairs, so one that is a little slow or fails at times would not show."


def of_check(plan: Plan, findings: Findings, results: Sequence[JobResult]) -> Json | None:
    """`results` are of the jobs that measured it."""
    if not (fabric := findings.fabric):
        return None
    best: dict[tuple[str, ...], float] = {}
    for job in (observed(plan, result) for result in results):
        is_pair = len(job.nodes) == 2 and job.trial.purpose not in _NOT_PAIRS and job.trial.nvlink == fabric.nvlink
        if is_pair and job.passed is not None:
            best[job.nodes] = max(best.get(job.nodes, 0), job.speed or 0)
    pairs = [{"nodes": list(nodes), "speed": best[nodes] or None} for nodes in sorted(best)]
    return _described(fabric, findings.further_jobs) | {"pairs": pairs}


def of_run(plan: Plan) -> Json:
    """From the check that shows the most. Another adds its groups if it measured other nodes."""
    measured = [(check, found, found.fabric) for check in plan.asked if (found := check.findings) and found.fabric]
    measured.sort(key=lambda each: (not each[1].faults, len(each[2].groups) == 1, -_contrast(each[2])))
    further = sorted({tuple(job) for check in plan.asked if check.findings for job in check.findings.further_jobs})
    if not measured:
        return {"groups": [], "furtherJobs": [list(job) for job in further]}
    groups: list[list[str]] = []
    for _, _, fabric in measured:
        if {node for group in groups for node in group}.isdisjoint(node for own in fabric.groups for node in own):
            groups += fabric.groups
    check, _, first = measured[0]
    return {"check": check.entry} | _described(replace(first, groups=groups), [list(job) for job in further])


def disagreements(plan: Plan) -> list[str]:
    fabrics = [check.findings.fabric for check in plan.asked if check.findings and check.findings.fabric]
    return list(dict.fromkeys(sentence for fabric in fabrics for sentence in fabric.disagreements))


def sentences(fabric: Json) -> list[str]:
    """What was measured, and what that could have detected."""
    if "unit" not in fabric:
        return [_UNMEASURED]
    groups, unit, full, between = fabric["groups"], fabric["unit"], fabric["fullSpeed"], fabric["speedBetweenGroups"]
    noise = f", with {fabric['noise']:.1%} noise" if fabric["noise"] else ""
    lines = [f"Full speed is {full:.4g} {unit}{noise}."] if full else []
    if len(groups) > 1:
        across = f", with about {between:.4g} {unit} between them" if between else ""
        lines.append(f"The nodes fall into {len(groups)} groups{across}.")
        lines += [
            f"Group {number}, {counted(len(nodes), 'node')}: {some(nodes, 10)}."
            for number, nodes in enumerate(groups[:_MOST_GROUPS], 1)
        ]
    return [*lines, _detectable(fabric["detectable"])]


def of_each_model(report: Json) -> list[str]:
    """The models of a mixed fleet never meet in a job, so each has a fabric of its own."""
    fabrics: dict[str, Json] = {}
    for category in (each for each in report["categories"] if "gpu" in each):
        fabrics[category["gpu"]] = fabrics.get(category["gpu"]) or category.get("fabric", {})
    return [f"{model}: {' '.join(sentences(own))}" for model, own in fabrics.items()] or sentences(report["fabric"])


def further_jobs(fabric: Json) -> str | None:
    jobs = [" with ".join(job) if job[1:] else f"{job[0]} alone" for job in fabric["furtherJobs"]]
    if not jobs:
        return None
    rest = f"; and {len(jobs) - _MOST_JOBS} more in report.json" if len(jobs) > _MOST_JOBS else ""
    return f"These jobs would settle what is open: {'; '.join(jobs[:_MOST_JOBS])}{rest}."


def _detectable(limits: Json) -> str:
    faults = [f"is slower by {limits['slowdown']:.0%} or more"] if limits["slowdown"] else []
    faults += [f"fails {limits['failureShare']:.0%} of its jobs or more"] if limits["failureShare"] else []
    return f"This would show a node that {', or '.join(faults)}. Lesser faults may not." if faults else _UNMEASURED


def _contrast(fabric: Fabric) -> float:
    between, full = fabric.speed_between_groups, fabric.full_speed
    return 1 - between / full if between and full else 0


def _described(fabric: Fabric, further: list[list[str]]) -> Json:
    return {
        "groups": fabric.groups,
        "unit": fabric.unit,
        "fullSpeed": fabric.full_speed,
        "speedBetweenGroups": fabric.speed_between_groups,
        "noise": fabric.noise,
        "detectable": {"slowdown": fabric.least_slowdown, "failureShare": fabric.least_failure_share},
        "labelDisagreements": fabric.disagreements,
        "furtherJobs": further,
    }
