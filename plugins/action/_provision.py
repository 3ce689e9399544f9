"""Runs one step of a provisioning role on the controller."""

from __future__ import annotations

import contextlib
import signal
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.credentials import without_credentials
from ..module_utils.errors import ReadinessError
from ..module_utils.text import printable
from ..module_utils.variables import refuse_misspelt
from ..plugin_utils.in_worker import environment, task_environment
from ..plugin_utils.plain import plain
from ..plugin_utils.role_variables import stated_variables

try:
    from ..module_utils.provisioning.access import reworded
    from ..module_utils.provisioning.roles import ROLES, cluster_of, refuse_unnamed_host
    from ..module_utils.provisioning.step import Step, isolated
except ImportError as error:
    MISSING_LIBRARY: str | None = error.name or str(error)
else:
    MISSING_LIBRARY = None

display = Display()


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """Takes every temporary file of the task, the Kubernetes client's copies of keys included."""
    # Otherwise a signal ends the worker on the spot, and leaves them behind.
    handlers = {each: signal.signal(each, lambda n, _: sys.exit(128 + n)) for each in (signal.SIGINT, signal.SIGTERM)}
    usual = tempfile.tempdir
    try:
        with tempfile.TemporaryDirectory(prefix="readiness-gpu-") as folder:
            tempfile.tempdir = folder
            yield Path(folder)
    finally:
        tempfile.tempdir = usual
        for number, handler in handlers.items():
            signal.signal(number, handler)


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        if MISSING_LIBRARY:
            return {"failed": True, "msg": missing_required_lib(MISSING_LIBRARY)}
        role, _, name = self._task.args["step"].partition(".")
        environ = task_environment(self)
        self._task.environment = None  # it reaches modules through our own, and so stays out of their command lines
        # A variable cannot be unset with Ansible's `environment`, and an empty K8S_AUTH_HOST still counts.
        with _scratch() as scratch, environment(isolated(environ, scratch)):
            step = Step(role, scratch, environ, self._say, partial(self._module, task_vars), self._task.check_mode)
            try:
                reply = self._perform(step, name, task_vars)
            except (ReadinessError, OSError) as error:
                variable = "vcluster_host_kubeconfig" if role == "vcluster" else f"{role}_kubeconfig"
                reply = {"failed": True, "msg": printable(step.scrub(reworded(str(error), variable)))}
            finally:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        for warning in step.warnings:
            display.warning(printable(step.scrub(warning)))
        return reply | {"changed": bool(step.changes)}

    def _perform(self, step: Step, name: str, task_vars: Any) -> dict[str, Any]:
        role = ROLES[step.role]
        variables = {field: f"{step.role}_{field}" for field in role.Settings.model_fields}
        given = {field: self._value(task_vars[each]) for field, each in variables.items() if each in task_vars}
        settings = role.Settings.read(step.role, given)
        step.secrets += settings.secrets
        step.given = plain(self._task.args.get("given", {}))
        step.earlier = self._earlier(task_vars)
        step.named = cluster_of(step.role, dict(settings), step.earlier)
        if name in ("check", "plan"):
            declared = self._task._role.get_default_vars() if self._task._role else {}
            known = {*variables.values(), *declared, f"{step.role}_result"}
            refuse_misspelt(f"{step.role}_", known, task_vars, stated_variables(self._task))
            refuse_unnamed_host(step)
        return getattr(role, name)(step, settings) or {}

    def _value(self, value: Any) -> Any:
        return plain(self._templar.template(value))

    def _earlier(self, task_vars: Any) -> dict[str, Any]:
        controller = task_vars["hostvars"]["localhost"]

        def look_up(name: str) -> Any:
            return self._value(task_vars[name]) if name in task_vars else plain(controller.get(name))

        return {
            "gcp_infrastructure": look_up("gcp_infrastructure_result"),
            "vcluster": look_up("vcluster_result"),
            "gpu_operator": look_up("_gpu_operator_required"),
            "kubeconfig": look_up("provision_kubeconfig"),
            "context": look_up("provision_context"),
            "nodes": look_up("_provision_nodes") or [],
        }

    def _say(self, line: str) -> None:
        display.display(printable(without_credentials(line)))

    def _module(self, task_vars: Any, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if self._connection.transport.rpartition(".")[2] != "local":
            raise ReadinessError("This role works from the controller. Run it in a play on localhost.")
        if not self._shared_loader_obj.module_loader.has_plugin(name):
            raise ReadinessError("Install the collection kubernetes.core, 6.6 or later.")
        try:
            reply: dict[str, Any] = self._execute_module(
                module_name=name,
                module_args=arguments,
                task_vars=dict(task_vars, ansible_python_interpreter=sys.executable),
            )
        except AnsibleError as error:
            return {"failed": True, "msg": str(error)}
        return reply
