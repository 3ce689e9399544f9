"""Learns from the fleet's own jobs what full speed is, how much it varies, and what is therefore slow."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..reasons import THRESHOLD_VIOLATION
from .trials import Case, Observation

_WIDEST_GAP = 0.45  # no noise excuses more
_FEWEST_FOR_NOISE = 20  # changes; among fewer, two slow nodes would pass for noise
# The lower quartile of the distance between two normal samples, in standard deviations.
_QUARTILE_OF_DISTANCE = 0.4506
_WEAK_DEVIATIONS, _SLOW_DEVIATIONS = 3.0, 4.5
_MARGIN = 0.015
_LEAST_STEP, _STEP_DEVIATIONS = 0.03, 3.0


@dataclass(frozen=True)
class Speeds:
    unit: str
    full: float = 0
    noise: float = 0  # a standard deviation, as a share of full speed
    least_full: float = 0  # a job at or above this counts as one at full speed
    weak: float = 0  # a node that is never at full speed, and usually below this, is at fault
    slow: float = 0  # a job below this has failed

    def at_full_speed(self, job: Observation) -> bool:
        return bool(job.passed) and (job.speed is None or job.speed >= self.least_full)

    def tolerable(self, job: Observation) -> bool:
        return bool(job.passed) and (job.speed is None or job.speed >= self.slow)

    def says(self, job: Observation) -> str:
        """Why the job fell short."""
        if not job.passed or not job.speed:
            return job.says
        return (
            f"It reached {job.speed:.4g} {self.unit}, {1 - job.speed / self.full:.0%} below the "
            f"{self.full:.4g} {self.unit} of like jobs."
        )

    @staticmethod
    def reason(job: Observation) -> str:
        return THRESHOLD_VIOLATION if job.passed else job.reason

    @property
    def least_slowdown(self) -> float | None:
        """Of a node whose every job would fall short, in spite of the noise."""
        if self.weak <= 0:
            return None
        return max(1 - self.least_full / self.full + _WEAK_DEVIATIONS * self.noise, 1 - self.weak / self.full)

    def step_among(self, speeds: Iterable[float]) -> float | None:
        """A speed that parts two steady levels, if the speeds have them."""
        ordered = sorted(speeds)
        place = max(range(2, len(ordered) - 1), key=lambda each: ordered[each] - ordered[each - 1], default=0)
        if not place:
            return None
        low, high = ordered[:place], ordered[place:]
        spread = max(statistics.pstdev(low), statistics.pstdev(high))
        is_step = high[0] - low[-1] > max(_LEAST_STEP * self.full, _STEP_DEVIATIONS * spread)
        return (low[-1] + high[0]) / 2 if is_step else None


def learn_speeds(case: Case, jobs_by_node: Mapping[str, Sequence[Observation]]) -> Speeds:
    """Each node has one vote, and one speed for each company, because suspects are tried again and again."""
    by_company = ({job.nodes: job.speed for job in jobs if job.passed and job.speed} for jobs in jobs_by_node.values())
    by_node = [list(speeds.values()) for speeds in by_company if speeds]
    if not by_node:
        return Speeds(case.unit)
    # Faults only slow things down, so full speed comes from the fast side.
    bests = sorted(map(max, by_node))
    top = bests[len(bests) * 3 // 4]
    full = statistics.median_high([best for best in bests if best >= top * (1 - min(case.tolerance, _WIDEST_GAP))])
    noise = _noise(by_node, full)
    slow = full * (1 - _gap(case.tolerance, _SLOW_DEVIATIONS * noise))
    usual = _lowest_usual_speed(by_node, slow, full)
    # The margin keeps one lucky job from clearing a weak node.
    margin = min(_MARGIN, case.node_tolerance / 3)
    least_full = usual * (1 - _gap(case.node_tolerance - margin, _WEAK_DEVIATIONS * noise))
    return Speeds(case.unit, full, noise, max(least_full, slow), max(usual * (1 - case.node_tolerance), slow), slow)


def _gap(tolerance: float, spread: float) -> float:
    return max(tolerance, min(spread, _WIDEST_GAP))


def _noise(by_node: Sequence[Sequence[float]], full: float) -> float:
    """From the lower quartile of the changes in a node's speed, which faults and steady levels leave alone."""
    least = full * (1 - _WIDEST_GAP)
    changes = sorted([abs(a - b) for speeds in by_node for a, b in pairwise(speeds) if a > least and b > least])
    return changes[len(changes) // 4] / _QUARTILE_OF_DISTANCE / full if len(changes) >= _FEWEST_FOR_NOISE else 0


def _lowest_usual_speed(by_node: Sequence[Sequence[float]], slow: float, full: float) -> float:
    """A tolerable speed at which a quarter of the nodes, and two or more, usually run is the fabric's own."""
    usual = []
    for speeds in by_node:
        tolerable = sorted([speed for speed in speeds if speed >= slow])
        if len(tolerable) > 1:
            usual.append(tolerable[len(tolerable) // 2])
    rank = max(2, len(by_node) // 4)
    return sorted(usual)[rank - 1] if len(usual) > rank else full
