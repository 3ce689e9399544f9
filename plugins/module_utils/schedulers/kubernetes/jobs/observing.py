"""Reads the state of a job from its pods and events. No I/O, so every ending can be tested without a cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....documents.request import Timeouts
from ....errors import some
from ....model.results import Ending, EndingKind
from ....model.state import ActiveJob
from ....units import format_duration
from ...base import START_MARGIN, Task, Waiting, ending_of, wait_in_queue
from ..api.refusals import advice
from ..api.views import Event, Pod

Events = Mapping[str, Sequence[Event]]

SETUP_FAILED_MARK = "setup failed: "  # written by catalog/scripts/start.sh
_PULL_TROUBLE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_HOPELESS_PULL = re.compile(
    r"not found|manifest unknown|unauthorized|denied|forbidden|authoriz|invalid reference|no match for platform|"
    r"InvalidImageName|ErrImageNeverPull|no space left",
    re.IGNORECASE,
)
_PULL_ATTEMPTS = 3
_CANNOT_CREATE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_CANNOT_START = ("StartError", "ContainerCannotRun")
_REFUSALS = ("FailedCreate", "JobCreationFailed", "TrainJobResourcesCreationFailed")
_DISRUPTIONS = ("Evicted", "Preempting", "Shutdown", "NodeShutdown", "Terminated", "NodeLost")


@dataclass(frozen=True)
class PodsOfJob:
    """A job as the cluster shows it now."""

    name: str
    size: int
    nodes: Sequence[str]  # where it may run
    image: str
    pods: Sequence[Pod]
    events: Events
    batch_job: str
    each_works: bool = False  # otherwise the first pod runs the test, and the others serve it

    @property
    def leader(self) -> Pod | None:
        return next((pod for pod in self.pods if pod.index == 0), None)

    @property
    def succeeded(self) -> bool:
        """A workload may exit with 0 when it is told to stop, so its pods must not have been."""
        done = {pod.index for pod in self.pods if pod.exit_code == 0 and not (pod.initialising or _was_stopped(pod))}
        return len(done) == self.size if self.each_works else 0 in done


def _was_stopped(pod: Pod) -> bool:
    return bool(pod.disruption or pod.deleting) or pod.reason in ("DeadlineExceeded", *_DISRUPTIONS)


def observe(job: ActiveJob, seen: PodsOfJob, timeout: float, timeouts: Timeouts, now: float) -> Ending | Waiting:
    """Also moves the job's clocks along. Exits are looked at before clocks, so a finished job is never late."""
    if ending := _ended(job, seen):
        return ending
    job.tasks_seen = len(seen.pods)
    if job.running_since is None and sum(pod.ready or pod.exit_code == 0 for pod in seen.pods) >= seen.size:
        job.running_since = now
    if job.running_since is not None:
        if now - job.running_since > timeout:
            return _ending("timeout", "", seen.leader)
        return Waiting("the test to finish")
    waiting = _starting(seen)
    if timeouts.queue and not waiting.refused and not any(pod.node for pod in seen.pods):
        said = next((pod.unschedulable.rstrip(".") for pod in seen.pods if pod.unschedulable), "")
        return wait_in_queue(job, seen.name, said, timeouts.queue, now)
    job.stuck_since = (job.stuck_since or now) if waiting.fix else None
    if job.stuck_since and now - job.stuck_since > timeouts.schedule:
        alone = seen.nodes[0] if len(seen.nodes) == 1 and seen.pods else None
        return Ending("setup", f"Job {seen.name} cannot start: {waiting.reason}. {waiting.fix}", node=alone)
    if now - job.launched > timeouts.start + START_MARGIN:
        message = (
            f"Job {seen.name} did not start within {format_duration(timeouts.start)}: it was still waiting for "
            f"{waiting.reason}. Put that right, or raise certify_start_timeout."
        )
        return _ending("setup", message, next((pod for pod in seen.pods if pod.index and not pod.ready), seen.leader))
    return waiting


