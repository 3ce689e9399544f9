"""Two ways to lay one object over another."""

from __future__ import annotations

from typing import Any

# Lists whose items are told apart by a field. Where an item is one of several shapes, the upper replaces it whole.
_MERGED_BY = dict.fromkeys(("containers", "initContainers", "replicatedJobs"), "name")
_REPLACED_BY = dict.fromkeys(("env", "volumes", "resourceClaims", "claims", "imagePullSecrets"), "name") | {
    "volumeMounts": "mountPath"
}
_JOINED = ("tolerations", "add", "envFrom")


def merge_patch(base: Any, patch: Any) -> Any:
    """RFC 7386: maps merge, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    lower = base if isinstance(base, dict) else {}
    merged = lower | {key: merge_patch(lower.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def merge(base: Any, *patches: Any) -> Any:
    """As Kubernetes patches a pod: containers, variables and volumes also merge, by name."""
    for patch in patches:
        base = _merge(base, patch, "")
    return base


def _merge(base: Any, patch: Any, field: str) -> Any:
    if isinstance(patch, dict):
        lower = base if isinstance(base, dict) else {}
        merged = lower | {key: _merge(lower.get(key), value, key) for key, value in patch.items()}
        return {key: value for key, value in merged.items() if value is not None}
    if not isinstance(base, list) or not isinstance(patch, list):
        return patch
    if field in _JOINED:
        return base + [item for item in patch if item not in base]
    key = _MERGED_BY.get(field) or _REPLACED_BY.get(field)
    if not key or not all(isinstance(item, dict) and isinstance(item.get(key), str) for item in base + patch):
        return patch
    items = {item[key]: item for item in base}
    for item in patch:
        items[item[key]] = _merge(items.get(item[key]), item, "") if field in _MERGED_BY else item
    return list(items.values())
