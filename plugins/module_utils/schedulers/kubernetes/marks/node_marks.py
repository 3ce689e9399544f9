"""The taints, cordon, label and annotations by which a Node object says where it stands."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Literal

from ....model.state import Failure
from ....units import parse_time
from ..fleet.identity import Identity
from ..fleet.nodes import QUARANTINE_RECORD, QUARANTINED_TAINT, UNCERTIFIED_TAINT, Node

Object = dict[str, Any]
State = Literal["released", "expiring", "expired", "doubted", "quarantined", "uncertified"]
CERTIFIED = "readiness.gpu/certified"
CERTIFIED_UNTIL = "readiness.gpu/certified-until"
CERTIFIED_SUITE = "readiness.gpu/certified-suite"
REASON = "readiness.gpu/quarantine-reason"
CERTIFICATION = "readiness.gpu/certification"
_MANAGER = "readiness.gpu"  # the API server takes it from our User-Agent
_LONGEST_REASON = 1000  # an Event holds no more


@dataclass(frozen=True)
class Standing:
    """A node as it is now."""

    identity: Identity
    has_gpu: bool = True
    ready: bool = True
    cordoned: bool = False
    quarantined: bool = False
    quarantine: str = ""  # its record
    gpus: int = 0
    labelled: bool = False  # as certified, whether or not that still holds
    released: bool = False
    until: str = ""
    certified_since: float = 0  # when the run began that it was released on
    sealed: str = ""  # what a certificate says of it, signed
    covered: bool = True  # False: a certificate is to be signed, and nothing that its key signed speaks for the node
    failure: Failure | None = None  # its latest

    @classmethod
    def of(cls, raw: Object, node: Node, now: float, failure: Failure | None = None) -> Standing:
        """A mark that has expired, or that is older than a failure, counts as absent."""
        labelled = (raw["metadata"].get("labels") or {}).get(CERTIFIED) == "true"
        tainted = any(taint["key"] in (UNCERTIFIED_TAINT, QUARANTINED_TAINT) for taint in _taints(raw))
        until, (since, sealed) = _annotations(raw).get(CERTIFIED_UNTIL, ""), _certification(raw)
        holds = labelled and not tainted and _is_after(until, now) and not (failure and failure.at > since)
        return cls(
            identity=node.identity,
            has_gpu=node.has_gpu,
            ready=bool(node.ready),
            cordoned=node.cordoned,
            quarantined=node.quarantined,
            quarantine=node.quarantine,
            gpus=node.gpus_installed,
            labelled=labelled,
            released=holds,
            until=until,
            certified_since=since,
            sealed=sealed,
            failure=failure,
        )

    def state(self, now: float, notice: float) -> State:
        """A release is expiring once it has `notice` seconds left, or less."""
        if self.quarantined:
            return "quarantined"
        if self.released:
            return "released" if _is_after(self.until, now + notice) else "expiring"
        if not self.labelled:
            return "uncertified"
        return "doubted" if _is_after(self.until, now) else "expired"


def _is_after(until: str, now: float) -> bool:
    try:
        return parse_time(until) > now
    except ValueError:
        return False


def _certification(node: Object) -> tuple[float, str]:
    try:
        record = json.loads(_annotations(node)[CERTIFICATION])
        return float(record["started"]), json.dumps(record["sealed"]) if record.get("sealed") else ""
    except (KeyError, ValueError, TypeError):
        return 0, ""


def quarantine(node: Object, reason: str, run: str) -> None:
    """Records whether the cordon is ours, so that a release gives back only what was taken."""
    ours = _cordon_is_ours(node) or not node["spec"].get("unschedulable")
    if all(taint["key"] != QUARANTINED_TAINT for taint in _taints(node)):
        node["spec"]["taints"] = [*_taints(node), {"key": QUARANTINED_TAINT, "effect": "NoSchedule"}]
    node["spec"]["unschedulable"] = True
    record = json.dumps({"formatVersion": 1, "run": run, "cordoned": ours})
    node["metadata"].setdefault("annotations", {}).update({REASON: shortened(reason), QUARANTINE_RECORD: record})
    revoke(node)


def release(node: Object, until: str, run: str, started: float, sealed: str = "", suite: str = "") -> None:
    if _cordon_is_ours(node):
        node["spec"].pop("unschedulable", None)
    node["spec"]["taints"] = [t for t in _taints(node) if t["key"] not in (UNCERTIFIED_TAINT, QUARANTINED_TAINT)]
    outdated = (REASON, QUARANTINE_RECORD, CERTIFIED_SUITE)
    kept = {key: value for key, value in _annotations(node).items() if key not in outdated}
    kept |= {CERTIFIED_SUITE: suite} if suite else {}
    record = {"formatVersion": 1, "run": run, "started": started} | ({"sealed": json.loads(sealed)} if sealed else {})
    node["metadata"]["annotations"] = kept | {CERTIFIED_UNTIL: until, CERTIFICATION: json.dumps(record)}
    node["metadata"].setdefault("labels", {})[CERTIFIED] = "true"


def revoke(node: Object) -> None:
    (node["metadata"].get("labels") or {}).pop(CERTIFIED, None)
    for name in (CERTIFIED_UNTIL, CERTIFIED_SUITE, CERTIFICATION):
        _annotations(node).pop(name, None)


def described(node: Object) -> dict[str, str | None]:
    """What the marks say for people: until when, by which suite and run, and why it is in quarantine."""
    annotations, quarantined = _annotations(node), quarantine_of(node) is not None
    try:
        run = str(json.loads(annotations[QUARANTINE_RECORD if quarantined else CERTIFICATION])["run"])
    except (KeyError, ValueError, TypeError):
        run = None
    return {
        "certified_until": annotations.get(CERTIFIED_UNTIL),
        "certified_suite": annotations.get(CERTIFIED_SUITE),
        "quarantine_reason": annotations.get(REASON) if quarantined else None,
        "marked_by": run,
    }


def quarantine_of(node: Object) -> str | None:
    """Its record, or None if the node is not in quarantine."""
    tainted = any(taint["key"] == QUARANTINED_TAINT for taint in _taints(node))
    return _annotations(node).get(QUARANTINE_RECORD, "") if tainted else None


def shortened(reason: str) -> str:
    data = reason.encode(errors="backslashreplace")
    return data[:_LONGEST_REASON].decode(errors="ignore") + "..." * (len(data) > _LONGEST_REASON)


def _cordon_is_ours(node: Object) -> bool:
    """Someone who lifted our cordon and set their own shows as the field's manager."""
    try:
        recorded = json.loads(_annotations(node)[QUARANTINE_RECORD])["cordoned"] is True
    except (KeyError, ValueError, TypeError):
        return False
    return recorded and not any(
        entry.get("manager") != _MANAGER and "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
        for entry in node["metadata"].get("managedFields") or []
    )


def _taints(node: Object) -> list[Object]:
    return (node.get("spec") or {}).get("taints") or []


def _annotations(node: Object) -> dict[str, str]:
    return node["metadata"].get("annotations") or {}
