"""Joins one check's results to the search, and the search's answer to the plan."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from ..checks.kinds import kind_of
from ..documents.options import BANDWIDTH_METRICS
from ..limits.thresholds import has_threshold
from ..model.plan import Amendment, Check, Plan
from ..model.results import JobResult
from ..model.stages import Search
from ..plan.grouping import regrouped
from ..plan.pairwise import measures_each_node
from ..reasons import NODE_UNHEALTHY, NOT_STARTED
from ..search.decisions import decide
from ..search.findings import Findings
from ..search.trials import Case, Observation
from ..verdicts.observations import observed, tolerances
from .trials import stages


@dataclass
class Inquiry:
    plan: Plan
    index: int
    search: Search
    results: Sequence[JobResult]  # of the check and its stages
    unhealthy: Set[str]

    @property
    def due(self) -> bool:
        return self._reruns or self._screens

    @cached_property
    def _reruns(self) -> bool:
        """Whether some node may have spoilt the others' job. One that only proved nothing is not run again."""
        stopped = any(result.judgement.reason == NODE_UNHEALTHY or result.judgement.explained for result in self._own)
        return bool(self._failures) or stopped

    def step(self) -> Amendment:
        """The next round, or the findings."""
        answer = decide(self._case(), self._rounds)
        if isinstance(answer, Findings):
            return Amendment({self.index: replace(self._check, findings=self._settled(answer))})
        reruns = [each.trial for seen in self._rounds for each in seen if each.trial.purpose == "rerun"]
        sizes = {len(trial.nodes) for trial in reruns} | {self._check.job_size}
        speeds = [r.judgement.bandwidth.busbw for r in self._first if r.judgement.bandwidth]
        best = max(speeds, default=0)
        # Hardware that has met the user's own threshold is not held to the catalog's figure in its pairs.
        met = has_threshold(self._check, BANDWIDTH_METRICS) and not self._failures
        check = replace(self._check, ratings=None) if met else self._check
        added = stages(check, self.index, len(self._rounds) + 1, answer, sizes, best)
        return Amendment(dict(enumerate(added, len(self.plan.checks))))

    @cached_property
    def _check(self) -> Check:
        return self.plan.checks[self.index]

    @cached_property
    def _out(self) -> set[str]:
        """Nodes that no search is needed for."""
        behind = {node for r in self.results if r.judgement.fabric_faults for node in r.nodes(self.plan)}
        return behind.union(self.unhealthy, *(result.judgement.culprits for result in self.results))

    @cached_property
    def _own(self) -> list[JobResult]:
        return [result for result in self.results if result.key.check == self.index]

    @cached_property
    def _first(self) -> list[JobResult]:
        """Its own jobs and its pilots."""
        return [result for result in self.results if not self._round(result)]

    @cached_property
    def _seen_first(self) -> list[Observation]:
        return [observed(self.plan, result) for result in self._first]

    @cached_property
    def _failures(self) -> list[Observation]:
        return [job for job in self._seen_first if job.passed is False]

    @cached_property
    def _unproven(self) -> frozenset[str]:
        return frozenset(node for r in self._own if r.judgement.status != "passed" for node in r.nodes(self.plan))

    @cached_property
    def _rounds(self) -> list[list[Observation]]:
        rounds = defaultdict(list)
        for result in sorted(self.results, key=lambda result: result.key):
            rounds[self._round(result)].append(observed(self.plan, result))
        return [rounds[number] for number in sorted(rounds) if number]

    @cached_property
    def _screens(self) -> bool:
        """A screening that has begun is finished, since its failures must be followed up."""
        begun = any(job.trial.purpose == "screening" for jobs in self._rounds for job in jobs)
        return measures_each_node(self.plan.checks, self.index) or (begun and not self._failures)

    def _round(self, result: JobResult) -> int:
        stage = self.plan.checks[result.key.check].stage
        return stage.round if stage else 0

    def _case(self) -> Case:
        check, search = self._check, self.search
        tolerance, node_tolerance = tolerances(check, self.results)
        fewest = math.ceil(max(2, check.fewest_nodes) / check.node_step) * check.node_step
        return Case(
            nodes=sorted({node for group in check.groups for node in group.nodes} - self._out),
            own=self._seen_first,
            unproven=self._unproven,
            regroup=self._regrouped,
            racks=search.racks or check.domains or self.plan.racks,
            size=min(check.job_size, fewest),
            step=check.node_step,
            alone=check.fewest_nodes == 1 and kind_of(check).screens_in_pairs,
            nvlink_domains=search.nvlink_domains,
            within_racks=check.scale == "intra-rack",
            unit="TFLOP/s" if check.training else kind_of(check).unit,
            tolerance=tolerance,
            node_tolerance=node_tolerance,
            hints=frozenset(node for result in self.results for node in result.hints),
            smallest_group=search.smallest_group,
            screen=self._screens,
            rounds=search.rounds,
        )

    def _regrouped(self, nodes: Sequence[str]) -> list[list[str]]:
        """A node that failed with others is not cleared by running alone, which leaves its network out."""
        doubted = {node for job in self._failures if len(job.nodes) > 1 for node in job.nodes}
        groups = [group.nodes for group in regrouped(self._check, nodes)] if self._reruns else []
        return [group for group in groups if len(group) > 1 or group[0] not in doubted]

    def _settled(self, findings: Findings) -> Findings:
        untested = {*findings.untested, *(self._unproven & self._out)}
        failures = [*self._failures, *(each for seen in self._rounds for each in seen if each.passed is False)]
        placed = findings.failed or any(fault.kind != "cluster" for fault in findings.faults)
        if placed or not failures or any(each.reason != NOT_STARTED for each in failures):
            return replace(findings, untested=sorted(untested))
        # A test that starts nowhere says nothing about the cluster.
        untested.update(node for blame in findings.suspect for node in blame.nodes)
        return Findings(findings.rounds, unrepeated=findings.unrepeated, untested=sorted(untested))
