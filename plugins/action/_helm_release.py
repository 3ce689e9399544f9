"""Compares a release with what is wanted, before Helm runs and after."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..plugin_utils.provisioning import ProvisioningAction, helm

if TYPE_CHECKING:
    from ..module_utils.provisioning.task import Task


class ActionModule(ProvisioningAction):
    def act(self, task: Task, arguments: dict[str, Any], variables: Any) -> dict[str, Any]:
        if "done" in arguments:
            return helm.finish(task, arguments["release"], arguments["done"], arguments["outcome"])
        reply = helm.prepare(task, arguments["release"])
        diff = reply.pop("diff", None)
        # Ansible prints a diff only for a task that changed something.
        return reply | ({"diff": diff, "changed": True} if diff and self._task.diff else {})
