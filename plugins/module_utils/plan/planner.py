"""A request and the cluster's nodes in, a plan out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..documents.baseline import MODEL_JOINT
from ..documents.bundle import Part
from ..documents.catalog import Catalog
from ..documents.certification import Certification
from ..documents.request import Request
from ..documents.target import Target
from ..errors import ReadinessError
from ..model.plan import Plan
from ..schedulers.kubernetes.fleet.placing import placed
from ..schedulers.kubernetes.fleet.survey import Survey
from ..schedulers.kubernetes.workloads.workflows import plan_workload
from .budget import within_budget
from .categories import resolve
from .certification import plan_certification
from .images import mirrored, with_images
from .sites import Inputs, Lookup, tolerations


def check_request(request: Request, catalog: Catalog) -> None:
    """Finds the mistakes that show without a cluster."""
    for part in request.bundle.parts:
        if isinstance(part.document, Certification):
            resolve(part.document.spec, part.source, catalog)


def make_plan(
    request: Request,
    catalog: Catalog,
    node_objects: Iterable[Mapping[str, Any]],
    survey: Survey | None = None,
    lookup: Lookup | None = None,
) -> Plan:
    parts = request.bundle.parts
    if not parts:
        raise ReadinessError("There is nothing to run: add a Certification, WorkloadRun, Workflow or Job to the file.")
    one_look = len(parts) == 1 and isinstance(parts[0].document, Certification)  # so thousands need not be held
    inputs = Inputs(request, catalog, node_objects if one_look else list(node_objects), survey or Survey(), lookup)
    plan = _combined([_plan_part(inputs, part) for part in parts])
    _refuse_idle_variables(plan, request)
    plan = placed(plan, request.placement, tolerations(Target(), request.placement.tolerations, pinned=True))
    images = sorted({image for check in plan.runnable for image in check.workload.images})
    workloads = [with_images(c.workload, lambda image: mirrored(image, request.image_mirror)) for c in plan.checks]
    checks = [replace(c, workload=w) for c, w in zip(plan.checks, workloads, strict=True)]
    plan = replace(plan, checks=checks, images=images, suite=request.suite or "")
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
    return plan_workload(inputs, part.document, part.source)


def _combined(plans: list[Plan]) -> Plan:
    """Several documents make one run, in the file's order. The first gives its platform and GPU."""
    if len(plans) == 1:
        return plans[0]

    def joined(field: str) -> list[Any]:
        return list(dict.fromkeys(item for plan in plans for item in getattr(plan, field)))

    dependencies: dict[tuple[str, str], dict[str, Any]] = {}
    for each in (each for plan in plans for each in plan.dependencies):
        if dependencies.setdefault((each["kind"], each["metadata"]["name"]), each) != each:
            raise ReadinessError(f"Two documents define {each['kind']} {each['metadata']['name']} differently.")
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
        dependencies=list(dependencies.values()),
        cordoned=joined("cordoned"),
        health=joined("health"),
        shortfalls=joined("shortfalls"),
        fabric_faults=joined("fabric_faults"),
        notes=joined("notes"),
    )
