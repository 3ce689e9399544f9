"""Hands the judged runs of one family to the search, which can ask for no more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..model.plan import Plan
from ..model.results import JobResult
from ..search.decisions import conclude
from ..search.findings import Findings
from ..search.trials import Case, Trial
from ..verdicts.observations import observed, tolerances


def findings_of(plan: Plan, index: int, results: Sequence[JobResult]) -> Findings:
    check, own = plan.checks[index], [result for result in results if result.key.check == index]
    jobs = [observed(plan, result) for result in own]
    jobs = [replace(job, trial=Trial("screening", job.nodes)) for job in jobs]
    tolerance, node_tolerance = tolerances(check, own)
    case = Case(check.scope, [], frozenset(), lambda _: [], size=check.job_size, alone=False)
    found = conclude(replace(case, tolerance=tolerance, node_tolerance=node_tolerance), jobs)
    # A log that is cut off may be of a job that hung.
    void = {job.nodes for job in jobs if job.passed is None} - {job.nodes for job in jobs if job.passed is not None}
    named = {node for blame in found.failed + found.suspect for node in blame.nodes}
    further = found.further_jobs if check.job_size <= 2 else _after_large_jobs(plan, found)
    return replace(
        found,
        rounds=0,
        untested=sorted({node for nodes in void for node in nodes} - named),
        further_jobs=[list(nodes) for nodes in sorted({*void, *map(tuple, further)})],
    )


def _after_large_jobs(plan: Plan, found: Findings) -> list[list[str]]:
    """Pairs tell more than further large jobs. Around a ring, each suspect has two partners."""
    paired = {node for check in plan.checks if check.job_size == 2 for node in check.scope}
    nodes = sorted({node for blame in found.suspect for node in blame.nodes} - paired)
    ring = [sorted(pair) for pair in zip(nodes, nodes[1:] + nodes[:1], strict=True) if pair[0] != pair[1]]
    return ring or (found.further_jobs if found.suspect else [])
