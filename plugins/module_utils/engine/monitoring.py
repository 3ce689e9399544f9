"""Watches the nodes' health while the checks run."""

from __future__ import annotations

import time
from collections.abc import Sequence, Set

from ..errors import some
from ..model.health import HealthFinding
from ..model.plan import Amendment
from ..model.results import Ending
from ..reasons import BUSY
from ..schedulers.base import Jobs, Sighting, Task, Waiting, ending_of
from ..schedulers.run import RunContext


class Monitoring:
    def __init__(self, context: RunContext, jobs: Jobs) -> None:
        self._context, self._jobs = context, jobs
        self._noted: set[str] = set()

    def step(self, loaded: Set[str]) -> None:
        """`loaded` nodes are in a job."""
        state, rules, now = self._context.state, self._context.plan.health, time.time()
        for name, why in sorted(self._jobs.wanted_nodes().items()) if self._context.plan.yields else ():
            self._context.set_aside(name, BUSY, f"The recheck gave way. {why}")
        seen, found = self._jobs.read_nodes(), {finding.node: finding for finding in state.health}
        before, state.unwell_since = state.unwell_since, {}
        if joined := sorted(set(seen.joined) - self._noted):
            self._noted.update(joined)
            note = f"{some(joined)} joined the cluster during the run, and went untested."
            self._context.journal.amend(Amendment(notes=[note]))
        gone = {name: rules[i].says for name, fired in seen.fired.items() for i in fired[::-1] if rules[i].departure}
        for name, how in (gone := gone | dict(seen.gone)).items():
            if name not in found or not (found[name].gone or found[name].set_aside):
                self._record_departure(name, how)
        for name in sorted(seen.fired.keys() - gone.keys() - found.keys()):
            since = {index: before.get(name, {}).get(index, now) for index in seen.fired[name]}
            # After an outage, nodes look lost until they are heard from again.
            if self._jobs.recovering or not self._convict(name, since, now, name in loaded):
                state.unwell_since[name] = since

    def ending(self, nodes: Sequence[str], leader: Task | None) -> Ending | None:
        """Return how a job on these nodes ends, if one of them is unhealthy."""
        finding = next((finding for finding in self._context.state.health if finding.node in nodes), None)
        return ending_of("unhealthy", finding.message, leader) if finding else None

    def overrule(self, seen: Sighting, nodes: Sequence[str]) -> Ending | Waiting:
        """An unhealthy node explains its job's failure, so its partners are not suspected."""
        # A job ends only once all its nodes are settled, or the first to show a common fault would take the blame.
        unwell = self._context.state.unwell_since
        ending = None if seen.succeeded else self.ending(nodes, seen.task(0))
        if (ending or isinstance(seen.state, Ending)) and (node := next((n for n in nodes if n in unwell), None)):
            return Waiting(f"{node} to recover, since it {self._context.plan.health[min(unwell[node])].says}")
        return ending or seen.state

    def _record_departure(self, name: str, how: str) -> None:
        state, message = self._context.state, f"{name} {how} during the run. That says nothing of its hardware."
        others = [finding for finding in state.health if finding.node != name]
        state.health = [*others, HealthFinding(name, -1, message, blames=False, gone=True)]
        self._context.say(f"{name} {how}")

    def _convict(self, name: str, since: dict[int, float], now: float, loaded: bool) -> bool:
        context = self._context
        for index, start in since.items():
            rule = context.plan.health[index]
            if now - start >= rule.after:
                proof = f": `{rule.expression}` is true" if rule.expression else ""
                message = f"{name} {rule.says} {'during' if loaded else 'between'} jobs{proof}."
                context.state.health.append(HealthFinding(name, index, message, loaded or not rule.only_under_load))
                context.say(f"{name} {rule.says}")
                return True
        return False
