"""The handoff role's variables, without their prefix."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from ..errors import ReadinessError
from ..units import parse_duration
from .model import Duration, Model, Namespace, Positive, validate

_SHORTEST_TOKEN = 600  # that the API server grants


class Policy(Model):
    model_config = ConfigDict(alias_generator=lambda name: f"handoff_{name}")

    min_nodes: Positive | None = None
    max_quarantine_share: Annotated[float, Field(ge=0, le=1)] = 0.25
    allow_simulated: bool = False
    release: bool = True
    recertify: bool = False
    rounds: Positive = 3
    run: str = ""
    max_age: Duration = "24h"
    drain: bool = False
    drain_timeout: Duration = "10m"
    replace_tasks: str = ""
    tenant_kubeconfig: str = ""
    tenant_lifetime: Duration = "24h"
    tenant_role: str = ""
    tenant_namespace: Namespace | None = None
    tenant_server: str = ""

    def most_quarantined(self, nodes: int) -> int:
        return max(1, math.floor(round(self.max_quarantine_share * nodes, 6)))


def read_policy(given: Mapping[str, Any]) -> Policy:
    policy = validate(Policy, {name: value for name, value in given.items() if value != ""}, "The handoff settings")
    if parse_duration(policy.tenant_lifetime) < _SHORTEST_TOKEN:
        raise ReadinessError("handoff_tenant_lifetime should be 10m or more: Kubernetes issues no shorter token.")
    if policy.tenant_role and policy.tenant_namespace:
        raise ReadinessError("handoff_tenant_role holds in every namespace, so handoff_tenant_namespace has no use.")
    if policy.run and policy.recertify:
        raise ReadinessError("handoff_run acts on a finished run, and handoff_recertify starts one. Remove either.")
    return policy
