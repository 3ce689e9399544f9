"""The Node condition that tells other tools whether a node is certified, and why not."""

from __future__ import annotations

from typing import Literal

from ....model.job import Object
from .node_marks import shortened

CONDITION = "GPUCertified"
Status = Literal["True", "False", "Unknown"]


def set_condition(node: Object, status: Status, reason: str, message: str, now: str) -> None:
    """It leaves the node as it is if the condition already says so."""
    conditions = node.setdefault("status", {}).setdefault("conditions", [])
    old: Object = next((each for each in conditions if each["type"] == CONDITION), {})
    said = {"type": CONDITION, "status": status, "reason": reason, "message": shortened(message)}
    if not said.items() <= old.items():
        since = old.get("lastTransitionTime", now) if old.get("status") == status else now
        times = {"lastHeartbeatTime": now, "lastTransitionTime": since}
        conditions[:] = [*(each for each in conditions if each is not old), said | times]
