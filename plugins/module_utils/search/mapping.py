"""Chooses the jobs that tell which group a lone node belongs to, and which groups are really one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, pairwise

from .findings import Purpose
from .groups import Groups, Links
from .pairing import Round
from .survey import Survey

_MOST_COMPARED = 48  # groups; of more, only some are considered in each round
_MOST_OFFERED = 16


class Mapping:
    def __init__(self, survey: Survey, groups: Groups, next_round: Round) -> None:
        self._survey, self._groups, self._round, self._size = survey, groups, next_round, survey.case.size
        # Two groups that both fail with a third are likely to be one.
        self._failed_with: dict[str, set[str]] = defaultdict(set)
        for first, second in groups.between:
            self._failed_with[first].add(second)
            self._failed_with[second].add(first)
        self._able: dict[tuple[str, int], list[str]] = {}

    def place(self, purpose: Purpose, node: str, *, any_group: bool = False) -> bool:
        """Tries a lone node with the group that it most likely belongs to. False if none had partners for it."""
        groups, against = self._groups, self._groups.against[node]
        island = self._survey.island(node)

        def order(group: str) -> tuple[int, int]:
            return len(against.get(group, ())), -len(self._failed_with[group].intersection(against))

        # While there are groups to join, each keeps a node for that if it can.
        for kept in (1, 0) if len(groups.on_island[island]) > 1 else (0,):
            able = self._able_groups(island, self._size - 1 + kept)
            if offered := list(islice((g for g in able if any_group or not groups.is_outside(node, g)), _MOST_OFFERED)):
                return self._round.add_with(purpose, node, groups.members[min(offered, key=order)])
        return False

    def join(self, purpose: Purpose, island: str) -> None:
        """First the jobs that could make all groups one, and then those that could prove them apart."""
        groups, hoped = self._groups, Links()
        pairs = [pair for pair in self._pairs(groups.on_island[island]) if not groups.are_apart(*pair)]
        pairs.sort(
            key=lambda p: (len(groups.jobs_between(*p)), -len(self._failed_with[p[0]] & self._failed_with[p[1]]))
        )
        for pair in pairs:
            if not hoped.are_joined(*pair) and self._add_between(purpose, *pair):
                hoped.join(pair)
        for _ in range(groups.needed if groups.between else 0):
            pairs = [pair for pair in pairs if self._add_between(purpose, *pair)]

    def _able_groups(self, island: str, count: int) -> Iterator[str]:
        """Those with so many free nodes, largest first. One that has run out is forgotten."""
        members = self._groups.members
        if (island, count) not in self._able:
            self._able[island, count] = sorted(self._groups.on_island[island], key=lambda group: -len(members[group]))
        able, position = self._able[island, count], 0
        while position < len(able):
            if len(self._round.free(self._round.pool(members[able[position]]), count)) == count:
                yield able[position]
                position += 1
            else:
                del able[position]

    def _pairs(self, own: list[str]) -> list[tuple[str, str]]:
        """Neighbours by rack and name come first, since cabling tends to follow both."""
        if len(own) <= _MOST_COMPARED:
            places = sorted(combinations(range(len(own)), 2), key=lambda pair: pair[1] - pair[0])
            return [(own[first], own[second]) for first, second in places]
        largest, shuffled = max(own, key=lambda group: len(self._groups.members[group])), self._round.shuffled(own)
        near = [pair for distance in (1, 2, 3) for pair in zip(own, own[distance:], strict=False)]
        return near + [(largest, group) for group in own if group != largest] + list(pairwise(shuffled))

    def _add_between(self, purpose: Purpose, first: str, second: str) -> bool:
        ours, theirs = (self._round.pool(self._groups.members[group]) for group in (first, second))
        share = self._size // 2
        # The node that has failed least across is chosen first, so that every job is a new one.
        crossed = Counter(node for job in self._groups.jobs_between(first, second) for node in job.nodes)
        subjects = tuple(sorted(self._round.free(ours, share + len(crossed)), key=crossed.__getitem__)[:share])
        partners = self._round.choose(theirs, self._size - share, subjects) if len(subjects) == share else None
        return partners is not None and self._round.add(purpose, subjects + partners)
