"""Which nodes a document is about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import PrivateAttr, model_validator

from .model import LabelKey, LabelValue, Model, NodeName


class LabelRequirement(Model):
    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[LabelValue] = []

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError(f"operator {self.operator} {'takes no' if self.values else 'needs'} values")
        return self

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class TaintSelector(Model):
    key: LabelKey
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""

    def matches(self, taint: Mapping[str, str]) -> bool:
        return (
            taint["key"] == self.key and self.value in ("", taint.get("value")) and self.effect in ("", taint["effect"])
        )


class Target(Model):
    node_selector: dict[LabelKey, LabelValue] = {}
    match_expressions: list[LabelRequirement] = []
    node_names: list[NodeName] = []
    taint_selectors: list[TaintSelector] = []

    _only: frozenset[str] | None = PrivateAttr(None)
    _also: frozenset[str] = PrivateAttr(frozenset())

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.node_names)

    def narrowed(self, only: Iterable[str], also: Iterable[str]) -> Target:
        """Those of its nodes that are among `only`, and the nodes `also` whether they match or not."""
        kept = frozenset(only)
        narrow = self.model_copy(update={"node_names": [name for name in self.node_names if name in kept]})
        narrow._only, narrow._also = kept & self._names if self._names else kept, frozenset(also)
        return narrow

    def includes(self, name: str) -> bool:
        """Return whether the names alone select that node."""
        named = (self._names or None) if self._only is None else self._only
        return name in self._also or named is None or name in named

    def matches(self, node: Mapping[str, Any]) -> bool:
        if node["metadata"]["name"] in self._also:
            return True
        labels = node["metadata"].get("labels") or {}
        taints = (node.get("spec") or {}).get("taints") or []
        return (
            self.includes(node["metadata"]["name"])
            and all(labels.get(key) == value for key, value in self.node_selector.items())
            and all(requirement.matches(labels) for requirement in self.match_expressions)
            and all(any(map(selector.matches, taints)) for selector in self.taint_selectors)
        )
