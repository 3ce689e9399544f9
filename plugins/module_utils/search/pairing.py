"""Fills one round with jobs, so that no node is in two and each meets new partners."""

from __future__ import annotations

import random
from collections import Counter, deque
from collections.abc import Iterable
from itertools import islice

from .findings import Purpose
from .survey import Survey
from .trials import Nodes, Trial


class Round:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._dice = random.Random(survey.rounds)  # the same results always lead to the same round
        self._pools: dict[int, tuple[list[str], deque[str]]] = {}
        self.trials: list[Trial] = []
        self.busy: set[str] = set()

    def add(self, purpose: Purpose, subjects: Nodes, partners: Nodes = ()) -> bool:
        """False if a node is busy."""
        if not self.busy.isdisjoint(subjects + partners):
            return False
        self.busy.update(subjects + partners)
        self.trials.append(Trial(purpose, subjects, partners, self._survey.nvlink))
        return True

    def add_with(self, purpose: Purpose, node: str, candidates: list[str]) -> bool:
        """Adds a job of the node with partners from the candidates, if enough of those are free."""
        partners = self.choose(self.pool(candidates), self._survey.case.size - 1, [node])
        return partners is not None and self.add(purpose, (node,), partners)

    def add_among(self, purpose: Purpose, nodes: Iterable[str], *, only_new: bool = False) -> None:
        """Puts the nodes into jobs with each other. Those that come last may be left over."""
        pool = deque(nodes)
        while pool:
            node = pool.popleft()
            others = None if node in self.busy else self.choose(pool, self._survey.case.size - 1, [node])
            if others is not None and not (only_new and self.has_run((node, *others))):
                self.add(purpose, (node, *others))

    def has_run(self, nodes: Nodes) -> bool:
        company = tuple(sorted(nodes))
        return any(job.nodes == company for job in self._survey.jobs_of[nodes[0]])

    def pool(self, nodes: list[str]) -> deque[str]:
        """The nodes in a random order, which is drawn once for each list."""
        if id(nodes) not in self._pools:
            self._pools[id(nodes)] = nodes, deque(self.shuffled(nodes))
        return self._pools[id(nodes)][1]

    def shuffled(self, nodes: Iterable[str]) -> list[str]:
        return sorted(nodes, key=lambda _: self._dice.random())

    def free(self, pool: deque[str], most: int) -> list[str]:
        while pool and pool[0] in self.busy:
            pool.popleft()
        return list(islice((node for node in pool if node not in self.busy), most))

    def choose(self, pool: deque[str], count: int, company: Iterable[str]) -> Nodes | None:
        """Free nodes of the pool that the company has met least often."""
        own = set(company)
        met = Counter(other for node in own for job in self._survey.jobs_of[node] for other in job.nodes)
        offered = [node for node in self.free(pool, count + len(met) + len(own)) if node not in own]
        return tuple(sorted(offered, key=met.__getitem__)[:count]) if len(offered) >= count else None
