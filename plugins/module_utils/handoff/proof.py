"""What must be proven of a node before it is released. This is the only place that says so."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..checks.kinds import kind_of
from ..model import drift
from ..model.plan import Check
from ..model.standing import Standing
from ..search.findings import FabricFault
from ..verdicts.doubts import unrepeated
from ..verdicts.outcome import Outcome
from ..verdicts.unlimited import networked, unlimited


@dataclass(frozen=True)
class Lack:
    message: str
    lasting: bool = False  # another run of the same checks would leave it as it is


class Proof:
    def __init__(self, outcome: Outcome, nodes: Mapping[str, Standing]) -> None:
        self.outcome, self.nodes, plan = outcome, nodes, outcome.plan
        self._verdicts = {node.name: node for node in outcome.conclusion.nodes}
        self._survivors = [node for node in outcome.conclusion.nodes if node.verdict == "passed"]
        self._unlimited = {name: each.message for each in unlimited(plan, outcome.results)[::-1] for name in each.nodes}
        self._networked, self._unrepeated = networked(plan, outcome.results), unrepeated(outcome)
        self._faults = outcome.fabric_faults
        self._models = Counter(node.identity.get("gpuProduct") for node in nodes.values() if node.has_gpu)
        self._passed: dict[str, list[Check]] = defaultdict(list)  # by node, the check of each job that it passed
        for result in (result for result in outcome.results if result.judgement.status == "passed"):
            for name in result.nodes(plan):
                self._passed[name].append(plan.checks[result.key.check])

    def lack_of(self, name: str) -> Lack | None:
        """The first thing that is not proven of the node. Only a node that lacks nothing may be released."""
        required: tuple[Callable[[str], Lack | None], ...] = (
            self._passed_every_check,
            self._is_the_machine_that_passed,
            self._has_not_failed_since,
            self._showed_its_inventory,
            self._worked_under_load,
            self._had_a_limit_for_each_speed,
            self._met_a_limit_across_its_network,
            self._is_clear_of_other_failures,
        )
        return next(filter(None, (requirement(name) for requirement in required)), None)

    def _passed_every_check(self, name: str) -> Lack | None:
        if name not in self._verdicts:
            return Lack("It is not in the cluster.")
        return None if self._verdicts[name].verdict == "passed" else Lack(self._verdicts[name].message)

    def _is_the_machine_that_passed(self, name: str) -> Lack | None:
        """Only a reboot lets a GPU be swapped, which the Node object would not show."""
        before, now = self.outcome.plan.identities.get(name, {}), self.nodes.get(name)
        changes = drift.of_node(before, now.identity if now else None)
        if now and not changes:
            changes = (
                ["was rebooted"] if drift.rebooted(before, now.identity) else [] if now.ready else ["is not Ready"]
            )
        return (
            Lack(f"It has changed since the run: it {', and '.join(changes)}. Certify it again.") if changes else None
        )

    def _has_not_failed_since(self, name: str) -> Lack | None:
        outcome, node = self.outcome, self.nodes[name]
        if node.quarantined and outcome.plan.quarantined.get(name) != node.quarantine:
            return Lack("It was put in quarantine after this run began. Certify it again.")
        if node.failure and node.failure.run_id != outcome.run_id and node.failure.at > outcome.started:
            return Lack(
                f"It has since been in doubt in run {node.failure.run} ({node.failure.run_id}). Certify it again."
            )
        return None

    def _showed_its_inventory(self, name: str) -> Lack | None:
        inventories = [check.workload.gpus for check in self._passed[name] if kind_of(check).takes_inventory]
        if not inventories:
            return Lack("It has no inventory. Add preflight/inventory to the checks, as handoff itself does.", True)
        return self._on_every_gpu(name, max(inventories), "in its inventory")

    def _worked_under_load(self, name: str) -> Lack | None:
        # DCGM too: without a host engine it tests only the GPUs that its job holds.
        loads = [check.workload.gpus for check in self._passed[name] if kind_of(check).loads_gpus(check)]
        if not loads:
            return Lack("Its GPUs did no work. Add a check that loads them, such as compute/matmul.", True)
        return self._on_every_gpu(name, max(loads), "under load")

    def _on_every_gpu(self, name: str, tested: int, where: str) -> Lack | None:
        installed = self.nodes[name].gpus
        return (
            None
            if tested >= installed
            else Lack(f"Only {tested} of its {installed} GPUs were {where}. Remove gpusPerNode.", True)
        )

    def _had_a_limit_for_each_speed(self, name: str) -> Lack | None:
        return Lack(self._unlimited[name], True) if name in self._unlimited else None

    def _met_a_limit_across_its_network(self, name: str) -> Lack | None:
        if name in self._networked or self._is_the_only_one(name):
            return None
        if any(check.job_size > 1 for check in self._passed[name]) or len(self._survivors) > 1:
            return Lack(
                "Its network met no limit. Add a check across nodes, such as communication/nccl-all-reduce.", True
            )
        return Lack("It passed alone, which says nothing of its network. Certify it with a partner.")

    def _is_the_only_one(self, name: str) -> bool:
        """Whether no other node exists or is expected that it could exchange data with."""
        plan, model = self.outcome.plan, self.nodes[name].identity.get("gpuProduct")
        alike = self._models[model] + self._models[None] if model else self._models.total()
        expected = max(len(self._verdicts), plan.expected_nodes, plan.scope.needed if plan.scope else 0)
        return alike <= 1 and expected <= 1

    def _is_clear_of_other_failures(self, name: str) -> Lack | None:
        rack = self.outcome.plan.racks.get(name)
        if fault := next((fault for fault in self._faults if _touches(fault, name, rack)), None):
            return Lack(f"A fault of the fabric touches it. {fault.message}")
        if entry := self._unrepeated.get(name):
            return Lack(f"It was in a job of {entry} whose failure did not recur. Certify it again.")
        return None


def _touches(fault: FabricFault, node: str, rack: str | None) -> bool:
    return node in fault.nodes if fault.kind in ("group", "path") else fault.rack in (None, rack)
