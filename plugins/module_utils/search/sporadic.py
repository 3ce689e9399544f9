"""Tells why nodes that do reach full speed sometimes fail: a bad path, a flaky node, or chance.

Each node's record is weighed by how much likelier it is from a flaky node than from a sound one. A sound node reaches
a ratio of R with a chance of 1 in R at most, however long it is tested, so the risk of false blame stays bounded.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Literal

from .groups import FEWEST_FAILURES
from .survey import Survey
from .trials import Nodes, Observation

_MISSED = 0.04  # the share of flaky nodes that is cleared
_EASING = 0.2  # without it, a whole fleet waits long for its few unluckiest nodes
_FAILURE_SHARES = (0.25, 0.5, 0.85)  # of a flaky node
_ODDS_TO_BLAME, _ODDS_TO_SUSPECT = 3000, 200  # for each node of the fleet
_ODDS_FOR_THE_NODE, _ODDS_FOR_THE_UPLINK = 200, 50
_FALSE_PATH_RISK = 1e-3
# Until the fleet has shown otherwise, one in so many jobs is assumed to fail. Blaming a node is the graver step.
_PRIOR_JOBS_FOR_A_PATH, _PRIOR_JOBS_FOR_A_NODE = 50, 5
_LEAST_PATH_SHARE, _MOST_REPEATS = 0.01, 6
_LEAST_CHANCE, _MOST_CHANCE = 0.005, 0.05


def least_failure_share(passes: int) -> float:
    """A node that fails this share of its jobs would hardly pass so many in a row."""
    return float(1 - _MISSED ** (1 / passes))


class SporadicFailures:
    """A company is the set of nodes of a job."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._case, groups = survey, survey.case, survey.groups
        tolerable = survey.speeds.tolerable
        self.failures = [job for job in groups.inside if not tolerable(job)]
        # Slowness between groups is steady, but where it is slight it does not explain a crash.
        slight = [jobs for jobs in groups.between.values() if survey.are_tolerable(jobs)]
        self.failures += [job for jobs in slight for job in jobs if job.speed is None]
        passed = survey.good + [job.nodes for job in survey.short if tolerable(job)] if self.failures else []
        self._passes, self._passes_of = Counter(passed), Counter(chain.from_iterable(passed))
        self._jobs = self._passes.total() + len(self.failures)
        self.flaky: list[str] = []
        self._count(self.failures)
        while worst := self._likeliest_flaky(_ODDS_TO_BLAME):
            self.flaky.append(worst[0])
            self._count([job for job in self.remaining if worst[0] not in job.nodes])

    @property
    def unclear(self) -> list[str]:
        """Nodes that look flaky, though not beyond doubt."""
        return self._likeliest_flaky(_ODDS_TO_SUSPECT)

    @property
    def paths_to_repeat(self) -> list[Nodes]:
        return [path for path in self.paths if path not in self._steady_paths]

    @property
    def by_chance(self) -> list[Observation]:
        return [job for job in self.remaining if self._passes[job.nodes]]

    @property
    def chance(self) -> float:
        return len(self.by_chance) / max(1, self._jobs)

    @property
    def fleet_fails_by_chance(self) -> bool:
        """Whether enough jobs fail at random for that to explain one more."""
        return len(self.by_chance) >= FEWEST_FAILURES and _LEAST_CHANCE <= self.chance <= _MOST_CHANCE

    @property
    def too_many_by_chance(self) -> bool:
        usual = _MOST_CHANCE * self._jobs
        return len(self.by_chance) > max(FEWEST_FAILURES, usual + 2 * math.sqrt(usual))

    def in_doubt(self) -> list[str]:
        """Nodes that have not yet passed enough jobs to outweigh their failures, the worst first."""
        if self._case.size == 1:
            # These jobs are long, so one pass will do, unless the failure is then to be put down to chance.
            passes = min(self._case.rounds, _MOST_REPEATS) if self.fleet_fails_by_chance else 1
            return [node for (node,), count in self._failed.items() if count * passes > self._passes[(node,)]]
        share, ratios = least_failure_share(self._case.rounds), {}
        for node, companies in self._companies.items():
            has_other_company = len(self._survey.groups.members[self._survey.groups.of[node]]) > self._case.size
            if has_other_company and not self._steady_paths.issuperset(companies) and self._rate(node) < share / 2:
                ratios[node] = self._log_ratio(node, companies, share) - self._bar_to_clear(node, share)
        return sorted((node for node in ratios if ratios[node] > 0), key=lambda node: -ratios[node])

    def passes_to_repeat(self) -> dict[str, Nodes]:
        """A node on a bad path may be one that nearly always fails. Its passes would then not recur."""
        found = {}
        for node, companies in self._companies.items():
            if not (paths := len(self._steady_paths.intersection(companies))):
                continue
            passed = Counter({job.nodes: self._passes[job.nodes] for job in self._survey.jobs_of[node]})
            ((best, most),) = passed.most_common(1)
            mixed = self._mixed_failures(node)
            too_few = passed.total() < self._case.rounds + FEWEST_FAILURES
            unrepeated = paths > 1 and most < FEWEST_FAILURES + mixed
            if (too_few or unrepeated) and mixed < FEWEST_FAILURES:
                found[node] = best
        return found

    def is_unsteady(self, node: str) -> bool:
        """Whether it has often failed with partners that it has also passed with."""
        return self._mixed_failures(node) >= FEWEST_FAILURES

    def failures_of(self, node: str) -> list[Observation]:
        return [job for job in self.failures if node in job.nodes]

    def kin(self, node: str) -> list[str]:
        """Nodes that may share a flaky node's uplink, and with which it would then pass."""
        if self._case.size != 2:
            return []
        if self._survey.rack(node):
            mates = self._survey.rack_mates(node)
            return [mate for mate in mates if mate in self._survey.groups.of and mate not in self.flaky]
        group = self._survey.groups.of
        return [other for other in self.flaky if other != node and group[other] == group[node]]

    def culprit(self, node: str) -> Literal["node", "uplink", "either", "unsettled"]:
        """What is at fault where a node's jobs fail beyond chance."""
        if not (kin := set(self.kin(node))):
            return "either" if self._case.size == 2 and self._survey.rack(node) else "node"
        jobs = [job for job in self._survey.jobs_of[node] if not kin.isdisjoint(job.nodes)]
        # One faulty node among many behind the uplink must not speak for them all.
        tallies = Counter(job.nodes for job in jobs if not self._survey.speeds.tolerable(job))
        failed, passed = tallies.total(), len(jobs) - tallies.total()
        share = min(0.85, max(0.2, len(self.failures_of(node)) / len(self._survey.jobs_of[node])))
        rate = min(share / 2, self._rate(node))
        ratio = failed * math.log(share / rate) + passed * math.log((1 - share) / (1 - rate))
        if ratio >= math.log(_ODDS_FOR_THE_NODE) and len(tallies) >= min(2, len(kin)):
            return "node"
        return "uplink" if ratio <= -math.log(_ODDS_FOR_THE_UPLINK) else "unsettled"

    def _count(self, failures: list[Observation]) -> None:
        self._rates: dict[str, float] = {}
        self.remaining = failures  # that no flaky node explains
        self._failed = Counter(job.nodes for job in failures)
        self._companies: dict[str, list[Nodes]] = defaultdict(list)
        for company in self._failed:
            for node in company:
                self._companies[node].append(company)
        self.paths = [company for company in self._failed if not self._passes[company]]  # they have never passed
        at_random = sum(count for each, count in self._failed.items() if self._passes[each] or count == 1)
        rate = min(0.5, (at_random + 1) / (self._jobs + _PRIOR_JOBS_FOR_A_PATH))
        # A flaky node could also fail so often in a row, so the deeper suites repeat more.
        least = min(_MOST_REPEATS, max(FEWEST_FAILURES, self._case.rounds))
        repeats = max(least, math.log(_FALSE_PATH_RISK / max(1, self._jobs)) / math.log(rate))
        self._steady_paths = {path for path in self.paths if self._failed[path] >= repeats}

    def _mixed_failures(self, node: str) -> int:
        return sum(self._failed[company] for company in self._companies[node] if self._passes[company])

    def _rate(self, node: str) -> float:
        """At which the other nodes' jobs fail by chance."""
        if node not in self._rates:
            failures = len(self.remaining) - sum(self._failed[each] for each in self._companies.get(node, ()))
            jobs = max(failures, self._jobs - len(self._survey.jobs_of[node]))
            self._rates[node] = (failures + 1) / (jobs + _PRIOR_JOBS_FOR_A_NODE)
        return self._rates[node]

    def _bar_to_clear(self, node: str, share: float) -> float:
        """It eases with each further job, though far slower than a flaky node's ratio grows."""
        rate, further = self._rate(node), max(0, len(self._survey.jobs_of[node]) - self._case.rounds)
        growth = share * math.log(share / rate) + (1 - share) * math.log((1 - share) / (1 - rate))
        return math.log(_MISSED) + further * growth * _EASING

    def _log_ratio(self, node: str, companies: Sequence[Nodes], share: float) -> float:
        """Of a node that fails that share of its jobs, to a sound one that may be on bad paths."""
        rate = self._rate(node)
        paths_of_others = len(self._steady_paths) - len(self._steady_paths.intersection(self._companies[node]))
        path_share = max(_LEAST_PATH_SHARE, paths_of_others / len(self._passes))
        ratio = self._passes_of[node] * math.log((1 - share) / (1 - rate))
        for company in companies:
            failed = self._failed[company]
            sound = failed * math.log(rate)
            if not self._passes[company]:
                sound = math.log(math.exp(sound) + path_share)
            ratio += failed * math.log(share) - sound
        return ratio

    def _likeliest_flaky(self, odds: float) -> list[str]:
        ratios = {}
        for node, companies in self._companies.items():
            # Steady failure with some partners is a fault of those paths, however many they are.
            if not self.is_unsteady(node):
                continue
            # Its worst company is left out, because that may hold the node that is really flaky.
            ordered = sorted(companies, key=lambda each: self._failed[each] if self._passes[each] else 1)
            others = ordered if self._case.size == 1 else ordered[:-1]
            shares = [share for share in _FAILURE_SHARES if share > 2 * self._rate(node)]
            best = max((self._log_ratio(node, others, share) for share in shares), default=0)
            ratios[node] = best - math.log(len(_FAILURE_SHARES))
        least = math.log(odds * len(self._case.nodes) or 1)
        return sorted((node for node in ratios if ratios[node] >= least), key=lambda node: -ratios[node])
