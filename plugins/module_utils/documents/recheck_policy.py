"""The recheck role's variables, without their prefix."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from .handoff_policy import Policy
from .model import Duration, Model, validate

_FEWEST_NODES = 2  # a check of the network takes that many


class RecheckPolicy(Model):
    model_config = ConfigDict(alias_generator=lambda name: f"recheck_{name}")

    max_share: Annotated[float, Field(gt=0, le=1)] = 0.1
    min_age: Duration | None = None
    max_quarantine_share: Annotated[float, Field(ge=0, le=1)] = 0.25
    allow_simulated: bool = False

    def most_nodes(self, fleet: int) -> int:
        return max(_FEWEST_NODES, math.floor(round(self.max_share * fleet, 6)))

    @property
    def for_handoff(self) -> Policy:
        """One round, in which any node that is proven is released again."""
        shared = {"max_quarantine_share": self.max_quarantine_share, "allow_simulated": self.allow_simulated}
        return Policy().model_copy(update=shared | {"min_nodes": 1, "rounds": 1})


def read_recheck_policy(given: Mapping[str, Any]) -> RecheckPolicy:
    stated = {name: value for name, value in given.items() if value != ""}
    return validate(RecheckPolicy, stated, "The recheck settings")
