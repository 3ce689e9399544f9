"""Runs a module's code in the task's own worker.

That saves seconds of packing and importing, and lets one call drive a run to its end: its watches and logs are then
followed without a break.
"""

from __future__ import annotations

import contextlib
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible import constants
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils import ansible_glue
from ..module_utils.text import printable
from .plain import plain

with contextlib.suppress(ImportError):  # the glue names what is missing
    from ..module_utils.commands.call import Listener
    from ..module_utils.schedulers.kubernetes.lease import driver_of


class Interrupted(BaseException):
    """Ends the call where it is, which the journal makes safe."""


def driver() -> dict[str, str]:
    return {"pid": str(os.getppid())} if ansible_glue.MISSING_LIBRARY else driver_of(os.getppid())


@contextlib.contextmanager
def environment(wanted: Mapping[str, str]) -> Iterator[None]:
    usual = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(wanted)
        yield
    finally:
        os.environ.clear()
        os.environ.update(usual)


def task_environment(action: Any) -> dict[str, str]:
    """Ours, with the task's `environment` over it."""
    own: dict[str, Any] = {}
    action._compute_environment_string(own)
    return dict(os.environ) | {key: str(value) for key, value in plain(own).items()}


def call(action: Any, arguments: dict[str, Any], show: Callable[[str], None]) -> dict[str, Any]:
    if message := ansible_glue.missing_library():
        return {"_error": message}
    module, playbook = action.module, os.getppid()

    def check_in() -> None:
        if os.getppid() != playbook:
            raise Interrupted

    # A worker ends without the handlers by which the Kubernetes client removes its copies of keys.
    tempfile.tempdir = constants.DEFAULT_LOCAL_TMP
    with environment(task_environment(action)):
        checked = ArgumentSpecValidator(ansible_glue.options_of(module)).validate(arguments)
        if checked.error_messages:
            return {"_error": f"readiness.gpu.{module}: {' '.join(checked.error_messages)}"}
        params = checked.validated_parameters | {"_call": arguments["_call"]}
        listener = Listener(lambda line: show(printable(line)), check_in)
        return ansible_glue.answer(
            module, params, check_mode=action._task.check_mode, listener=listener, seconds=math.inf
        )
