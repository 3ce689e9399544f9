"""The state of a node's GPUs, links, ports and kernel log. It is no load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...documents.standards import Limits
from ...model.assessment import Assessment, Inventory
from ...model.job import Group
from ...model.plan import Check, Plan
from ...model.results import JobResult
from ...model.stages import Stage
from ..base import Draft, details_of, with_details
from ..ended import Ended
from ..shared.probe_comparison import Assessed, along_rails, assessed_by_check
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed
from . import amd_judging, judging
from .counters import before_and_after_load
from .versions import find_differences


@dataclass(frozen=True)
class ShortNodes:
    short: dict[str, int] = field(default_factory=dict)  # nodes left out for lack of a GPU -> how many they offer
    installed: int = 0  # how many they should


class InventoryProbe(ProbeKind):
    name = "inventory"
    needs_cuda = False
    takes_inventory = True

    def complete(self, check: Check, draft: Draft) -> Check:
        working = (node for node in draft.faulty if node.ready and not node.gpus_by_claim)
        short = [node for node in working if 0 < node.gpus < max(draft.gpus, node.gpus_installed)]
        installed = max([draft.gpus, *(node.gpus_installed for node in short)])
        return with_details(super().complete(check, draft), ShortNodes({n.name: n.gpus for n in short}, installed))

    def gpus_owed(self, job: Ended) -> int:
        details = details_of(job.check, ShortNodes)
        return details.installed if job.nodes[0] in details.short else job.check.workload.gpus

    def assess(self, job: Probed) -> Assessment:
        return amd_judging.assess(job) if job.on_amd else judging.assess(job)

    def hold_against_peers(self, jobs: Assessed, limits: Limits) -> list[Assessment]:
        return find_differences(jobs)

    def compare(self, plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
        before: dict[str, Inventory] = {}
        held = (self.among_peers(plan, own) for own in assessed_by_check(plan, results))
        return [result for own in held for result in along_rails(plan, before_and_after_load(plan, own, before))]

    def follow_up(self, plan: Plan, index: int) -> list[Check]:
        """Nodes that lack a GPU are already left out. An inventory with those that they have may say which it is."""
        check = plan.checks[index]
        short = details_of(check, ShortNodes).short
        if any((earlier.kind, earlier.model) == (check.kind, check.model) for earlier in plan.checks[:index]):
            return []
        return [
            replace(
                check,
                stage=Stage(index, 1, "attribution"),
                groups=[Group(f"short-{node}", [node]) for node in sorted(short) if short[node] == gpus],
                workload=replace(check.workload, gpus=gpus),
                scope=[],
                repeats=1,
            )
            for gpus in sorted(set(short.values()))
        ]

    def loads_gpus(self, check: Check) -> bool:
        return False


KIND = InventoryProbe()
