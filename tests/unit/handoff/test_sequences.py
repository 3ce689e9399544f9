"""Whatever happens in whatever order, the gate releases no faulty node and quarantines no sound one."""

import contextlib
import json
import os
import random
from collections import Counter

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.courses import CRASH
from support.gate import CHECKS, DAY, Gate

RELEASE, QUARANTINE = "readiness.gpu/certification", "readiness.gpu/quarantine"
SEQUENCES = int(os.environ.get("READINESS_SEQUENCES", 20))
LENIENT = {"min_nodes": 2, "max_quarantine_share": 0.5}


class Watched(Gate):
    """Checks each change of a node as it is written, against the faults that were really there."""

    def __init__(self, *given):
        super().__init__(*given)
        self.began, self.failed_at, self.seen = {}, {}, Counter()

    def _advance(self, context, seconds):
        journal = context.journal
        self.began.setdefault(journal.run.id, self.now)
        try:
            return super()._advance(context, seconds)
        finally:
            if not journal.store.running:
                failed = [node.name for node in journal.outcome().conclusion.nodes if node.verdict == "failed"]
                self.failed_at |= dict.fromkeys(failed, self.now)

    def write(self, key, item):
        before = self.objects.get(key)
        super().write(key, item)
        if key[0] != "nodes":
            return
        if run := new_mark(before, item, RELEASE):
            assert key[2] not in self.ran_faulty[run], "it was faulty during its run"
            assert self.failed_at.get(key[2], 0) < self.began[run], "it has failed since"
            self.seen["released"] += 1
        if run := new_mark(before, item, QUARANTINE):
            assert key[2] in self.ran_faulty[run], "it is sound"
            self.seen["quarantined"] += 1


def new_mark(before, after, name):
    """The id of the run that it names."""
    old, new = (node["metadata"].get("annotations", {}).get(name) for node in (before, after))
    return new and new != old and json.loads(new)["run"].rpartition("(")[2].rstrip(")")


class Operator:
    def __init__(self, gate, public_key, dice):
        self.gate, self.public_key, self.dice = gate, public_key, dice

    def fault(self):
        if len(self.gate.faults) < 3:
            self.gate.faults[self.dice.choice(sorted(self.gate.nodes))] = self.dice.choice([0.5, 0.1, CRASH])

    def repair(self):
        """With a reboot or without, as when a cable is reseated."""
        for name in self.dice.sample(sorted(self.gate.faults), min(1, len(self.gate.faults))):
            del self.gate.faults[name]
            if self.dice.random() < 0.5:
                self.gate.nodes[name]["status"]["nodeInfo"]["bootID"] = str(self.gate.now)

    def certify(self):
        self.gate.certify(name=self.dice.choice(["monday", "tuesday"]))

    def handoff(self):
        more = self.dice.choice([{}, LENIENT, LENIENT, LENIENT | {"recertify": True}])
        self._check_certificate(self.gate.hand_over(**more))

    def await_approval(self):
        self.gate.hand_over(release=False, **LENIENT)

    def approve_late(self):
        """Single steps rarely fall into this order, in which an approval is of an older run than the last."""
        self.gate.certify(name="monday")
        self.fault()
        self.gate.certify(name="tuesday")
        self.dice.choice([self.repair, self.fault])()
        self.approve("monday")

    def approve(self, run=None):
        heads = sorted(name for _, _, name in self.gate.objects if name.endswith(".journal")) or ["none"]
        reply = self.gate.hand_over(run=run or self.dice.choice(heads).partition(".")[0], max_age="90d", **LENIENT)
        self.gate.seen["approved"] += reply["released"]
        self._check_certificate(reply)

    def expire(self):
        self.gate.now += self.dice.choice([16, 31]) * DAY

    def kill(self):
        with self.gate.killed_after(self.dice.randrange(50)) as deaths:
            self.dice.choice([self.certify, self.handoff, self.handoff, self.approve])()
        self.gate.seen["killed"] += len(deaths)

    def step(self):
        acts = [self.fault, self.repair, self.certify, self.handoff, self.await_approval, self.approve, self.expire]
        (act,) = self.dice.choices([*acts, self.kill, self.approve_late], [3, 3, 2, 2, 1, 3, 1, 2, 1])
        print(act.__name__, self.gate.faults.keys())
        with contextlib.suppress(ReadinessError):
            act()

    def _check_certificate(self, reply):
        if reply["released"]:
            assert [node["name"] for node in self.gate.certificate()["nodes"]] == self.gate.released()
            assert self.gate.verify(self.public_key)["problems"] == []


@pytest.mark.parametrize("first", range(0, SEQUENCES, 10))
def test_any_sequence_of_events(tmp_path, key_pair, first):
    seen = Counter()
    for seed in range(first, first + 10):
        print("Seed", seed)
        with Watched(tmp_path / str(seed), key_pair[0]).installed() as gate:
            operator = Operator(gate, key_pair[1], random.Random(seed))
            for _ in range(14):
                operator.step()
            seen += gate.seen

            # A gate that never opens would pass all of the above.
            gate.faults.clear()
            for name in ("monday", "tuesday", "gate"):
                gate.call(CHECKS, state="cancelled", name=name)
            for _ in range(2):  # the first may only finish a handoff that was killed
                gate.hand_over()
            assert (gate.released(), gate.quarantined()) == (list(gate.nodes), [])
    assert all(seen[each] for each in ("released", "quarantined", "approved", "killed")), seen
