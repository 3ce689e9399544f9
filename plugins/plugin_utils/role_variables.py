"""Checks the variables around one of our roles, before its module does anything."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.errors import ReadinessError
from ..module_utils.variables import refuse_misspelt
from .catalog import load

_ROLES = Path(__file__).resolve().parents[2] / "roles"
# What no role declares: the playbooks' own variables, and those that we set.
_OTHERS = {
    "certify": ("certify_result", "certify_cluster", "certify_publish_dir"),
    "handoff": ("handoff_result", "handoff_failed_nodes"),
    "recheck": ("recheck_result",),
    "history": ("history_result",),
    "verify": ("verify_result",),
    "workload": ("workload_result",),
    "analyze": ("analyze_logs",),
    "compare": ("compare_before", "compare_after", "compare_tolerance", "compare_result"),
}
_TASK_FILES = {"certify": "certify_publish_tasks", "handoff": "handoff_replace_tasks"}


def stated_variables(task: Any) -> set[str]:
    return set(task.get_variable_manager().extra_vars)


def role_of(task: Any) -> str | None:
    """None if the task is the user's own, which takes no variable of ours."""
    collection, _, name = task._role.get_name().rpartition(".") if task._role else ("", "", "")
    return name if collection == "readiness.gpu" and name in _OTHERS else None


def check_variables(action: Any, task_vars: Any, groups: list[str]) -> None:
    """Each group is a prefix, without its underscore."""
    for group in groups:
        defaults = _ROLES / group / "defaults/main.yml"
        known = {*_OTHERS[group], *(load(defaults) if defaults.exists() else ())}
        refuse_misspelt(f"{group}_", known, task_vars, stated_variables(action._task))
        variable = _TASK_FILES.get(group, "")
        given = action._templar.template(task_vars.get(variable))
        if given and not (file := Path(str(given)).expanduser().absolute()).is_file():
            raise ReadinessError(f"{variable}: there is no file {file}. Check the path.")
