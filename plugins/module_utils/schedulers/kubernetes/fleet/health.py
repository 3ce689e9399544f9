"""Holds Node objects against the health rules."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

from .... import cel
from ....errors import ReadinessError
from ....model.health import HealthRule

_DEFAULTS: dict[str, dict[str, Any]] = {
    "metadata": {"labels": {}, "annotations": {}},
    "spec": {"taints": [], "unschedulable": False},
    "status": {"conditions": [], "addresses": [], "capacity": {}, "allocatable": {}},
}
_OPEN_MAPS = ("labels", "annotations", "capacity", "allocatable")  # their keys are data, not field names


def own_health_rule(expression: str) -> HealthRule:
    return HealthRule("was found unhealthy", expression, 5.0)


def fires(rule: HealthRule, node: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
    """`facts` are further variables, about what the run expects of the node."""
    whole = dict(node) | {part: defaults | (node.get(part) or {}) for part, defaults in _DEFAULTS.items()}
    variables = {**facts, "node": _mentioned(whole, _words(rule.expression))}
    return _evaluate(rule.expression, json.dumps(variables, sort_keys=True))


@functools.lru_cache(maxsize=64)
def _words(expression: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", expression))


def _mentioned(value: Any, words: frozenset[str]) -> Any:
    """Drops the fields that an expression never names. CEL is slow, and what is left is the same on most nodes."""
    if isinstance(value, list):
        return [_mentioned(item, words) for item in value]
    if isinstance(value, dict):
        return {k: item if k in _OPEN_MAPS else _mentioned(item, words) for k, item in value.items() if k in words}
    return value


@functools.lru_cache(maxsize=1024)
def _evaluate(expression: str, variables: str) -> bool:
    result = cel.evaluate(expression, json.loads(variables))
    if not isinstance(result, bool):
        raise ReadinessError(f"CEL expression '{expression}' does not give true or false.")
    return result
