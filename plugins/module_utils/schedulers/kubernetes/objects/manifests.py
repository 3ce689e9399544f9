"""The Kubernetes objects of a run, for either launcher."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ....credentials import BLANK
from ....documents.request import Timeouts
from ....documents.secrets import Secrets
from ....model.job import JobKey, Object, RunIdentity
from ....model.plan import Plan
from ....model.ports import LIST_PORTS
from ...base import START_MARGIN
from ..jobs.versions import LIST_VERSIONS
from . import queues
from .merging import merge
from .naming import JOB_LABEL, PULL_LABEL, REPLICATED_JOB, labels_of, namespace_manifest, secret_names
from .pods import INDEX_ANNOTATION, Pods, basics
from .references import made_by, renamed
from .secrecy import Vault
from .specifics import CONTAINER, dependencies_of, is_wrapped, specifics

_SURELY_A_SECRET = 8  # characters
TRAINER_API = "trainer.kubeflow.org/v1alpha1"
_KEPT_FOR_RESUME = 7 * 24 * 3600  # finished pods hold logs, and no GPUs
_LOOK_AT_NODE = f"{LIST_PORTS} >/dev/termination-log; {LIST_VERSIONS} >>/dev/termination-log; exit 0"
_REACH_SOURCE = 'test -f /opt/megatron-lm/pretrain_gpt.py || timeout 60 git ls-remote -- "$READINESS_SOURCE_REPO" HEAD'
_ASKING_FOR_SOURCE = 2  # nodes


@dataclass(frozen=True)
class Pull:
    name: str
    node: str
    image: str
    secrets: tuple[str, ...]
    needs_shell: bool
    source: str = ""  # a git repository, which it asks for an answer in place of looking at the node

    @property
    def task(self) -> tuple[str, tuple[str, ...], str]:
        """The same on every node."""
        return self.image, self.secrets, self.source


@dataclass(frozen=True)
class Manifests:
    run: RunIdentity
    plan: Plan
    timeouts: Timeouts
    secrets: Secrets = field(default_factory=Secrets)

    @cached_property
    def _vault(self) -> Vault:
        return Vault.of(f"{self.run.prefix}-values", self.plan, self.secrets)

    def values(self) -> list[Object]:
        """The Secret that holds the document's secrets, if a pod needs any."""
        data = self._vault.data
        return [self._object("v1", "Secret", self._vault.name) | {"stringData": data}] if data else []

    def owner(self, scripts: Mapping[str, str]) -> Object:
        """Holds the pods' scripts, and owns every other workload object."""
        return self._object("v1", "ConfigMap", self.run.prefix) | {"data": dict(scripts)}

    def keys(self, keys: Mapping[str, str]) -> Object:
        return self._object("v1", "Secret", self.run.prefix) | {"stringData": dict(keys)}

    def dependencies(self) -> list[Object]:
        return [
            self._vault.referred_to(self._adopted(each, each["metadata"]["name"]))
            for each in dependencies_of(self.plan)
        ]

    def pulls(self) -> list[Pull]:
        nodes: dict[tuple[str, tuple[str, ...]], set[str]] = {}
        for check in self.plan.checks:
            for image in check.workload.images:
                pinned = (node for group in check.groups for node in group.nodes)
                nodes.setdefault((image, tuple(check.workload.pull_secrets)), set()).update(pinned)
        wrapped = {check.workload.image for check in self.plan.checks if is_wrapped(check.workload)}
        pulls = [
            Pull(f"{self.run.prefix}-pull{number}-{position}", node, image, secrets, image in wrapped)
            for number, (image, secrets) in enumerate(nodes, 1)
            for position, node in enumerate(sorted(nodes[image, secrets]))
        ]
        cloning = {(c.workload.image, c.workload.source): c for c in self.plan.runnable if c.workload.source}
        return pulls + [
            Pull(f"{self.run.prefix}-source{number}-{position}", node, image, tuple(c.workload.pull_secrets), True, url)
            for number, ((image, url), c) in enumerate(cloning.items(), 1)
            for position, node in enumerate(c.scope[:_ASKING_FOR_SOURCE])
        ]

    def pull_pod(self, pull: Pull) -> Object:
        env = {"NVIDIA_VISIBLE_DEVICES": "void"}  # CUDA images claim every GPU otherwise
        env |= {"GIT_TERMINAL_PROMPT": "0", "READINESS_SOURCE_REPO": pull.source} if pull.source else {}
        container = {
            "name": CONTAINER,
            "image": pull.image,
            "command": ["/bin/sh", "-c", _REACH_SOURCE if pull.source else _LOOK_AT_NODE],
            "env": [{"name": name, "value": value} for name, value in env.items()],
        }
        container |= {"terminationMessagePolicy": "FallbackToLogsOnError"} if pull.source else {}
        spec = basics(secret_names(self.run, pull.secrets), self.timeouts.pull + START_MARGIN)
        pod = self._object("v1", "Pod", pull.name, {PULL_LABEL: "true"})
        placement = self.plan.specifics["pull_pod"]
        return dict(merge(pod, placement, {"spec": spec | {"nodeName": pull.node, "containers": [container]}}))

    def copy_of(self, secret: str, original: Object) -> Object:
        """Of a pull secret in another namespace."""
        (name,) = secret_names(self.run, [secret])
        return self._object("v1", "Secret", name) | {"type": original["type"], "data": original.get("data") or {}}

    def job_objects(self, key: JobKey) -> list[Object]:
        """What starts one job, in the order of creation."""
        check, group = self.plan.locate(key)
        if self.plan.launcher == "trainjob":
            return [self._runtime(key), self._train_job(key)]
        needs_names = group.size > 1 or check.workload.start == "each"
        return [self.job(key), self._service(key)] if needs_names else [self.job(key)]

    def companions(self, key: JobKey) -> list[Object]:
        """What a job's pods use. It is made before them, outlives a restart, and goes after them."""
        check, group = self.plan.locate(key)
        names, made = self._companion_names(key), []
        for each in specifics(check.workload).objects:
            sized = merge(each, {"spec": {"numNodes": group.size}}) if each["kind"] == "ComputeDomain" else each
            made.append(self._adopted(renamed(sized, names), names[each["kind"], each["metadata"]["name"]]))
        if pod_group := queues.pod_group(check.workload, group.size):
            made.append(self._adopted(pod_group, self._first_name(key)))
        return made

    def job(self, key: JobKey) -> Object:
        spec = self._job_spec(key) | {"ttlSecondsAfterFinished": _KEPT_FOR_RESUME}
        spec |= queues.suspension(self.plan.checks[key.check].workload)
        job: Object = merge(self._job_object("batch/v1", "Job", key, labelled=True), queues.gang_marks(spec))
        return job | {"spec": spec}

    def bare_pod(self, key: JobKey) -> Object:
        """A job's pod by itself. Admission judges pods, so a dry run of the Job would miss most refusals."""
        pod = self._object("v1", "Pod", self.run.job_name(key))
        return dict(merge(pod, self._template(key), {"metadata": {"annotations": {INDEX_ANNOTATION: "0"}}}))

    def everything(self, scripts: Mapping[str, str]) -> Iterator[Object]:
        """For people to read, and so without the secrets."""
        yield namespace_manifest(self.run.namespace)
        yield self.owner(scripts)
        yield self.keys({"note": "The ssh keys are made afresh for each run."})
        yield from map(self._blanked, self._objects()) if self.secrets.values else self._objects()

    def _blanked(self, manifest: Object) -> Object:
        fields = {"data", "stringData"} & manifest.keys()
        if manifest["kind"] == "Secret":
            keys = sorted(key for name in fields for key in manifest[name] or {})
            return {name: part for name, part in manifest.items() if name not in fields} | {
                "stringData": dict.fromkeys(keys, BLANK)
            }
        # Elsewhere a short one is likelier to be part of a name.
        long = Secrets().including(value for value in self.secrets.values if len(value) >= _SURELY_A_SECRET)
        return {
            name: _with_text(part, (self.secrets if name in fields else long).blanked)
            for name, part in manifest.items()
        }

    def _objects(self) -> Iterator[Object]:
        yield from self.values()
        yield from self.dependencies()
        yield from map(self.pull_pod, self.pulls())
        for index, check in enumerate(self.plan.checks):
            for key in (JobKey(index, r, g) for r in range(check.repeats) for g in range(len(check.groups))):
                yield from self.companions(key)
                yield from self.job_objects(key)

    def _template(self, key: JobKey) -> Object:
        template, names = Pods(self.run, self.plan, self.timeouts).template(key), self._companion_names(key)
        template = merge(template, queues.in_pod_group(self.plan.checks[key.check].workload, self._first_name(key)))
        return self._vault.referred_to(dict(renamed(template, names)) if names else template)

    def _first_name(self, key: JobKey) -> str:
        return self.run.job_name(replace(key, attempt=0))

    def _companion_names(self, key: JobKey) -> dict[tuple[str, str], str]:
        job = self._first_name(key)
        return {
            (kind, name): f"{job}-{name}"
            for kind, name in made_by(specifics(self.plan.checks[key.check].workload).objects)
        }

    def _adopted(self, manifest: Object, name: str) -> Object:
        return dict(merge(manifest, self._object(manifest["apiVersion"], manifest["kind"], name)))

    def _job_spec(self, key: JobKey) -> Object:
        template, (check, group) = self._template(key), self.plan.locate(key)
        size, timeouts = group.size, check.timeouts(self.timeouts)
        waiting = math.ceil(timeouts.start + timeouts.queue)
        return {
            "completionMode": "Indexed",
            "completions": size,
            "parallelism": size,
            # Per index, so that one pod's failure does not delete the others and their logs.
            "backoffLimitPerIndex": 0,
            # The pods' own deadline keeps their logs, so it comes first. This one is for pods that never start.
            "activeDeadlineSeconds": template["spec"]["activeDeadlineSeconds"] + waiting,
            "template": template,
        }

    def _service(self, key: JobKey) -> Object:
        selector = {JOB_LABEL: self.run.job_name(key)}
        spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector}
        return self._job_object("v1", "Service", key) | {"spec": spec}

    def _runtime(self, key: JobKey) -> Object:
        """One for each job, holding everything, since the ways to override a runtime differ in every Trainer version.

        It has no MPI policy: that would start a launcher pod, and delete the workers' logs when the job ends.
        """
        spec = self._job_spec(key)
        labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
        metadata = merge({"metadata": {"labels": labels}}, queues.gang_marks(spec))
        replicated = {"name": REPLICATED_JOB, "template": metadata | {"spec": spec}}
        job_set = {"network": {"publishNotReadyAddresses": True}, "replicatedJobs": [replicated]}
        runtime = {"mlPolicy": {"numNodes": spec["completions"]}, "template": {"spec": job_set}}
        return self._job_object(TRAINER_API, "TrainingRuntime", key) | {"spec": runtime}

    def _train_job(self, key: JobKey) -> Object:
        spec = {"runtimeRef": {"kind": "TrainingRuntime", "name": self.run.job_name(key)}}
        spec |= queues.suspension(self.plan.checks[key.check].workload)
        return self._job_object(TRAINER_API, "TrainJob", key, labelled=True) | {"spec": spec}

    def _job_object(self, api_version: str, kind: str, key: JobKey, *, labelled: bool = False) -> Object:
        """`labelled` adds the user's labels, such as a queue's, and annotations."""
        name, workload = self.run.job_name(key), self.plan.checks[key.check].workload
        made = self._object(
            api_version, kind, name, (specifics(workload).labels if labelled else {}) | {JOB_LABEL: name}
        )
        if labelled and specifics(workload).annotations:
            made["metadata"]["annotations"] = dict(specifics(workload).annotations)
        return made

    def _object(self, api_version: str, kind: str, name: str, labels: Mapping[str, str] | None = None) -> Object:
        metadata = {"name": name, "namespace": self.run.namespace, "labels": {**(labels or {}), **labels_of(self.run)}}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def _with_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _with_text(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_text(each, change) for each in data]
    return change(data) if isinstance(data, str) else data
