"""Whether a pod may run on a node, by the scheduler's rules for taints and node affinity."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..model.job import Object
from .objects import labels_of, name_of


def untolerated(node: Object, tolerations: Sequence[Object]) -> list[str]:
    """The keys of the taints that keep such a pod off the node."""
    return [
        taint["key"]
        for taint in node["spec"].get("taints") or []
        if taint.get("effect") != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in tolerations)
    ]


def matches(node: Object, affinity: Object) -> bool:
    terms = (affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}).get("nodeSelectorTerms")
    return terms is None or any(
        all(_holds(each, labels_of(node)) for each in term.get("matchExpressions", []))
        and all(_holds(each, {"metadata.name": name_of(node)}) for each in term.get("matchFields", []))
        for term in terms
        if term
    )


def _tolerates(toleration: Object, taint: Object) -> bool:
    return (
        toleration.get("key") in (None, "", taint["key"])
        and toleration.get("effect") in (None, "", taint.get("effect"))
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )


def _holds(requirement: Object, labels: Mapping[str, str]) -> bool:
    value, operator, values = (
        labels.get(requirement["key"]),
        str(requirement["operator"]),
        requirement.get("values", []),
    )
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if value is None or not value.removeprefix("-").isdecimal():
        return False
    return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
