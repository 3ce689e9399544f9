"""What the planning of every kind of document shares: its nodes, and the frame of its plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..documents.catalog import Catalog, Rule
from ..documents.options import VOLCANO, GangScheduler, Options
from ..documents.placement import KUEUE_LABEL, Toleration
from ..documents.request import Request
from ..documents.tailoring import Family
from ..documents.target import Target
from ..errors import ReadinessError, some
from ..limits.rating import stated_nics
from ..model.plan import Check, Object, Plan
from ..model.scope import Scope
from ..schedulers.kubernetes.fleet import nics
from ..schedulers.kubernetes.fleet.discovery import Discovery, discover, why_no_gpu_nodes
from ..schedulers.kubernetes.fleet.health import HealthRule
from ..schedulers.kubernetes.fleet.nodes import GPU, QUARANTINED_TAINT, UNCERTIFIED_TAINT, Node
from ..schedulers.kubernetes.fleet.survey import Survey
from ..schedulers.kubernetes.fleet.tailoring import Situation, Tailoring, tailor
from ..schedulers.kubernetes.objects.queues import VOLCANO_QUEUE
from ..search.findings import FabricFault
from ..units import parse_duration
from .models import by_model
from .screening import CORDON_TAINT, MIXED, Exclusion, Fleet, screen

Lookup = Callable[[str], Object | None]  # finds an object of the cluster by its URL


@dataclass(frozen=True)
class Inputs:
    request: Request
    catalog: Catalog
    nodes: Iterable[Mapping[str, Any]]
    survey: Survey
    lookup: Lookup | None  # None: offline


@dataclass
class Site:
    """The nodes of one document."""

    inputs: Inputs
    target: Target
    found: Discovery
    fleet: Fleet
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
        scope, target = request.scope, request.placement.aimed(target)
        # Whoever chose a scope's nodes also counts them.
        expect = request.expect.model_copy(update={"nodes": None}) if scope else request.expect
        fleet = screen(found, _in_scope(target, scope), expect, gpus, among)
        if scope:
            _apply(scope, fleet)
        if fleet.platform == MIXED:
            examples = {node.platform: f"{node.platform} ({node.name})" for node in reversed(found.gpu_nodes)}
            raise ReadinessError(
                f"The targeted nodes are on several platforms: {', '.join(sorted(examples.values()))}. "
                "Choose some with certify_node_selector, or set certify_platform."
            )
        if not found.gpu_nodes:
            if not fleet.shortfalls:
                raise ReadinessError(why_no_gpu_nodes(found, target))
            fleet.shortfalls.append(why_no_gpu_nodes(found, target))
        return cls(inputs, target, found, fleet, _promised_fabric(fabric, request.expect.fabric))

    def require_fabric(self, *, own_access: bool) -> None:
        """With `own_access`, the document says how pods reach the NICs, and NCCL's log will show what is there."""
        fleet, fabric, inputs = self.fleet, self.fabric, self.inputs
        if not fabric or not fleet.eligible or own_access:
            return
        if nics.advertises(fleet.eligible, inputs.catalog.fabrics, fabric, inputs.survey):
            return
        fleet.exclude(
            Exclusion(node.name, "untested", "FabricValidationFailed", f"offers no {fabric} NIC.")
            for node in fleet.eligible
        )
        message = (
            f"The fabric should be {fabric}, but no node advertises a NIC resource for it. Check the NICs and their "
            "device plugin, or say how pods reach them with nicResourceName, networkAttachments or rdmaDeviceAccess."
        )
        self.fabric_faults.append(FabricFault("cluster", fabric, message))

    def gpus(self, asked: int | None, what: str) -> int:
        offered = min((node.gpus for node in self.fleet.eligible), default=asked or 0)
        if asked and asked > offered:
            raise ReadinessError(
                f"{what} is {asked}, but the nodes offer {offered}, so the pods would be unschedulable. "
                "Remove it to use what they have."
            )
        return offered if asked is None else asked

    def fills_node(self, gpus: int) -> bool:
        return all(2 * gpus > node.gpus for node in self.fleet.eligible)

    def mnnvl(self, options: Options) -> str:
        gpu = self.inputs.catalog.gpus.architectures.get(self.fleet.architecture)
        return str(int(bool(gpu and gpu.multi_node_nvlink) if options.enable_mnnvl is None else options.enable_mnnvl))

    @property
    def racks_are_nvlink_domains(self) -> bool:
        gpu = self.inputs.catalog.gpus.architectures.get(self.fleet.architecture)
        return bool(gpu and gpu.multi_node_nvlink) and all(node.in_clique for node in self.fleet.eligible)

    def isolates(self, what: str, *, asked: bool) -> bool:
        if asked and not self.inputs.request.isolate:
            raise ReadinessError(f"{what}: diagnose and minGroupSize need certify_isolate, which is off. Remove one.")
        return self.inputs.request.isolate

    def tailor(self, family: Family, options: Options, gpus: int, *, uses_nics: bool) -> Tailoring:
        """Also leaves out the nodes that lack the NICs which it chooses."""
        fleet = self.fleet
        situation = Situation(
            family=family,
            platform=fleet.platform,
            architecture=fleet.architecture,
            fabric=self.fabric,
            nodes=fleet.eligible,
            gpus=gpus,
            options=options,
            uses_nics=uses_nics,
            survey=self.inputs.survey,
        )
        tailoring = tailor(situation, self.inputs.catalog)
        fleet.exclude(
            nics.lacking(
                fleet.eligible, tailoring.nics, promised=bool(self.fabric), unrequested=tailoring.unrequested_nics
            )
        )
        fleet.notes += tailoring.notes
        return tailoring

    def packing_label(self, tailoring: Tailoring | None) -> str | None:
        return self.inputs.request.rack_label or (tailoring.topology_key if tailoring else None)

    def placement(self, gang: GangScheduler | None, *, pinned: bool = True) -> Object:
        """The part of a pod that gets it onto these nodes."""
        given = self.inputs.request.placement
        spec: Object = {"tolerations": tolerations(self.target, given.tolerations, pinned=pinned)}
        listed = self.target.taint_selectors or given.tolerations
        if pinned and listed and any(node.quarantined for node in self.fleet.eligible):
            spec["tolerations"].append({"key": CORDON_TAINT, "operator": "Exists"})
        if KUEUE_LABEL in given.kueue_labels | given.labels and (shared := self._shared_labels()):
            spec["nodeSelector"] = shared  # Kueue chooses a flavor by labels, and overlooks the nodes' names
        if not gang:
            return {"spec": spec}
        metadata: Object = {"labels": gang.labels}
        if gang.scheduler_name == VOLCANO:
            metadata["annotations"] = {VOLCANO_QUEUE: gang.queue or "default"}
        return {"metadata": metadata, "spec": spec | {"schedulerName": gang.scheduler_name}}

    def _shared_labels(self) -> dict[str, str]:
        each = [set(node.labels.items()) for node in self.fleet.eligible]
        return dict(sorted(set.intersection(*each))) if each else {}

    def plan(self, checks: list[Check], health: Sequence[str] = ()) -> Plan:
        """`health` are the document's own rules."""
        request, fleet = self.inputs.request, self.fleet
        own = [Rule(says="was found unhealthy", expression=text) for text in (*request.node_health, *health)]
        return Plan(
            name=request.name,
            namespace=request.namespace,
            platform=fleet.platform,
            architecture=self.model or fleet.architecture,
            simulated=any(node.simulated for node in self.found.targeted),
            launcher="trainjob" if request.launcher == "trainjob" else "job",
            nodes=[node.name for node in fleet.eligible],
            other_nodes=sorted(self.found.joined.difference(node.name for node in fleet.eligible)),
            cordoned=[node.name for node in fleet.eligible if node.cordoned],
            racks={node.name: node.rack for node in self.found.gpu_nodes if node.rack},
            excluded=sorted(fleet.excluded, key=lambda exclusion: exclusion.node),
            checks=[replace(check, model=self.model) for check in checks],
            health=[
                HealthRule(rule.says, rule.expression, parse_duration(rule.after), rule.only_under_load, rule.departure)
                for rule in [*own, *self.inputs.catalog.health.rules]
            ],
            shortfalls=fleet.shortfalls,
            fabric_faults=self.fabric_faults,
            notes=list(dict.fromkeys(fleet.notes)),
            expected_nics=stated_nics(request.expect),
            expected_nodes=request.expect.node_count,
            expects_tcp=request.expect.fabric == "tcp",
            identities={node.name: node.identity for node in self.found.gpu_nodes},
            figures=self.inputs.catalog.figures.dumped(),
            quarantined={node.name: node.quarantine for node in self.found.gpu_nodes if node.quarantined},
        )


