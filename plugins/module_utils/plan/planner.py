"""A request and the cluster's nodes in, a plan out."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..documents.baseline import MODEL_JOINT
from ..documents.bundle import Part
from ..documents.catalog import Catalog
from ..documents.certification import Certification
from ..documents.request import Request
from ..errors import ReadinessError
from ..model.plan import Plan
from ..model.scope import Scope
from .budget import within_budget
from .categories import resolve
from .certification import plan_certification
from .fleet import Fleet
from .sites import Inputs


def check_request(request: Request, catalog: Catalog) -> None:
    """Finds the mistakes that show without a cluster."""
    for part in request.bundle.parts:
        if isinstance(part.document, Certification):
            resolve(part.document.spec, part.source, catalog)


def make_plan(request: Request, catalog: Catalog, fleet: Fleet, scope: Scope | None = None) -> Plan:
    if not request.bundle.parts:
        raise ReadinessError("There is nothing to run: add a Certification, WorkloadRun, Workflow or Job to the file.")
    inputs = Inputs(request, catalog, fleet, scope)
    plan = _combined([_plan_part(inputs, part) for part in request.bundle.parts])
    _refuse_idle_variables(plan, request)
    plan = fleet.finish(replace(plan, suite=request.suite or ""))
    return within_budget(_with_baseline(plan, request), request.time_budget)


def _refuse_idle_variables(plan: Plan, request: Request) -> None:
    image, source = request.placement.image, request.placement.source_repo
    if image and plan.runnable and all(check.workload.image != image for check in plan.checks):
        raise ReadinessError("certify_image has no effect: no check here runs in the stock image. Remove it.")
    if source and plan.runnable and all(check.workload.source != source for check in plan.checks):
        raise ReadinessError("certify_source_repo has no effect: no check here clones Megatron-LM from it. Remove it.")


def _with_baseline(plan: Plan, request: Request) -> Plan:
    if not (baseline := request.baseline):
        return plan
    if set(baseline.models).isdisjoint(plan.architecture.split(MODEL_JOINT)) or baseline.simulated > plan.simulated:
        theirs = "simulated " * baseline.simulated + baseline.gpu
        raise ReadinessError(f"certify_baseline is of {theirs} nodes, and these are {plan.architecture}. Remove it.")
    checks = [
        replace(c, baseline=baseline.of(c.entry, c.model or plan.architecture), tolerance=request.tolerance)
        for c in plan.checks
    ]
    notes = [f"{check.title}: the baseline has no figure for it." for check in checks if not check.baseline]
    return replace(plan, checks=checks, notes=plan.notes + notes)


def _plan_part(inputs: Inputs, part: Part) -> Plan:
    if isinstance(part.document, Certification):
        plans = plan_certification(inputs, part.document.spec, part.source)
        return replace(_combined(plans), architecture=MODEL_JOINT.join(plan.architecture for plan in plans))
    return inputs.fleet.plan_workload(inputs, part.document, part.source)


def _combined(plans: list[Plan]) -> Plan:
    """Several documents make one run, in the file's order. The first gives its platform and GPU."""
    if len(plans) == 1:
        return plans[0]

    def joined(field: str) -> list[Any]:
        return list(dict.fromkeys(item for plan in plans for item in getattr(plan, field)))

    specifics: dict[str, list[Any]] = defaultdict(list)  # of one document, these are all lists
    for name, items in (each for plan in plans for each in plan.specifics.items()):
        specifics[name] += items
    nodes = sorted(joined("nodes"))
    excluded = {exclusion.node: exclusion for plan in reversed(plans) for exclusion in plan.excluded}
    return replace(
        plans[0],
        simulated=any(plan.simulated for plan in plans),
        title=plans[0].title if len({plan.title for plan in plans}) == 1 else "",
        nodes=nodes,
        other_nodes=sorted(set(joined("other_nodes")).difference(nodes)),
        racks={node: rack for plan in plans for node, rack in plan.racks.items()},
        identities={node: own for plan in plans for node, own in plan.identities.items()},
        quarantined={node: record for plan in plans for node, record in plan.quarantined.items()},
        excluded=[excluded[node] for node in sorted(excluded)],
        checks=[check for plan in plans for check in plan.checks],
        specifics=dict(specifics),
        cordoned=joined("cordoned"),
        health=joined("health"),
        shortfalls=joined("shortfalls"),
        fabric_faults=joined("fabric_faults"),
        notes=joined("notes"),
    )
