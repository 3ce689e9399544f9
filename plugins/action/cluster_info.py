"""Hands the cluster_info module the catalog and the controller's files."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    def act(self, task_vars: Any) -> dict[str, Any]:
        arguments, extras = self.arguments(), self.extras()
        self.check_role(arguments, task_vars)
        self.attach_files(arguments, extras)
        return self.call_module(arguments, extras, task_vars)
