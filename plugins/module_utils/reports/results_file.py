"""report.json: NVCRE's results file, field for field, with verdicts and numeric measurements added."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict

from ..model.plan import Check, Plan
from ..model.results import JobResult
from ..model.scope import Scope
from ..units import format_time
from ..verdicts.conclusion import NodeVerdict, describe_job
from ..verdicts.outcome import Outcome
from ..verdicts.searches import complaints
from . import fabric
from .category import Category, Json, if_set
from .earlier import kept_in
from .findings import list_findings
from .job_notes import job_notes
from .past import describe_past, notes_on

FORMAT_VERSION = 1
_MOST_GAPS = 20


def build_report(outcome: Outcome) -> Json:
    plan, conclusion = outcome.plan, outcome.conclusion
    failed = [node for node in conclusion.nodes if node.verdict == "failed"]
    by_check: dict[int, list[JobResult]] = defaultdict(list)
    for result in sorted(outcome.results, key=lambda result: result.key):
        by_check[plan.parent(result.key.check)].append(result)
    past = describe_past(outcome)
    return {
        "formatVersion": FORMAT_VERSION,
        **if_set(title=plan.title),
        "name": plan.name,
        "namespace": plan.namespace,
        "runId": outcome.run_id,
        **if_set(suite=plan.suite),
        "simulated": plan.simulated,
        "result": conclusion.result,
        **if_set(failureReason=conclusion.reason),
        "startedAt": format_time(outcome.started),
        **if_set(endedAt=outcome.ended and format_time(outcome.ended)),
        "scheduler": plan.scheduler or None,
        "launcher": plan.launcher,
        "platform": plan.platform,
        "gpu": plan.architecture,
        "totalNodes": len(plan.nodes),
        **if_set(
            excludedNodes=[exclusion.node for exclusion in plan.excluded],
            exclusionReason=", ".join(sorted({exclusion.reason for exclusion in plan.excluded})),
        ),
        "categories": [_category(outcome, index, by_check[index]) for index in range(len(plan.asked))],
        "failedNodes": [node.name for node in failed],
        **if_set(failedNodeDetails=[{"name": n.name, "reason": n.reason, "message": n.message} for n in failed]),
        **if_set(nodeResults=_node_results(outcome)),
        "findings": list_findings(outcome),
        **if_set(heldNodes=_held_nodes(plan)),
        "nodes": [_node(node, plan) for node in conclusion.nodes],
        "fabricFaults": [asdict(fault) | {"nodes": list(fault.nodes)} for fault in outcome.fabric_faults],
        "fabric": fabric.of_run(plan),
        **if_set(history=past),
        "notes": plan.notes
        + notes_on(past)
        + job_notes(outcome)
        + fabric.disagreements(plan)[:_MOST_GAPS]
        + _log_gaps(outcome)
        + _low_limits(outcome),
    }


def _held_nodes(plan: Plan) -> list[Json]:
    """Those that an earlier round of a handoff held back, and that this run therefore leaves out."""
    scope, rows = plan.scope or Scope([], 0), []
    for name, why in scope.dropped.items():
        run_id, ended = scope.dropped_by.get(name, (None, 0.0))
        report = run_id and f"{kept_in(run_id, ended)}/report.txt"
        rows.append({"name": name, "message": why, "runId": run_id, "report": report})
    return rows


def _log_gaps(outcome: Outcome) -> list[str]:
    gaps = [f"{describe_job(outcome.plan, r)}: {r.judgement.log_gap}" for r in outcome.results if r.judgement.log_gap]
    return gaps[:_MOST_GAPS] + [f"So may the logs of {len(gaps) - _MOST_GAPS} more jobs."] * (len(gaps) > _MOST_GAPS)


def _low_limits(outcome: Outcome) -> list[str]:
    low = {
        (outcome.plan.checks[result.key.check].title, each.metric): each
        for result in outcome.results[::-1]
        for each in result.judgement.measurements
        if each.expected
    }
    return [f"{entry}: {metric} was held only to '{m.limit}': {m.basis}." for (entry, metric), m in low.items()][::-1]


def _node(node: NodeVerdict, plan: Plan) -> Json:
    signals, inventory = node.signals, node.signals.inventory
    return {
        "name": node.name,
        "verdict": node.verdict,
        "reason": node.reason,
        "message": node.message,
        "evidence": node.evidence,
        "action": node.action,
        "faults": [{"gpu": f.gpu, "nic": f.nic, "action": f.action, "message": f.message} for f in signals.faults],
        "warnings": signals.warnings,
        "unread": signals.unread,
        "driver": inventory.driver if inventory else None,
        "gpus": [
            {"index": gpu.index, "uuid": gpu.uuid, "name": gpu.name, **if_set(serial=gpu.serial, pci=gpu.pci)}
            | if_set(vbios=gpu.vbios)
            for gpu in (inventory.gpus if inventory else [])
        ],
        **if_set(
            nics=[
                {"name": port.name, **if_set(model=port.model, firmware=port.firmware, guid=port.guid)}
                for port in (inventory.ports if inventory else [])
            ]
        ),
        **if_set(rack=plan.racks.get(node.name), identity=plan.identities.get(node.name)),
    }


def _category(outcome: Outcome, index: int, results: list[JobResult]) -> Json:
    plan, check = outcome.plan, outcome.plan.checks[index]
    own = [result for result in results if result.key.check == index]
    staged = [result for result in results if result.key.check != index]
    searching = not check.findings and plan.searched(index)
    whole = len(own) == check.jobs > 0 and not searching
    if not whole and outcome.ended is None and (results or index in map(plan.parent, outcome.running)):
        status = "Running"
    elif not results:
        status = "Pending"
    else:
        status = "Succeeded" if whole and not check.gap and _passed(check, own, staged) else "Failed"
    return Category(plan, check, own, status, staged).build()


def _passed(check: Check, own: list[JobResult], staged: list[JobResult]) -> bool:
    if check.findings:
        signalled = any(result.judgement.explained for result in staged)
        return not (complaints(check.findings, own) or check.findings.untested or signalled)
    return all(r.judgement.status == "passed" for r in own) and all(r.judgement.status != "failed" for r in staged)


def _node_results(outcome: Outcome) -> list[Json]:
    """Of users' own workloads. They say how a node's jobs went, which is less than its verdict says."""
    plan, rows = outcome.plan, {}
    for result in sorted(outcome.results, key=lambda result: (result.judgement.status != "passed", result.key)):
        check, group = plan.locate(result.key)
        status = "Passed" if result.judgement.status == "passed" else "Failed"
        for name in result.nodes(plan) if check.workload.own and not check.stage and plan.scheduler else ():
            rack = check.domains.get(name) or plan.racks.get(name)
            rows[name] = {"name": name, "group": group.name, **if_set(rack=rack), "status": status}
    return [rows[name] for name in sorted(rows)]
