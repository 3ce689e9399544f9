"""Chart values: the user's over the role's, and the tolerations that neither may lose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.module_utils.common.dict_transformations import dict_merge

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.taints import QUARANTINED_TAINT, UNCERTIFIED_TAINT
from .objects import CONTROL_PLANE_ROLE, reference
from .placement import untolerated


def toleration(key: str) -> Object:
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"}


CONTROL_PLANE = toleration(CONTROL_PLANE_ROLE)
GPU = toleration("nvidia.com/gpu")
UNCERTIFIED = toleration(UNCERTIFIED_TAINT)
# A quarantined node keeps its drivers, or it could never be certified again.
ON_EVERY_NODE = [UNCERTIFIED, toleration(QUARANTINED_TAINT)]


def merged(base: Object, over: Object) -> Object:
    """Merge as Helm does: mappings key by key, and anything else whole."""
    return dict(dict_merge(base, over))


def at(values: Mapping[str, Any], path: str, default: Any = None) -> Any:
    found: Any = values
    for key in path.split("."):
        if not isinstance(found, Mapping) or found.get(key) is None:
            return default
        found = found[key]
    return found


def nested(flat: Mapping[str, Any]) -> Object:
    """{"a.b": 1} as {"a": {"b": 1}}."""
    result: Object = {}
    for path, value in flat.items():
        for key in reversed(path.split(".")):
            value = {key: value}
        result = merged(result, value)
    return result


def including(values: Object, required: Mapping[str, list[Object]]) -> Object:
    """Adds to the lists at those paths whatever they lack."""
    for path, items in required.items():
        present = at(values, path, [])
        if not isinstance(present, list):
            raise ReadinessError(f"The chart value {path} must be a list.")
        values = merged(values, nested({path: present + [item for item in items if item not in present]}))
    return values


def toleration_patches(found: Iterable[tuple[str, Object]]) -> list[Object]:
    """Return a patch for each workload that the uncertified taint keeps off. Their charts have no value for it."""
    patches = []
    for resource, workload in found:
        present = at(workload, "spec.template.spec.tolerations", [])
        if untolerated({"spec": {"taints": [{"key": UNCERTIFIED_TAINT, "effect": "NoSchedule"}]}}, present):
            kind = resource[:-1].capitalize().replace("set", "Set")
            patch = nested({"spec.template.spec.tolerations": [*present, UNCERTIFIED]})
            patches.append(reference(workload | {"apiVersion": "apps/v1", "kind": kind}) | patch)
    return patches
