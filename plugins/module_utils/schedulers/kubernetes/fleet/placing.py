"""Lays the placement variables over a plan's pods."""

from __future__ import annotations

from dataclasses import replace

from ....documents.placement import KUEUE_LABEL, Placement
from ....errors import ReadinessError
from ....model.plan import Object, Plan, Workload
from ..objects.merging import merge


def placed(plan: Plan, placement: Placement, tolerations: list[Object]) -> Plan:
    """`tolerations` are for the pods that pull the images."""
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
    return replace(plan, checks=checks, pull_pod=merge(pod, {"spec": {"tolerations": tolerations}}))


def _placed(workload: Workload, placement: Placement, pod: Object) -> Workload:
    labels = dict(workload.labels)
    for key, value in [*placement.labels.items(), *placement.kueue_labels.items()]:
        if labels.setdefault(key, value) != value:
            raise ReadinessError(f"Label {key} is given as both {labels[key]} and {value}. Remove one.")
    return replace(
        workload,
        pod=merge(workload.pod, pod),
        labels=labels,
        annotations=placement.annotations,
        pull_secrets=list(dict.fromkeys([*workload.pull_secrets, *placement.image_pull_secrets])),
    )
