"""Watches the nodes' health while the checks run."""

from __future__ import annotations

import time
from collections.abc import Sequence, Set

from ..errors import ReadinessError, some
from ..model.plan import Amendment
from ..model.results import Ending
from ..schedulers.kubernetes.api.client import Object, path
from ..schedulers.kubernetes.api.views import Pod
from ..schedulers.kubernetes.fleet.health import HealthFinding, fires
from ..schedulers.kubernetes.fleet.nodes import read_node
from ..schedulers.kubernetes.jobs.observing import Sighting, Waiting, ending_of
from ..schedulers.run import Context, SetupError


class Monitoring:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._gpus, self._cordoned = context.plan.gpus_needed, set(context.plan.cordoned)
        self._found = {finding.node: finding for finding in context.state.health}
        self._known, self._joined, self._noted = (
            {*context.plan.nodes, *context.plan.other_nodes},
            set[str](),
            set[str](),
        )
        self._nodes = context.watch(path("nodes"), {}, self._fired)

    def step(self, loaded: Set[str]) -> None:
        """`loaded` nodes are in a job."""
        state, now = self._context.state, time.time()
        before, state.unwell_since = state.unwell_since, {}
        rules, seen = self._context.plan.health, self._nodes.items()
        present = {name for name, _, _ in seen}
        for name in self._gpus.keys() - present:
            self._depart(name, "was deleted")
        if joined := sorted(self._joined - self._noted):
            self._noted.update(joined)
            note = f"{some(joined)} joined the cluster during the run, and went untested."
            self._context.journal.amend(Amendment(notes=[note]))
        for name, replaced, fired in seen:
            if departure := "was replaced" * replaced or next((rules[i].says for i in fired if rules[i].departure), ""):
                self._depart(name, departure)
            elif fired and name not in self._found:
                since = {index: before.get(name, {}).get(index, now) for index in fired}
                # After an outage, nodes look lost until their kubelets are heard again.
                if self._context.client.recovering or not self._convict(name, since, now, name in loaded):
                    state.unwell_since[name] = since

    def _depart(self, name: str, how: str) -> None:
        if name not in self._found or not (self._found[name].gone or self._found[name].set_aside):
            state, message = self._context.state, f"{name} {how} during the run. That says nothing of its hardware."
            self._found[name] = HealthFinding(name, -1, message, blames=False, gone=True)
            state.health = [*(finding for finding in state.health if finding.node != name), self._found[name]]
            self._context.say(f"{name} {how}")

    def set_aside(self, name: str, reason: str, trouble: str) -> None:
        """The run goes on without the node, and blames it for nothing."""
        if name not in self._found:
            self._found[name] = HealthFinding(name, -1, f"{name} is untested. {trouble}", False, set_aside=reason)
            self._context.state.health.append(self._found[name])
            self._context.say(self._found[name].message)

    def ending(self, nodes: Sequence[str], leader: Pod | None) -> Ending | None:
        """How a job on these nodes ends, if one of them is unhealthy."""
        finding = next((self._found[node] for node in nodes if node in self._found), None)
        return ending_of("unhealthy", finding.message, leader) if finding else None

    def overrule(self, seen: Ending | Waiting, nodes: Sequence[str], sighting: Sighting) -> Ending | Waiting:
        """An unhealthy node explains its job's failure, so its partners are not suspected."""
        # A job ends only once all its nodes are settled, or the first to show a common fault would take the blame.
        unwell = self._context.state.unwell_since
        ending = None if sighting.succeeded else self.ending(nodes, sighting.leader)
        if (ending or isinstance(seen, Ending)) and (node := next((n for n in nodes if n in unwell), None)):
            return Waiting(f"{node} to recover, since it {self._context.plan.health[min(unwell[node])].says}")
        return ending or seen

    def _convict(self, name: str, since: dict[int, float], now: float, loaded: bool) -> bool:
        context = self._context
        for index, start in since.items():
            rule = context.plan.health[index]
            if now - start >= rule.after:
                message = f"{name} {rule.says} {'during' if loaded else 'between'} jobs: `{rule.expression}` is true."
                self._found[name] = HealthFinding(name, index, message, loaded or not rule.only_under_load)
                context.state.health.append(self._found[name])
                context.say(f"{name} {rule.says}")
                return True
        return False

    def _fired(self, node: Object) -> tuple[str, bool, list[int]]:
        """Its name, whether it is another machine, and its rules that fire. Runs only when a node has changed."""
        name, rules = node["metadata"]["name"], self._context.plan.health
        if name not in self._gpus:
            if name not in self._known and read_node(node, self._context.catalog).has_gpu:
                self._joined.add(name)
            return name, False, []
        uid = node["metadata"]["uid"]
        replaced = self._context.plan.identities.get(name, {}).get("uid", uid) != uid
        facts = {"gpus": self._gpus[name], "cordoned": name in self._cordoned}
        try:
            return name, replaced, [index for index, rule in enumerate(rules) if fires(rule, node, facts)]
        except ReadinessError as error:
            raise SetupError(
                f"certify_node_health, on {name}: {error} Test for what may be absent, with `in` or has()."
            ) from None
