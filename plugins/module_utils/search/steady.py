"""Tells why a node has never reached full speed: its own fault, or an uplink that it shares or has to itself."""

from __future__ import annotations

import statistics
from functools import cached_property

from .groups import FEWEST_FAILURES
from .survey import SMALL_FLEET, Survey
from .trials import Observation, grouped

_LIKE_SPEEDS = 1.3  # nodes behind one uplink differ by less than this factor
_MOST_CONTROLLED = 3
_PEERS_TO_TRY = 2  # in a large fleet


class LoneNodes:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._groups, self._case = survey, survey.groups, survey.case
        self.failing = [node for node in survey.groups.lone if survey.jobs_of[node]]
        self._in_failed_check = {node for job in survey.case.failures for node in job.nodes}
        mapped = survey.mapped_islands
        # These have failed with every group, too often for chance.
        self.outside = {node for node in self.failing if survey.island(node) in mapped and self._is_outside(node)}

    @cached_property
    def lack_controls(self) -> bool:
        """Whether too few jobs have passed to rule out that all jobs fail often, and these nodes were unlucky."""
        in_question = min(len(self.failing), _MOST_CONTROLLED) if self._case.size > 1 else 0
        return bool(self._groups.members) and self._groups.passes < self._groups.needed * in_question

    def has_enough_failures(self, node: str) -> bool:
        """With an odd number of nodes one sits out the first round, and the check's own failure makes up for that."""
        sat_out = self._survey.rounds >= FEWEST_FAILURES and node in self._in_failed_check and self._case.size > 1
        return len(self._survey.jobs_of[node]) + sat_out >= FEWEST_FAILURES

    def untried_rack_mates(self, node: str) -> list[str]:
        """Good nodes of its rack, unless it has failed with one. Such a job crosses no uplink."""
        rack = self._survey.rack(node)
        tried = {other for job in self._groups.failures_with_groups(node) for other in job.nodes} - {node}
        untried = rack and self._case.size > 1 and rack not in self._case.racks_of(tried)
        return self._good_by_rack.get(rack, []) if untried else []

    def has_no_good_rack_mate(self, node: str) -> bool:
        """Then every job with a good node has crossed its rack's uplink."""
        rack = self._survey.rack(node)
        return bool(rack) and self._case.size > 1 and rack not in self._good_by_rack

    def failures_alone(self, node: str) -> list[Observation]:
        """None once it has passed alone."""
        jobs = self._survey.jobs_alone[node]
        return [] if any(job.passed for job in jobs) else [job for job in jobs if job.passed is False]

    def fails_alone(self, node: str) -> bool:
        enough = len(self.failures_alone(node)) >= self.failures_needed_alone
        return enough and (bool(self._groups.members) or self._another_keeps_passing_alone)

    @property
    def failures_needed_alone(self) -> int:
        return 2 if self._groups.quiet and self._groups.members else self._groups.needed

    def is_harmless(self, node: str) -> bool:
        """Whether it is too little slower to fail, or no slower than its place in the fabric would explain."""
        survey, jobs = self._survey, self._groups.failures_with_groups(node)
        if not jobs or not survey.are_tolerable(jobs):
            return False
        if node not in self.outside or self.has_no_good_rack_mate(node):
            return True
        speed, level = statistics.median(job.speed or 0 for job in jobs), self._tolerable_level_between_groups
        return speed >= survey.speeds.weak or bool(level and speed >= level * (1 - self._case.node_tolerance))

    def peers_to_try(self, node: str) -> list[str]:
        """Other lone nodes that may share its uplink, until it has failed with enough of them."""
        peers = self._peers.get(node, [node])
        if len(peers) < max(2, self._case.size):
            return []
        tried = {n for job in self._survey.jobs_of[node] for n in job.nodes if self._peers.get(n) is peers} - {node}
        enough = len(peers) - 1 if len(self._survey.nodes) <= SMALL_FLEET else min(len(peers) - 1, _PEERS_TO_TRY)
        return peers if len(tried) < (enough if self._case.size == 2 else self._case.size - 1) else []

    def _is_outside(self, node: str) -> bool:
        groups = self._groups.on_island[self._survey.island(node)]
        if not groups or not all(self._groups.is_outside(node, group) for group in groups):
            return False
        # Its rack's good nodes may all have been needed by others. Their own jobs then speak for the uplink.
        waived = self._groups.quiet and self._survey.rounds >= FEWEST_FAILURES
        return self.has_enough_failures(node) and (waived or not self.untried_rack_mates(node))

    def _best_speed(self, node: str) -> float:
        return max(job.speed or 0 for job in self._survey.jobs_of[node])

    @cached_property
    def _good_by_rack(self) -> dict[str, list[str]]:
        return grouped(self._groups.of, self._case.rack)

    @cached_property
    def _another_keeps_passing_alone(self) -> bool:
        records = ([job.passed for job in jobs] for jobs in self._survey.jobs_alone.values())
        return any(all(record) and len(record) >= self.failures_needed_alone for record in records)

    @cached_property
    def _tolerable_level_between_groups(self) -> float | None:
        cuts = [jobs for jobs in self._groups.between.values() if self._survey.are_tolerable(jobs)]
        speeds = [job.speed for jobs in cuts for job in jobs if job.speed]
        return statistics.median(speeds) if speeds else None

    @cached_property
    def _peers(self) -> dict[str, list[str]]:
        """In a small fleet all lone nodes are peers. In a large one, those that are about as slow as each other."""
        in_question = [node for node in sorted(self.outside) if not self.fails_alone(node)]
        classes: list[list[str]] = []
        for nodes in grouped(in_question if self._case.size > 1 else (), self._survey.island).values():
            last = None
            for speed, node in sorted((self._best_speed(node), node) for node in nodes):
                if last is None or (speed > last * _LIKE_SPEEDS and len(self._survey.nodes) > SMALL_FLEET):
                    classes.append([])
                classes[-1].append(node)
                last = speed
        # Neighbours by name are the likeliest to share an uplink.
        return {node: peers for peers in map(sorted, classes) for node in peers}
