"""Tells one node's set-up trouble from a fault that all share. It takes another node that got further. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

from ....model.plan import Plan
from ....model.results import JobResult
from ..api.views import Pod
from .observing import SETUP_FAILED_MARK, Sighting

_MOST_NAMED = 4  # unreachable pods, in the message of catalog/scripts/start.sh
_ALIKE = 2  # faults of single nodes, after which no more jobs start until one has got further


def troubled_nodes(seen: Sighting) -> list[str]:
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


def may_become_clear(seen: Sighting) -> bool:
    """Whether another of the job's pods is still on its way."""
    waiting = [pod for pod in seen.pods if pod.node and not (pod.over or _runs(pod))]
    starting = any(pod.state_reason in ("", "ContainerCreating", "PodInitializing") for pod in waiting)
    unready = any(_runs(pod) and not pod.ready and (pod.index or seen.each_works) for pod in seen.pods)
    return seen.size > 1 and (starting or (_failed_in_script(seen) and unready))


def _runs(pod: Pod) -> bool:
    return pod.state == "running" and not pod.initialising


def _failed_in_script(seen: Sighting) -> bool:
    """The other pods run the same script, and may yet fail in the same way."""
    return any(pod.state_message.startswith(SETUP_FAILED_MARK) or pod.state_reason == "OOMKilled" for pod in seen.pods)


class Triage:
    """The set-up faults among a run's results. One in a trial may be the faulty node's doing, and is the search's."""

    def __init__(self, plan: Plan, results: Sequence[JobResult], set_aside: Set[str]) -> None:
        self.local: dict[str, str] = {}  # node -> its trouble
        self.common: list[str] = []
        self.undecided: list[str] = []  # no other node has yet got further
        faults = [r for r in results if r.judgement.status == "setup" and not _in_a_trial(plan, r)]
        further = {r.key.check for r in results if faults and r.judgement.status in ("passed", "failed")}
        for fault in faults:
            nodes, message = plan.locate(fault.key)[1].nodes, fault.judgement.message
            if nodes != [fault.ending.node]:
                self.common.append(message)
            elif nodes[0] in set_aside:
                continue
            elif fault.key.check in further:
                self.local[nodes[0]] = message
            else:
                self.undecided.append(message)

    @property
    def holds_jobs_back(self) -> bool:
        return len(self.undecided) >= _ALIKE


def _in_a_trial(plan: Plan, result: JobResult) -> bool:
    stage = plan.checks[result.key.check].stage
    return bool(stage and stage.round)
