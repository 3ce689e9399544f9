"""All that is known about a run, whether it has ended or not."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from ..model.health import HealthFinding
from ..model.plan import Plan
from ..model.results import JobResult
from ..search.findings import FabricFault
from .conclusion import Conclusion, conclude


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    results: Sequence[JobResult]
    run_id: str
    started: float
    ended: float | None
    stopped: str | None
    running: Set[int] = frozenset()  # checks that have a job in progress
    health: Sequence[HealthFinding] = ()

    @property
    def title(self) -> str:
        return f"{self.plan.namespace}/{self.plan.name} ({self.run_id})"

    @property
    def fabric_faults(self) -> list[FabricFault]:
        shown = {fault.name: fault for result in self.results[::-1] for fault in result.judgement.fabric_faults}
        others = [fault for fault in self.plan.all_fabric_faults if fault.kind != "rail" or fault.name not in shown]
        faults = others + [shown[name] for name in sorted(shown)]
        return [fault if fault.nodes else replace(fault, nodes=self._nodes_behind(fault)) for fault in faults]

    def _nodes_behind(self, fault: FabricFault) -> tuple[str, ...]:
        """Of a fault that names none: those of its rack, or else all."""
        nodes = sorted({*self.plan.nodes, *(each.node for each in self.plan.excluded)})
        return tuple(node for node in nodes if fault.rack in (None, self.plan.racks.get(node)))

    @cached_property
    def conclusion(self) -> Conclusion:
        return conclude(self.plan, self.results, ended=self.ended is not None, stopped=self.stopped, health=self.health)
