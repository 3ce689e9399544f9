"""Holds Node objects against the health rules."""

from __future__ import annotations

import functools
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .... import cel
from ....errors import ReadinessError

_DEFAULTS: dict[str, dict[str, Any]] = {
    "metadata": {"labels": {}, "annotations": {}},
    "spec": {"taints": [], "unschedulable": False},
    "status": {"conditions": [], "addresses": [], "capacity": {}, "allocatable": {}},
}
_OPEN_MAPS = ("labels", "annotations", "capacity", "allocatable")  # their keys are data, not field names


@dataclass(frozen=True)
class HealthRule:
    says: str  # reads on from the node's name
    expression: str
    after: float
    only_under_load: bool = False
    departure: bool = False


@dataclass(frozen=True)
class HealthFinding:
    node: str
    rule: int  # its position in the plan
    message: str
    blames: bool
    gone: bool = False  # preempted, shut down or deleted
    set_aside: str = ""  # or the reason why no check could be set up on it


def fires(rule: HealthRule, node: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
    """`facts` are further variables, about what the run expects of the node."""
    whole = dict(node) | {part: defaults | (node.get(part) or {}) for part, defaults in _DEFAULTS.items()}
    variables = {**facts, "node": _mentioned(whole, _words(rule.expression))}
    return _evaluate(rule.expression, json.dumps(variables, sort_keys=True))


def widespread(findings: Sequence[HealthFinding], nodes: int) -> set[int]:
    """Rules that fired on most of the nodes. That points at the cluster, and blames none of them."""
    hit: dict[int, set[str]] = defaultdict(set)
    for finding in (finding for finding in findings if not (finding.gone or finding.set_aside)):
        hit[finding.rule].add(finding.node)
    return {rule for rule, names in hit.items() if len(names) > max(1, nodes / 2)}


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
