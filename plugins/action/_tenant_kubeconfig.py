"""Keeps a working kubeconfig for the role vcluster's tenant."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..plugin_utils.provisioning import ProvisioningAction, vcluster_kubeconfig

if TYPE_CHECKING:
    from ..module_utils.provisioning.task import Task


class ActionModule(ProvisioningAction):
    def act(self, task: Task, arguments: dict[str, Any], variables: Any) -> dict[str, Any]:
        return vcluster_kubeconfig.ensure(task, self.read_settings(task, variables), arguments.get("printed"))
