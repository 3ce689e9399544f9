"""From the jobs' results to a verdict on each node and on the run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ..documents.standards import Action
from ..errors import counted, some
from ..model.assessment import gravest
from ..model.health import HealthFinding, widespread
from ..model.nodes import Exclusion, Verdict
from ..model.plan import Plan
from ..model.results import JobResult, Judgement
from ..reasons import HARDWARE, NODE_GONE, NOT_STARTED, STALLED, WORKLOAD_FAILED
from ..search.findings import Findings
from .node_signals import Signals, of_nodes
from .offenders import REPEAT_OFFENDER, repeat_offenders
from .parts import distinct, remedy
from .searches import complaints
from .unlimited import unlimited

_WORST_FIRST = ("failed", "suspect", "untested", "passed")
Result = Literal["PASSED", "FAILED", "INCOMPLETE", "RUNNING"]
NOT_CHOSEN = "NotChosen"  # by the scheduler, for an unpinned job; that is no gap in the run
Groups = dict[tuple[int, str], set[int]]  # a check and a status -> the groups that had it at least once


@dataclass(frozen=True)
class NodeVerdict:
    name: str
    verdict: Verdict
    reason: str
    message: str
    evidence: list[str] = field(default_factory=list)
    action: Action | None = None
    signals: Signals = field(default_factory=Signals)


@dataclass(frozen=True)
class Conclusion:
    result: Result
    reason: str  # why the result is not PASSED
    nodes: list[NodeVerdict]


def conclude(
    plan: Plan, results: Sequence[JobResult], *, ended: bool, stopped: str | None, health: Sequence[HealthFinding] = ()
) -> Conclusion:
    """`stopped` is why the run ended early, if it did."""
    common = widespread(health, len(plan.nodes))
    departed = {finding.node: finding.message for finding in health if finding.gone}
    results = [_excused(plan, result, departed) for result in results] if departed else results
    gone = {finding.node: finding for finding in health if finding.gone or finding.set_aside}
    signals = of_nodes(plan, results)
    verdicts = _node_verdicts(plan, results, signals)
    idle = {node.name for node in verdicts if node.reason == NOT_CHOSEN}
    health = [finding for finding in health if finding.node not in idle]
    blamed = {finding.node: finding.message for finding in health if finding.blames and finding.rule not in common}
    doubted = {finding.node: finding.message for finding in health if finding.rule in common}
    nodes = [_with_health(node, blamed, doubted, gone) for node in verdicts]
    nodes = [_with_signals(plan, node, signals.get(node.name)) for node in nodes]
    if not ended:
        return Conclusion("RUNNING", "", nodes)
    nodes = _without_offenders(plan, results, nodes)
    failures = [*plan.shortfalls, *(fault.message for fault in plan.fabric_faults)]
    failures += list(blamed.values())[:3]
    failures += _signalled(plan, signals)
    unsettled = [result for result in results if _stands(plan, result) and not result.judgement.explained]
    failures += _excluded(plan, ("failed", "suspect")) + _searches(plan, results) + _jobs(plan, unsettled, "failed")
    short = {index for index, check in enumerate(plan.checks) if check.findings and check.findings.untested}
    unsettled += [result for result in results if result.key.check in short]
    gaps = [stopped] if stopped else _jobs(plan, unsettled, "unproven")
    gaps = [*[finding.message for name, finding in gone.items() if name not in idle][:3], *gaps]
    for rule in sorted(common):
        gaps.insert(0, f"Most nodes at once: each {plan.health[rule].says}. Look for a cause that they share.")
    if plan.nodes:
        gaps += [f"{check.entry} could not run: {check.gap}." for check in plan.checks if check.gap]
    gaps += _excluded(plan, ("untested",)) + [each.message for each in unlimited(plan, results)[:3]]
    gaps += [node.message for node in nodes if node.reason == REPEAT_OFFENDER][:3]
    if failures:
        return Conclusion("FAILED", " ".join(failures + gaps), nodes)
    # Decided from the verdicts themselves, so that no path to a pass depends on a message having been written.
    tested = {node.verdict for node in nodes if node.name not in idle}
    if gaps or tested != {"passed"} or len(results) < sum(check.jobs for check in plan.checks):
        return Conclusion("INCOMPLETE", " ".join(gaps) or "Not every node ran every check.", nodes)
    return Conclusion("PASSED", "", nodes)


def describe_job(plan: Plan, result: JobResult) -> str:
    check = plan.checks[result.key.check]
    purpose = f" ({check.stage.purpose})" if check.stage else ""
    return f"{check.entry}{purpose} on {some(result.nodes(plan)) or 'no node'}"


def _excused(plan: Plan, result: JobResult, gone: dict[str, str]) -> JobResult:
    """A job breaks before its node is seen to go. Wrong values and a probe's findings are not of that kind."""
    judgement, node = result.judgement, next((name for name in result.nodes(plan) if name in gone), None)
    broke = result.ending.kind != "exited" or result.ending.exit_code
    if not (node and broke) or judgement.status != "failed" or judgement.explained or judgement.corrupt:
        return result
    return replace(result, judgement=Judgement("unproven", NODE_GONE, gone[node]))


