"""The names and labels of what a run puts in the cluster."""

from __future__ import annotations

from collections.abc import Iterable

from ....model.job import MANAGED, Object, RunIdentity
from ....model.plan import Plan

RUN_LABEL = "readiness.gpu/run"
RUN_ID_LABEL = "readiness.gpu/run-id"
JOB_LABEL = "readiness.gpu/job"
PULL_LABEL = "readiness.gpu/pull"
JOURNAL_LABEL = "readiness.gpu/journal"


REPLICATED_JOB = "node"
STATE = "/tmp/readiness"  # where start.sh keeps its files
POD_INTERFACE = "eth0"  # with attached networks a pod has more, and only this one is sure to reach the other pods
HOSTFILE = f"{STATE}/hostfile"


def labels_of(run: RunIdentity) -> dict[str, str]:
    return MANAGED | {RUN_LABEL: run.name, RUN_ID_LABEL: run.id}


def workload_selector(run: RunIdentity) -> str:
    return f"{RUN_ID_LABEL}={run.id},!{JOURNAL_LABEL}"


def secret_names(run: RunIdentity, secrets: Iterable[str]) -> list[str]:
    """What pods call their pull secrets. One that is given as NAMESPACE/NAME is the run's own copy."""
    return [f"{run.prefix}-{name.replace('/', '.')}" if "/" in name else name for name in secrets]


def batch_job(plan: Plan, name: str) -> str:
    """The batch Job behind a job of that name. Its pods' host names begin with it."""
    return f"{name}-{REPLICATED_JOB}-0" if plan.launcher == "trainjob" else name


def namespace_manifest(name: str) -> Object:
    # IPC_LOCK, which RDMA needs, is outside the baseline level.
    labels = MANAGED | {"pod-security.kubernetes.io/enforce": "privileged"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
