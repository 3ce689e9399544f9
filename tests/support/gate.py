"""The product's own commands, journals, marks and certificates on a cluster in memory. Only the jobs are made up."""

import base64
import contextlib
import json
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from ansible_collections.readiness.gpu.plugins.module_utils.commands import call
from ansible_collections.readiness.gpu.plugins.module_utils.engine.next_move import next_move
from ansible_collections.readiness.gpu.plugins.module_utils.model.plan import Amendment
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Evidence
from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_reports
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes import scheduler
from ansible_collections.readiness.gpu.plugins.module_utils.units import format_time

from .builders import category, document
from .calling import Caller
from .courses import judged
from .memory_api import MemoryApi
from .outputs import EXPECT, inspected, machines
from .results import result

CHECKS = document(category("inventory"), category())
DAY = 86400


class Killed(BaseException):
    pass


class Gate(Caller, MemoryApi):
    """`faults` are as in `courses.judged`, and show only under load."""

    namespace = "checks"

    def __init__(self, output, key=None, count=6, rack_size=8):
        super().__init__(machines(count, rack_size))
        self.output, self.key, self.faults, self.now = output, key, {}, 1.8e9
        self.ran_faulty = defaultdict(set)  # by run id
        self.writes_left = None  # before the process dies

    @contextlib.contextmanager
    def installed(self):
        def mortal(file, target, replace_file=Path.replace):
            if target.suffix != ".log":  # there are many, and all alike
                self._spend_a_write()
            return replace_file(file, target)

        with (
            patch.multiple(scheduler, Client=lambda *_: self, connect=lambda _: None),
            patch.object(call, "drive", self._advance),
            patch.object(time, "time", self._tick),
            patch.object(Path, "replace", mortal),
        ):
            yield self

    @contextlib.contextmanager
    def killed_after(self, writes):
        """Of the API and of files. Gives a list, which is empty afterwards if the command got to its end."""
        self.writes_left, deaths = writes, []
        try:
            yield deaths
        except Killed as death:
            deaths.append(death)
        finally:
            self.writes_left = None

    def credentials(self, params):
        return "unused"

    def call(self, definition=None, **params):
        holder = f"process-{next(self._numbers)}"
        return super().call(definition, **{"expect": EXPECT, "signing_key": self.key, "holder": holder} | params)

    def certify(self, definition=CHECKS, **params):
        return self.call(definition, **params)

    def hand_over(self, **settings):
        return self.handoff(None if "run" in settings else CHECKS, **settings)

    def write(self, key, item):
        self._spend_a_write()
        super().write(key, item)

    @property
    def nodes(self):
        return {key[2]: item for key, item in self.objects.items() if key[0] == "nodes"}

    def released(self):
        return [
            name
            for name, node in self.nodes.items()
            if node["metadata"]["labels"].get("readiness.gpu/certified")
            and node["metadata"]["annotations"]["readiness.gpu/certified-until"] > format_time(self.now)
        ]

    def quarantined(self):
        return [name for name, node in self.nodes.items() if "quarantined" in str(node["spec"].get("taints"))]

    def certificate(self):
        envelope = json.loads((self.output / "certificate.json").read_text())
        return json.loads(base64.b64decode(envelope["payload"]))["predicate"]

    def _tick(self):
        self.now += 0.01
        return self.now

    def _spend_a_write(self):
        if self.writes_left is not None and (left := self.writes_left - 1) < 0:
            raise Killed
        self.writes_left = self.writes_left and left

    def _advance(self, context, _jobs):
        journal = context.journal
        self.ran_faulty.pop("unsaved", None)  # a job whose result was lost runs again
        while not journal.state.ended and (move := next_move(journal.outcome())):
            if isinstance(move, Amendment):
                journal.amend(move)
            for key in () if isinstance(move, Amendment) else move:
                journal.record(self._job(journal, key))
            journal.save()
            self.ran_faulty[journal.run.id] |= self.ran_faulty.pop("unsaved", set())
        if not journal.state.ended:
            journal.enter("ending")
        write_reports(journal.outcome(), context.output_dir)
        context.keep(journal.outcome())
        journal.enter("finished")
        return ""

    def _job(self, journal, key):
        check, group = journal.plan.locate(key)
        faults = {"all": inspected} if check.kind == "inventory" else self.faults
        self.ran_faulty["unsaved"] |= faults.keys() & set(group.nodes)
        log = Evidence(f"evidence/{journal.run.id}/{key.check}-{key.repeat}-{key.group}.log", "0" * 64, "")
        return replace(result(), key=key, judgement=judged(journal.plan, check, group.nodes, faults), evidence=log)
