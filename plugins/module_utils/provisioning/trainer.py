"""Kubeflow Trainer, with JobSet."""

from __future__ import annotations

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.refusals import ApiError, UnreachableError
from . import helm, releases
from .objects import crd_problems, every, full_name, holds, name_of, release_of, rollout_problems, workload_problems
from .settings import ReleaseSettings, numbers
from .task import Task
from .values import UNCERTIFIED, including, merged, nested

CHART = "kubeflow-trainer"
_KINDS = ("trainjobs", "trainingruntimes", "clustertrainingruntimes")  # in the order of removal
CRDS = [*(f"{kind}.trainer.kubeflow.org" for kind in _KINDS), "jobsets.jobset.x-k8s.io"]


class Settings(ReleaseSettings):
    force: bool


def values(settings: Settings, *, jobset_exists: bool) -> Object:
    paths = ["manager.tolerations", "jobset.controller.tolerations"]
    paths += ["runtimes.installer.tolerations"] if numbers(settings.version) >= (2, 3) else []
    chosen = merged(nested({"jobset.install": not jobset_exists}), settings.values)
    return including(chosen, {path: [UNCERTIFIED] for path in paths})


def problems(client: Client, namespace: str, release: str | None) -> list[str]:
    found = crd_problems(client, CRDS) + workload_problems(client, namespace, release)
    for controller in _other_jobsets(client, release):
        found += rollout_problems(client, "deployments", controller)
    return found


def problems_with_webhook(client: Client, namespace: str, release: str) -> list[str]:
    return problems(client, namespace, release) or _webhook_problems(client, namespace)


def plan(task: Task, settings: Settings) -> Object:
    task.announce()
    current = releases.find(task.client, settings.namespace, settings.release)
    if settings.state == "absent":
        return {"helm": current and helm.to_remove(current, settings.timeout, _to_delete(task.client, settings))}
    if current and numbers(current.version) < (2, 3) <= numbers(settings.version):
        raise ReadinessError(
            f"Trainer {current.version} is installed, and from 2.3 its chart owns the CRDs. Migrate them as Trainer's "
            f"release notes say and upgrade once with Helm, or keep trainer_version at {current.version}."
        )
    chosen = values(settings, jobset_exists=bool(_other_jobsets(task.client, settings.release)))
    return {"helm": helm.to_install(task, helm.wanted(task, settings, chosen))}


def _to_delete(client: Client, settings: Settings) -> list[Object]:
    jobs = every(client, url("trainjobs"))
    active = [full_name(job) for job in jobs if not (holds(job, "Complete") or holds(job, "Failed"))]
    if active and not settings.force:
        raise ReadinessError(f"These TrainJobs have not ended: {some(active)}. Wait for them, or set trainer_force.")
    return [item for kind in _KINDS for item in every(client, url(kind))]


def _other_jobsets(client: Client, release: str | None) -> list[Object]:
    """Told by the controller, since the CRD outlives an uninstall."""
    deployments = every(client, url("deployments"))
    return [item for item in deployments if "jobset-controller" in name_of(item) and release_of(item) != release]


def _webhook_problems(client: Client, namespace: str) -> list[str]:
    """The webhook gets its certificate after its pod is ready. It is up when it objects to a job without a runtime."""
    job = {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": "readiness-probe", "namespace": namespace},
        "spec": {"runtimeRef": {"name": "readiness-gpu-absent"}},
    }
    try:
        client.create(job, dry_run=True)
    except (ApiError, UnreachableError) as error:
        return [] if "denied the request" in str(error) else [f"Trainer's webhook does not answer: {error}"]
    return ["Trainer's webhook is not registered: it admitted a TrainJob that has no runtime"]
