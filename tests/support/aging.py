"""A fleet that is certified day after day. Only its figures are made up: the plan, search and history are real."""

import copy
import random
from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import compare_jobs
from ansible_collections.readiness.gpu.plugins.module_utils.history.adding import add_run
from ansible_collections.readiness.gpu.plugins.module_utils.history.database import Database
from ansible_collections.readiness.gpu.plugins.module_utils.history.recall import recall
from ansible_collections.readiness.gpu.plugins.module_utils.model.assessment import Assessment, InstalledGpu, Inventory
from ansible_collections.readiness.gpu.plugins.module_utils.model.measurement import Measurement
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome

from .builders import category, document, plan
from .courses import carried_out, measured
from .outputs import EXPECT, machines
from .results import result

DAY, FIRST_DAY = 86400, 1_767_225_600
CHECKS = document(category("inventory"), category("matmul"), category("nccl-loopback-nvswitch"))


class AgingFleet:
    """Each GPU has a speed of its own. `health` is the share of it that is left, by serial or by node."""

    def __init__(self, folder, count=8, *, seed=0, noise=0.01, variety=0.015, simulated=False):
        self.database, self.day, self.noise = Database(folder, simulated), 0, noise
        self.random, self.objects = random.Random(seed), machines(count, 32, simulated=simulated)
        self.serials = {f"n{node}": [f"S{node:04}{gpu}" for gpu in range(8)] for node in range(count)}
        self.speeds = {serial: self.random.gauss(1, variety) for own in self.serials.values() for serial in own}
        self.health, self.drivers, self.faults, self.extra = {}, dict.fromkeys(self.serials, "570.1"), {}, None
        self.offender_load, self._plans = 3600, {}

    def plan(self, nodes=None):
        key = nodes and tuple(nodes)
        if key not in self._plans:
            self._plans[key] = plan(CHECKS, self.objects, expect=EXPECT, nodes=nodes)
        made = copy.copy(self._plans[key])
        past = recall(self.database, made, self.now, self.offender_load, None)
        return replace(made, past=past, checks=list(made.checks), notes=list(made.notes), excluded=list(made.excluded))

    @property
    def now(self):
        return FIRST_DAY + self.day * DAY

    def outcome(self, nodes=None):
        """The engine judges all jobs anew at each move, so it takes over only on a day on which one has failed."""
        made, first = self.plan(nodes), {}
        for index, check in enumerate(made.checks):
            for number, group in enumerate(check.groups):
                judgement = self._judged(check, group.nodes)
                first[check.entry, *group.nodes] = replace(result(number, check=index), judgement=judgement)
        ended = Outcome(made, compare_jobs(made, list(first.values())), "", 0, 0, None)

        def judged(check, nodes):
            return self._judged(check, nodes) if check.stage else first[check.entry, *nodes].judgement

        if any(each.judgement.status != "passed" for each in ended.results):
            ended = carried_out(made, {"all": judged})
        return replace(ended, run_id=f"day{self.day}", started=self.now, ended=self.now + 600)

    def run(self, nodes=None, days=1):
        """Return the last day's report."""
        for _ in range(days):
            self.last = self.outcome(nodes)
            report = build_report(self.last)
            add_run(self.database, report)
            self.day += 1
        return report

    def _figure(self, usual, *health):
        for subject in health:
            usual *= self.health.get(subject, 1)
        return float(f"{usual * self.random.gauss(1, self.noise):.4g}")

    def _judged(self, check, nodes):
        (node,) = nodes
        serials = self.serials[node]
        if check.kind == "inventory":
            gpus = [
                InstalledGpu(n, f"GPU-{s}", "H100", "96.00", serial=s, pci=f"0000:1{n}:00.0")
                for n, s in enumerate(serials)
            ]
            return Judgement(
                "passed", assessment=Assessment(inventory=Inventory(self.drivers[node], gpus, [], whole=True))
            )
        if node in self.faults:
            return self.faults[node]
        if check.kind == "nccl-tests":
            return measured(self._plans[next(iter(self._plans))], check, nodes, self._figure(470, node))
        speeds = [self._figure(700 * self.speeds.get(serial, 1), serial, node) for serial in serials]
        figures = [
            Measurement("matmulTFLOPS", speed, "TFLOP/s", "value >= 400", speed >= 400, "expected", gpu)
            for gpu, speed in enumerate(speeds)
        ]
        return Judgement("passed", measurements=figures + (self.extra(node) if self.extra else []))
