"""Hands the analysis module the catalog, and whatever is already wrong with the call."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    def act(self, task_vars: Any) -> dict[str, Any]:
        extras = self.extras()
        return self.call_module(self.prepared(self.arguments(), extras, task_vars), extras, task_vars)