def _stands(plan: Plan, result: JobResult) -> bool:
    """Whether a job speaks for itself. A search that has ended speaks for all of its check's."""
    if plan.checks[plan.parent(result.key.check)].findings:
        return False
    return not plan.checks[result.key.check].stage or result.judgement.status == "failed"


def _searches(plan: Plan, results: Sequence[JobResult]) -> list[str]:
    sentences = []
    for index, check in enumerate(plan.checks):
        own = [r for r in results if r.key.check == index and not r.judgement.explained] if check.findings else []
        found = complaints(check.findings, own) if check.findings else []
        more = f" The report has {len(found) - 3} more." * (len(found) > 3)
        sentences += [f"{check.entry}: {' '.join(found[:3])}{more}"] if found else []
    return sentences


def _found(plan: Plan) -> dict[str, tuple[Verdict, str, str]]:
    """The worst that any search says of each node."""
    found: dict[str, tuple[Verdict, str, str]] = {}
    for index, check in reversed(list(enumerate(plan.asked))):
        began = plan.searched(index)
        tried = {node for group in check.groups for node in group.nodes}
        findings = check.findings or Findings(untested=sorted(tried) if began else [])
        owed = [*findings.untested, *(set(check.scope) - tried if check.findings else ())]
        found |= dict.fromkeys(set(owed) - found.keys(), ("untested", "NotRun", f"It has not completed {check.entry}."))
        for blame in findings.suspect:
            doubted = [node for node in blame.nodes if node not in found or found[node][0] != "failed"]
            found |= dict.fromkeys(doubted, ("suspect", blame.reason, f"{check.entry}: {blame.message}"))
        for blame in findings.failed:
            found |= dict.fromkeys(blame.nodes, ("failed", blame.reason, f"{check.entry}: {blame.message}"))
    return found


def _with_health(
    node: NodeVerdict, blamed: dict[str, str], doubted: dict[str, str], gone: dict[str, HealthFinding]
) -> NodeVerdict:
    if (why := gone.get(node.name)) and node.reason != NOT_CHOSEN:
        # A departure may have caused the doubt about a node. Trouble with its set-up explains none.
        stands = node.verdict == "failed" or (node.verdict == "suspect" and why.set_aside)
        untested = replace(node, verdict="untested", reason=why.set_aside or NODE_GONE, message=why.message)
        return node if stands else untested
    if node.name in blamed:
        return replace(node, verdict="failed", reason=HARDWARE, message=blamed[node.name])
    if node.name in doubted and node.verdict in ("passed", "untested"):
        return replace(node, verdict="untested", reason="ClusterUnhealthy", message=doubted[node.name])
    return node


