"""Chart values: the user's over the role's, and the tolerations that neither may lose."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.editing import update
from ..schedulers.kubernetes.fleet.nodes import QUARANTINED_TAINT, UNCERTIFIED_TAINT
from .objects import CONTROL_PLANE_ROLE, full_name, url_of
from .step import Step


def toleration(key: str) -> Object:
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"}


CONTROL_PLANE = toleration(CONTROL_PLANE_ROLE)
GPU = toleration("nvidia.com/gpu")
UNCERTIFIED = toleration(UNCERTIFIED_TAINT)
# A quarantined node keeps its drivers, or it could never be certified again.
ON_EVERY_NODE = [UNCERTIFIED, toleration(QUARANTINED_TAINT)]


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> Object:
    """As Helm merges: mappings key by key, anything else whole."""
    result = copy.deepcopy(dict(base))
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else copy.deepcopy(value)
    return result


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


def tolerate(step: Step, found: Iterable[tuple[str, Object]]) -> None:
    """For workloads whose charts have no value for tolerations."""

    def add(workload: Object) -> None:
        pod = workload["spec"]["template"]["spec"]
        pod["tolerations"] = [*pod.get("tolerations", []), UNCERTIFIED]

    for resource, workload in found:
        tolerated = any(
            each.get("key", UNCERTIFIED_TAINT) == UNCERTIFIED_TAINT and each.get("effect", "NoSchedule") == "NoSchedule"
            for each in workload["spec"]["template"]["spec"].get("tolerations", [])
        )
        if not tolerated and step.change(f"let {resource[:-1]} {full_name(workload)} tolerate {UNCERTIFIED_TAINT}"):
            update(step.client, url_of(resource, workload), add)
