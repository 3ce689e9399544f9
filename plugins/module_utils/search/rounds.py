"""Chooses the next round of small jobs. The most telling come first, and take the nodes that they need."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from itertools import combinations

from .findings import Purpose
from .mapping import Mapping
from .pairing import Round
from .sporadic import SporadicFailures
from .steady import LoneNodes
from .survey import SMALL_FLEET, Survey
from .trials import Trial, grouped

_MOST_MAPPING_ROUNDS = 14
_ROUNDS_FOR_FINER_GROUPS = 3
_FEWEST_ALIKE = 8  # with fewer, nodes that all fail together are also tried alone


class NextRound:
    def __init__(self, survey: Survey, lone: LoneNodes, sporadic: SporadicFailures) -> None:
        self._survey, self._lone, self._sporadic = survey, lone, sporadic
        self._case, self._groups = survey.case, survey.groups
        self._round = Round(survey)

    def trials(
        self, *, screen: bool = True, follow_doubts: bool = True, all_paths_of: Sequence[str] = ()
    ) -> list[Trial]:
        """`all_paths_of` are nodes whose job keeps failing, although the bad paths that are known are out of it."""
        survey = self._survey
        if not survey.jobs and self._case.size > 1:
            self._first_round()
            return self._round.trials
        if not self._is_beyond_mapping():
            self._map()
        doubted = self._sporadic.in_doubt() if follow_doubts else []
        # A new partner says more about an unsteady node than a repeat with the last one.
        unsteady = {node for node in doubted if self._sporadic.is_unsteady(node)}
        for path in (path for path in self._sporadic.paths_to_repeat if unsteady.isdisjoint(path)):
            self._round.add("confirmation", path)
        if follow_doubts:
            self._follow_doubts(doubted)
        self._try_all_paths(all_paths_of)
        if screen:
            self._map_finer_groups()
            self._screen()
        return self._round.trials or self._alone()

    def attributions(self) -> list[Trial]:
        """Jobs of nodes that are out in any case. They tell whether the node or an uplink is at fault, and where."""
        lone, next_round = self._lone, Round(self._survey)
        nodes = [node for node in sorted(lone.outside) if not lone.is_harmless(node) and self._case.size > 1]
        for node in nodes if self._can_run_alone() else ():
            tries, in_question = len(self._survey.jobs_alone[node]), lone.has_no_good_rack_mate(node)
            unproven = lone.failures_alone(node) and not lone.fails_alone(node) and tries <= lone.failures_needed_alone
            if not tries or (unproven and (in_question or lone.peers_to_try(node))):
                next_round.add("attribution", (node,))
        for node in nodes:
            peers = lone.peers_to_try(node)
            others = next_round.choose(deque(peers), self._case.size - 1, [node]) if peers else None
            if others and not next_round.has_run((node, *others)):
                next_round.add("attribution", (node, *others))
        return next_round.trials

    def further_jobs(self) -> list[list[str]]:
        """Those that would settle what is open. A node may be in several."""
        wanted = [trial.nodes for trial in (*self.trials(screen=False), *self.attributions())]
        return [list(nodes) for nodes in sorted({tuple(sorted(n)) for n in (*self._sporadic.paths_to_repeat, *wanted)})]

    def _screening_rounds(self) -> int:
        """Of few nodes, each is left out once. Otherwise a slow node could be in every job, and look normal."""
        most, size = max(map(len, self._survey.islands.values()), default=0), self._case.size
        if most == size:
            return 1
        return max(self._case.rounds, most if most == size + 1 else 0)

    def _is_beyond_mapping(self) -> bool:
        """Many small groups that nothing hints at would take as many rounds to find as there are groups."""
        survey, groups = self._survey, self._groups
        if survey.rounds < _MOST_MAPPING_ROUNDS or survey.mapped_islands.issuperset(survey.islands):
            return False
        largest = [max(len(groups.members[group]) for group in own) for own in groups.on_island.values() if own]
        return 4 * sum(largest) < len(survey.nodes)

    def _first_round(self) -> None:
        """Neighbours within racks, so that an uplink at fault spoils few jobs."""
        for island in self._survey.islands.values():
            nodes = [node for node in island if not self._survey.proves_nothing(node)]
            for part in (*grouped(nodes, self._case.rack).values(), nodes):
                self._round.add_among("screening", part)

    def _map(self) -> None:
        survey, lone, mapping = self._survey, self._lone, Mapping(self._survey, self._groups, self._round)
        waiting = [n for n in self._groups.lone if n not in lone.outside and not survey.proves_nothing(n)]
        waiting.sort(key=lambda node: (node not in self._case.hints, not survey.jobs_of[node]))
        for node in waiting:
            if mates := lone.untried_rack_mates(node):
                self._round.add_with(self._purpose(node), node, mates)
        unplaced = []
        for node in waiting if self._case.size > 1 else [node for node in waiting if survey.jobs_of[node]]:
            own = self._groups.on_island[survey.island(node)]
            tried_all = bool(own) and all(self._groups.is_outside(node, group) for group in own)
            if node in self._round.busy or (tried_all and lone.has_enough_failures(node)):
                continue
            if not mapping.place(self._purpose(node), node, any_group=tried_all):
                unplaced.append(node)
        for island, nodes in grouped(unplaced if self._case.size > 1 else (), survey.island).items():
            # Where no job has passed yet, other company may let some pass, but only for so long.
            if self._groups.on_island[island] or survey.rounds <= self._case.size:
                self._round.add_among("confirmation", self._least_tried_first(nodes), only_new=True)
        for island in survey.islands:
            mapping.join("uplink" if self._groups.between else "screening", island)

    def _purpose(self, node: str) -> Purpose:
        return "confirmation" if self._survey.jobs_of[node] else "screening"

    def _follow_doubts(self, doubted: list[str]) -> None:
        sporadic, groups = self._sporadic, self._groups
        for node in sporadic.flaky:
            if sporadic.culprit(node) == "unsettled":
                self._round.add_with("confirmation", node, sporadic.kin(node))
        for company in sporadic.passes_to_repeat().values():
            self._round.add("confirmation", company)
        # Partners are in no doubt themselves, as far as there are such.
        for avoided in ({*doubted, *sporadic.flaky}, set(sporadic.flaky)):
            waiting = [node for node in doubted if node not in self._round.busy]
            able = [node for node in groups.of if node not in avoided] if waiting else []
            partners = grouped(able, groups.of.__getitem__)
            for node in waiting:
                self._round.add_with("confirmation", node, partners.get(groups.of[node], []))

    def _try_all_paths(self, nodes: Sequence[str]) -> None:
        """Bad paths come in numbers, and short jobs find the rest of them sooner than a bisection."""
        if not self._sporadic.paths or self._case.size != 2 or len(nodes) > SMALL_FLEET:
            return
        untried = [pair for pair in combinations(nodes, 2) if not self._round.has_run(pair)]
        left = Counter(node for pair in untried for node in pair)
        for pair in sorted(untried, key=lambda pair: -left[pair[0]] - left[pair[1]]):
            if self._survey.island(pair[0]) == self._survey.island(pair[1]):
                self._round.add("confirmation", pair)

    def _map_finer_groups(self) -> None:
        survey, most = self._survey, self._screening_rounds() + _ROUNDS_FOR_FINER_GROUPS
        if survey.rounds >= most or survey.groups.lone or not (finer := survey.finer_groups):
            return
        mapping = Mapping(survey, finer, self._round)
        self._round.add_among("screening", finer.lone, only_new=True)
        for node in finer.lone:
            if node not in self._round.busy:
                mapping.place("screening", node)
        mapping.join("screening", survey.island(survey.nodes[0]))

    def _screen(self) -> None:
        """Every good node that is still free, within its group once there is a fault between groups."""
        survey, groups, flaky = self._survey, self._groups, self._sporadic.flaky
        explained = survey.short and not self._round.trials and not self._case.screen
        # In a small fleet, the others' jobs are the measure of chance for as long as a doubt is followed.
        as_control = self._lone.lack_controls or (self._round.trials and len(survey.nodes) <= SMALL_FLEET)
        if self._case.size == 1 or not (as_control or (survey.rounds < self._screening_rounds() and not explained)):
            return
        nodes = [node for node in self._survey.nodes if node in groups.of and node not in flaky]
        for part in grouped(nodes, groups.of.__getitem__ if groups.between else self._survey.island).values():
            self._round.add_among("screening", self._least_tried_first(part))

    def _alone(self) -> list[Trial]:
        """Of a few nodes that have no good partner."""
        survey, lone, next_round = self._survey, self._lone, Round(self._survey)
        nodes = [node for node in lone.failing if not self._groups.on_island[survey.island(node)]]
        if not self._can_run_alone() or (len(nodes) >= _FEWEST_ALIKE and not self._groups.members):
            return []
        failing = [node for node in nodes if lone.failures_alone(node)]
        can_convict = bool(self._groups.members) or len(failing) < len(nodes)
        unproven = can_convict and not all(map(lone.fails_alone, failing))
        for node in nodes:
            # Those that pass run again too, as the control.
            tries = len(survey.jobs_alone[node])
            if not tries or (unproven and tries <= lone.failures_needed_alone):
                next_round.add("alone", (node,))
        return next_round.trials

    def _can_run_alone(self) -> bool:
        return self._case.alone and self._survey.nvlink and self._case.size > 1

    def _least_tried_first(self, nodes: list[str]) -> list[str]:
        return sorted(self._round.shuffled(nodes), key=lambda node: len(self._survey.jobs_of[node]))
