"""A cluster with planted faults, in which a job takes no time. The search sees only how its jobs went."""

import csv
import itertools
import random
from dataclasses import dataclass, field

from ansible_collections.readiness.gpu.plugins.module_utils.search.decisions import decide
from ansible_collections.readiness.gpu.plugins.module_utils.search.findings import Findings
from ansible_collections.readiness.gpu.plugins.module_utils.search.trials import Case, Observation, Trial

LIMIT = 0.76  # of a healthy job's speed: 80% of an expected figure that healthy hardware beats by 5%
PERSISTENT = ("crash", "hang", "slow", "corrupt")


@dataclass
class Model:
    count: int
    seed: int = 0
    rack_size: int = 0
    transient: float = 0.0
    noise: float = 0.0
    limit: float = LIMIT
    faults: dict = field(default_factory=dict)  # node or rack -> (kind, value)
    labelled: bool = True
    pairs: dict = field(default_factory=dict)  # two nodes, sorted -> their share of full speed; 0 if they crash
    multiplies: bool = False  # slowness adds up; otherwise the narrowest place decides
    rounds: list = field(default_factory=list)

    def __post_init__(self):
        self.dice = random.Random(self.seed)
        self.nodes = [f"n{index:04}" for index in range(self.count)]
        self.racks = {
            node: f"rack-{index // self.rack_size}" for index, node in enumerate(self.nodes) if self.rack_size
        }

    def plant(self, count, kinds=PERSISTENT, value=0.5):
        sound = [node for node in self.nodes if node not in self.faults]
        self.faults = self.faults | {node: (self.dice.choice(kinds), value) for node in self.dice.sample(sound, count)}
        return self

    def hide_racks(self, smallest, largest):
        """Racks of various sizes, which neither labels nor names show."""
        self.labelled, shuffled = False, self.dice.sample(self.nodes, self.count)
        sizes = (self.dice.randint(smallest, largest) for _ in itertools.count())
        names = (f"rack-{index}" for index, size in enumerate(sizes) for _ in range(size))
        self.racks = dict(zip(shuffled, names, strict=False))
        return self

    def members(self, rack):
        return {node for node in self.nodes if self.racks.get(node) == rack}

    def run(self, trial):
        nodes = trial.nodes
        racks = {self.racks.get(node) for node in nodes}
        met = [self.faults[each] for each in (*nodes, *(racks if len(racks) > 1 else ()), "all") if each in self.faults]
        share = min(map(self.pairs.get, itertools.combinations(sorted(nodes), 2)), default=1) if self.pairs else 1
        broken = self.dice.random() < self.transient or not share
        for kind, value in met:
            broken |= kind in ("crash", "hang", "corrupt") or (kind == "flaky" and self.dice.random() < value)
            broken |= kind == "at-scale" and len(nodes) >= value
            broken |= kind == ("nvlink" if trial.nvlink and len(racks) == 1 else "nic") and len(nodes) > 1
            if kind == "slow" and len(nodes) > 1:
                share = share * value if self.multiplies else min(share, value)
        if broken:
            return Observation(trial, False, None, "WorkloadFailed", "It broke.", any(k == "corrupt" for k, _ in met))
        speed = share * self.dice.gauss(1, self.noise)
        return Observation(trial, speed >= self.limit, speed, "ThresholdViolation", "It was slow.")

    def search(self, first=None, **settings):
        """Runs one job on all the nodes, and then whatever the search asks for."""
        first = first or self.run(Trial("check", tuple(self.nodes)))
        unproven = frozenset(() if first.passed else self.nodes)
        racks = self.racks if self.labelled else {}
        settings = {"screen": True} | settings
        self.case = Case(self.nodes, [first], unproven, lambda nodes: [nodes] * (len(nodes) > 1), racks, **settings)
        while not isinstance(answer := decide(self.case, self.rounds), Findings):
            self.rounds.append([self.run(trial) for trial in answer])
        return answer


def replay(path, seed, **settings):
    """That file's fabric, with the names shuffled. `names` leads from the file's to the model's."""
    rows = list(csv.DictReader(path.read_text().splitlines()))
    measured = sorted({row[end] for row in rows for end in "ab"})
    model = Model(len(measured), seed, noise=0.003, **settings)
    model.names = dict(zip(measured, model.dice.sample(model.nodes, model.count), strict=True))
    best = max(float(row["busbw"] or 0) for row in rows)
    for row in rows:
        model.pairs[tuple(sorted(model.names[row[end]] for end in "ab"))] = float(row["busbw"] or 0) / best
    return model


def failed(findings):
    return {node for blame in findings.failed for node in blame.nodes}


def suspect(findings):
    return {node for blame in findings.suspect for node in blame.nodes}


def small_cluster(seed, kinds):
    """2 to 12 nodes in any racks, labelled or not, with up to two faults of a node, an uplink or everything."""
    dice = random.Random(seed)
    count = dice.randint(2, 12)
    model = Model(count, seed, noise=dice.choice([0, 0.003, 0.01]), limit=dice.choice([LIMIT, LIMIT, 0]))
    model.labelled, model.multiplies, size = dice.random() < 0.5, dice.random() < 0.5, dice.randint(1, count)
    places = [dice.randrange(size) if seed % 2 else index // size for index in range(count)]
    model.racks = {node: f"rack-{place}" for node, place in zip(model.nodes, places, strict=True)}
    for _ in range(dice.randint(0, 2)):
        node, kind = dice.choice(model.nodes), dice.choice(kinds)
        (target,) = dice.choices([node, model.racks[node], "all"], [4, 4, 1])
        values = [0.1, 0.4, 0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95] if kind == "slow" else [0.25, 0.5, 0.9]
        model.faults[target] = (kind, dice.choice(values))
    return model


def wrongly_failed(model, findings):
    """Sound nodes, apart from an unlabelled one that meets a fault with every partner and is told of its uplink."""

    def meets_a_fault(node, partner):
        racks = {model.racks[node], model.racks[partner]}
        return partner in model.faults or (len(racks) > 1 and not racks.isdisjoint(model.faults))

    def is_excepted(node, message):
        hidden = not model.labelled and all(meets_a_fault(node, other) for other in model.nodes if other != node)
        return hidden and "uplink" in message

    blamed = {blame.nodes[0]: blame.message for blame in findings.failed}
    return [node for node, message in blamed.items() if node not in model.faults and not is_excepted(node, message)]
