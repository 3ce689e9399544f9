"""Repeats the certification module until the run ends, and cancels the run on Ctrl-C."""

from __future__ import annotations

import os
import secrets
import signal
from pathlib import Path
from typing import Any

from ..module_utils.ansible_glue import OUTPUT_DIR, missing_library
from ..module_utils.errors import ReadinessError
from ..plugin_utils import in_worker
from ..plugin_utils.action import ClusterAction, display

# Seconds for each call, the last for all further ones: news comes early, and then calls are worth their cost.
_CALL_SECONDS = (3, 6, 10)


class ActionModule(ClusterAction):
    def act(self, task_vars: Any) -> dict[str, Any]:
        extras = self.extras() | {"holder": secrets.token_hex(8), "driver": in_worker.driver()}
        arguments = self.prepared(self.arguments(), extras, task_vars)
        self._interrupted, self._in_worker = False, self.runs_in_worker(task_vars)
        previous = {number: signal.signal(number, self._interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            return self._drive(arguments, extras, task_vars)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _interrupt(self, _number: int, _frame: object) -> None:
        """Ends the module call in progress, which the journal makes safe, so that cancelling starts at once."""
        first, self._interrupted = not self._interrupted, True
        if first and self._in_worker:
            raise in_worker.Interrupted
        if first and os.getpgrp() == os.getpid():  # the group is this worker and its children, nothing else
            os.killpg(os.getpid(), signal.SIGTERM)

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

    def _drive(self, arguments: dict[str, Any], extras: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        playbook, seconds = int(extras["driver"].get("pid", 0)), iter(_CALL_SECONDS)
        while True:
            try:
                reply = self.call_module(arguments, extras | {"seconds": next(seconds, _CALL_SECONDS[-1])}, task_vars)
            except in_worker.Interrupted:
                reply = {"_unfinished": True, "failed": True, "msg": "It was interrupted."}
            unfinished = reply.pop("_unfinished", False)
            cut_short = unfinished or "rc" in reply  # only a module that died has an exit code
            if self._interrupted and cut_short and arguments.get("state", "present") == "present":
                display.display("Interrupted: cancelling the run")
                return self.call_module(arguments, extras | {"cancelling": True}, task_vars)
            # If the playbook was killed, leave the run for the next one to resume.
            if not unfinished or self._interrupted or os.getppid() != playbook:
                return reply
            extras["run_id"] = reply["run_id"]
