"""Joins nodes into groups by the jobs that reached full speed, and files every other job under what it points at."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from .trials import Case, Nodes, Observation

FALSE_BLAME_RISK = 1e-4  # for a whole search
FEWEST_FAILURES = 3


class Links:
    """Sets of names that have been joined, directly or through others."""

    def __init__(self) -> None:
        self._set_of: dict[str, list[str]] = {}

    def join(self, names: Sequence[str]) -> None:
        set_of = self._set_of
        joined = set_of.get(names[0]) or set_of.setdefault(names[0], [names[0]])
        for name in names[1:]:
            other = set_of.get(name) or set_of.setdefault(name, [name])
            if other is not joined:
                joined, smaller = (joined, other) if len(joined) >= len(other) else (other, joined)
                joined += smaller
                set_of.update(dict.fromkeys(smaller, joined))

    def are_joined(self, first: str, second: str) -> bool:
        return first in self._set_of and self._set_of[first] is self._set_of.get(second)

    def sets(self) -> list[list[str]]:
        return [sorted(names) for names in {id(names): names for names in self._set_of.values()}.values()]


class Groups:
    """A group goes by the name of its first node. A lone node is one that has never reached full speed."""

    def __init__(
        self,
        case: Case,
        nodes: Sequence[str],
        island: Callable[[str], str],
        good: Sequence[Nodes],
        bad: Sequence[Observation],
        *,
        noisy: bool = False,
    ) -> None:
        """`noisy` says that some other job of good nodes has failed."""
        self._size, self._island = case.size, island
        links = Links()
        # Jobs on single nodes say nothing of a network, so all nodes that pass them are one group.
        for names in [[node for (node,) in good]] if case.size == 1 and good else good:
            links.join(names)
        self.members = {names[0]: names for names in sorted(links.sets(), key=lambda s: (case.rack(s[0]), s[0]))}
        self.of = {node: group for group, names in self.members.items() for node in names}
        self.lone = [node for node in nodes if node not in self.of]
        self.on_island: dict[str, list[str]] = defaultdict(list)
        for group in self.members:
            self.on_island[island(group)].append(group)

        self.inside: list[Observation] = []
        self.between: dict[tuple[str, str], list[Observation]] = {}
        self.against: dict[str, dict[str, list[Observation]]] = defaultdict(dict)  # a lone node -> a group -> jobs
        for job in bad:
            self._file(job)
        self.passes = len(good)
        self.quiet = not self.inside and not noisy  # no job has fallen short by chance
        self.needed = FEWEST_FAILURES if self.quiet else self._failures_beyond_chance(len(nodes))

    def jobs_between(self, first: str, second: str) -> list[Observation]:
        return self.between.get((min(first, second), max(first, second)), [])

    def are_apart(self, first: str, second: str) -> bool:
        """Whether two groups have failed together too often for chance."""
        jobs = self.jobs_between(first, second)
        if len(jobs) < FEWEST_FAILURES:
            return False
        share = self._size // 2
        possible = math.comb(len(self.members[first]), share) * math.comb(len(self.members[second]), self._size - share)
        return _distinct(jobs) >= min(self.needed, possible)

    def is_mapped(self, island: str) -> bool:
        return all(self.are_apart(*pair) for pair in combinations(self.on_island[island], 2))

    def is_outside(self, node: str, group: str) -> bool:
        """Whether a lone node has failed with that group too often for chance."""
        # A job with another lone node may be its third failure, if there is no other group to belong to.
        needed = 2 if self.quiet and len(self.on_island[self._island(node)]) == 1 else self.needed
        jobs = self.against[node].get(group, [])
        possible = math.comb(len(self.members[group]), self._size - 1)
        return len(jobs) >= needed and _distinct(jobs) >= min(needed, possible)

    def failures_with_groups(self, node: str) -> list[Observation]:
        return [job for jobs in self.against[node].values() for job in jobs]

    def _file(self, job: Observation) -> None:
        lone = [node for node in job.nodes if node not in self.of]
        groups = sorted(self.members if self._size == 1 else {self.of[n] for n in job.nodes if n in self.of})
        if not lone and len(groups) == 1:
            self.inside.append(job)
        elif not lone and len(groups) == 2:
            self.between.setdefault((groups[0], groups[1]), []).append(job)
        elif len(lone) == 1 and len(groups) == 1:
            self.against[lone[0]].setdefault(groups[0], []).append(job)

    def _failures_beyond_chance(self, nodes: int) -> int:
        """So many in a row, at the rate at which nodes of one group fall short together."""
        # The jobs that made the groups had to pass, so only the others are a fair sample.
        joining = (len(self.of) - len(self.members)) // (self._size - 1) if self._size > 1 else 0
        bad = _distinct(self.inside)
        rate = (bad + 1) / (bad + max(0, self.passes - joining) + 4)
        return max(FEWEST_FAILURES + 1, math.ceil(math.log(FALSE_BLAME_RISK / max(1, nodes)) / math.log(rate)))


def _distinct(jobs: Iterable[Observation]) -> int:
    return len({job.nodes for job in jobs})
