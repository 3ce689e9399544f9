"""The taints, cordon, label and annotations by which a Node object says where it stands."""

from __future__ import annotations

import json
from dataclasses import replace

from ....model.job import Object
from ....model.nodes import Node
from ....model.standing import Standing, is_after
from ..fleet.nodes import QUARANTINE_RECORD
from ..taints import QUARANTINED_TAINT, UNCERTIFIED_TAINT

CERTIFIED = "readiness.gpu/certified"
CERTIFIED_UNTIL = "readiness.gpu/certified-until"
CERTIFIED_SUITE = "readiness.gpu/certified-suite"
REASON = "readiness.gpu/quarantine-reason"
CERTIFICATION = "readiness.gpu/certification"
_MANAGER = "readiness.gpu"  # the API server takes it from our User-Agent
_LONGEST_REASON = 1000  # an Event holds no more


def standing_of(raw: Object, node: Node, now: float) -> Standing:
    annotations, (since, sealed) = _annotations(raw), _certification(raw)
    labelled = (raw["metadata"].get("labels") or {}).get(CERTIFIED) == "true"
    tainted = any(taint["key"] in (UNCERTIFIED_TAINT, QUARANTINED_TAINT) for taint in _taints(raw))
    until = annotations.get(CERTIFIED_UNTIL, "")
    try:
        run = str(json.loads(annotations[QUARANTINE_RECORD if node.quarantined else CERTIFICATION])["run"])
    except (KeyError, ValueError, TypeError):
        run = None
    return replace(
        Standing.of(node),
        gated=any(taint["key"] == UNCERTIFIED_TAINT for taint in _taints(raw)),
        labelled=labelled,
        released=labelled and not tainted and is_after(until, now),
        until=until,
        certified_since=since,
        sealed=sealed,
        suite=annotations.get(CERTIFIED_SUITE),
        quarantine_reason=annotations.get(REASON) if node.quarantined else None,
        marked_by=run,
    )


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
