"""What the history says before a run. The plan holds it, so that the verdicts do not change as the history grows."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..documents.baseline import Better


@dataclass(frozen=True)
class Norm:
    """What is usual for measurements of one shape. Its figures are those at level 1."""

    better: Better
    levels: dict[str, float]  # conditions -> the share of level 1 that the fleet reaches under them; oldest first
    parts: dict[str, float]  # part -> what it gave in its first runs
    own_gap: float  # by which a part may fall short of that
    like: float  # what like hardware gives; 0 if too little of it is known
    like_gap: float


@dataclass(frozen=True)
class Offence:
    """An earlier run in which a node was failed."""

    run_id: str
    ended: float
    node: str
    machine: str  # tells the node from one that later takes its name
    parts: list[str]  # that were named as faulty
    message: str
    cleared: bool = False  # it has since passed a long check


@dataclass(frozen=True)
class Past:
    norms: dict[str, Norm] = field(default_factory=dict)  # by shape
    known_nodes: int = 0
    offences: list[Offence] = field(default_factory=list)  # oldest first
    offences_count_from: float = 0  # earlier ones are only listed in tickets
    offender_load: float = 0  # seconds under load that a repeat offender must pass
