"""Of a job whose set-up has failed, tells by its pods which nodes held it up. No I/O."""

from __future__ import annotations

import re

from ..api.views import Pod
from .observing import SETUP_FAILED_MARK, PodsOfJob

_MOST_NAMED = 4  # unreachable pods, in the message of catalog/scripts/start.sh


def troubled_nodes(seen: PodsOfJob) -> list[str]:
    """Of a job whose set-up has failed: the nodes that held it up, if the others are shown to be in order."""
    if seen.size < 2 or len(seen.pods) < seen.size or len(seen.nodes) != seen.size:
        return []
    if seen.leader and "no ssh login" in seen.leader.state_message:
        named = set(re.findall(rf"{re.escape(seen.batch_job)}-(\d+)\.", seen.leader.state_message))
        complete = len(named) < min(_MOST_NAMED, seen.size - 1)
        return sorted(pod.node for pod in seen.pods if complete and pod.node and str(pod.index) in named)
    running = [pod for pod in seen.pods if _runs(pod)]
    if not running or (_failed_in_script(seen) and not any(pod.ready for pod in running)):
        return []
    return sorted(set(seen.nodes) - {pod.node for pod in running})


def may_become_clear(seen: PodsOfJob) -> bool:
    """Whether another of the job's pods is still on its way."""
    waiting = [pod for pod in seen.pods if pod.node and not (pod.over or _runs(pod))]
    starting = any(pod.state_reason in ("", "ContainerCreating", "PodInitializing") for pod in waiting)
    unready = any(_runs(pod) and not pod.ready and (pod.index or seen.each_works) for pod in seen.pods)
    return seen.size > 1 and (starting or (_failed_in_script(seen) and unready))


def _runs(pod: Pod) -> bool:
    return pod.state == "running" and not pod.initialising


def _failed_in_script(seen: PodsOfJob) -> bool:
    """The other pods run the same script, and may yet fail in the same way."""
    return any(pod.state_message.startswith(SETUP_FAILED_MARK) or pod.state_reason == "OOMKilled" for pod in seen.pods)
