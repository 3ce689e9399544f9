"""Puts an ended search's causes, and the failures that none of them explains, into its findings."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from ..errors import some
from ..reasons import WORKLOAD_FAILED
from .causes import Causes
from .fabric import describe_fabric
from .findings import Blame, FabricFault, Findings, rail_name
from .sporadic import SporadicFailures
from .steady import LoneNodes
from .survey import Survey
from .trials import Case, Observation

_UNCOUNTED = ("rerun", "attribution")
_OWN = ("check", "pilot", "rerun")


class Medium(NamedTuple):
    survey: Survey
    lone: LoneNodes
    sporadic: SporadicFailures


def untested(case: Case, seen: Sequence[Observation], out: Set[str]) -> set[str]:
    """Survivors that have yet to pass a job of the check's own shape."""
    shown = ("rerun", "confirmation") if case.size == 1 else ("rerun",)
    passed = {node for job in seen if job.passed and job.trial.purpose in shown for node in job.nodes}
    return set(case.nodes).intersection(case.unproven) - passed - out


def summarize(case: Case, rounds: Sequence[Sequence[Observation]], causes: Causes, media: Sequence[Medium]) -> Findings:
    seen = [job for jobs in rounds for job in jobs]
    owed = untested(case, seen, causes.out)
    unrepeated = _unrepeated(case, seen, set(case.nodes) - causes.out, owed, media)
    suspect, doubted = list(causes.suspect), set[str]()
    for job in (job for job, _ in unrepeated if job.corrupt and not doubted.issuperset(job.nodes)):
        message = f"A job on {some(job.nodes)} gave wrong values once, and not again. {job.says}"
        suspect.append(Blame(sorted(set(job.nodes) - doubted), WORKLOAD_FAILED, message))
        doubted.update(job.nodes)
    failures = [job for job in (*case.own, *seen) if job.passed is False and causes.failed.keys().isdisjoint(job.nodes)]
    by_chance = {id(job) for job, blame in unrepeated if blame.chance}
    fabrics = [describe_fabric(medium.survey, causes.failed) for medium in media]
    return Findings(
        rounds=_rounds_of_searching(case, rounds, media, found=bool(causes.out)),
        failed=[_attributed(blame, seen, media) for _, blame in sorted(causes.failed.items())],
        suspect=suspect,
        faults=[rail for fault in causes.faults for rail in _narrowed_to_rails(fault, failures)],
        unrepeated=[blame for _, blame in unrepeated],
        untested=sorted(owed - doubted),
        own_failures_by_chance=bool(case.failures) and all(id(job) in by_chance for job in case.failures),
        fabric=next(filter(None, reversed(fabrics)), None),
    )


def _unrepeated(
    case: Case, seen: Sequence[Observation], cleared: Set[str], owed: Set[str], media: Sequence[Medium]
) -> list[tuple[Observation, Blame]]:
    """A job of the check's own shape is put down to chance only if it broke, and other jobs break at random too."""
    often = any(medium.sporadic.fleet_fails_by_chance for medium in media)
    own = [job for job in (*case.own, *seen) if job.passed is False and job.trial.purpose in _OWN]
    found = [(job, job.reason, job.says, often and job.speed is None and owed.isdisjoint(job.nodes)) for job in own]
    for survey, _, sporadic in media:
        random = set(map(id, sporadic.by_chance))
        short = [job for job in survey.short if job.trial.purpose not in ("check", "rerun")]
        found += [
            (job, survey.speeds.reason(job), survey.speeds.says(job), id(job) in random)
            for job in short
            if not survey.speeds.tolerable(job)
        ]
    blames = []
    for job, reason, says, chance in found:
        if cleared >= set(job.nodes):
            after = "that did not recur" if owed.isdisjoint(job.nodes) or chance else "no cause was found"
            message = f"A job on {some(job.trial.nodes)} failed, and {after}: {says}"
            blames.append((job, Blame(list(job.trial.nodes), reason, message, chance and not job.corrupt)))
    return blames


def _attributed(blame: Blame, seen: Sequence[Observation], media: Sequence[Medium]) -> Blame:
    (node,) = blame.nodes
    own = [job for job in seen if job.trial.purpose == "attribution" and job.trial.subjects == (node,)]
    last = next((job for job in reversed(own) if job.trial.partners), own[-1] if own else None)
    if len(media) > 1 and _falls_short(node, media[1]):
        where = "It fails only with multi-node NVLink off, so look at its NICs, cables and switch ports."
    elif not last or last.passed is None:
        return blame
    elif last.trial.partners:
        how = "passes, so look at its NVLink" if last.passed else "fails too, so look at its GPUs"
        where = f"With multi-node NVLink off it {how}."
    elif last.passed:
        where = "It passes alone, so look at its NICs, cables and switch ports."
    else:
        where = "It fails alone too, so look at its GPUs and NVLink."
    conviction = blame.conviction and replace(blame.conviction, advice=where)
    return replace(blame, message=f"{blame.message} {where}", conviction=conviction)


def _falls_short(node: str, medium: Medium) -> bool:
    return node in medium.survey.groups.lone or node in medium.sporadic.flaky


def _narrowed_to_rails(fault: FabricFault, failures: Sequence[Observation]) -> list[FabricFault]:
    """A fault is a rail's where every failure behind it points at the same NIC."""
    behind = set(fault.nodes)
    leads = [job.nics for job in failures if not behind.isdisjoint(job.nodes)]
    nics = sorted(frozenset.intersection(*leads)) if leads and fault.kind != "path" else []
    return [replace(fault, kind="rail", name=rail_name(nic, fault.rack)) for nic in nics] or [fault]


def _rounds_of_searching(
    case: Case, rounds: Sequence[Sequence[Observation]], media: Sequence[Medium], *, found: bool
) -> int:
    """From the first failure on. Once the causes are found, what is left of the screening is not searching."""
    short = {id(job) for medium in media for job in medium.survey.short}
    first = next((n for n, jobs in enumerate(rounds, 1) if not short.isdisjoint(map(id, jobs))), len(rounds))
    purposes = [{job.trial.purpose for job in jobs}.difference(_UNCOUNTED) for jobs in rounds]
    counted = list(filter(None, purposes[0 if case.failures else first :]))
    while found and len(counted) > 1 and counted[-1] == {"screening"}:
        counted.pop()
    return len(counted)
