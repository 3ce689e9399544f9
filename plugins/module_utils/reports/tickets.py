"""One ticket for each failed node, with what a vendor asks for in a return."""

from __future__ import annotations

import functools
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import jinja2

from ..checks.kinds import kind_of
from ..credentials import without_credentials
from ..model.past import Offence
from ..model.plan import Plan
from ..model.results import JobResult
from ..text import printable
from ..units import format_time
from ..verdicts.conclusion import NodeVerdict
from ..verdicts.offenders import earlier_failures
from ..verdicts.outcome import Outcome
from .boxes import SIMULATED
from .category import Json

TICKETS = "tickets"
_MOST_JOBS, _MOST_FAILURES = 3, 20
_MARKUP = re.compile(r"[\\`*\[\]|~]|<(?=[^\s=])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Ticket:
    path: str  # below the output folder, like all of these
    text: str
    evidence: dict[str, str]  # where a copy goes -> the log


class _Verbatim(str):
    """Markdown that a filter has made."""


def write_up(outcome: Outcome, report: Json) -> list[Ticket]:
    failed = [node for node in outcome.conclusion.nodes if node.verdict == "failed"]
    if not (failed and outcome.ended and outcome.run_id):
        return []
    ran: dict[str, list[JobResult]] = defaultdict(list)
    for result in sorted(outcome.results, key=lambda result: result.key):
        for name in result.nodes(outcome.plan):
            ran[name].append(result)
    earlier = earlier_failures(outcome.plan, outcome.results)
    return [_ticket(outcome.plan, report, node, ran[node.name], earlier.get(node.name, [])) for node in failed]


def _ticket(plan: Plan, report: Json, node: NodeVerdict, ran: list[JobResult], earlier: Sequence[Offence]) -> Ticket:
    findings = [each for each in report["findings"] if each["node"] == node.name]
    quoted = {path for each in findings for path in each["evidence"]}
    failing = [result for result in ran if any(each.path in quoted for each in result.all_evidence)]
    failing = (failing or [result for result in ran if result.judgement.status == "failed"])[:_MOST_JOBS]
    inventories = [result for result in ran if kind_of(plan.checks[result.key.check]).takes_inventory]
    logs = dict.fromkeys(each.path for result in (*failing, *inventories) for each in result.all_evidence)
    name = quote(node.name, safe="")  # a name from a log may hold anything
    copies = {f"{name}/{'-'.join(Path(path).parts[-2:])}": path for path in logs}
    text = _template().render(
        stamp=SIMULATED if plan.simulated else "",
        report=report,
        node=node,
        rack=plan.racks.get(node.name),
        identity=plan.identities.get(node.name, {}),
        inventory=node.signals.inventory,
        findings=findings,
        jobs=[_job(plan, result) for result in failing],
        has_history=bool(plan.past),
        earlier=earlier[-_MOST_FAILURES:],
        logs=copies,
    )
    return Ticket(f"{TICKETS}/{name}.md", text, {f"{TICKETS}/{copy}": path for copy, path in copies.items()})


def _job(plan: Plan, result: JobResult) -> Json:
    """A user's own command may hold secrets, and a ticket leaves the company."""
    check, nodes = plan.checks[result.key.check], result.nodes(plan)
    workload = check.workload
    shown = bool(plan.scheduler) and not workload.own
    return {
        "entry": check.entry,
        "nodes": nodes,
        "image": workload.image,
        "gpus": workload.gpus,
        "command": without_credentials(shlex.join([*workload.mpirun, *workload.words(len(nodes))])) if shown else "",
        "message": result.judgement.message,
        "exit_code": result.ending.exit_code,
    }


def _escaped(value: object) -> str:
    """Every value passes through here, so that users' text and logs stay text."""
    if isinstance(value, _Verbatim):
        return value
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str("" if value is None else value).split())))


def _code_block(text: str) -> _Verbatim:
    return _Verbatim("\n".join(f"    {printable(line)}" for line in text.splitlines()))


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(),  # Markdown has an escape of its own
        finalize=_escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"code_block": _code_block, "time": format_time, "link": lambda p: _Verbatim(quote(p))}
    return environment.get_template("ticket.md.j2")