def _with_signals(plan: Plan, node: NodeVerdict, own: Signals | None) -> NodeVerdict:
    own = own or Signals()
    action = (gravest(own.faults) or node.action) if node.verdict in ("failed", "suspect") else None
    parts = distinct(own.parts(plan).values()) if action not in (None, "fix configuration") else []
    named = f" Faulty: {some(map(str, parts), 3)}." if parts and node.verdict == "failed" else ""
    suggested = f" Suggested action: {remedy(action, (part.kind for part in parts))}." if action else ""
    # The job's own reason would read as a fault of the user's software.
    reason = HARDWARE if node.verdict == "failed" and own.faults else node.reason
    return replace(node, reason=reason, message=node.message + named + suggested, action=action, signals=own)


def _without_offenders(plan: Plan, results: Sequence[JobResult], nodes: list[NodeVerdict]) -> list[NodeVerdict]:
    """A repeat offender's pass counts only if the check was long enough."""
    unproven = {name: each.message for name, each in repeat_offenders(plan, results).items() if not each.proven}
    return [
        replace(node, verdict="untested", reason=REPEAT_OFFENDER, message=unproven[node.name])
        if node.verdict == "passed" and node.name in unproven
        else node
        for node in nodes
    ]


def _signalled(plan: Plan, signals: dict[str, Signals]) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for name in plan.nodes:
        if name in signals and (verdict := signals[name].verdict):
            alike[verdict[2]].append(name)
    sentences = [f"{some(names)}, {message}" for message, names in alike.items()]
    return sentences[:3] + ["More nodes are listed in the report."] * (len(sentences) > 3)


def _left_out(exclusion: Exclusion, own: Signals, ran: Sequence[JobResult]) -> NodeVerdict:
    """Its inventory may say which GPU it lacks."""
    message = f"{exclusion.node} {exclusion.message} {own.verdict[2] if own.verdict else ''}".strip()
    evidence = [evidence.path for result in ran for evidence in result.all_evidence]
    return NodeVerdict(exclusion.node, exclusion.verdict, exclusion.reason, message, evidence, exclusion.action)


def _node_verdicts(plan: Plan, results: Sequence[JobResult], signals: dict[str, Signals]) -> list[NodeVerdict]:
    ran: dict[str, list[JobResult]] = defaultdict(list)
    groups: Groups = defaultdict(set)
    for result in sorted(results, key=lambda result: result.key):
        for name in result.nodes(plan):
            ran[name].append(result)
        groups[result.key.check, result.judgement.status].add(result.key.group)
    due: dict[str, Counter[int]] = defaultdict(Counter)  # node -> each check that it must pass -> in how many jobs
    for index, check in enumerate(plan.checks):
        memberships = Counter(name for group in check.groups for name in group.nodes)
        for name in () if check.unpinned or check.findings else check.scope:
            due[name][index] = memberships[name] * check.repeats
    verdicts = {e.node: _left_out(e, signals.get(e.node, Signals()), ran[e.node]) for e in plan.excluded}
    found = _found(plan)
    uncleared = {(i, name) for i, check in enumerate(plan.checks) if check.findings for name in check.findings.untested}
    for name in plan.nodes:
        # A job that proved nothing says best why a node that the search did not clear is untested.
        void = [r for r in ran[name] if r.judgement.status == "unproven" and (r.key.check, name) in uncleared]
        standing = [result for result in ran[name] if _stands(plan, result)] + void
        own = _blame(plan, standing, groups) or _coverage(plan, standing, due[name])
        said = filter(None, [signals.get(name, Signals()).verdict, own, found.get(name), _passed(ran[name])])
        verdict, reason, message = min(said, key=lambda each: _WORST_FIRST.index(each[0]))
        evidence = [evidence.path for result in ran[name] for evidence in result.all_evidence]
        # Another document of the file may have left it out.
        if name not in verdicts or _WORST_FIRST.index(verdict) < _WORST_FIRST.index(verdicts[name].verdict):
            reason = WORKLOAD_FAILED if reason in (STALLED, NOT_STARTED) and verdict != "untested" else reason
            verdicts[name] = NodeVerdict(name, verdict, reason, message, evidence)
    return [verdicts[name] for name in sorted(verdicts)]


