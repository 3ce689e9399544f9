"""Names the simplest causes that explain the results, each in a sentence for a ticket."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..errors import counted, some
from ..reasons import THRESHOLD_VIOLATION
from .bisection import Bisection
from .cuts import faults_between_groups
from .findings import FABRIC_FAULT, Blame, Conviction, FabricFault
from .speeds import Speeds
from .sporadic import SporadicFailures
from .steady import LoneNodes
from .survey import Survey
from .trials import Case, Observation, grouped

_FEWEST_FOR_A_RACK = 3  # if all of so many fail, what they share is likelier than each of them
_FEWEST_FOR_THE_CLUSTER = 3
_FEWEST_FOR_A_CROWD = 5
_MOST_LEADS = 2
_OWN_UPLINK = " No label shows its rack, so if it has an uplink to itself, check that too."


class Causes:
    """A node is named once, by the first cause that is taken for it."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self.failed: dict[str, Blame] = {}
        self.suspect: list[Blame] = []
        self.faults: list[FabricFault] = []
        self.out: set[str] = set()  # the failed and the suspect

    def take_small_jobs(self, survey: Survey, lone: LoneNodes, sporadic: SporadicFailures) -> None:
        self._take_dead_racks(survey, lone)
        self._take_lone_nodes(survey, lone)
        self._take_flaky_nodes(survey, sporadic)
        cut_off = [n for n in sorted(lone.outside - self.out) if lone.has_no_good_rack_mate(n)]
        for fault in faults_between_groups(survey, [node for node in cut_off if not lone.is_harmless(node)]):
            self._add_fault(fault)
        self._take_unsettled(survey, lone)
        self._take_paths(survey, sporadic.remaining, sporadic.paths)
        self._take_chance(survey, sporadic)

    def take_bisection(self, bisection: Bisection) -> None:
        for node, proof in bisection.convicted.items():
            more = f" Its pairs pass: the fault shows only in jobs of {len(proof[0].nodes)}."
            self._blame(node, self._failed_with(node, proof) + more, proof[-1], Speeds(self._case.unit))
        if not bisection.unexplained:
            return
        nodes = sorted({node for subjects, _, _ in bisection.unexplained for node in subjects})
        _, size, failure = bisection.unexplained[-1]
        if len(nodes) < _FEWEST_FOR_THE_CLUSTER and size <= self._case.size:
            message = f"{some(nodes)} fail together, and cannot be told apart, or from the network between them."
            self._suspect(nodes, failure.reason, f"{message} {failure.says}")
            return
        cause = "or the limit is too high" if failure.reason == THRESHOLD_VIOLATION else "or comes and goes"
        message = (
            f"Jobs of {size} nodes with {some(nodes)} fail, though every node passes the search's smaller ones. "
            f"{failure.says} The cause is between the nodes, {cause}."
        )
        self._add_fault(FabricFault("cluster", "scale", message, tuple(nodes)))

    def _take_dead_racks(self, survey: Survey, lone: LoneNodes) -> None:
        if self._case.size == 1 or not survey.groups.members:
            return
        for rack, nodes in grouped(lone.failing, survey.rack).items():
            if not rack or len(nodes) <= len(survey.rack_mates(nodes[0])) or any(map(lone.is_harmless, nodes)):
                continue
            proven = survey.by_rack or lone.outside.issuperset(nodes)
            pair = len(nodes) == 2 and not survey.by_rack and not any(map(lone.fails_alone, nodes))
            if proven and (pair or len(nodes) >= _FEWEST_FOR_A_RACK):
                others = "" if survey.by_rack else " and with good nodes elsewhere"
                message = (
                    f"All {len(nodes)} nodes of rack {rack} fail, with each other{others}. "
                    f"{survey.speeds.says(survey.jobs_of[nodes[-1]][-1])} Check its switch and power. "
                    "If one of them passes in another rack, the nodes are not at fault."
                )
                self._add_fault(FabricFault("rack", rack, message, tuple(nodes)))

    def _take_lone_nodes(self, survey: Survey, lone: LoneNodes) -> None:
        # Where nearly all nodes fail, the few that pass are the exception.
        crowd = len(lone.outside) >= _FEWEST_FOR_A_CROWD and 3 * len(lone.outside) > 2 * len(survey.nodes)
        for node in (node for node in lone.failing if node not in self.out):
            unproven = crowd or lone.lack_controls or lone.peers_to_try(node)
            excused = unproven or lone.is_harmless(node) or lone.has_no_good_rack_mate(node)
            if node in lone.outside and (not excused or lone.fails_alone(node)):
                proof = survey.groups.failures_with_groups(node)
                in_doubt = self._case.size > 1 and not survey.rack(node) and not lone.failures_alone(node)
                more = _OWN_UPLINK if in_doubt else ""
            elif lone.fails_alone(node):
                proof, more = lone.failures_alone(node), ""
            else:
                continue
            self._blame(node, self._failed_with(node, proof), self._to_quote(node, proof), survey.speeds, more)

    def _take_flaky_nodes(self, survey: Survey, sporadic: SporadicFailures) -> None:
        speeds, sharing = survey.speeds, []
        for node in sporadic.flaky:
            last, culprit = sporadic.failures_of(node)[-1], sporadic.culprit(node)
            message = f"{_flaky(survey, sporadic, node)} {speeds.says(last)}"
            if culprit == "node":
                more = _OWN_UPLINK if self._case.size > 1 and not survey.rack(node) else ""
                self._blame(node, _flaky(survey, sporadic, node), last, speeds, more)
            elif culprit == "unsettled":
                more = f"More jobs with {some(sporadic.kin(node))} would tell whether it or an uplink is at fault."
                self._suspect([node], speeds.reason(last), f"{message} {more}")
            else:
                sharing.append(node)
        for rack, nodes in grouped(sorted(sharing), survey.rack).items():
            last = sporadic.failures_of(nodes[0])[-1]
            seen = f"{_flaky(survey, sporadic, nodes[0])} {speeds.says(last)}"
            if not rack:
                message = f"{some(nodes)} pass with each other, and often fail with others. {seen} Check their uplink."
                self._add_fault(FabricFault("group", some(nodes, 1), message, tuple(nodes)))
                continue
            message = (
                f"Jobs that leave rack {rack} often fail. {seen} Check its uplinks. If they are sound, jobs with a "
                f"good node in that rack would show whether {some(nodes)} is at fault."
            )
            members = sorted({nodes[0], *survey.rack_mates(nodes[0])} - self.failed.keys())
            self._add_fault(FabricFault("rack", rack, message, tuple(members)))

    def _take_unsettled(self, survey: Survey, lone: LoneNodes) -> None:
        """Failures that the jobs so far cannot put down to a node or a group."""
        groups, speeds = survey.groups, survey.speeds
        nodes = [node for node in lone.failing if node not in self.out and not lone.is_harmless(node)]
        own = {node: self._unexplained(survey, survey.jobs_of[node]) for node in nodes}
        own = {node: jobs for node, jobs in own.items() if jobs}
        unmapped = survey.islands.keys() - survey.mapped_islands
        cuts = [jobs for pair, jobs in groups.between.items() if survey.island(pair[0]) in unmapped]
        across = self._unexplained(survey, (job for jobs in cuts if not survey.are_tolerable(jobs) for job in jobs))
        failures = [job for jobs in own.values() for job in jobs] + across
        involved = {*own, *(node for job in across for node in job.nodes)}
        several = len({job.nodes for job in failures}) > 1
        if several and not groups.members and len(involved) >= _FEWEST_FOR_THE_CLUSTER:
            seen = f"Every job fails, whichever of the {len(involved)} nodes are in it."
        elif several and len(involved) >= _FEWEST_FOR_A_CROWD and 2 * len(involved) > len(survey.nodes):
            seen = f"Jobs fail on {len(involved)} of the {len(survey.nodes)} nodes, and no simple cause explains it."
            involved = set(survey.nodes) - self.out
        else:
            self._take_paths(survey, across, list(dict.fromkeys(job.nodes for job in across)))
            for jobs in own.values():
                self._suspect_for_want_of_proof(survey, [n for n in jobs[-1].nodes if n in own], jobs[-1])
            return
        message = f"{seen} {speeds.says(failures[-1])} Look for what they share."
        self._add_fault(FabricFault("cluster", "all nodes", message, tuple(sorted(involved))))

    def _suspect_for_want_of_proof(self, survey: Survey, nodes: list[str], last: Observation) -> None:
        if self._case.size == 1:
            doubt = "but that is no proof. More jobs on it, beside nodes that pass, would tell"
        elif survey.groups.on_island[survey.island(nodes[0])]:
            doubt = "but too few jobs have run to tell a node from an uplink or from chance. More pairs would tell"
        else:
            doubt = "and cannot be told apart, or from the network between them. Two good nodes as partners would tell"
        self._suspect(nodes, survey.speeds.reason(last), f"{some(nodes)} failed, {doubt}. {survey.speeds.says(last)}")

    def _take_paths(self, survey: Survey, failures: Sequence[Observation], paths: Sequence[tuple[str, ...]]) -> None:
        by_path: dict[tuple[str, ...], list[Observation]] = {path: [] for path in sorted(paths)}
        for job in failures:
            by_path.get(job.nodes, []).append(job)
        for path, jobs in by_path.items():
            once = " Run it again to rule out chance." if len(jobs) == 1 else ""
            message = (
                f"{' and '.join(path)} failed {counted(len(jobs), 'job')} together and passed none, but pass with "
                f"others. {survey.speeds.says(jobs[-1])} Check the route between them.{once}"
            )
            self._add_fault(FabricFault("path", " and ".join(path), message, path))

    def _take_chance(self, survey: Survey, sporadic: SporadicFailures) -> None:
        for node in sporadic.unclear:
            last = sporadic.failures_of(node)[-1]
            message = f"{_flaky(survey, sporadic, node)} {survey.speeds.says(last)} More jobs would rule out chance."
            self._suspect([node], survey.speeds.reason(last), message)
        if sporadic.too_many_by_chance and self.out.isdisjoint(n for job in sporadic.by_chance for n in job.nodes):
            message = (
                f"{sporadic.chance:.0%} of the jobs fail, on no node or path more than on others. "
                f"{survey.speeds.says(sporadic.by_chance[-1])} Look for what the nodes share."
            )
            self._add_fault(FabricFault("cluster", "all nodes", message, tuple(survey.nodes)))

    def _unexplained(self, survey: Survey, jobs: Iterable[Observation]) -> list[Observation]:
        return [job for job in jobs if not survey.speeds.tolerable(job) and self.failed.keys().isdisjoint(job.nodes)]

    def _failed_with(self, node: str, proof: Sequence[Observation]) -> str:
        partners = [some((other for other in job.nodes if other != node), 2) for job in proof if job.nodes[1:]]
        listed, quoted = some(dict.fromkeys(partners)), set(map(id, proof))
        how = f"with partners that pass without it: {listed}" if partners else "alone, where others pass"
        if own := sum(node in job.nodes and id(job) not in quoted for job in self._case.failures):
            return f"{node} failed {own + len(proof)} jobs: {own} of the check itself, and {len(proof)} {how}."
        return f"{node} failed {counted(len(proof), 'job')} {how}."

    def _to_quote(self, node: str, proof: Sequence[Observation]) -> Observation:
        """The check's own job if it shows the same NICs, so that the check and the finding give one figure."""
        last = proof[-1]
        return next((job for job in self._case.failures if node in job.nodes and job.nics == last.nics != set()), last)

    def _blame(self, node: str, record: str, job: Observation, speeds: Speeds, caveat: str = "") -> None:
        if node in self.out:
            return
        says = " ".join([lead for whose, lead in job.leads if whose == node][:_MOST_LEADS]) or speeds.says(job)
        floor = speeds.least_full if job.passed else None
        conviction = Conviction(record, job.nodes, says, job.speed, floor, speeds.full or None, caveat.strip())
        self.failed[node] = Blame([node], speeds.reason(job), f"{record} {says}{caveat}", conviction=conviction)
        self.out.add(node)

    def _suspect(self, nodes: Iterable[str], reason: str, message: str) -> None:
        if fresh := sorted(set(nodes) - self.out):
            self.suspect.append(Blame(fresh, reason, message))
            self.out.update(fresh)

    def _add_fault(self, fault: FabricFault) -> None:
        self.faults.append(fault)
        self._suspect(fault.nodes, FABRIC_FAULT, fault.message)


def _flaky(survey: Survey, sporadic: SporadicFailures, node: str) -> str:
    failures, jobs = len(sporadic.failures_of(node)), len(survey.jobs_of[node])
    return f"{node} failed {failures} of its {jobs} jobs, where other nodes fail {sporadic.chance:.0%} of theirs."
