"""Pods and events, read down to what the run loop looks at."""

from __future__ import annotations

from dataclasses import dataclass

from ....model.job import Object
from ..fleet.nodes import count_gpus
from ..objects.naming import JOB_LABEL
from ..objects.pods import INDEX_ANNOTATION
from ..objects.specifics import CONTAINER


@dataclass(frozen=True)
class Pod:
    name: str
    job: str | None = None
    index: int = 0
    node: str | None = None
    phase: str = "Pending"
    deleting: bool = False
    ready: bool = False
    reason: str = ""  # of the pod: Evicted, DeadlineExceeded, OutOfcpu...
    message: str = ""
    disruption: str = ""
    unschedulable: str = ""
    container: str = CONTAINER  # or the init container that holds it up
    state: str = ""  # of that container: waiting, running or terminated
    state_reason: str = ""
    state_message: str = ""
    exit_code: int | None = None
    started: str = ""
    finished: str = ""
    address: str = ""

    @property
    def initialising(self) -> bool:
        return self.container != CONTAINER

    @property
    def over(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


@dataclass(frozen=True)
class Event:
    """A warning about an object."""

    about: str
    reason: str
    message: str
    count: int = 1


def read_pod(raw: Object) -> Pod:
    metadata, status = raw["metadata"], raw.get("status") or {}
    conditions = {condition["type"]: condition for condition in status.get("conditions") or []}
    scheduled, disruption = conditions.get("PodScheduled", {}), conditions.get("DisruptionTarget", {})
    container = _telling_container(status)
    states: Object = container.get("state") or {"": {}}
    state, detail = next(iter(states.items()))
    # While the scheduler is preempting others to make room, the pod is not stuck.
    stuck = scheduled.get("reason") == "Unschedulable" and not status.get("nominatedNodeName")
    return Pod(
        name=metadata["name"],
        job=(metadata.get("labels") or {}).get(JOB_LABEL),
        index=int((metadata.get("annotations") or {}).get(INDEX_ANNOTATION, 0)),
        node=raw["spec"].get("nodeName"),
        phase=status.get("phase", "Pending"),
        deleting="deletionTimestamp" in metadata,
        ready=bool(container.get("ready")) and container["name"] == CONTAINER,
        reason=status.get("reason", ""),
        message=status.get("message", ""),
        disruption=disruption.get("message") or "disrupted" if disruption.get("status") == "True" else "",
        unschedulable=scheduled.get("message", "") if stuck else "",
        container=container.get("name", CONTAINER),
        state=state,
        state_reason=detail.get("reason", ""),
        state_message=detail.get("message", ""),
        exit_code=detail.get("exitCode"),
        started=detail.get("startedAt") or "",
        finished=detail.get("finishedAt") or "",
        address=status.get("podIP", ""),
    )


def _telling_container(status: Object) -> Object:
    """The main container once it has started. Until then, the init container that the pod has got to."""
    main: Object = next((c for c in status.get("containerStatuses") or [] if c["name"] == CONTAINER), {})
    if _started(main):
        return main
    init: list[Object] = status.get("initContainerStatuses") or []
    ended = [each for each in init if _started(each) and each["state"].get("terminated", {}).get("exitCode")]
    unready = [each for each in init if not each.get("ready") and "terminated" not in (each.get("state") or {})]
    return (ended[-1:] or unready or [main])[0]


def _started(container: Object) -> bool:
    """When a pod fails, the kubelet marks the containers that never ran as terminated too."""
    state = container.get("state") or {}
    return "running" in state or (
        "terminated" in state and state["terminated"].get("reason") != "ContainerStatusUnknown"
    )


def read_event(raw: Object) -> Event:
    about = raw["involvedObject"].get("name", "")
    return Event(about, raw.get("reason", ""), raw.get("message", ""), raw.get("count") or 1)


def gpus_held(raw: Object) -> int:
    """GPUs that a pod keeps from others: its containers' together, or its hungriest init container's."""

    def gpus(containers: str) -> list[int]:
        return [count_gpus((c.get("resources") or {}).get("limits") or {}) for c in raw["spec"].get(containers) or []]

    return max([sum(gpus("containers")), *gpus("initContainers")])
