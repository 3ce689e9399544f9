"""Chooses how jobs are started, and creates and deletes them that way."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from functools import partial

from ....documents.placement import KUEUE_LABEL
from ....errors import ReadinessError
from ....model.job import Object, RunIdentity
from ....model.plan import Plan
from ....parallel import in_parallel
from ..api.client import Client, url
from ..api.refusals import ApiError, UnreachableError
from ..namespaces import namespace_missing
from ..objects.manifests import TRAINER_API
from ..objects.naming import JOB_LABEL, workload_selector
from ..objects.specifics import specifics
from . import preflight

# What a job is made of, beside that which goes when its owner does.
_JOB_RESOURCES = {"job": ("jobs",), "trainjob": ("trainjobs", "trainingruntimes")}
_TRAINER_PERMISSIONS = {
    f"{resource}.trainer.kubeflow.org": ("get", "create", "delete", "deletecollection")
    for resource in _JOB_RESOURCES["trainjob"]
}


def choose(client: Client, plan: Plan, wanted: str) -> Plan:
    """Settles the plan's launcher, with a note if `auto` passes over an installed Trainer."""
    # Every Kueue knows plain Jobs, but it knows TrainJobs only of certain versions of Trainer.
    if wanted == "job" or (
        wanted == "auto" and any(KUEUE_LABEL in specifics(check.workload).labels for check in plan.checks)
    ):
        return plan
    installed = client.find(f"/apis/{TRAINER_API}") is not None
    trouble = _trainer_trouble(client, plan.namespace) if installed else "it is not installed"
    if not trouble:
        return replace(plan, launcher="trainjob")
    if wanted == "trainjob":
        raise ReadinessError(
            f"Kubeflow Trainer cannot be used: {trouble}. Put that right, or set certify_launcher=job."
        )
    note = f"Plain Jobs are used, because Kubeflow Trainer cannot be: {trouble}."
    return replace(plan, notes=[*plan.notes, note]) if installed else plan


def create(client: Client, objects: list[Object], owner: Object) -> None:
    for manifest in objects:
        created = preflight.once_settled(partial(client.ensure, manifest, owner))
        if manifest["kind"] == "Job" and JOB_LABEL in manifest["metadata"]["labels"]:  # its Service then goes with it
            owner = created


def delete(client: Client, launcher: str, namespace: str, name: str) -> None:
    for resource in _JOB_RESOURCES[launcher]:
        client.delete(url(resource, namespace, name))


def delete_objects(client: Client, manifests: list[Object]) -> None:
    """Those that are the run's. Where that is forbidden, they still go with their owner."""

    def delete_if_ours(manifest: Object) -> None:
        with contextlib.suppress(ApiError):
            if (found := client.find(client.url(manifest))) and preflight.is_ours(found, manifest):
                client.delete(client.url(manifest))

    if manifests:
        in_parallel(delete_if_ours, manifests)


def remove_workloads(client: Client, launcher: str, run: RunIdentity) -> None:
    """Deleting the owner alone would do, but the garbage collector is slow at it."""
    for resource in (*_JOB_RESOURCES[launcher], "pods", "services", "secrets", "configmaps"):
        client.delete(url(resource, run.namespace), {"labelSelector": workload_selector(run)})


def _trainer_trouble(client: Client, namespace: str) -> str | None:
    """CRDs outlive an uninstall. Only a running Trainer turns down a TrainJob for its missing runtime."""
    if missing := preflight.missing_permissions(client, namespace, _TRAINER_PERMISSIONS):
        return f"the credentials are forbidden {missing}"
    where = "default" if namespace_missing(client, namespace) else namespace
    metadata = {"name": "readiness-probe", "namespace": where}
    spec = {"runtimeRef": {"kind": "TrainingRuntime", "name": "readiness-probe-absent"}}
    try:
        client.create({"apiVersion": TRAINER_API, "kind": "TrainJob", "metadata": metadata, "spec": spec}, dry_run=True)
    except ApiError as error:
        return None if preflight.RUNTIME_MISSING in error.said else f"it refuses a TrainJob ({error.said})"
    except UnreachableError:
        return "its webhook does not answer"
    return "its CRDs are there, but not its controller"