def _blame(plan: Plan, ran: list[JobResult], groups: Groups) -> tuple[Verdict, str, str] | None:
    """A node is failed only when it failed alone, and something shows that the cause is not common to all nodes."""
    suspicion: tuple[Verdict, str, str] | None = None
    for result in ran:
        if result.judgement.status != "failed" or result.judgement.explained:
            continue
        key, check, size = result.key, plan.checks[result.key.check], len(result.nodes(plan))
        what = f"{describe_job(plan, result)}: {result.judgement.message}"
        another_passed = any(other != key.group for other in groups[key.check, "passed"])
        all_failed = 1 < len(check.groups) == len(groups[key.check, "failed"])
        if size == 1 and (another_passed or (result.judgement.reason == HARDWARE and not all_failed)):
            return "failed", result.judgement.reason, what
        doubt = (
            "No other node passed this check, so the cause may be common to all."
            if size == 1
            else f"The cause may be any of the job's {size} nodes, or the network between them."
        )
        suspicion = suspicion or ("suspect", result.judgement.reason, f"{what} {doubt}")
    return suspicion


def _coverage(plan: Plan, ran: list[JobResult], due: Counter[int]) -> tuple[Verdict, str, str] | None:
    for result in ran:
        if result.judgement.explained:
            return "untested", "NotRun", f"{describe_job(plan, result)} failed on another node's account."
        if result.judgement.status != "passed":
            why = "" if result.judgement.status == "setup" else result.judgement.message  # that one ends the report
            return "untested", result.judgement.reason, f"{describe_job(plan, result)} proved nothing. {why}".strip()
    done = Counter(result.key.check for result in ran)
    for index, count in due.items():
        if not count or done[index] < count:
            return "untested", "NotRun", f"It has not completed {plan.checks[index].entry}."
    return None


def _passed(ran: list[JobResult]) -> tuple[Verdict, str, str]:
    if not ran:
        return "untested", NOT_CHOSEN, "The scheduler placed no job there."
    failures = sum(len(result.interruptions) for result in ran)
    after = f", after {counted(failures, 'failed attempt')}" if failures else ""
    passes = sum(result.judgement.status == "passed" for result in ran)
    cleared = f" The search cleared it of {counted(len(ran) - passes, 'job')} that did not." * (passes < len(ran))
    return "passed", "Passed", f"It passed {counted(passes, 'job')}{after}.{cleared}"


def _excluded(plan: Plan, verdicts: tuple[Verdict, ...]) -> list[str]:
    """One sentence for all the nodes with the same trouble."""
    alike: dict[str, list[str]] = defaultdict(list)
    for exclusion in plan.excluded:
        if exclusion.verdict in verdicts:
            alike[exclusion.message].append(exclusion.node)
    sentences = [f"{'Each of ' * (len(names) > 1)}{some(names)} {message}" for message, names in alike.items()]
    return sentences[:3] + ["More nodes are listed in the report."] * (len(sentences) > 3)


def _jobs(plan: Plan, results: Sequence[JobResult], status: str) -> list[str]:
    found = sorted((result for result in results if result.judgement.status == status), key=lambda r: r.key)
    if not found:
        return []
    outcome = "failed" if status == "failed" else "proved nothing"
    more = f" {counted(len(found) - 1, 'more job')} {outcome} too." if len(found) > 1 else ""
    return [f"{describe_job(plan, found[0])} {outcome}. {found[0].judgement.message}{more}"]
