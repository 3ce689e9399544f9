"""The plan, as check mode and the plan playbook show it."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from ..checks.kinds import kind_of
from ..errors import counted, some
from ..model.job import Workload
from ..model.plan import Check, Plan
from ..plan.budget import needs_pilot, planned_seconds
from ..units import format_duration
from .boxes import banner, bullets, card, fields, heading


def render_plan(plan: Plan, notes: list[str], also_made: Callable[[Workload], str]) -> str:
    """`also_made` names what the scheduler creates beside a job."""
    lines = banner((plan.title or "Certification Report").replace("Report", "Plan"), simulated=plan.simulated)
    lines += heading(
        [
            ("Name", plan.name),
            ("Namespace", plan.namespace),
            ("Scheduler", plan.scheduler),
            ("Launcher", plan.launcher),
            ("Platform", plan.platform),
            ("GPU", plan.architecture),
            ("Nodes", f"{len(plan.nodes)} ({some(plan.nodes)})" if plan.nodes else 0),
            ("Time", f"up to {format_duration(seconds)} if healthy" if (seconds := planned_seconds(plan)) else None),
        ]
    )
    for check in plan.checks:
        lines += card(check.title, _check(check, also_made(check.workload)))
    findings = plan.shortfalls + [f"{e.node} ({e.verdict}) {e.message}" for e in plan.excluded]
    if findings:
        lines += card("The run cannot pass", bullets(findings))
    return "\n".join(lines + card("Notes", bullets(plan.notes + notes)))


def _check(check: Check, also_made: str) -> list[str]:
    workload, nics = check.workload, check.workload.nics
    access = [f"{count} of {name}" for name, count in nics.resources.items()] + ["/dev/infiniband"] * nics.host_path
    limits = kind_of(check).limits(check)
    return fields(
        [
            ("Scale", check.scale),
            ("Jobs", f"{len(check.groups)}{f', {check.repeats} times' * (check.repeats > 1)}"),
            ("Not run", check.gap),
            ("Nodes/Job", check.job_size or None),
            ("Placement", "Unpinned" if check.unpinned else None),
            ("At once", check.max_concurrent or None),
            ("Each node", ", ".join([counted(workload.gpus, "GPU"), *access])),
            ("Image", workload.image),
            ("Clones", workload.source),
            ("Command", shlex.join(workload.command) or "the image's own"),
            ("Overrides", ", ".join(check.tuning.overrides) or "none applied"),
            ("Also made", also_made),
            ("Timeout", format_duration(check.timeout)),
            ("Limits", "; ".join(f"{key}: {limit}" for key, limit in limits.items()) or _derived(check)),
            (
                "Load",
                check.seconds
                and f"about {format_duration(check.seconds)}" + ", or as a pilot finds" * needs_pilot(check),
            ),
        ]
    )


def _derived(check: Check) -> str:
    if not (ratings := check.ratings):
        return "none"
    if stated := ratings.stated_network if check.crosses_network(check.job_size) else ratings.stated_node:
        return f"the {stated:g} GB/s in certify_expect"
    if ratings.unknown:
        return "from the inventory, if one runs first"
    nics = ", if its NICs are known" if check.job_size > 1 and not ratings.nics else ""
    return f"the figures of {ratings.board}{nics}"
