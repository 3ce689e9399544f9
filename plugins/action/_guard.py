"""Refuses what Ansible would let a playbook pass over: a limit that leaves its work out, or a misspelt variable."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.errors import ReadinessError
from ..plugin_utils.limit import is_limited, replace_result
from ..plugin_utils.role_variables import check_variables


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = False
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given, refusal = self._task.args, ""
        try:
            _check_limit(task_vars, selects=given.get("selects", False))
            check_variables(self, task_vars, given.get("variables", []))
        except ReadinessError as error:
            refusal = str(error)
        if given.get("reports"):
            replace_result(task_vars, self._templar, refusal or "The playbook has not reached its checks.")
        return {"changed": False} | ({"failed": True, "msg": refusal} if refusal else {})


def _check_limit(task_vars: Any, *, selects: bool) -> None:
    if is_limited(task_vars) and not selects:
        raise ReadinessError("--limit cannot select nodes here. Remove it, and name them in certify_nodes.")
    if "localhost" not in task_vars["ansible_play_hosts_all"]:
        raise ReadinessError("Most plays run on localhost. Add it to the limit, as in --limit localhost,gpu-1.")
