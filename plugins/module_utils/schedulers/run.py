"""What the engine and a scheduler share while a run is driven."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..documents.catalog import Catalog
from ..documents.request import Timeouts
from ..journal.journal import Journal
from ..model.health import HealthFinding
from ..model.job import RunIdentity
from ..model.plan import Plan
from ..model.state import RunState
from ..verdicts.outcome import Outcome


@dataclass
class RunContext:
    journal: Journal
    catalog: Catalog
    timeouts: Timeouts
    checks_drivers: bool
    output_dir: Path
    say: Callable[[str], None]
    check_in: Callable[[], None]  # raises if the playbook has gone
    keep: Callable[[Outcome], object] = lambda _: None  # adds a run that has ended to the history
    changed: threading.Event = field(default_factory=threading.Event)  # set to have the next turn come at once

    @property
    def run(self) -> RunIdentity:
        return self.journal.run

    @property
    def plan(self) -> Plan:
        return self.journal.plan

    @property
    def state(self) -> RunState:
        return self.journal.state

    def set_aside(self, node: str, reason: str, trouble: str) -> None:
        """Go on without the node, and blame it for nothing."""
        if all(finding.node != node for finding in self.state.health):
            self.state.health.append(HealthFinding(node, -1, f"{node} is untested. {trouble}", False, set_aside=reason))
            self.say(self.state.health[-1].message)
