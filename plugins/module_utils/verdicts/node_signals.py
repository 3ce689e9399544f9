"""What the probes say of each node: whether it is to blame, which part, and what to do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..model.assessment import Inventory, Symptom, describe_symptoms, gravest
from ..model.nodes import Verdict
from ..model.plan import Plan
from ..model.results import JobResult
from ..reasons import HARDWARE
from ..search.findings import FABRIC_FAULT
from .parts import Part, part_of
from .searches import quoted_job


@dataclass
class Signals:
    verdict: tuple[Verdict, str, str] | None = None  # with its reason and message
    faults: list[Symptom] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    inventory: Inventory | None = None  # the first
    inventories: list[Inventory] = field(default_factory=list)
    sources: dict[Symptom, JobResult] = field(default_factory=dict)  # the job that showed each fault

    def part_of(self, fault: Symptom, gpus: int | None) -> Part | None:
        """`gpus` is how many the fault's pod held. With fewer than the inventory's, their numbers may differ."""
        details = fault.details
        by_number = not (fault.nic or details.uuid or details.pci or details.serial.strip("0"))
        differs = any(len(inventory.gpus) != gpus for inventory in self.inventories)
        return part_of(fault, [] if by_number and differs else self.inventories)

    def parts(self, plan: Plan) -> dict[Symptom, Part | None]:
        held = {fault: plan.checks[result.key.check].workload.gpus for fault, result in self.sources.items()}
        return {fault: self.part_of(fault, held[fault]) for fault in self.faults}


def of_nodes(plan: Plan, results: Sequence[JobResult]) -> dict[str, Signals]:
    checks: dict[int, list[JobResult]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.key):
        if result.judgement.assessment:
            checks[plan.parent(result.key.check)].append(result)
    nodes: dict[str, Signals] = defaultdict(Signals)
    for index in sorted(checks):
        _take_readings(plan, checks[index], nodes)
        _take_faults(plan, index, checks[index], nodes)
        _take_leads(plan, index, checks[index], nodes)
    return dict(nodes)


def _take_readings(plan: Plan, results: Sequence[JobResult], nodes: dict[str, Signals]) -> None:
    for result in results:
        if not (found := result.judgement.assessment):
            continue
        for own in (nodes[name] for name in result.nodes(plan)):
            own.unread += [each for each in found.unread if each not in own.unread]
            own.inventory = own.inventory or found.inventory
            own.inventories += filter(None, [found.inventory])
        for each in found.symptoms:
            if not each.action and each.message not in nodes[each.node].warnings:
                nodes[each.node].warnings.append(each.message)


def _take_faults(plan: Plan, index: int, results: Sequence[JobResult], nodes: dict[str, Signals]) -> None:
    """What all nodes show alike may have a cause that they share."""
    faults: dict[str, list[Symptom]] = defaultdict(list)
    entry = plan.checks[index].entry
    for result in results:
        for fault in result.judgement.assessment.faults if result.judgement.assessment else ():
            faults[fault.node] += [fault] * (fault not in faults[fault.node])
            nodes[fault.node].sources.setdefault(fault, result)
        for rail in result.judgement.fabric_faults[:1]:
            for own in (nodes[name] for name in result.nodes(plan)):
                own.verdict = own.verdict or ("suspect", FABRIC_FAULT, f"{entry}: {rail.message}")
    tested = {node for group in plan.checks[index].groups for node in group.nodes}
    common = len(tested) > 1 and tested <= faults.keys() and len({gravest(faults[node]) for node in tested}) == 1
    for name, own_faults in faults.items():
        own, message = nodes[name], f"{entry}: {describe_symptoms(own_faults, naming_nodes=False)}"
        own.faults += own_faults
        if not common and (not own.verdict or own.verdict[0] != "failed"):
            own.verdict = "failed", HARDWARE, message
        own.verdict = own.verdict or (
            "suspect",
            HARDWARE,
            f"{message} Every node shows such a fault, so the cause may be common to all.",
        )


def _take_leads(plan: Plan, index: int, results: Sequence[JobResult], nodes: dict[str, Signals]) -> None:
    """Of the failure that a node's conviction quotes, in which its partners were known to be good."""
    findings = plan.checks[index].findings
    convicted = {node: blame for blame in findings.failed for node in blame.nodes} if findings else {}
    last = {node: result for result in results if result.judgement.status == "failed" for node in result.nodes(plan)}
    for name, latest in last.items():
        alone = not findings and len(latest.nodes(plan)) == 1
        result = (name in convicted and quoted_job(plan, convicted[name], results)) or latest
        if (found := result.judgement.assessment) and (alone or name in convicted):
            leads = [lead for lead in found.leads if lead.node == name]
            nodes[name].faults += leads
            nodes[name].sources |= dict.fromkeys(leads, result)
