"""What an ended search holds against the cluster."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.plan import Plan
from ..model.results import JobResult
from ..reasons import NOT_STARTED, THRESHOLD_VIOLATION
from ..search.findings import FABRIC_FAULT, Blame, Findings
from .observations import observed


def complaints(findings: Findings, own: Sequence[JobResult]) -> list[str]:
    """`own` are the results of the check's own jobs. A failure of those stands unless it was put down to chance."""
    failed = [result.judgement.message for result in own if result.judgement.status == "failed"]
    failed = [] if findings.own_failures_by_chance else failed
    excused = (NOT_STARTED,) if failed else (NOT_STARTED, THRESHOLD_VIOLATION)
    standing = [blame for blame in findings.unrepeated if blame.reason not in excused and not blame.chance]
    blames = findings.failed + [blame for blame in findings.suspect if blame.reason != FABRIC_FAULT]
    found = [blame.message for blame in blames] + [fault.message for fault in findings.faults]
    return found or [blame.message for blame in standing] or failed


def quoted_job(plan: Plan, blame: Blame, results: Sequence[JobResult]) -> JobResult | None:
    """Of these results of its check, the one whose figure a conviction gives."""
    if not (quote := blame.conviction):
        return None
    alike = [result for result in results if tuple(sorted(result.nodes(plan))) == quote.job]
    short = [result for result in alike if result.judgement.status != "passed" or quote.floor]
    return next((result for result in reversed(short) if observed(plan, result).speed == quote.speed), None)