def pull_failure(pod: Pod, events: Events, image: str) -> str | None:
    """The kubelet retries a pull for ever. This says when to stop hoping."""
    if pod.state_reason not in _PULL_TROUBLE:
        return None
    failures = [event for event in events.get(pod.name, ()) if event.message.startswith("Failed to pull")]
    said = failures[-1].message if failures else pod.state_message
    hopeless = _HOPELESS_PULL.search(f"{pod.state_reason} {said}".replace(image, ""))
    if not hopeless and sum(event.count for event in failures) < _PULL_ATTEMPTS:
        return None
    what = f"The image of init container {pod.container}" if pod.initialising else f"Image {image}"
    return (
        f"{what} cannot be pulled on {pod.node}: {said.rstrip('.')}. Let the node reach the registry, give "
        "its credentials in certify_image_pull_secrets or imagePullSecrets, or correct the image's name."
    )


def start_failure(pod: Pod) -> str | None:
    """Why a pod ended without having run its test."""
    where = f"Pod {pod.name} on {pod.node}"
    if pod.state_message.startswith(SETUP_FAILED_MARK):
        return f"{where} could not be set up: {pod.state_message.removeprefix(SETUP_FAILED_MARK).strip()}"
    if pod.state_reason in _CANNOT_START:
        return (
            f"{where} could not start: {pod.state_message.strip()}. Check the image and the node's container runtime."
        )
    if pod.state_reason == "OOMKilled":
        return (
            f"{where} ran out of memory. Raise its limit, which comes from `resources` or the namespace's LimitRange."
        )
    if pod.initialising and pod.exit_code and pod.over and not pod.reason:
        return f"{where} could not be set up: its init container {pod.container} exited with code {pod.exit_code}."
    if pod.phase == "Failed" and pod.reason not in ("", "DeadlineExceeded", *_DISRUPTIONS):
        return f"{where} was refused by the kubelet ({pod.reason}): {pod.message.rstrip('.')}. Free the node and rerun."
    return None


def latest_warning(pod: Pod, events: Events) -> str:
    warnings = [event for event in events.get(pod.name, ()) if event.reason != "FailedScheduling"]
    return f" ({warnings[-1].reason}: {warnings[-1].message.rstrip('.')})" if warnings else ""


def task_of(pod: Pod) -> Task:
    return Task(pod.index, pod.name, pod.node, pod.name.rpartition("-")[0], pod.address, pod.exit_code)


def _ending(kind: EndingKind, message: str, pod: Pod | None) -> Ending:
    return ending_of(kind, message, task_of(pod) if pod else None)


def _ended(job: ActiveJob, seen: PodsOfJob) -> Ending | None:
    leader = seen.leader
    # A result must never be credited to nodes that did not earn it.
    if strangers := {pod.node for pod in seen.pods if pod.node}.difference(seen.nodes):
        where = some(sorted(strangers))
        return Ending("disrupted", f"A pod was placed on {where}, outside the job's group. Run the check again.")
    if seen.succeeded:
        return _ending("exited", "", leader)
    # The others first: when one of them fails to start, pod 0 merely fails to reach it.
    for pod in sorted(seen.pods, key=lambda pod: pod.index == 0):
        if message := start_failure(pod) or pull_failure(pod, seen.events, seen.image):
            return _ending("setup", _with_node_names(message, seen), pod)
    if message := _disruption(job, seen):
        return _ending("disrupted", f"{message} That says nothing about the nodes; run the check again.", leader)
    return _first_failure(seen) if seen.each_works else _end_of_leader(seen)


