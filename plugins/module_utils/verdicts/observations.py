"""Puts judged jobs in the terms of the search."""

from __future__ import annotations

from collections.abc import Sequence

from ..checks.kinds import kind_of
from ..limits.comparisons import TCP_TOLERANCE
from ..model.plan import Check, Plan
from ..model.results import JobResult
from ..reasons import NOT_STARTED
from ..search.trials import NODE_TOLERANCE, TOLERANCE, Observation, Trial


def observed(plan: Plan, result: JobResult) -> Observation:
    (check, group), judgement = plan.locate(result.key), result.judgement
    subjects = len(group.nodes) - group.partners
    purpose, nvlink = (check.stage.purpose, check.stage.nvlink) if check.stage else ("check", True)
    trial = Trial(purpose, tuple(group.nodes[:subjects]), tuple(group.nodes[subjects:]), nvlink)
    # A node can be the reason that a test does not start.
    passed = False if judgement.reason == NOT_STARTED else {"passed": True, "failed": False}.get(judgement.status)
    passed = None if judgement.explained else passed
    # The search weighs one speed, which is the job's first. Its other figures count through `passed`.
    speeds = [each for each in judgement.measurements if each.better == "higher" and kind_of(check).unit]
    speed = min((each.value for each in speeds if each.metric == speeds[0].metric), default=None)
    leads = judgement.assessment.leads if judgement.assessment else []
    nics = frozenset(lead.nic for lead in leads if lead.nic)
    said = tuple((lead.node, lead.message) for lead in leads)
    return Observation(trial, passed, speed, judgement.reason, judgement.message, judgement.corrupt, nics, said)


def tolerances(check: Check, results: Sequence[JobResult]) -> tuple[float, float]:
    """By how much a job may lag full speed, and by how much a node may always lag its peers."""
    for_jobs = check.tolerance or TOLERANCE
    # GPUs of one model compute at speeds that differ more than their networks do.
    usual = NODE_TOLERANCE if kind_of(check).screens_in_pairs else for_jobs
    for_nodes = (check.search and check.search.node_tolerance) or usual
    if any("Socket" in result.judgement.transports for result in results if result.judgement.status == "passed"):
        return max(for_jobs, TCP_TOLERANCE), max(for_nodes, TCP_TOLERANCE)
    oversubscription = check.ratings.oversubscription if check.ratings else 1
    return 1 - (1 - for_jobs) / oversubscription, for_nodes
