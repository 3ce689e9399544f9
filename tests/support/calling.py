"""Calls the modules as their actions do, through the argument spec, but without Ansible's processes."""

import contextlib
import json
import os
import re
import time
from unittest.mock import patch

from ansible_collections.readiness.gpu.plugins.module_utils.ansible_glue import answer
from ansible_collections.readiness.gpu.plugins.module_utils.engine import loop
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.journal.holders import driver_of

from .builders import CATALOG_DATA

LIVING = driver_of(os.getpid())
# Another holder finds that this process has ended, and takes the lease without waiting.
SHORT_LIVED = LIVING | {"born": "0"}


class Paused(BaseException):
    pass


@contextlib.contextmanager
def pausing(due, lines):
    """Ends the call just after the first save at which `due` holds of the run's status, as a dying process would."""
    repeat = loop._Loop._repeat

    def repeat_until_due(self, step, seconds):
        if getattr(self, "paused", False):
            raise Paused

        def watched():
            status = step()
            self.paused = bool(status) and self._context.state.phase != "ending" and due(status)
            lines.extend([status] * self.paused)
            return "" if self.paused else status

        return repeat(self, watched, seconds) and not self.paused

    with patch.object(loop._Loop, "_repeat", repeat_until_due):
        yield


class Caller:
    """A subclass has a `namespace`, an `output` folder and `credentials`."""

    inventory = None

    def call(self, definition=None, *, seconds=None, until=None, **params):
        """One call of the certification module. It is left unfinished after `seconds`, or `until` a status matches."""
        extras = {"holder": "test", "baseline": None, "cancelling": False, "driver": SHORT_LIVED, "user_catalog": {}}
        extras = {name: params.pop(name, usual) for name, usual in extras.items()}
        given, lines, began = {"output_dir": str(self.output), "definition": definition} | params, [], time.monotonic()

        def due(status):
            assert time.monotonic() - began < 180, status
            return bool(re.search(until, status)) if until else time.monotonic() - began >= seconds

        try:
            with pausing(due, lines) if until or seconds is not None else contextlib.nullcontext():
                return self.call_module("certification", given, extras, lines)
        except Paused:
            return {"result": "RUNNING", "run_id": self.report["runId"], "lines": lines}

    def connection(self, params):
        return {"kubeconfig": self.credentials(params), "namespace": self.namespace}

    def call_module(self, module, params, extras, lines=None):
        lines = [] if lines is None else lines
        given = {name: value for name, value in (self.connection(params) | params).items() if value is not None}
        reply = answer(module, given, catalog_data=CATALOG_DATA, show=lines.append, inventory=self.inventory, **extras)
        if reply.get("failed"):
            raise ReadinessError(reply["msg"])
        return reply | {"lines": lines}

    def handoff(self, definition=None, params=None, **settings):
        """What the role does, without its tasks. Returns the last reply."""
        policy = {f"handoff_{name}": value for name, value in ({"allow_simulated": True} | settings).items()}
        reply = {"again": True, "round": 0}
        while reply["again"]:
            step = {"step": "round", "round": reply["round"] + 1}
            reply = self.call(definition, _handoff=policy | step, **params or {})
        if not (reply["releasable"] and settings.get("release", True)):
            return reply
        return self.call(definition, _handoff=policy | {"step": "release", "run_id": reply["run_id"]}, **params or {})

    def recheck(self, definition=None, params=None, **settings):
        policy = {f"recheck_{name}": value for name, value in ({"allow_simulated": True} | settings).items()}
        return self.call(definition, _handoff=policy | {"step": "recheck"}, **params or {})

    def verify(self, public_key, **params):
        file = self.output / "certificate.json"
        given = {"certificate": str(file), "public_key": public_key, "allow_simulated": True} | params
        return self.call_module("certificate_info", given, {"certificate": file.read_text()})

    @property
    def report(self):
        return json.loads((self.output / "report.json").read_text())
