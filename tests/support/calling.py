"""Calls the modules as their actions do, through the argument spec, but without Ansible's processes."""

import json
import os

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.readiness.gpu.plugins.module_utils.ansible_glue import answer, options_of
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.lease import driver_of

from .builders import CATALOG_DATA

LIVING = driver_of(os.getpid())
# Another holder finds that this process has ended, and takes the lease without waiting.
SHORT_LIVED = LIVING | {"born": "0"}


class Caller:
    """A subclass has a `namespace`, an `output` folder and `credentials`."""

    def call(self, definition=None, **params):
        """One call of the certification module."""
        extras = {"holder": "test", "run_id": None, "seconds": 120, "baseline": None, "cancelling": False}
        extras = {name: params.pop(name, usual) for name, usual in (extras | {"driver": SHORT_LIVED}).items()}
        given = {"output_dir": str(self.output), "definition": definition} | params
        return self.call_module("certification", given, extras)

    def call_module(self, module, params, extras):
        params = {"kubeconfig": self.credentials(params), "namespace": self.namespace} | params
        given = {name: value for name, value in params.items() if value is not None}
        checked = ArgumentSpecValidator(options_of(module)).validate(given)
        assert not checked.error_messages
        own = {"catalog_data": CATALOG_DATA, "cwd": None, "given": list(given), "lines": []}
        reply = answer(module, checked.validated_parameters | {"_call": own | extras}, check_mode=False)
        if "_error" in reply:
            raise ReadinessError(reply["_error"])
        return reply | {"lines": own["lines"]}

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

    def verify(self, public_key, **params):
        file = self.output / "certificate.json"
        given = {"certificate": str(file), "public_key": public_key, "allow_simulated": True} | params
        return self.call_module("certificate_info", given, {"certificate": file.read_text(), "seconds": 120})

    @property
    def report(self):
        return json.loads((self.output / "report.json").read_text())
