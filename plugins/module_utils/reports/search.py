"""How a category's faulty nodes were looked for, for report.json."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..model.plan import Check, Plan
from ..model.results import JobResult
from ..model.stages import Stage
from ..search.findings import FabricFault, Findings

Json = dict[str, Any]
# The nearest of NVCRE's stages.
_STAGES = {"screening": "screening", "uplink": "inter-screening", "bisection": "bisection", "rerun": "inter-screening"}


def trials(plan: Plan, staged: Sequence[JobResult]) -> list[Json]:
    rows = []
    for result in staged:
        (check, group), judgement = plan.locate(result.key), result.judgement
        if stage := check.stage:
            rows.append(
                {
                    "round": stage.round,
                    "purpose": stage.purpose,
                    "nodes": group.nodes,
                    "partners": group.nodes[len(group.nodes) - group.partners :],
                    "nvlinkOff": not stage.nvlink,
                    "passed": {"passed": True, "failed": False}.get(judgement.status),
                    "reason": judgement.reason,
                    "message": judgement.message,
                    "busBandwidthGBps": judgement.bandwidth.busbw if judgement.bandwidth else None,
                    "limit": next((each.limit for each in judgement.measurements if each.limit), None),
                    "evidence": [evidence.path for evidence in result.all_evidence],
                }
            )
    return rows


def diagnosis(plan: Plan, check: Check, staged: Sequence[JobResult]) -> Json:
    """NVCRE's `diagnose` object."""
    findings = check.findings or Findings()
    tests = [
        (result, _test(plan, result, stage))
        for result in staged
        if (stage := plan.checks[result.key.check].stage) and stage.round
    ]
    failed = [node for blame in findings.failed for node in blame.nodes]
    suspect = {node for blame in findings.suspect for node in blame.nodes}
    nodes = {node for group in check.groups for node in group.nodes}
    ended = check.findings or check.job_size == 1
    found: Json = {
        "stage": "complete" if ended else "intra-screening",
        "rounds": findings.rounds,
        "healthyCount": len(nodes.difference(failed, suspect, findings.untested)) if ended else 0,
        "suspectCount": len(failed) + len(suspect),
        "confirmedFaulty": failed,
        "infrastructureFaults": [_fault(plan, fault, nodes, suspect) for fault in findings.faults],
        "tests": [test for _, test in tests],
    }
    speeds = [(r.judgement.bandwidth.busbw, test) for r, test in tests if r.judgement.bandwidth and test["nodes"][1:]]
    for name, pick in (("max", max), ("min", min)) if speeds else ():
        test = pick(speeds, key=lambda speed: speed[0])[1]
        found |= {f"{name}BW": test["busBW"], f"{name}BWDomain": test.get("domain"), f"{name}BWNodes": test["nodes"]}
    return {name: value for name, value in found.items() if value not in (None, [])}


def _test(plan: Plan, result: JobResult, stage: Stage) -> Json:
    group, bandwidth = plan.locate(result.key)[1], result.judgement.bandwidth
    name = "screening-no-nvl" if stage.purpose == "screening" and not stage.nvlink else _STAGES.get(stage.purpose)
    return {
        "stage": name or "confirmation",
        "name": group.name,
        "nodes": group.nodes,
        **({"domain": plan.racks[group.nodes[0]]} if plan.racks_spanned(group.nodes) == 1 else {}),
        "busBW": f"{bandwidth.busbw:.2f} GB/s" if bandwidth else "",
        "passed": result.judgement.status == "passed",
    }


def _fault(plan: Plan, fault: FabricFault, nodes: set[str], suspect: set[str]) -> Json:
    inside = set(fault.nodes) or {node for node in nodes if plan.racks.get(node) == fault.name} or suspect
    return {
        "domain": fault.name,
        "groupA": sorted(inside),
        "groupB": sorted(nodes - inside),
        "stage": "inter-screening",
    }
