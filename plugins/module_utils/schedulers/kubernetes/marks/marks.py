"""Marks on Node objects: taints, a cordon, a label and annotations."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from ....documents.catalog import Catalog
from ....documents.handoff_policy import Policy
from ....errors import ReadinessError, some
from ....model import drift
from ....model.job import Object
from ....model.standing import Standing
from ....parallel import in_parallel
from ....units import format_time
from ....verdicts.outcome import Outcome
from ...base import Marks
from ..api.client import Client, url
from ..api.editing import evict_from, update
from ..api.refusals import ApiError
from ..fleet.identity import identity_of
from ..fleet.nodes import read_node
from ..jobs import preflight
from . import node_marks, tenant
from .condition import CONDITION, Status, set_condition


@dataclass(frozen=True)
class NodeMarks(Marks):
    connect: Callable[[], Client]
    list_nodes: Callable[[], Iterable[Object]]
    catalog: Catalog
    say: Callable[[str], None]

    @property
    def client(self) -> Client:
        return self.connect()

    def read(self) -> dict[str, Standing]:
        now, listed = time.time(), ((raw, read_node(raw, self.catalog)) for raw in self.list_nodes())
        return {node.name: node_marks.standing_of(raw, node, now) for raw, node in listed}

    def busy_nodes(self) -> set[str]:
        return preflight.busy_nodes(self.client)

    def require_rights(self, policy: Policy) -> None:
        client = self.client
        client.get("/version")
        needs = {"": {"nodes": ["update"], "pods": ["list"]}, "default": {"events": ["create"]}}
        needs[""] |= {"pods/eviction": ["create"]} if policy.drain else {}
        if policy.tenant_kubeconfig:
            needs[""] |= tenant.permissions(policy)
            needs["kube-system"] = {"serviceaccounts": ["get", "create"], "serviceaccounts/token": ["create"]}
        if missing := list(filter(None, (preflight.missing_permissions(client, *each) for each in needs.items()))):
            raise ReadinessError(
                f"The credentials are forbidden what a handoff needs ({'; '.join(missing)}). "
                "Grant those permissions, or use other credentials."
            )
        if policy.tenant_kubeconfig:
            tenant.require_room(client, policy)

    def quarantine(self, reasons: Mapping[str, str], outcome: Outcome) -> bool:
        changed = self._edit(
            reasons, outcome, lambda name, raw: node_marks.quarantine(raw, reasons[name], outcome.title)
        )
        self._set_conditions(reasons, "False", "Quarantined")
        for name in changed:
            self._record(name, outcome, "Warning", "Quarantined", reasons[name])
        return bool(changed)

    def revoke(self, names: Sequence[str], outcome: Outcome) -> bool:
        said = "Its certification has expired, or a later run has put it in doubt."
        self._set_conditions(dict.fromkeys(names, said), "Unknown", "NotCertified")
        return bool(self._edit(names, outcome, lambda _, node: node_marks.revoke(node)))

    def release(self, names: Sequence[str], until: float, sealed: Mapping[str, str], outcome: Outcome) -> None:
        repaired, suite = outcome.plan.quarantined, outcome.plan.suite

        def release_unless_doubted(name: str, node: Object) -> None:
            if node_marks.quarantine_of(node) not in (None, repaired.get(name)):
                raise ReadinessError(f"{name} was put in quarantine just now, and stays there. Run this again.")
            node_marks.release(node, format_time(until), outcome.title, outcome.started, sealed.get(name, ""), suite)

        for name in self._edit(names, outcome, release_unless_doubted):
            if name in repaired:
                self._record(name, outcome, "Normal", "Recertified", f"It passed run {outcome.run_id}.")
        stamp = " (simulated)" if outcome.plan.simulated else ""
        said = f"It passed run {outcome.title}{stamp}, and is certified until {format_time(until)}."
        self._set_conditions(dict.fromkeys(names, said), "True", "Passed")

    def admit_tenant(self, policy: Policy) -> Object:
        if not policy.tenant_kubeconfig:
            return {}
        file, expiry = tenant.issue(self.client, policy, self.say)
        self.say(f"Wrote the tenant's kubeconfig to {file}. It expires at {expiry}")
        return {"tenant_kubeconfig": str(file), "tenant_kubeconfig_expires": expiry}

    def evict(self, names: Set[str], seconds: float) -> None:
        give_up_at = time.monotonic() + seconds
        while staying := evict_from(self.client, set(names)):
            if time.monotonic() > give_up_at:
                raise ReadinessError(
                    f"{some(sorted(names))} are in quarantine, but not drained: {some(staying)}. "
                    "Put that right or raise handoff_drain_timeout, and run again."
                )
            time.sleep(1)

    def _edit(self, names: Iterable[str], outcome: Outcome, edit: Callable[[str, Object], None]) -> list[str]:
        def one(name: str) -> bool:
            def if_same(node: Object) -> None:
                if drift.replaced(outcome.plan.identities.get(name, {}), identity_of(node)):
                    raise ReadinessError(f"{name} was replaced just now, and is left as it is. Run this again.")
                edit(name, node)

            return update(self.client, url("nodes", name=name), if_same)

        listed = list(names)
        return [name for name, changed in zip(listed, in_parallel(one, listed), strict=True) if changed]

    def _set_conditions(self, messages: Mapping[str, str], status: Status, reason: str) -> None:
        """The taints and the label are what counts, so credentials that may not write a status only get a warning."""
        now = format_time(time.time())

        def one(name: str) -> None:
            address = f"{url('nodes', name=name)}/status"
            update(self.client, address, lambda node: set_condition(node, status, reason, messages[name], now))

        try:
            in_parallel(one, list(messages))
        except ApiError as error:
            if error.status != 403:
                raise
            self.say(f"The condition {CONDITION} is not set: the credentials may not get and update nodes/status")

    def _record(self, node: str, outcome: Outcome, kind: str, reason: str, message: str) -> None:
        """Where `kubectl describe node` looks."""
        now, uid = format_time(time.time()), outcome.plan.identities.get(node, {}).get("uid")
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{node[:200].rstrip('.-')}.{secrets.token_hex(8)}", "namespace": "default"},
            "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid},
            "source": {"component": "readiness.gpu"},
        }
        told = {"type": kind, "reason": reason, "message": node_marks.shortened(message)}
        self.client.ensure(event | told | {"count": 1, "firstTimestamp": now, "lastTimestamp": now})
