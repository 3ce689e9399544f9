"""Pulls the images on every node before any job's clock starts."""

from __future__ import annotations

import time

from ....checks.kinds import kind_of
from ....errors import SetupError, some
from ....model.ports import Port, read_ports
from ....parallel import in_parallel
from ....plan.drivers import DRIVER_TOO_OLD, why_too_old
from ....reasons import SETUP_FAILED
from ....units import format_duration
from ..api.refusals import ApiError
from ..api.views import Pod
from ..objects.manifests import Pull
from ..objects.naming import PULL_LABEL, workload_selector
from .context import ClusterContext
from .observing import Events, latest_warning, pull_failure, start_failure
from .versions import read_versions

_BATCH = 256
_MAY_BE_CUT = 4000  # the kubelet keeps 4096 bytes of a termination message


class Pulling:
    def __init__(self, context: ClusterContext) -> None:
        self._context = context
        self._pulls = context.manifests.pulls()
        self._asked: set[str] = set()
        self._retry_at = 0.0
        self._refused_since: float | None = None
        self.status = "Pulling images"

    def step(self) -> bool:
        """True once every image is on every node."""
        context = self._context
        pods, events = {pod.name: pod for pod in context.pods()}, context.events()
        out = {finding.node for finding in context.state.health}
        pending = [pull for pull in self._pulls if pull.name not in pods or not _pulled(pods[pull.name], pull)]
        pending = [pull for pull in pending if pull.node not in out]
        if not pending:
            return True
        overdue = time.time() - context.state.phase_started > context.timeouts.pull
        if self._set_aside_stragglers(pending, pods, events, overdue):
            context.changed.set()
            return False
        first = pods.get(pending[0].name)
        waiting = f"{pending[0].image} on {some(dict.fromkeys(pull.node for pull in pending))}"
        waiting += latest_warning(first, events) if first else ""
        self.status = (
            f"Pulling images: {len(self._pulls) - len(pending)} of {len(self._pulls)} done; waiting for {waiting}"
        )
        if overdue:
            raise SetupError(self._too_slow(waiting))
        self._asked -= pods.keys()  # so that a pod which then vanishes is made again
        unasked = [pull for pull in pending if pull.name not in pods and pull.name not in self._asked]
        if unasked and time.monotonic() > self._retry_at:
            self._create(unasked[:_BATCH], others_pulling=len(unasked) < len(pending))
        return False

    def compare_drivers(self) -> None:
        """With the CUDA that each image has turned out to have."""
        context, too_old = self._context, {}
        images = {c.workload.image for c in context.plan.runnable if kind_of(c).needs_cuda and not c.workload.own}
        pods = {pod.name: pod for pod in context.pods()}
        for pull in self._pulls if context.checks_drivers else ():
            if pull.image in images and pull.name in pods:
                driver, cuda = read_versions(pods[pull.name].state_message)
                if why := why_too_old(driver, pull.image, cuda, context.catalog.images):
                    too_old[pull.node] = why
        if too_old and too_old.keys() >= set(context.plan.nodes):
            raise SetupError(f"Every node {next(iter(too_old.values()))}")
        for node, why in too_old.items():
            self._context.set_aside(node, DRIVER_TOO_OLD, f"It {why}")

    def ports(self) -> dict[str, list[Port]]:
        """What the pods that pulled the images saw in sysfs."""
        pods = [pod for pod in self._context.pods() if pod.node and pod.phase == "Succeeded"]
        seen = [
            (str(pod.node), read_ports(pod.state_message) if len(pod.state_message) < _MAY_BE_CUT else [])
            for pod in pods
        ]
        return dict(sorted(seen, key=lambda each: len(each[1])))

    def delete_pods(self) -> None:
        selector = f"{workload_selector(self._context.run)},{PULL_LABEL}"
        self._context.client.delete(self._context.path("pods"), {"labelSelector": selector})

    def _set_aside_stragglers(self, pending: list[Pull], pods: dict[str, Pod], events: Events, overdue: bool) -> bool:
        """What fails on one node and works on another is that node's trouble. What fails on all ends the run."""
        unwell = self._context.state.unwell_since
        begun = [pull for pull in pending if pull.name in pods and pull.node not in unwell]
        troubles = {pull: trouble for pull in begun if (trouble := _trouble(pods[pull.name], events, pull))}
        if not (troubles or overdue):
            return False
        worked = {pull.task for pull in self._pulls if pull.name in pods and _pulled(pods[pull.name], pull)}
        asked = [pull for pull in pending if pull.name in pods or pull.name in self._asked]
        hopeful = worked | {pull.task for pull in asked if pull not in troubles and not overdue}
        for pull, trouble in troubles.items():
            if pull.task not in hopeful:
                raise SetupError(trouble)
        troubles = {pull: self._too_slow(pull.image) for pull in begun if overdue} | troubles
        local = {pull.node: trouble for pull, trouble in troubles.items() if pull.task in worked}
        for node, trouble in local.items():
            self._context.set_aside(node, SETUP_FAILED, trouble)
        return bool(local)

    def _too_slow(self, what: str) -> str:
        return (
            f"The pull of {what} did not finish within {format_duration(self._context.timeouts.pull)}. "
            "Raise certify_pull_timeout, or use a nearer registry."
        )

    def _create(self, pulls: list[Pull], *, others_pulling: bool) -> None:
        def create(pull: Pull) -> None:
            self._context.client.ensure(self._context.manifests.pull_pod(pull), self._context.owner)
            self._asked.add(pull.name)

        asked_before, now = len(self._asked), time.monotonic()
        try:
            in_parallel(create, pulls)
        except ApiError as error:
            # A quota with room for fewer pods than nodes still lets the pulls take turns.
            if others_pulling or len(self._asked) > asked_before or self._refused_since is None:
                self._refused_since = now
            if "exceeded quota" not in error.said or now - self._refused_since > 5:
                raise
            self._retry_at = now + 1
        self._context.changed.set()


def _pulled(pod: Pod, pull: Pull) -> bool:
    """An image without a shell cannot run the pod's command, but is there all the same."""
    return pod.phase == "Succeeded" or (not pull.needs_shell and pod.exit_code is not None)


def _trouble(pod: Pod, events: Events, pull: Pull) -> str | None:
    """Why the pod will never succeed."""
    if message := pull_failure(pod, events, pull.image) or start_failure(pod):
        return message
    if pod.phase != "Failed":
        return None
    said = (pod.message or pod.state_message or f"/bin/sh exited with code {pod.exit_code}").strip().rstrip(".")
    if pull.source:
        return (
            f"A pod on {pull.node} cannot reach {pull.source}, where the training checks get Megatron-LM: "
            f"{said.splitlines()[-1]}. Set certify_source_repo to a mirror, or use an image that has /opt/megatron-lm."
        )
    return f"Image {pull.image} did not run on {pull.node}: {said}. Check that it suits the node's CPU."
