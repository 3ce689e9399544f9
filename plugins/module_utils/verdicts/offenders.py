"""Finds the nodes that have failed in separate runs. A fault that comes and goes easily passes one short check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..checks.kinds import kind_of
from ..errors import counted, some
from ..limits.learned import machines_of
from ..model.past import Offence
from ..model.plan import Plan
from ..model.readings import Machine
from ..model.results import JobResult
from ..units import format_duration, format_time

REPEAT_OFFENDER = "RepeatOffender"
_FEWEST_RUNS = 2


@dataclass(frozen=True)
class Offender:
    node: str
    offences: Sequence[Offence]
    load: float  # seconds that it passed in this run
    needed: float

    @property
    def proven(self) -> bool:
        return self.load >= self.needed

    @property
    def message(self) -> str:
        runs = {each.run_id: f"{each.run_id} on {format_time(each.ended)[:10]}" for each in self.offences}
        elsewhere = sorted({each.node for each in self.offences} - {self.node})
        who = f"{self.node}, with parts that were in {some(elsewhere)}," if elsewhere else self.node
        record = f"{who} has failed in {counted(len(runs), 'earlier run')} ({some(runs.values())})"
        load, needed = format_duration(self.load), format_duration(self.needed)
        if self.proven:
            return f"{record}, and has now passed {load} under load."
        return (
            f"{record}, so one short pass does not clear it. It had {load} under load, and needs {needed}: "
            "certify it with certify_suite=burn_in."
        )


def earlier_failures(plan: Plan, results: Sequence[JobResult]) -> dict[str, list[Offence]]:
    """By node, oldest first. A failure follows the part that was named, and otherwise stays with the machine."""
    if not (plan.past and plan.past.offences):
        return {}
    machines = machines_of(plan, results)
    homes = {part: name for name, each in machines.items() for part in (*each.gpus.values(), *each.nics.values())}
    for name, each in machines.items():  # a GPU that had left the bus may be known only by its UUID
        homes |= {f"GPU {gpu.uuid}": name for gpu in (each.inventory.gpus if each.inventory else ())}
    found = defaultdict(list)
    for offence in plan.past.offences:
        for name in sorted(_bearers(offence, machines, homes)):
            found[name].append(offence)
    return dict(found)


def repeat_offenders(plan: Plan, results: Sequence[JobResult]) -> dict[str, Offender]:
    if not (past := plan.past):
        return {}
    records = {
        name: recent
        for name, offences in earlier_failures(plan, results).items()
        for recent in [[each for each in offences if each.ended >= past.offences_count_from]]
        if len({each.run_id for each in recent}) >= _FEWEST_RUNS and not recent[-1].cleared
    }
    loads = _seconds_under_load(plan, results) if records else {}
    return {name: Offender(name, records[name], loads.get(name, 0), past.offender_load) for name in sorted(records)}


def _bearers(offence: Offence, machines: Mapping[str, Machine], homes: Mapping[str, str]) -> set[str]:
    bearers = {homes[part] for part in offence.parts if part in homes}
    machine = machines.get(offence.node)
    if machine and not (machine.id and offence.machine and machine.id != offence.machine):
        # Only an inventory that lists parts of that kind shows that the faulty one has left the node.
        listed = {"GPU": machine.gpus, "NIC": machine.nics}
        if not offence.parts or not all(listed[part.partition(" ")[0]] for part in offence.parts):
            bearers.add(offence.node)
    return bearers


def _seconds_under_load(plan: Plan, results: Sequence[JobResult]) -> dict[str, float]:
    """A job's own times include its start and its wait in a queue, so it counts for no more than was planned."""
    seconds: dict[str, float] = defaultdict(float)
    for result in results:
        check = plan.checks[result.key.check]
        if result.judgement.status == "passed" and not check.stage and kind_of(check).loads_gpus(check):
            planned = check.seconds or (check.allowance.seconds if check.allowance else check.timeout)
            for name in () if kind_of(check).takes_inventory else result.nodes(plan):
                seconds[name] += min(planned, result.finished - result.started)
    return seconds
