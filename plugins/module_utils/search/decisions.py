"""Decides the next round from all the results so far. docs/isolation.md explains the method."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .bisection import Bisection
from .causes import Causes
from .findings import Findings
from .rounds import NextRound
from .sporadic import SporadicFailures
from .steady import LoneNodes
from .summary import Medium, summarize, untested
from .survey import Survey
from .trials import Case, Observation, Trial

_MOST_RERUNS = 2  # of the same nodes
_CLOSING_ROUNDS = 8  # the last ones, in which no doubt of a flaky node is followed further

Rounds = Sequence[Sequence[Observation]]


def most_rounds(case: Case) -> int:
    return 10 * case.rounds + 10


def decide(case: Case, rounds: Rounds) -> list[Trial] | Findings:
    """The next round, in which no node is in two jobs, or else the findings."""
    search = _Search(case, rounds)
    futile = len(rounds) > 1 and all(job.passed is None for jobs in rounds[-2:] for job in jobs)
    if len(rounds) >= most_rounds(case) or futile:
        return search.findings()
    return _disjoint(search.small_jobs() or search.large_jobs()) or search.findings()


def conclude(case: Case, jobs: Sequence[Observation]) -> Findings:
    """The findings from jobs that others chose, with the further jobs that would settle what those leave open."""
    return _Search(replace(case, screen=True), [jobs]).findings()


class _Search:
    def __init__(self, case: Case, rounds: Rounds) -> None:
        self._case, self._rounds = case, rounds
        self._seen = [job for jobs in rounds for job in jobs]
        self._causes = Causes(case)
        self._media: list[Medium] = []
        self._bisection: Bisection | None = None
        # Jobs within an NVLink domain leave the NICs idle, so they are run again with that off.
        leaves_domains = case.nvlink_domains and case.size > 1 and not case.within_racks
        leaves_domains = leaves_domains and any(len(case.racks_of(job.nodes)) > 1 for job in case.own)
        self._nvlink_settings = [True, False][: 1 + leaves_domains] if case.failures or case.screen else []

    def small_jobs(self) -> list[Trial]:
        follow_doubts = len(self._rounds) < most_rounds(self._case) - _CLOSING_ROUNDS
        rerun_failed = any(job.passed is False and job.trial.purpose == "rerun" for job in self._seen)
        for _ in self._nvlink_settings:
            medium = self._survey_next_medium()
            survivors = self._survivors() if rerun_failed else []
            if wanted := NextRound(*medium).trials(follow_doubts=follow_doubts, all_paths_of=survivors):
                return wanted
        return []

    def large_jobs(self) -> list[Trial]:
        """Reruns the survivors in the check's own shape, and bisects a rerun that keeps failing."""
        if wanted := self._bisect().wanted:
            return wanted
        owed, tries = untested(self._case, self._seen, self._causes.out), self._reruns()
        groups = [tuple(group) for group in self._case.regroup(self._survivors())] if owed else []
        reruns = [Trial("rerun", g) for g in groups if owed.intersection(g) and len(tries[g]) < _MOST_RERUNS]
        attributions = [trial for medium in self._media for trial in NextRound(*medium).attributions()]
        return reruns + attributions + self._without_nvlink()

    def findings(self) -> Findings:
        while len(self._media) < len(self._nvlink_settings):
            self._survey_next_medium()
        self._bisect()
        found = summarize(self._case, self._rounds, self._causes, self._media)
        further = [nodes for medium in self._media for nodes in NextRound(*medium).further_jobs()]
        return replace(found, further_jobs=further)

    def _survey_next_medium(self) -> Medium:
        nvlink = self._nvlink_settings[len(self._media)]
        survey = Survey(self._case, self._rounds, nvlink=nvlink, without=set(self._causes.out))
        self._media.append(medium := Medium(survey, LoneNodes(survey), SporadicFailures(survey)))
        self._causes.take_small_jobs(*medium)
        return medium

    def _survivors(self) -> list[str]:
        return [node for node in self._case.nodes if node not in self._causes.out]

    def _reruns(self) -> dict[tuple[str, ...], list[Observation]]:
        tries = defaultdict(list)
        for job in self._seen:
            if job.trial.purpose == "rerun":
                tries[job.trial.nodes].append(job)
        return tries

    def _bisect(self) -> Bisection:
        if self._bisection is None:
            survivors = set(self._survivors())
            self._bisection = Bisection(self._case, self._seen, survivors)
            for nodes, own in self._reruns().items():
                keeps_failing = len(own) >= _MOST_RERUNS and all(job.passed is False for job in own)
                if keeps_failing and len(nodes) > 1 and survivors.issuperset(nodes):
                    self._bisection.narrow(own[-1])
            self._causes.take_bisection(self._bisection)
        return self._bisection

    def _without_nvlink(self) -> list[Trial]:
        """A node that failed over NVLink runs once more with that off, which says where to look."""
        if not self._case.nvlink_domains or self._case.size == 1 or not self._media:
            return []
        done = {job.trial.subjects for job in self._seen if job.trial.purpose == "attribution" and job.trial.partners}
        groups = self._media[0].survey.groups
        nodes = [node for node in groups.lone if node in self._causes.failed and (node,) not in done]
        good, others = sorted(groups.of.keys() - self._causes.out), self._case.size - 1
        offers = [tuple(good[index * others : (index + 1) * others]) for index in range(len(nodes))]
        return [
            Trial("attribution", (n,), own, False) for n, own in zip(nodes, offers, strict=True) if len(own) == others
        ]


def _disjoint(trials: list[Trial]) -> list[Trial]:
    """The others are asked for again in the next round."""
    busy: set[str] = set()
    chosen = []
    for trial in trials:
        if busy.isdisjoint(trial.nodes):
            chosen.append(trial)
            busy.update(trial.nodes)
    return chosen
