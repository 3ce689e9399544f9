"""The fleet, as Node objects and their labels show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ....documents.catalog import Catalog
from ....documents.envelope import API_VERSION
from ....documents.job import Job
from ....documents.options import Options
from ....documents.request import Settings
from ....documents.target import Target
from ....documents.workflow import Workflow
from ....documents.workload_run import WorkloadRun
from ....errors import ReadinessError
from ....model.health import HealthRule
from ....model.job import Object
from ....model.nodes import Node
from ....model.plan import Plan
from ....plan.fleet import Discovery, Fleet, Screened, Situation
from ....plan.images import mirrored
from ....plan.sites import Inputs
from ....units import parse_duration
from ..objects.specifics import dependencies_of
from ..workloads.dependencies import Lookup
from ..workloads.workflows import plan_workload
from . import nics, tailoring
from .completing import PodTailoring
from .discovery import discover
from .health import own_health_rule
from .nodes import as_kube_nodes
from .placing import placed, with_images
from .survey import Survey
from .unfit_nodes import exclude_unfit


@dataclass
class KubernetesFleet(Fleet):
    settings: Settings
    catalog: Catalog
    list_nodes: Callable[[], Iterable[Mapping[str, Any]]]  # called for each document, so that they need not be held
    survey: Survey = field(default_factory=Survey)
    lookup: Lookup | None = None  # None: offline

    def discover(self, target: Target, labels: Sequence[str] = ()) -> Discovery:
        given = self.settings
        flavors = [*given.node_selector, *self.catalog.gpus.model_labels, "node.kubernetes.io/instance-type"]
        kept = filter(None, [*labels, given.rack_label, *flavors, self.catalog.amd.labels.product])
        return discover(self.list_nodes(), target, self.catalog, given.platform, given.rack_label, self.survey, kept)

    def exclude_unfit(self, screened: Screened, target: Target) -> None:
        exclude_unfit(screened, target)

    def explain_missing_fabric(self, nodes: Sequence[Node], fabric: str, options: Sequence[Options]) -> str | None:
        """Where the document says how pods reach the NICs, NCCL's log will show what is there."""
        advertised = nics.advertises(as_kube_nodes(nodes), self.catalog.fabrics, fabric, self.survey)
        if advertised or any(map(nics.states_own_access, options)):
            return None
        return (
            f"The fabric should be {fabric}, but no node advertises a NIC resource for it. Check the NICs and their "
            "device plugin, or say how pods reach them with nicResourceName, networkAttachments or rdmaDeviceAccess."
        )

    def tailor(self, situation: Situation) -> PodTailoring:
        return tailoring.tailor(situation, self.catalog, self.survey)

    def plan_workload(self, inputs: Inputs, document: WorkloadRun | Workflow | Job, source: str) -> Plan:
        return plan_workload(inputs, document, source, self.lookup)

    def find_log_profile(self, name: str) -> Object | None:
        return self.lookup(f"/apis/{API_VERSION}/logprofiles/{name}") if self.lookup else None

    def finish(self, plan: Plan) -> Plan:
        given, plan = self.settings, placed(plan, self.settings)
        images = sorted({image for check in plan.runnable for image in check.workload.images})
        mirror = partial(mirrored, mirror=given.image_mirror)
        rules = {rule.says: rule for rule in self.catalog.health.rules}
        if any(check.workload.vendor == "amd" for check in plan.checks):
            rules |= {rule.says: rule for rule in self.catalog.amd.health}
        built_in = [
            HealthRule(rule.says, rule.expression, parse_duration(rule.after), rule.only_under_load, rule.departure)
            for rule in rules.values()
        ]
        return replace(
            plan,
            scheduler="kubernetes",
            launcher="trainjob" if given.launcher == "trainjob" else "job",
            specifics=plan.specifics | {"dependencies": _each_once(dependencies_of(plan))},
            checks=[replace(check, workload=with_images(check.workload, mirror)) for check in plan.checks],
            images=images,
            health=[*map(own_health_rule, given.node_health), *plan.health, *built_in],
        )


def _each_once(dependencies: Sequence[Object]) -> list[Object]:
    found: dict[tuple[str, str], Object] = {}
    for each in dependencies:
        if found.setdefault((each["kind"], each["metadata"]["name"]), each) != each:
            raise ReadinessError(f"Two documents define {each['kind']} {each['metadata']['name']} differently.")
    return list(found.values())
