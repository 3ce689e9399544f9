"""Works out from the cluster what the next task must do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..plugin_utils.provisioning import ProvisioningAction, questions

if TYPE_CHECKING:
    from ..module_utils.provisioning.task import Task


class ActionModule(ProvisioningAction):
    def act(self, task: Task, arguments: dict[str, Any], variables: Any) -> dict[str, Any]:
        return questions.FINDS[arguments["what"]](task, **arguments["with"])
