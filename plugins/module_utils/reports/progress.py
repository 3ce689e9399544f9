"""The lines that a run prints on its way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..checks.kinds import kind_of
from ..errors import some
from ..model.job import JobKey
from ..model.plan import Amendment, Check, Plan
from ..model.results import JobResult
from ..model.stages import Stage
from ..verdicts.conclusion import describe_job
from ..verdicts.observations import observed
from ..verdicts.outcome import Outcome

_MOST_TOLD = 8


def describe_result(plan: Plan, result: JobResult) -> str:
    job, status = describe_job(plan, result), result.judgement.status
    if status != "passed":
        return f"{job}: {'failed' if status == 'failed' else 'proved nothing'} ({result.judgement.reason})"
    bandwidth, goodput = result.judgement.bandwidth, result.judgement.goodput
    figure = f", bus bandwidth {bandwidth.busbw:.2f} GB/s" if bandwidth else ""
    return f"{job}: passed{figure}" + (f", goodput {goodput.ratio:.2f}" if goodput else "")


def describe_reversals(so_far: Outcome, recorded: Sequence[JobResult], last: JobKey) -> list[str]:
    """Jobs of the round just ended that passed by themselves, and fail beside the others."""
    passed = {r.key for r in recorded if r.judgement.status == "passed" and r.key.check == last.check}
    failed = [r for r in so_far.results if r.key in passed and r.judgement.status == "failed"]
    return [f"{describe_job(so_far.plan, r)}: failed by comparison. {r.judgement.message}" for r in failed[:_MOST_TOLD]]


def describe_amendment(so_far: Outcome, amendment: Amendment) -> list[str]:
    """Before the plan has taken it."""
    plan = so_far.plan
    lines, jobs, title = list(amendment.notes), Counter[str](), ""
    for index, check in amendment.checks.items():
        if check.stage and not plan.checks[check.stage.parent].search and check.stage.round:
            lines.append(f"{check.title}: looking at {some(group.nodes[0] for group in check.groups)}, short of GPUs")
        elif check.stage and check.stage.round:
            jobs[check.stage.purpose] += check.jobs
            title = f"{check.title}: {_aim(so_far, check.stage)}, round {check.stage.round}"
        elif check.findings:
            lines += [f"{check.title}: {blame.message}" for blame in check.findings.failed]
            lines += [f"{check.title}: {fault.message}" for fault in check.findings.faults]
        elif not check.stage and check.allowance != plan.checks[index].allowance:
            lines += _sweep(check)
    return lines + [f"{title} ({', '.join(f'{purpose}: {count}' for purpose, count in jobs.items())})"] * bool(jobs)


def _aim(so_far: Outcome, stage: Stage) -> str:
    """Every node is measured after a check that passed too, and then nothing suggests a fault."""
    own = (result for result in so_far.results if so_far.plan.parent(result.key.check) == stage.parent)
    if any(observed(so_far.plan, result).passed is False for result in own):
        return "looking for faulty nodes"
    return "running it again on the sound nodes" if stage.purpose == "rerun" else "measuring the nodes in small jobs"


def _sweep(check: Check) -> list[str]:
    load = kind_of(check).describe_load(check)
    return [f"{check.title}: the pilot sizes {load}"] if load else []
