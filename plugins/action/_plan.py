"""Checks a provisioning role's variables against its cluster, and returns what its tasks must do."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..module_utils.errors import ReadinessError
from ..module_utils.variables import refuse_misspelt
from ..plugin_utils.plain import plain
from ..plugin_utils.provisioning import ProvisioningAction, isolation, roles
from ..plugin_utils.role_variables import stated_variables

if TYPE_CHECKING:
    from ..module_utils.provisioning.task import Task

_PYTHON = Path(__file__).resolve().parents[1] / "plugin_utils/isolated-python"
# What earlier roles and the playbook leave for later ones.
_EARLIER = {
    "gcp_infrastructure": "gcp_infrastructure_result",
    "vcluster": "vcluster_result",
    "gpu_operator": "_gpu_operator_required",
    "kubeconfig": "provision_kubeconfig",
    "context": "provision_context",
    "nodes": "_provision_nodes",
}


class ActionModule(ProvisioningAction):
    def act(self, task: Task, arguments: dict[str, Any], variables: Any) -> dict[str, Any]:
        task.role, task.given = arguments["role"], arguments.get("given", {})
        settings = self.read_settings(task, variables)
        task.earlier = self._earlier_results(variables)
        task.named = roles.cluster_of(task.role, dict(settings), task.earlier)
        self._refuse_misuse(task, settings, variables)
        role, early = roles.ROLES[task.role], arguments.get("early", False)
        with_cluster = not early and task.role not in ("gcp_infrastructure", "provision")
        if with_cluster:
            roles.refuse_unnamed_host(task)
        plan: dict[str, Any] = role.plan_early(task, settings) if early else role.plan(task, settings)
        environment = isolation.tool_environment(task, with_cluster=with_cluster)
        return dict(settings.public) | plan | {"python": str(_PYTHON), "environment": environment}

    def _earlier_results(self, variables: Any) -> dict[str, Any]:
        controller = variables["hostvars"]["localhost"]
        found = {
            key: self.value_of(variables[name]) if name in variables else plain(controller.get(name))
            for key, name in _EARLIER.items()
        }
        return {key: value for key, value in found.items() if value}

    def _refuse_misuse(self, task: Task, settings: Any, variables: Any) -> None:
        stated = stated_variables(self._task)
        declared = self._task._role.get_default_vars() if self._task._role else {}
        known = {*declared, *(f"{task.role}_{name}" for name in [*dict(settings), "result"])}
        refuse_misspelt(f"{task.role}_", known, variables, stated)
        if task.role != "node_join" and self._connection.transport.rpartition(".")[2] != "local":
            raise ReadinessError("This role works from the controller. Run it in a play on localhost.")
        if "ansible_python_interpreter" in stated and (others := isolation.cluster_variables(task.environ)):
            raise ReadinessError(
                f"With ansible_python_interpreter on the command line, {others[0]} cannot be kept from "
                "kubernetes.core. Set the interpreter in the inventory."
            )
