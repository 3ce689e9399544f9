"""What the search is given, and the jobs that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .findings import Purpose

Nodes = tuple[str, ...]
TOLERANCE, NODE_TOLERANCE = 0.15, 0.05
SCREENING_ROUNDS = 3


@dataclass(frozen=True)
class Trial:
    """One job. Its subjects are in question, and its partners are believed to be good."""

    purpose: Purpose
    subjects: Nodes
    partners: Nodes = ()
    nvlink: bool = True  # False: multi-node NVLink is turned off

    @property
    def nodes(self) -> Nodes:
        return self.subjects + self.partners


@dataclass(frozen=True)
class Observation:
    trial: Trial
    passed: bool | None  # by its own limits; None if it proved nothing
    speed: float | None = None
    reason: str = ""
    says: str = ""
    corrupt: bool = False  # wrong values, which no later pass makes good
    nics: frozenset[str] = frozenset()  # those that it points at
    leads: tuple[tuple[str, str], ...] = ()  # a node, and what to say in place of `says` if that node is convicted

    @cached_property
    def nodes(self) -> Nodes:
        """Sorted, so that repeats of a job are equal."""
        return tuple(sorted(self.trial.nodes))


@dataclass(frozen=True)
class Case:
    """One check whose own jobs have ended."""

    nodes: Sequence[str]  # all that can be used
    own: Sequence[Observation]  # the check's own jobs
    unproven: frozenset[str]  # nodes with a job that did not pass
    regroup: Callable[[Sequence[str]], Sequence[Sequence[str]]]  # the check's own groups, over these nodes
    racks: Mapping[str, str] = field(default_factory=dict)  # by label
    size: int = 2  # the fewest nodes on which a failure can show
    step: int = 1  # a job's size is a multiple of this
    alone: bool = True  # a node can run the workload by itself
    nvlink_domains: bool = False  # within a rack, traffic goes over NVLink
    within_racks: bool = False  # the check's jobs never leave a rack, so racks may share no network
    unit: str = "GB/s"  # of speeds
    tolerance: float = TOLERANCE  # a job that is slower than full speed by more than this has failed
    node_tolerance: float = NODE_TOLERANCE  # a node that is always slower than its peers by more than this has failed
    hints: frozenset[str] = frozenset()  # nodes that a log points at; they are only tested first
    smallest_group: int = 2  # where bisection stops halving
    screen: bool = False  # measure every node, even if nothing failed
    rounds: int = SCREENING_ROUNDS  # in which every node is measured

    @cached_property
    def failures(self) -> list[Observation]:
        return [each for each in self.own if each.passed is False]

    def rack(self, node: str) -> str:
        return self.racks.get(node, "")

    def racks_of(self, nodes: Iterable[str]) -> set[str]:
        return set(map(self.rack, nodes))


def grouped(nodes: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for node in nodes:
        found.setdefault(key(node), []).append(node)
    return found
