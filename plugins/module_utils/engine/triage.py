"""Tells one node's set-up trouble from a fault that all share. It takes another node that got further. No I/O."""

from __future__ import annotations

from collections.abc import Sequence, Set

from ..model.plan import Plan
from ..model.results import JobResult

_ALIKE = 2  # faults of single nodes, after which no more jobs start until one has got further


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
