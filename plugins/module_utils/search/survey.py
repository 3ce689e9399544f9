"""All that the small jobs have shown on one medium: with multi-node NVLink as the check had it, or with that off."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress
from operator import not_

from .groups import Groups, Links
from .speeds import learn_speeds
from .trials import Case, Observation, Trial, grouped

SMALL_FLEET = 24  # up to so many nodes, trying every pair is affordable
_MOST_VOID = 3


class Survey:
    """An island is a set of nodes that can run a job together. It is the whole fleet, or else one rack."""

    def __init__(
        self, case: Case, rounds: Sequence[Sequence[Observation]], *, nvlink: bool, without: Collection[str] = ()
    ) -> None:
        self.case, self.nvlink = case, nvlink
        self.by_rack = case.size > 1 and (case.within_racks or (case.nvlink_domains and nvlink))
        islands = grouped((node for node in case.nodes if node not in without), self.island)
        self.islands = {name: nodes for name, nodes in islands.items() if len(nodes) >= case.size}
        self.nodes = [node for nodes in self.islands.values() for node in nodes]

        own_rounds = [own for jobs in rounds if (own := [job for job in jobs if self._is_small(job.trial)])]
        self.rounds = len(own_rounds)
        small = [job for own in own_rounds for job in own]
        small = [job for job in case.own if job.trial.purpose == "check"] + small if case.size == 1 else small
        usable = set(self.nodes)  # a node can fall ill during the search, and its jobs then say nothing of others
        small = [job for job in small if usable.issuperset(job.nodes)]
        if self.by_rack:
            small = [job for job in small if len(case.racks_of(job.nodes)) == 1]
        self.jobs = [job for job in small if job.passed is not None]
        self.jobs_of = _by_node(self.jobs)
        self._void = _by_node([job for job in small if job.passed is None])
        self.jobs_alone = _by_node([job for jobs in rounds for job in jobs if self._is_alone(job.trial)])

        # A job on one node has been held against its peers already.
        self.speeds = learn_speeds(case, self.jobs_of if case.size > 1 else {})
        at_full_speed = list(map(self.speeds.at_full_speed, self.jobs))
        self.good = [job.nodes for job in compress(self.jobs, at_full_speed)]
        self.short = list(compress(self.jobs, map(not_, at_full_speed)))
        reruns = (job for jobs in rounds for job in jobs if job.trial.purpose == "rerun" and case.size > 1)
        rerun_broke = any(job.passed is False and job.speed is None for job in reruns)
        self.groups = Groups(case, self.nodes, self.island, self.good, self.short, noisy=rerun_broke)

    def island(self, node: str) -> str:
        return self.case.rack(node) if self.by_rack else ""

    def proves_nothing(self, node: str) -> bool:
        """Whether its jobs keep ending without a result, so that more of them are of no use."""
        return len(self._void[node]) >= _MOST_VOID + len(self.jobs_of[node])

    def are_tolerable(self, jobs: Sequence[Observation]) -> bool:
        """Whether most of these jobs fell short by too little to fail."""
        return 2 * sum(map(self.speeds.tolerable, jobs)) > len(jobs)

    @cached_property
    def zones(self) -> list[list[str]]:
        """Groups, joined wherever the difference between them is too small to be a fault."""
        links = Links()
        for group in self.groups.members:
            links.join([group])
        for pair, jobs in self.groups.between.items():
            if self.are_tolerable(jobs):
                links.join(pair)
        return [sorted(node for group in zone for node in self.groups.members[group]) for zone in links.sets()]

    @cached_property
    def mapped_islands(self) -> set[str]:
        """Those whose groups have all been proved apart."""
        return set(filter(self.groups.is_mapped, self.islands))

    @cached_property
    def _labels_are_wrong(self) -> bool:
        """Whether a fault runs between the nodes of one labelled rack."""
        zones = [zone for zone in self.zones if self.island(zone[0]) in self.mapped_islands]
        racks = [rack for zone in zones for rack in self.case.racks_of(zone) if rack]
        return len(racks) > len(set(racks))

    def rack(self, node: str) -> str:
        """By its label, unless the labels have proved wrong."""
        return "" if self._labels_are_wrong else self.case.rack(node)

    def rack_mates(self, node: str) -> list[str]:
        return [other for other in self._racks[rack] if other != node] if (rack := self.rack(node)) else []

    @cached_property
    def finer_groups(self) -> Groups | None:
        """Of a small fleet that is all one group, but runs at two steady levels. They are shown, and fail nothing."""
        if self.case.size != 2 or len(self.nodes) > SMALL_FLEET or len(self.groups.members) != 1:
            return None
        speeds = [(job, job.speed) for job in self.jobs if job.speed and self.speeds.at_full_speed(job)]
        if not (step := self.speeds.step_among(speed for _, speed in speeds)):
            return None
        fast = [job.nodes for job, speed in speeds if speed > step]
        slower = [job for job, speed in speeds if speed < step]
        finer = Groups(self.case, sorted(self.groups.of), self.island, fast, slower)
        return finer if finer.quiet else None

    @cached_property
    def _racks(self) -> dict[str, list[str]]:
        return grouped(self.nodes, self.case.rack)

    def _is_small(self, trial: Trial) -> bool:
        if trial.purpose in ("screening", "confirmation", "uplink"):
            return trial.nvlink == self.nvlink
        if trial.purpose == "attribution":
            return trial.nvlink == self.nvlink and len(trial.subjects) > 1
        return trial.purpose == "rerun" and self.case.size == 1

    def _is_alone(self, trial: Trial) -> bool:
        return trial.purpose in ("alone", "attribution") and len(trial.nodes) == 1


def _by_node(jobs: Sequence[Observation]) -> dict[str, list[Observation]]:
    found: dict[str, list[Observation]] = defaultdict(list)
    for job in jobs:
        for node in job.nodes:
            found[node].append(job)
    return found
