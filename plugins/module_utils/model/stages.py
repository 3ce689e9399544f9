"""What the search for faulty nodes adds to a plan: its settings, and the place of its trials."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..search.findings import Purpose
from ..search.trials import SCREENING_ROUNDS

TRIAL_SECONDS = 10  # of load, in a short job of the search


@dataclass(frozen=True)
class Search:
    """How a check's failures are traced to nodes."""

    diagnose: bool = False  # every node is tried, even if an earlier check has done so
    smallest_group: int = 2  # where bisection stops halving
    racks: dict[str, str] = field(default_factory=dict)  # if they are not the plan's
    nvlink_domains: bool = False  # within a rack, traffic goes over NVLink
    rounds: int = SCREENING_ROUNDS  # in which every node is measured
    node_tolerance: float | None = None  # certify_tolerance, if the user has set it


@dataclass(frozen=True)
class Stage:
    """Marks a check that serves another. Those of one round run side by side."""

    parent: int
    round: int  # 0 for the pilot
    purpose: Purpose
    nvlink: bool = True
    own_shape: bool = False  # its jobs are like the parent's, and so are held to the same limits
