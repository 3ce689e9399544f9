"""Finds a TrainJob's runtime, and decides when each of a Workflow's other objects is made."""

from __future__ import annotations

from collections.abc import Callable

from ....documents.bundle import RUNTIMES
from ....documents.job import JobSpec
from ....errors import ReadinessError
from ....model.job import Object, Workload
from ....plan.sites import Site
from ..objects.manifests import TRAINER_API
from ..objects.naming import REPLICATED_JOB
from ..objects.references import made_by, referred_to
from ..objects.specifics import CONTAINER, specifics
from .conditions import Settled

Lookup = Callable[[str], Object | None]  # finds an object of the cluster by its URL
_NEVER_SHARED = ("PersistentVolumeClaim", "ComputeDomain", "ResourceClaim")


def find_runtime(job: JobSpec, settled: Settled, site: Site, source: str, lookup: Lookup | None) -> Object:
    """Among the dependencies, else in the file, else in the cluster."""
    ref, inputs = job.workload.train_job.runtime_ref, site.inputs
    given = {(each["kind"], each["metadata"]["name"]): each for each in inputs.request.bundle.runtimes}
    if runtime := (given | settled.dependencies).get((ref.kind, ref.name)):
        return runtime
    if not lookup:
        site.screened.notes.append(
            f"Offline, {ref.kind} {ref.name} is unknown. A plain torch runtime stands in for it."
        )
        pod = {"spec": {"containers": [{"name": CONTAINER}]}}
        jobs = [{"name": REPLICATED_JOB, "template": {"spec": {"template": pod}}}]
        return {
            "kind": ref.kind,
            "metadata": {"name": ref.name},
            "spec": {"template": {"spec": {"replicatedJobs": jobs}}},
        }
    scope = f"namespaces/{inputs.request.namespace}/" * (ref.kind == "TrainingRuntime")
    if runtime := lookup(f"/apis/{TRAINER_API}/{scope}{ref.kind.lower()}s/{ref.name}"):
        return runtime
    raise ReadinessError(
        f"{source}: runtimeRef: there is no {ref.kind} '{ref.name}' in the file, or none that can be read in the "
        "cluster. Add it to the file."
    )


def sort_dependencies(
    settled: Settled, workload: Workload, site: Site, source: str
) -> tuple[list[Object], list[Object]]:
    """Those that each job gets its own copy of, and those made once. Runtimes are read, and never made."""
    used = set(referred_to(specifics(workload).pod))
    reference, checkpoint = settled.job.spec.workload.train_job.runtime_ref, settled.job.spec.checkpoint
    if checkpoint and ("PersistentVolumeClaim", checkpoint.pvc_name) not in used:
        raise ReadinessError(
            f"{source}: checkpoint.pvcName is {checkpoint.pvc_name}, but no volume of the pod uses it."
        )
    platform = {(each["kind"], each["metadata"]["name"]) for each in specifics(workload).objects}
    own: list[Object] = []
    shared: list[Object] = []
    for (kind, name), each in settled.dependencies.items():
        if kind in RUNTIMES and (kind, name) != (reference.kind, reference.name):
            site.screened.notes.append(f"{kind} {name} goes unused: the TrainJob's runtime is {reference.name}.")
        elif (kind, name) in platform:
            raise ReadinessError(f"{source}: the platform's {kind} is named {name} too. Rename the dependency.")
        elif kind not in RUNTIMES:
            (own if kind in _NEVER_SHARED and used.intersection(made_by([each])) else shared).append(each)
    return own, shared
