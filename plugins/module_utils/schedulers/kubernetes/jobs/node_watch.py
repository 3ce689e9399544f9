"""Holds the nodes against the plan's health rules whenever their objects change."""

from __future__ import annotations

from ....errors import ReadinessError, SetupError
from ....model.job import Object
from ...base import NodeReadings
from ..api.client import url
from ..fleet.health import fires
from ..fleet.nodes import read_node
from ..objects.specifics import gpus_needed
from .context import ClusterContext


class NodeWatch:
    def __init__(self, context: ClusterContext) -> None:
        plan = context.plan
        self._plan, self._catalog = plan, context.catalog
        self._gpus, self._cordoned = gpus_needed(plan.checks), set(plan.cordoned)
        self._known, self._joined = {*plan.nodes, *plan.other_nodes}, set[str]()
        self._nodes = context.watch(url("nodes"), {}, self._fired)

    def read(self) -> NodeReadings:
        seen = self._nodes.items()
        gone = dict.fromkeys(self._gpus.keys() - {name for name, _, _ in seen}, "was deleted")
        gone |= {name: "was replaced" for name, replaced, _ in seen if replaced}
        return NodeReadings({name: fired for name, _, fired in seen if fired}, gone, set(self._joined))

    def _fired(self, node: Object) -> tuple[str, bool, list[int]]:
        """Its name, whether it is another machine, and its rules that fire. Runs only when a node has changed."""
        name, rules = node["metadata"]["name"], self._plan.health
        if name not in self._gpus:
            if name not in self._known and read_node(node, self._catalog).has_gpu:
                self._joined.add(name)
            return name, False, []
        uid = node["metadata"]["uid"]
        replaced = self._plan.identities.get(name, {}).get("uid", uid) != uid
        facts = {"gpus": self._gpus[name], "cordoned": name in self._cordoned}
        try:
            return name, replaced, [index for index, rule in enumerate(rules) if fires(rule, node, facts)]
        except ReadinessError as error:
            raise SetupError(
                f"certify_node_health, on {name}: {error} Test for what may be absent, with `in` or has()."
            ) from None
