"""What the planning of every kind of document shares: its nodes, and the frame of its plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..documents.catalog import Catalog
from ..documents.options import GangScheduler, Options
from ..documents.request import Request
from ..documents.tailoring import Family
from ..documents.target import Target
from ..errors import ReadinessError, some
from ..limits.rating import stated_nics
from ..model.nodes import Exclusion, Node
from ..model.plan import Check, Plan
from ..model.scope import Scope
from ..search.findings import FabricFault
from ..vendors import Vendor
from .fleet import Discovery, Fleet, Screened, Situation, Tailoring
from .models import by_model, vendor_of
from .screening import MIXED, screen


@dataclass(frozen=True)
class Inputs:
    request: Request
    catalog: Catalog
    fleet: Fleet
    scope: Scope | None = None  # None: all that the documents target


@dataclass
class Site:
    """The nodes of one document."""

    inputs: Inputs
    target: Target
    found: Discovery
    screened: Screened
    fabric: str | None  # as promised
    fabric_faults: list[FabricFault] = field(default_factory=list)
    model: str = ""  # if the document's nodes have several

    @classmethod
    def find(
        cls, inputs: Inputs, target: Target, gpus: int | None, fabric: str | None, labels: Sequence[str] = ()
    ) -> Site:
        """`gpus` is the most that the document asks for on a node, and `labels` are those that it groups by."""
        return cls._screened(inputs, target, _discovered(inputs, target, labels), gpus, fabric)

    @classmethod
    def for_each_model(cls, inputs: Inputs, target: Target, gpus: int | None, fabric: str | None) -> list[Site]:
        found = _discovered(inputs, target, ())
        if len(models := by_model(found.gpu_nodes)) == 1:
            return [cls._screened(inputs, target, found, gpus, fabric)]
        return [
            replace(
                cls._screened(inputs, target, found, gpus, fabric, nodes),
                model=model,
                found=replace(found, targeted=nodes),
            )
            for model, nodes in models.items()
        ]

    @classmethod
    def _screened(
        cls,
        inputs: Inputs,
        target: Target,
        found: Discovery,
        gpus: int | None,
        fabric: str | None,
        among: list[Node] | None = None,
    ) -> Site:
        request = inputs.request
        scope, target = inputs.scope, request.placement.aimed(target)
        # Whoever chose a scope's nodes also counts them.
        expect = request.expect.model_copy(update={"nodes": None}) if scope else request.expect
        screened = screen(inputs.fleet, found, _in_scope(target, scope), expect, gpus, among)
        if scope:
            _apply(scope, screened)
        if screened.platform == MIXED:
            examples = {node.platform: f"{node.platform} ({node.name})" for node in reversed(found.gpu_nodes)}
            raise ReadinessError(
                f"The targeted nodes are on several platforms: {', '.join(sorted(examples.values()))}. "
                "Choose some with certify_node_selector, or set certify_platform."
            )
        if not found.gpu_nodes:
            if not screened.shortfalls:
                raise ReadinessError(found.why_empty)
            screened.shortfalls.append(found.why_empty)
        return cls(inputs, target, found, screened, _promised_fabric(fabric, request.expect.fabric))

    @cached_property
    def vendor(self) -> Vendor:
        return vendor_of(self.screened.eligible or self.found.gpu_nodes)

    def require_fabric(self, options: Sequence[Options]) -> None:
        """`options` are those of the checks that use the NICs."""
        screened, fabric = self.screened, self.fabric
        if not (fabric and screened.eligible):
            return
        if message := self.inputs.fleet.explain_missing_fabric(screened.eligible, fabric, options):
            screened.exclude(
                Exclusion(node.name, "untested", "FabricValidationFailed", f"offers no {fabric} NIC.")
                for node in screened.eligible
            )
            self.fabric_faults.append(FabricFault("cluster", fabric, message))

    def gpus(self, asked: int | None, what: str) -> int:
        offered = min((node.gpus for node in self.screened.eligible), default=asked or 0)
        if asked and asked > offered:
            raise ReadinessError(
                f"{what} is {asked}, but the nodes offer {offered}, so its jobs would be unschedulable. "
                "Remove it to use what they have."
            )
        return offered if asked is None else asked

    def mnnvl(self, options: Options) -> str:
        gpu = self.inputs.catalog.gpus.architectures.get(self.screened.architecture)
        return str(int(bool(gpu and gpu.multi_node_nvlink) if options.enable_mnnvl is None else options.enable_mnnvl))

    @property
    def racks_are_nvlink_domains(self) -> bool:
        gpu = self.inputs.catalog.gpus.architectures.get(self.screened.architecture)
        return bool(gpu and gpu.multi_node_nvlink) and all(node.in_clique for node in self.screened.eligible)

    def isolates(self, what: str, *, asked: bool) -> bool:
        if asked and not self.inputs.request.isolate:
            raise ReadinessError(f"{what}: diagnose and minGroupSize need certify_isolate, which is off. Remove one.")
        return self.inputs.request.isolate

    def tailor(
        self, family: Family, options: Options, gpus: int, *, uses_nics: bool, gang: GangScheduler | None = None
    ) -> Tailoring:
        """Also leaves out the nodes that lack the NICs which it chooses."""
        screened = self.screened
        situation = Situation(
            family=family,
            platform=screened.platform,
            architecture=screened.architecture,
            fabric=self.fabric,
            nodes=screened.eligible,
            gpus=gpus,
            options=options,
            uses_nics=uses_nics,
            target=self.target,
            gang=gang,
        )
        tailoring = self.inputs.fleet.tailor(situation)
        screened.exclude(tailoring.unfit)
        screened.notes += tailoring.notes
        return tailoring

    def packing_label(self, tailoring: Tailoring | None) -> str | None:
        return self.inputs.request.rack_label or (tailoring.topology_key if tailoring else None)

    def plan(self, checks: list[Check]) -> Plan:
        request, screened = self.inputs.request, self.screened
        return Plan(
            name=request.name,
            namespace=request.namespace,
            platform=screened.platform,
            architecture=self.model or screened.architecture,
            simulated=any(node.simulated for node in self.found.targeted),
            nodes=[node.name for node in screened.eligible],
            other_nodes=sorted(self.found.joined.difference(node.name for node in screened.eligible)),
            cordoned=[node.name for node in screened.eligible if node.cordoned],
            racks={node.name: node.rack for node in self.found.gpu_nodes if node.rack},
            excluded=sorted(screened.excluded, key=lambda exclusion: exclusion.node),
            checks=[
                replace(check, model=self.model, workload=replace(check.workload, vendor=self.vendor))
                for check in checks
            ],
            shortfalls=screened.shortfalls,
            fabric_faults=self.fabric_faults,
            notes=list(dict.fromkeys(screened.notes)),
            expected_nics=stated_nics(request.expect),
            expected_nodes=request.expect.node_count,
            expects_tcp=request.expect.fabric == "tcp",
            identities={node.name: node.identity for node in self.found.gpu_nodes},
            figures=self.inputs.catalog.figures.dumped(),
            quarantined={node.name: node.quarantine for node in self.found.gpu_nodes if node.quarantined},
        )


def _discovered(inputs: Inputs, target: Target, labels: Sequence[str]) -> Discovery:
    return inputs.fleet.discover(_in_scope(inputs.request.placement.aimed(target), inputs.scope), labels)


def _in_scope(target: Target, scope: Scope | None) -> Target:
    return target.narrowed(scope.nodes, scope.partners) if scope else target


def _apply(scope: Scope, screened: Screened) -> None:
    eligible = {node.name for node in screened.eligible}
    screened.exclude(each for each in scope.untestable if each.node in eligible)
    if scope.yields:
        screened.notes.append(f"A recheck of {len(scope.nodes)} of the fleet's {len(scope.targeted)} nodes.")
        return
    others = {"Released earlier, and left alone": scope.released, "Held back by an earlier round": list(scope.dropped)}
    others = {what: [name for name in names if name not in scope.partners] for what, names in others.items()}
    others["Borrowed as partners"] = scope.partners
    screened.notes += [f"{what}: {some(names)}." for what, names in others.items() if names]


def _promised_fabric(stated: str | None, expected: str | None) -> str | None:
    if stated and expected not in (None, "rdma", stated):
        raise ReadinessError(f"spec.fabric is {stated}, but certify_expect.fabric is {expected}. Make them agree.")
    return stated or (None if expected == "tcp" else expected)
