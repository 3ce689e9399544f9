"""The base of provisioning's actions. They run on the controller, so they can print while they wait."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.credentials import without_credentials
from ..module_utils.errors import ReadinessError
from ..module_utils.text import printable
from .plain import plain

try:
    from ..module_utils.provisioning import helm, isolation, questions, roles, vcluster_kubeconfig
    from ..module_utils.provisioning.access import reworded
    from ..module_utils.provisioning.task import Task
except ImportError as error:
    MISSING_LIBRARY: str | None = error.name or str(error)
    helm = isolation = questions = roles = vcluster_kubeconfig = None  # type: ignore[assignment]
else:
    MISSING_LIBRARY = None

__all__ = ["ProvisioningAction", "helm", "isolation", "questions", "roles", "vcluster_kubeconfig"]
display = Display()


def _private_folder() -> Path:
    """Return the folder for kubeconfigs, chart values and the Kubernetes client's copies of keys."""
    folder = Path(constants.DEFAULT_LOCAL_TMP, "readiness-gpu")
    if not folder.exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        # Ansible removes its temporary folder when it exits, but not when it is killed. This process does.
        watch = 'while [ -d "$1" ] && kill -0 "$2"; do sleep 1; done; rm -rf "$1"'
        null = subprocess.DEVNULL
        argv = ["sh", "-c", watch, "sh", str(folder), str(os.getppid())]
        subprocess.Popen(argv, stdin=null, stdout=null, stderr=null, start_new_session=True)
    return folder


def _say(line: str) -> None:
    display.display(printable(without_credentials(line)))


class ProvisioningAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = False

    def act(self, task: Task, arguments: dict[str, Any], variables: Any) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        if MISSING_LIBRARY:
            return {"failed": True, "msg": missing_required_lib(MISSING_LIBRARY)}
        task = self._start_task()
        try:
            reply = self.act(task, plain(self._task.args), task_vars)
        except (ReadinessError, OSError) as error:
            variable = "vcluster_host_kubeconfig" if task.role == "vcluster" else f"{task.role}_kubeconfig"
            reply = {"failed": True, "msg": printable(task.scrub(reworded(str(error), variable)))}
        for warning in task.warnings:
            display.warning(printable(task.scrub(warning)))
        return {"changed": False} | reply

    def read_settings(self, task: Task, variables: Any) -> Any:
        """Read the role's variables here, so that its secrets are in no task's arguments."""
        model = roles.ROLES[task.role].Settings
        names = {field: f"{task.role}_{field}" for field in model.model_fields}
        given = {field: self.value_of(variables[name]) for field, name in names.items() if name in variables}
        settings = model.read(task.role, given)
        task.secrets += settings.secrets
        return settings

    def value_of(self, variable: Any) -> Any:
        return plain(self._templar.template(variable))

    def _start_task(self) -> Task:
        """Take the role and the cluster from the task's `environment`, as kubernetes.core's modules do."""
        own: dict[str, Any] = {}
        self._compute_environment_string(own)
        # The worker serves this task alone. Helm and a kubeconfig's credential plugin inherit its environment.
        os.environ.update({name: str(value) for name, value in plain(own).items()})
        folder, environ = _private_folder(), dict(os.environ)
        tempfile.tempdir = str(folder)
        named = {"kubeconfig": environ.get("KUBECONFIG", ""), "origin": environ.get("READINESS_GPU_ORIGIN", "")}
        return Task(environ.get("READINESS_GPU_ROLE", ""), folder, environ, _say, self._task.check_mode, named=named)
