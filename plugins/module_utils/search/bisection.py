"""The search for a fault that shows only in larger jobs, or on a path that no pair has tried."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import combinations

from ..reasons import THRESHOLD_VIOLATION
from .speeds import learn_speeds
from .trials import Case, Nodes, Observation, Trial

_CONTROLS = 2
_FEW = 4  # so many nodes are tried in all their pairs


class Bisection:
    """Halves a failing job. Where both halves pass, each is filled up to the failing size with good nodes."""

    def __init__(self, case: Case, seen: Sequence[Observation], survivors: Set[str]) -> None:
        self._case, self._survivors = case, survivors
        self._seen = seen
        self._own = _against_peers(case, [job for job in seen if job.trial.purpose == "bisection"])
        self.wanted: list[Trial] = []
        self.convicted: dict[str, list[Observation]] = {}
        self.unexplained: list[tuple[Nodes, int, Observation]] = []  # at which size

    def narrow(self, failure: Observation) -> None:
        subjects, size, asked = failure.trial.subjects, len(failure.nodes), len(self.wanted)
        if len(subjects) == 1:
            self._confirm(failure)
            return
        if size <= _FEW and self._ask_for_pairs(list(combinations(failure.nodes, 2))):
            return
        parts, unfilled = self._parts(subjects), not failure.trial.partners
        attempts = [[(part, len(part)) for part in parts]] if unfilled else []
        attempts.append([(part, size) for part in parts])
        attempts += [[(mix, len(mix)) for mix in mixes] for mixes in _across(parts)] if unfilled else []
        for jobs in (jobs for jobs in attempts if all(self._fits(count) for _, count in jobs)):
            found = [self._result(*job) for job in jobs]
            failed = [job for job in found if job and job.passed is False]
            for job in failed:
                self.narrow(job)
            if failed or len(self.wanted) > asked:
                return
        self.unexplained.append((subjects, size, failure))

    def _parts(self, subjects: Nodes) -> list[Nodes]:
        if len(subjects) <= self._case.smallest_group:
            return [(node,) for node in subjects]
        half = len(subjects) // 2
        half = half - half % self._case.step or half
        return [subjects[:half], subjects[half:]]

    def _fits(self, size: int) -> bool:
        return size >= self._case.size and size % self._case.step == 0

    def _ask_for_pairs(self, pairs: Sequence[Nodes]) -> bool:
        """Asks for those that have not run. A pair that fails is then found as a bad path."""
        tried = {job.nodes for job in self._seen if job.trial.purpose not in ("rerun", "bisection")}
        untried = [pair for pair in pairs if tuple(sorted(pair)) not in tried and self._case.size == 2]
        self.wanted += [Trial("confirmation", pair) for pair in untried]
        return bool(untried)

    def _confirm(self, failure: Observation) -> None:
        """With other company. Each company must also pass without the node, or a flaky filler would convict it."""
        subjects, size, asked = failure.trial.subjects, len(failure.nodes), len(self.wanted)
        if self._may_be_a_path(failure):
            return
        again = self._result(subjects, size, besides=failure)
        proof = [failure, again] if again and again.passed is False else []
        if proof and all(self._passes_without(job.trial) for job in proof):
            self.convicted[subjects[0]] = proof
        elif len(self.wanted) == asked:
            self.unexplained.append((subjects, size, failure))

    def _may_be_a_path(self, failure: Observation) -> bool:
        """A bad path to one of the fillers would fail the node with one half of them too."""
        (node,), fillers, asked = failure.trial.subjects, failure.trial.partners, len(self.wanted)
        if len(fillers) < _FEW:
            return self._ask_for_pairs([(node, filler) for filler in fillers])
        jobs = [(node, *half) for half in _halves(fillers) if self._fits(len(half) + 1)]
        failed = [job for job in (self._result(job, len(job)) for job in jobs) if job and job.passed is False]
        for job in failed[:1]:
            self.narrow(job)
        return bool(failed) or len(self.wanted) > asked

    def _passes_without(self, trial: Trial) -> bool:
        """Twice, each time with another node in the place of the one in question."""
        controls = [e for e in self._own if e.trial.partners == trial.partners and e.trial.subjects != trial.subjects]
        if len(controls) >= _CONTROLS or not all(job.passed for job in controls):
            return all(job.passed for job in controls)
        spare = sorted(self._proven(len(trial.nodes)).difference(trial.nodes, *(e.trial.subjects for e in controls)))
        self.wanted += [Trial("bisection", (node,), trial.partners) for node in spare[:1]]
        return False

    def _proven(self, size: int) -> set[str]:
        others = (job for job in self._seen if job.trial.purpose != "bisection")
        proven = {n for job in (*others, *self._own) if job.passed and len(job.nodes) >= size for n in job.nodes}
        if size <= max((len(group) for group in self._case.regroup(self._case.nodes)), default=0):
            proven |= set(self._case.nodes) - self._case.unproven
        return proven.intersection(self._survivors)

    def _result(self, subjects: Nodes, size: int, besides: Observation | None = None) -> Observation | None:
        """Asks for the trial if it has not been run, and if there are enough good nodes to fill it."""
        for job in self._own:
            if (job.trial.subjects, len(job.nodes)) == (subjects, size) and job is not besides:
                return job
        had = besides.trial.partners if besides else ()
        busy = {node for trial in self.wanted for node in trial.nodes}
        fillers = sorted(self._proven(size).difference(subjects), key=lambda node: (node in busy, node in had, node))
        partners = tuple(fillers[: size - len(subjects)])
        if len(subjects) + len(partners) == size and (not had or set(partners) != set(had)):
            self.wanted.append(Trial("bisection", subjects, partners))
        return None


def _halves(nodes: Nodes) -> tuple[Nodes, Nodes]:
    return nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]


def _across(parts: Sequence[Nodes]) -> list[list[Nodes]]:
    """Two rounds of jobs in which every node of one half meets every node of the other."""
    if len(parts) != 2 or len(parts[0]) + len(parts[1]) <= _FEW or min(map(len, parts)) < 2:
        return []
    (first, second), (third, fourth) = map(_halves, parts)
    return [[first + third, second + fourth], [first + fourth, second + third]]


def _against_peers(case: Case, jobs: Sequence[Observation]) -> list[Observation]:
    """Without a limit, only other jobs of its size can show that one was slow."""
    by_size: dict[int, dict[str, list[Observation]]] = defaultdict(dict)
    for position, job in enumerate(jobs):
        by_size[len(job.nodes)][str(position)] = [job]
    speeds = {size: learn_speeds(case, own) for size, own in by_size.items()}
    return [
        replace(job, passed=False, reason=THRESHOLD_VIOLATION, says=own.says(job))
        if job.passed and not (own := speeds[len(job.nodes)]).tolerable(job)
        else job
        for job in jobs
    ]
