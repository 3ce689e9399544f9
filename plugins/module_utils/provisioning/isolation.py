"""Keeps kubernetes.core, Helm and the other tools on one cluster.

kubernetes.core lets K8S_AUTH_* win over a kubeconfig, even when they are empty, and Ansible's `environment` cannot
unset a variable. So the roles run their modules through a script that unsets them.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping

from .task import Task

_CLUSTER_VARIABLES = ("K8S_AUTH_", "HELM_KUBE", "HELM_NAMESPACE", "HELM_DRIVER", "KUBERNETES_SERVICE_")


def cluster_variables(environ: Mapping[str, str]) -> list[str]:
    """Return the variables that could send a tool to another cluster."""
    return [name for name in environ if name.startswith(_CLUSTER_VARIABLES) and name != "K8S_AUTH_KUBECONFIG"]


def tool_environment(task: Task, *, with_cluster: bool = True) -> dict[str, str]:
    """Return the `environment` of a role's tasks. It holds no secret."""
    unwanted = cluster_variables(task.environ)
    kubeconfig = task.kubeconfig if with_cluster else str(task.new_folder() / "kubeconfig")
    # They are emptied as well, so that they name no other cluster even if the script is passed over.
    return dict.fromkeys(unwanted, "") | {
        "KUBECONFIG": kubeconfig,
        "K8S_AUTH_KUBECONFIG": kubeconfig,
        "TMPDIR": str(task.folder),
        "READINESS_GPU_UNSET": " ".join(unwanted),
        "READINESS_GPU_PYTHON": sys.executable,
        "READINESS_GPU_ROLE": task.role,
        "READINESS_GPU_ORIGIN": task.access.origin if with_cluster else "",
    }
