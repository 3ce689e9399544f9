"""Marks as a file in the state folder. By itself that enforces nothing: it tells the next handoff and `inspect`."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...documents.handoff_policy import Policy
from ...errors import ReadinessError
from ...model import drift
from ...model.job import Object
from ...model.nodes import Node
from ...model.standing import Standing, is_after
from ...units import format_time
from ...verdicts.outcome import Outcome
from ..base import Marks
from .fleet import HostFleet
from .marks_file import MARKS, nodes_in, quarantine_record, read_marks
from .state_folder import StateFolder


class FileMarks(Marks):
    def __init__(self, folder: StateFolder, fleet: HostFleet) -> None:
        self._folder, self._fleet = folder, fleet

    def read(self) -> dict[str, Standing]:
        marks, now = read_marks(self._folder), time.time()
        return {node.name: _standing(node, marks.get(node.name, {}), now) for node in self._fleet.read_now()}

    def busy_nodes(self) -> set[str]:
        return self._fleet.busy_nodes()

    def require_rights(self, policy: Policy) -> None:
        idle = {name for name in policy.model_fields_set if getattr(policy, name) != Policy.model_fields[name].default}
        if refused := sorted(name for name in idle if name.startswith(("tenant_", "drain"))):
            raise ReadinessError(f"handoff_{refused[0]} is only for certify_scheduler=kubernetes. Remove it.")

    def quarantine(self, reasons: Mapping[str, str], outcome: Outcome) -> bool:
        marked = {name: {"quarantine": {"run": outcome.title, "reason": reason}} for name, reason in reasons.items()}
        return self._edit(lambda marks: marks.update(marked))

    def revoke(self, names: Sequence[str], outcome: Outcome) -> bool:
        return self._edit(lambda marks: [marks.get(name, {}).pop("certified", None) for name in names])

    def release(self, names: Sequence[str], until: float, sealed: Mapping[str, str], outcome: Outcome) -> None:
        plan = outcome.plan
        shared = {"until": format_time(until), "run": outcome.title, "started": outcome.started, "suite": plan.suite}

        def release_unless_doubted(marks: Object) -> None:
            for name in names:
                if quarantine_record(marks.get(name, {})) not in ("", plan.quarantined.get(name)):
                    raise ReadinessError(f"{name} was put in quarantine just now, and stays there. Run this again.")
                own = {"identity": plan.identities.get(name, {}), "sealed": sealed.get(name, "")}
                marks[name] = {"certified": shared | own}

        self._edit(release_unless_doubted)

    def _edit(self, edit: Callable[[Object], object]) -> bool:
        def edit_nodes(stored: Object) -> None:
            edit(marks := nodes_in(stored))
            stored.update({"formatVersion": 1, "nodes": marks} if marks or stored else {})

        return self._folder.edit_json(MARKS, edit_nodes)


def _standing(node: Node, marks: Object, now: float) -> Standing:
    standing, certified = Standing.of(node), marks.get("certified")
    if quarantine := marks.get("quarantine"):
        return replace(standing, quarantine_reason=quarantine["reason"], marked_by=quarantine["run"])
    if not certified or drift.replaced(certified["identity"], node.identity):
        return standing
    return replace(
        standing,
        labelled=True,
        released=not node.quarantined and is_after(certified["until"], now),
        until=certified["until"],
        certified_since=certified["started"],
        sealed=certified["sealed"],
        suite=certified["suite"] or None,
        marked_by=certified["run"],
    )