def _first_failure(seen: PodsOfJob) -> Ending | None:
    """The other pods fail for want of that one, or wait for it."""
    failed = [pod for pod in seen.pods if (pod.exit_code and not pod.initialising) or pod.reason == "DeadlineExceeded"]
    if not (pod := min(failed, key=lambda pod: (pod.finished, pod.index), default=None)):
        return None
    if pod.reason == "DeadlineExceeded":
        return _ending("timeout", "", pod)
    return _ending("exited", f"Its pod on {pod.node} exited with code {pod.exit_code}.", pod)


def _end_of_leader(seen: PodsOfJob) -> Ending | None:
    leader = seen.leader
    if leader and leader.reason == "DeadlineExceeded":
        return _ending("timeout", "", leader)
    if leader and leader.exit_code is not None and not leader.initialising:
        return _ending("exited", "", leader)
    for pod in seen.pods:
        if pod.exit_code is not None and not pod.initialising and pod.reason != "DeadlineExceeded":
            message = f"Its pod on {pod.node} ended with code {pod.exit_code} before the test did."
            return Ending("exited", message, leader.name if leader else None, pod.node, pod.exit_code or 1)
    return None


def _disruption(job: ActiveJob, seen: PodsOfJob) -> str | None:
    for pod in seen.pods:
        if pod.disruption or pod.reason in _DISRUPTIONS:
            return f"Its pod on {pod.node} was evicted: {(pod.disruption or pod.message or pod.reason).rstrip('.')}."
        if pod.deleting:
            return f"Its pod on {pod.node or 'no node yet'} was deleted."
    return "One of its pods was deleted." if len(seen.pods) < job.tasks_seen else None


def _with_node_names(message: str, seen: PodsOfJob) -> str:
    nodes = {str(pod.index): pod.node for pod in seen.pods}
    return re.sub(
        rf"{re.escape(seen.batch_job)}-(\d+)\.{re.escape(seen.name)}",
        lambda host: f"the pod on {nodes.get(host[1]) or host[0]}",
        message,
    )


def _starting(seen: PodsOfJob) -> Waiting:
    if len(seen.pods) < seen.size:
        refusals = [
            event.message
            for about in {seen.name, seen.batch_job}
            for event in seen.events.get(about, ())
            if event.reason in _REFUSALS
        ]
        if refusals:
            return Waiting(f"its pods are refused: {refusals[-1].rstrip('.')}", advice(None, refusals[-1]), True)
        return Waiting(f"its pods to be created or leave their queue ({len(seen.pods)} of {seen.size} exist)")
    for pod in seen.pods:
        if "PersistentVolumeClaims" in pod.unschedulable:  # a shared file system can take minutes to make
            return Waiting("its volume to be bound, which takes a StorageClass that offers ReadWriteMany")
        if pod.unschedulable:
            said = pod.unschedulable.partition(" preemption:")[0].partition(" no new claims")[0].rstrip(".,")
            fix = "Free what the scheduler names, or name the nodes' taints in certify_tolerations."
            return Waiting(f"pod {pod.name} is unschedulable: {said}", fix)
        if pod.state_reason in _CANNOT_CREATE:
            fix = "Check the namespace's policies and the node's container runtime."
            return Waiting(f"the container on {pod.node} cannot be created: {pod.state_message.rstrip('.')}", fix)
    return Waiting(_next_step(seen))


def _next_step(seen: PodsOfJob) -> str:
    if unbound := sum(not pod.node for pod in seen.pods):
        return f"the scheduler to place {unbound} of {seen.size} pods"
    if pod := next((pod for pod in seen.pods if pod.initialising and pod.state == "running"), None):
        return f"the init container {pod.container} on {pod.node}"
    if pod := next((pod for pod in seen.pods if pod.state != "running" and pod.exit_code != 0), None):
        return f"the container on {pod.node} to start{latest_warning(pod, seen.events)}"
    if seen.each_works:
        return "its pods to finish their set-up"
    if pod := next((pod for pod in seen.pods if pod.index and not pod.ready), None):
        return f"the pod on {pod.node} to accept logins"
    return "the first pod to log in to the others" if seen.size > 1 else "the test to start"
