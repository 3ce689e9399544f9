"""The parts of a job and of a plan that only Kubernetes reads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ....documents.placement import KUEUE_LABEL
from ....model.job import Object, Workload
from ....model.plan import Check, Plan

CONTAINER = "node"


@dataclass(frozen=True)
class Specifics:
    pod: Object = field(default_factory=dict)  # merged over the pod's template
    objects: list[Object] = field(default_factory=list)  # each job gets its own copies
    labels: dict[str, str] = field(default_factory=dict)  # of the Job or TrainJob, like the next
    annotations: dict[str, str] = field(default_factory=dict)
    gpus_by_claim: bool = False
    fills_node: bool = True  # no second such pod fits on a node
    log_container: str = CONTAINER

    @property
    def scheduler(self) -> str:
        """Empty for Kubernetes' own."""
        name: str = self.pod.get("spec", {}).get("schedulerName", "")
        return "" if name == "default-scheduler" else name


def specifics(workload: Workload) -> Specifics:
    return Specifics(**workload.specifics)


def with_specifics(workload: Workload, **changes: Any) -> Workload:
    changed = replace(specifics(workload), **changes)
    spec, queued = changed.pod.get("spec", {}), bool(changed.scheduler) or KUEUE_LABEL in changed.labels
    images = [
        each["image"] for kind in ("initContainers", "containers") for each in spec.get(kind, []) if "image" in each
    ]
    return replace(workload, specifics=vars(changed), queued=queued, other_images=images)


def is_wrapped(workload: Workload) -> bool:
    """Whether start.sh runs the command. A user's image need not have a shell, unless it is for MPI."""
    return workload.start == "mpi" or not workload.own


def dependencies_of(plan: Plan) -> list[Object]:
    """The user's objects, which are made once under their own names."""
    return list(plan.specifics.get("dependencies", []))


def gpus_needed(checks: Iterable[Check]) -> dict[str, int]:
    """By node, the most that any of their jobs takes from the device plugin."""
    taken = sorted((0 if specifics(c.workload).gpus_by_claim else c.workload.gpus, c.scope) for c in checks)
    return {node: gpus for gpus, scope in taken for node in scope}


def gpus_reserved(plan: Plan) -> dict[str, int]:
    """The same, where no other node will do and no queue waits for them."""
    return gpus_needed(check for check in plan.checks if not (check.unpinned or check.workload.queued))