def _discovered(inputs: Inputs, target: Target, labels: Sequence[str]) -> Discovery:
    request, given = inputs.request, inputs.request.placement
    flavors = [*given.node_selector, *inputs.catalog.gpus.model_labels, "node.kubernetes.io/instance-type"]
    return discover(
        inputs.nodes,
        _in_scope(given.aimed(target), request.scope),
        inputs.catalog,
        request.platform,
        request.rack_label,
        survey=inputs.survey,
        keep_labels=list(filter(None, [*labels, request.rack_label, *flavors])),
    )


def _in_scope(target: Target, scope: Scope | None) -> Target:
    return target.narrowed(scope.nodes, scope.partners) if scope else target


def _apply(scope: Scope, fleet: Fleet) -> None:
    eligible = {node.name for node in fleet.eligible}
    fleet.exclude(each for each in scope.untestable if each.node in eligible)
    others = {"Released earlier, and left alone": scope.released, "Held back by an earlier round": list(scope.dropped)}
    others = {what: [name for name in names if name not in scope.partners] for what, names in others.items()}
    others["Borrowed as partners"] = scope.partners
    fleet.notes += [f"{what}: {some(names)}." for what, names in others.items() if names]


def queued_labels(labels: Mapping[str, str], gang: GangScheduler | None) -> dict[str, str]:
    """The labels of a Job or TrainJob, with its gang's queue."""
    for key, queue in gang.labels.items() if gang else ():
        if labels.get(key, queue) != queue:
            raise ReadinessError(
                f"Label {key} is {labels[key]}, but gangScheduler's queue is {queue}. Remove the label."
            )
    return dict(labels) | (gang.labels if gang else {})


def _promised_fabric(stated: str | None, expected: str | None) -> str | None:
    if stated and expected not in (None, "rdma", stated):
        raise ReadinessError(f"spec.fabric is {stated}, but certify_expect.fabric is {expected}. Make them agree.")
    return stated or (None if expected == "tcp" else expected)


def tolerations(target: Target, given: Sequence[Toleration], *, pinned: bool) -> list[Object]:
    """Pods that are pinned to their nodes tolerate every taint by default."""
    if pinned and not target.taint_selectors and not given:
        return [{"operator": "Exists"}]
    keys = (GPU, UNCERTIFIED_TAINT, QUARANTINED_TAINT if pinned else "kubernetes.io/arch")
    listed = [{"key": key, "operator": "Exists"} for key in keys]
    for selector in target.taint_selectors:
        terms = {"key": selector.key, "value": selector.value, "effect": selector.effect}
        operator = "Equal" if selector.value else "Exists"
        listed.append({"operator": operator} | {name: value for name, value in terms.items() if value})
    return listed + [each.dumped() for each in given]
