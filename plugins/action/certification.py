"""Drives a run to its end, and cancels it on Ctrl-C."""

from __future__ import annotations

import os
import secrets
import signal
from pathlib import Path
from typing import Any

from ..module_utils.ansible_glue import OUTPUT_DIR, missing_library
from ..module_utils.errors import ReadinessError
from ..module_utils.journal.holders import driver_of
from ..plugin_utils.action import ClusterAction, Interrupted, display


class ActionModule(ClusterAction):
    def act(self, task_vars: Any) -> dict[str, Any]:
        extras = self.extras() | {"holder": secrets.token_hex(8), "driver": driver_of(os.getppid())}
        arguments, self._interrupted = self.prepared(self.arguments(), extras, task_vars), False
        previous = {number: signal.signal(number, self._interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            return self.call_module(arguments, extras, task_vars)
        except Interrupted:
            # If the playbook was killed, the run is left for the next one to resume.
            if not self._interrupted or arguments.get("state", "present") != "present":
                return {"failed": True, "msg": "It was interrupted."}
            display.display("Interrupted: cancelling the run")
            return self.call_module(arguments, extras | {"cancelling": True}, task_vars)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _interrupt(self, _number: int, _frame: object) -> None:
        """End the call in progress, so that cancelling starts at once. A second signal does not cut that short."""
        first, self._interrupted = not self._interrupted, True
        if first:
            raise Interrupted

    def attach_files(self, arguments: dict[str, Any], extras: dict[str, Any]) -> None:
        if "file" in arguments:
            extras["file"] = arguments.pop("file")
            if "definition" in arguments:
                raise ReadinessError("Give only one of certify_file and certify_definition.")
            arguments["definition"] = self.read_file(extras["file"], "certify_file")
        if "baseline" in arguments:
            extras["baseline"] = self.read_file(self._baseline(arguments), "certify_baseline")
        if "signing_key" in arguments:
            arguments["signing_key"] = self.read_key(arguments.pop("signing_key"), "certify_signing_key")
        super().attach_files(arguments, extras)

    def _baseline(self, arguments: dict[str, Any]) -> str:
        """One in the output folder is moved aside when the run starts, and a resumed run finds it there."""
        given, folder = (Path(str(arguments.get(name, OUTPUT_DIR))).expanduser() for name in ("baseline", "output_dir"))
        if missing_library() or given.resolve() != (folder / "report.json").resolve():
            return str(arguments["baseline"])
        from ..module_utils.reports.files import last_result

        return str(last_result(folder))
