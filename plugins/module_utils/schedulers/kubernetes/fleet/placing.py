"""Gets pods onto their nodes: tolerations, queues, and the placement variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ....documents.options import VOLCANO, GangScheduler
from ....documents.placement import KUEUE_LABEL, Placement, Toleration
from ....documents.target import Target
from ....errors import ReadinessError
from ....model.job import Object, Workload
from ....model.nodes import Node
from ....model.plan import Plan
from ....plan.models import vendor_of
from ....vendors import Vendor
from ..objects.merging import merge
from ..objects.queues import VOLCANO_QUEUE
from ..objects.specifics import specifics, with_specifics
from ..taints import QUARANTINED_TAINT, UNCERTIFIED_TAINT
from .nodes import GPU_RESOURCES
from .unfit_nodes import CORDON_TAINT


def placed(plan: Plan, placement: Placement) -> Plan:
    # Kueue takes a pod with its label for a job of its own.
    labels = {key: value for key, value in placement.labels.items() if key != KUEUE_LABEL}
    metadata: Object = {"labels": labels, "annotations": placement.annotations}
    spec: Object = {"priorityClassName": placement.priority_class, "runtimeClassName": placement.runtime_class}
    pod = {
        part: given
        for part, fields in {"metadata": metadata, "spec": spec}.items()
        if (given := {name: value for name, value in fields.items() if value})
    }
    checks = [replace(check, workload=_placed(check.workload, placement, pod)) for check in plan.checks]
    vendors = sorted({check.workload.vendor for check in plan.checks})
    pull_pod = merge(pod, {"spec": {"tolerations": tolerations(Target(), placement.tolerations, vendors, pinned=True)}})
    return replace(plan, checks=checks, specifics=plan.specifics | {"pull_pod": pull_pod})


def _placed(workload: Workload, placement: Placement, pod: Object) -> Workload:
    labels = dict(specifics(workload).labels)
    for key, value in [*placement.labels.items(), *placement.kueue_labels.items()]:
        if labels.setdefault(key, value) != value:
            raise ReadinessError(f"Label {key} is given as both {labels[key]} and {value}. Remove one.")
    workload = replace(
        workload, pull_secrets=list(dict.fromkeys([*workload.pull_secrets, *placement.image_pull_secrets]))
    )
    merged = merge(specifics(workload).pod, pod)
    return with_specifics(workload, pod=merged, labels=labels, annotations=placement.annotations)


def onto_nodes(
    nodes: Sequence[Node], target: Target, given: Placement, gang: GangScheduler | None, *, pinned: bool = True
) -> Object:
    """Return the part of a pod that gets it onto these nodes."""
    spec: Object = {"tolerations": tolerations(target, given.tolerations, [vendor_of(nodes)], pinned=pinned)}
    if pinned and (target.taint_selectors or given.tolerations) and any(node.quarantined for node in nodes):
        spec["tolerations"].append({"key": CORDON_TAINT, "operator": "Exists"})
    if KUEUE_LABEL in given.kueue_labels | given.labels and (shared := _shared_labels(nodes)):
        spec["nodeSelector"] = shared  # Kueue chooses a flavor by labels, and overlooks the nodes' names
    if not gang:
        return {"spec": spec}
    metadata: Object = {"labels": gang.labels}
    if gang.scheduler_name == VOLCANO:
        metadata["annotations"] = {VOLCANO_QUEUE: gang.queue or "default"}
    return {"metadata": metadata, "spec": spec | {"schedulerName": gang.scheduler_name}}


def fills_node(nodes: Sequence[Node], gpus: int) -> bool:
    return all(2 * gpus > node.gpus for node in nodes)


def _shared_labels(nodes: Sequence[Node]) -> dict[str, str]:
    each = [set(node.labels.items()) for node in nodes]
    return dict(sorted(set.intersection(*each))) if each else {}


def queued_labels(labels: Mapping[str, str], gang: GangScheduler | None) -> dict[str, str]:
    """The labels of a Job or TrainJob, with its gang's queue."""
    for key, queue in gang.labels.items() if gang else ():
        if labels.get(key, queue) != queue:
            raise ReadinessError(
                f"Label {key} is {labels[key]}, but gangScheduler's queue is {queue}. Remove the label."
            )
    return dict(labels) | (gang.labels if gang else {})


def tolerations(
    target: Target, given: Sequence[Toleration], vendors: Sequence[Vendor], *, pinned: bool
) -> list[Object]:
    """Pods that are pinned to their nodes tolerate every taint by default."""
    if pinned and not target.taint_selectors and not given:
        return [{"operator": "Exists"}]
    keys = [GPU_RESOURCES[vendor] for vendor in vendors]
    keys += (UNCERTIFIED_TAINT, QUARANTINED_TAINT if pinned else "kubernetes.io/arch")
    listed = [{"key": key, "operator": "Exists"} for key in keys]
    for selector in target.taint_selectors:
        terms = {"key": selector.key, "value": selector.value, "effect": selector.effect}
        operator = "Equal" if selector.value else "Exists"
        listed.append({"operator": operator} | {name: value for name, value in terms.items() if value})
    return listed + [each.dumped() for each in given]


def with_images(workload: Workload, change: Callable[[str], str]) -> Workload:
    """Changes the image of every container."""
    spec = specifics(workload).pod.get("spec", {})
    changed = {
        kind: [each | {"image": change(each["image"])} if "image" in each else each for each in spec[kind]]
        for kind in ("initContainers", "containers")
        if kind in spec
    }
    pod = merge(specifics(workload).pod, {"spec": changed})
    return with_specifics(replace(workload, image=change(workload.image)), pod=pod)
