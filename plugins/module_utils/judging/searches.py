"""What an ended search holds against the cluster."""

from __future__ import annotations

from collections.abc import Sequence

from ..reasons import NOT_STARTED, THRESHOLD_VIOLATION
from ..search.findings import FABRIC_FAULT, Findings
from .results import JobResult


def complaints(findings: Findings, own: Sequence[JobResult]) -> list[str]:
    """`own` are the results of the check's own jobs. A failure of those stands unless it was put down to chance."""
    failed = [result.judgement.message for result in own if result.judgement.status == "failed"]
    failed = [] if findings.own_failures_by_chance else failed
    excused = (NOT_STARTED,) if failed else (NOT_STARTED, THRESHOLD_VIOLATION)
    standing = [blame for blame in findings.unrepeated if blame.reason not in excused and not blame.chance]
    blames = findings.failed + [blame for blame in findings.suspect if blame.reason != FABRIC_FAULT]
    found = [blame.message for blame in blames] + [fault.message for fault in findings.faults]
    return found or [blame.message for blame in standing] or failed
