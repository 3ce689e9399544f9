"""The rules by which a node counts as unhealthy during a run, and what they found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class HealthRule:
    says: str  # reads on from the node's name
    expression: str  # in CEL; empty if the scheduler itself says when the rule holds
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


def widespread(findings: Sequence[HealthFinding], nodes: int) -> set[int]:
    """Rules that fired on most of the nodes. That points at the cluster, and blames none of them."""
    hit: dict[int, set[str]] = defaultdict(set)
    for finding in (finding for finding in findings if not (finding.gone or finding.set_aside)):
        hit[finding.rule].add(finding.node)
    return {rule for rule, names in hit.items() if len(names) > max(1, nodes / 2)}
