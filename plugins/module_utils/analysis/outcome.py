"""Makes a check of each family of runs, and judges it as a run on a cluster would be."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..checks.ended import Ended
from ..checks.judging import judge_job
from ..checks.kinds import kind_for_own_workload
from ..documents.catalog import Catalog
from ..documents.expectation import Expectation
from ..documents.request import Settings
from ..errors import counted, some
from ..limits.comparisons import compared
from ..limits.rating import rate
from ..model.job import Group, JobKey, Workload
from ..model.plan import Check, Plan
from ..model.results import Ending, Evidence, JobResult
from ..model.stages import Search
from ..plan.models import architecture_of
from ..units import format_size
from ..verdicts.outcome import Outcome
from .families import collective_of, like_runs
from .findings import findings_of
from .reading import LoggedRun, Logs

NAME = "analysis"
_EXCERPT_LINES, _MOST_UNUSABLE = 20, 3


@dataclass(frozen=True)
class Analysis:
    outcome: Outcome
    evidence: dict[str, str]  # each file's path in the output folder, and its text


def analyse(logs: Logs, settings: Settings, catalog: Catalog) -> Analysis:
    families, expect = like_runs(logs.runs), settings.expect or Expectation()
    models = Counter(gpu for logged in logs.runs for gpu in logged.run.gpus)
    plan = Plan(
        name=settings.name or NAME,
        namespace="",
        title="Analysis of nccl-tests logs",
        architecture=next((architecture_of(_product(gpu), catalog.gpus) for gpu, _ in models.most_common()), None)
        or "unknown",
        nodes=sorted({node for logged in logs.runs for node in logged.nodes}),
        checks=[_check(family, settings, catalog) for family in families],
        shortfalls=_shortfalls(logs.runs, expect),
    )
    results, evidence = [], {}
    for index, family in enumerate(families):
        for place, logged in enumerate(family):
            result, text = _judged(plan, JobKey(index, 0, place), logged, catalog)
            results.append(result)
            evidence.update({each.path: text for each in result.all_evidence})
    results = compared(plan, results)
    checks = [replace(check, findings=findings_of(plan, index, results)) for index, check in enumerate(plan.checks)]
    plan = replace(plan, checks=checks, notes=_notes(logs, checks, families))
    times = [max(1, logged.time) for logged in logs.runs]
    run_id = hashlib.sha256("".join(evidence.values()).encode(errors="replace")).hexdigest()[:8]
    return Analysis(Outcome(plan, results, run_id, min(times), max(times), _gaps(logs)), evidence)


def _check(family: Sequence[LoggedRun], settings: Settings, catalog: Catalog) -> Check:
    first, expect = family[0], settings.expect or Expectation()
    collective, gpus = collective_of(first), max(first.run.scans.nccl.hosts.values())
    workload = Workload("", "mpi", [], {}, gpus, gpus, own=True)
    return Check(
        domain="communication",
        variant=f"nccl-{collective.replace('_', '-') or 'tests'}",
        kind=kind_for_own_workload("nccl-bandwidth").name,
        workload=workload,
        groups=[Group(logged.name, logged.nodes) for logged in family],
        scope=sorted({node for logged in family for node in logged.nodes}),
        scale="",
        timeout=0,
        fabric=None if expect.fabric == "tcp" else expect.fabric,
        details={"collective": collective},
        ratings=replace(rate(catalog.figures, expect, first.run.gpus, gpus, ()), collective=collective),
        tolerance=settings.tolerance,
        search=Search(node_tolerance=settings.node_tolerance),
    )


def _product(gpu: str) -> str:
    """As a node's label would give it."""
    return gpu.replace(" ", "-")


def _judged(plan: Plan, key: JobKey, logged: LoggedRun, catalog: Catalog) -> tuple[JobResult, str]:
    """The result, and the text of its evidence."""
    check, ending = plan.checks[key.check], Ending("exited", exit_code=None)
    job = Ended(check, logged.nodes, ending, {0: logged.run.scans}, signatures=catalog.signatures.setup_faults)
    judgement = judge_job(job)
    if judgement.status == "setup":  # only a run that is still going would be stopped by it
        judgement = replace(judgement, status="unproven")
    text = "\n".join([f"[The lines of nccl-tests in {logged.name}]", *logged.run.lines, ""])
    stem = re.sub(r"[^\w.-]+", "-", logged.name, flags=re.ASCII)[-120:]
    path = f"evidence/{plan.name}/{key.check}-{key.group}-{stem}.log"
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    evidence = Evidence(path, digest, "\n".join(logged.run.lines[-_EXCERPT_LINES:]))
    return JobResult(key, ending, judgement, 0, 0, evidence), text


def _shortfalls(runs: Sequence[LoggedRun], expect: Expectation) -> list[str]:
    most_ranks: Counter[str] = Counter()
    for logged in runs:
        most_ranks |= Counter(logged.run.scans.nccl.hosts)
    found = []
    if isinstance(expect.nodes, int) and len(most_ranks) < expect.nodes:
        found.append(f"The logs show {counted(len(most_ranks), 'node')}, and {expect.nodes} are expected.")
    if isinstance(expect.nodes, list) and (missing := [node for node in expect.nodes if node not in most_ranks]):
        found.append(f"No log shows {some(missing)}.")
    if short := sorted(node for node, ranks in most_ranks.items() if ranks < (expect.gpus_per_node or 0)):
        found.append(f"No log shows all {expect.gpus_per_node} GPUs of {some(short)}.")
    return found


def _gaps(logs: Logs) -> str | None:
    more = len(logs.unusable) - _MOST_UNUSABLE
    rest = [f"{counted(more, 'more log')} cannot be used."] if more > 0 else []
    return " ".join(logs.unusable[:_MOST_UNUSABLE] + rest) or None


def _notes(logs: Logs, checks: Sequence[Check], families: Sequence[Sequence[LoggedRun]]) -> list[str]:
    notes = []
    for check, family in zip(checks, families, strict=True):
        row = family[0].run.largest
        shape = f"{counted(check.job_size, 'node')} with {counted(check.workload.gpus, 'GPU')}"
        size = f", judged at {format_size(row.size_bytes)}" if row else ""
        notes.append(f"{check.entry}: {counted(len(family), 'run')} on {some(check.scope, 2)}, each of {shape}{size}.")
        if unchecked := sum(not logged.run.scans.nccl.validated for logged in family):
            notes.append(f"{check.entry}: {unchecked} of them did not count wrong values, so only speed was judged.")
    if logs.other_files:
        notes.append(f"These files hold no run of nccl-tests: {some(logs.other_files)}.")
    if logs.copies:
        notes.append(f"These files are copies of others, and were read once: {some(logs.copies)}.")
    return notes
