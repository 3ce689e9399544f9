"""Carries a decision out on the nodes."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ....errors import ReadinessError, some
from ....model import drift
from ....units import format_time
from ....verdicts.outcome import Outcome
from ..api.client import Client, Object, in_parallel, path
from ..api.editing import evict_from, update
from ..fleet.identity import identity_of
from . import node_marks as marks


@dataclass(frozen=True)
class NodeUpdater:
    client: Client
    outcome: Outcome

    def quarantine(self, reasons: dict[str, str]) -> bool:
        changed = self._edit(reasons, lambda name, node: marks.quarantine(node, reasons[name], self._run))
        for name in changed:
            self._record(name, "Warning", "Quarantined", reasons[name])
        return bool(changed)

    def revoke(self, names: list[str]) -> bool:
        return bool(self._edit(names, lambda _, node: marks.revoke(node)))

    def release(self, names: list[str], until: float, sealed: Mapping[str, str]) -> None:
        repaired, suite = self.outcome.plan.quarantined, self.outcome.plan.suite

        def release_unless_doubted(name: str, node: Object) -> None:
            if marks.quarantine_of(node) not in (None, repaired.get(name)):
                raise ReadinessError(f"{name} was put in quarantine just now, and stays there. Run this again.")
            marks.release(node, format_time(until), self._run, self.outcome.started, sealed.get(name, ""), suite)

        for name in self._edit(names, release_unless_doubted):
            if name in repaired:
                self._record(name, "Normal", "Recertified", f"It passed run {self.outcome.run_id}.")

    def drain(self, names: set[str], seconds: float) -> None:
        give_up_at = time.monotonic() + seconds
        while staying := evict_from(self.client, names):
            if time.monotonic() > give_up_at:
                raise ReadinessError(
                    f"{some(sorted(names))} are in quarantine, but not drained: {some(staying)}. "
                    "Put that right or raise handoff_drain_timeout, and run again."
                )
            time.sleep(1)

    @property
    def _run(self) -> str:
        return f"{self.outcome.plan.namespace}/{self.outcome.plan.name} ({self.outcome.run_id})"

    def _edit(self, names: Iterable[str], edit: Callable[[str, Object], None]) -> list[str]:
        def one(name: str) -> bool:
            def if_same(node: Object) -> None:
                if drift.replaced(self.outcome.plan.identities.get(name, {}), identity_of(node)):
                    raise ReadinessError(f"{name} was replaced just now, and is left as it is. Run this again.")
                edit(name, node)

            return update(self.client, path("nodes", name=name), if_same)

        listed = list(names)
        return [name for name, changed in zip(listed, in_parallel(one, listed), strict=True) if changed]

    def _record(self, node: str, kind: str, reason: str, message: str) -> None:
        """Where `kubectl describe node` looks."""
        now, uid = format_time(time.time()), self.outcome.plan.identities.get(node, {}).get("uid")
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{node[:200].rstrip('.-')}.{secrets.token_hex(8)}", "namespace": "default"},
            "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid},
            "source": {"component": "readiness.gpu"},
        }
        told = {"type": kind, "reason": reason, "message": marks.shortened(message)}
        self.client.ensure(event | told | {"count": 1, "firstTimestamp": now, "lastTimestamp": now})
