"""The pod that every node of a job runs. Both launchers start this one description."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ....documents.request import Timeouts
from ....model.job import FOLDER, SCRIPTS, Group, JobKey, Object, RunIdentity, Workload
from ....model.plan import Check, Plan
from ...base import START_MARGIN
from ..fleet.nodes import GPU_RESOURCES
from .merging import merge
from .naming import JOB_LABEL, STATE, batch_job, labels_of, secret_names
from .secrecy import blanks_itself, volumes_to_blank
from .specifics import CONTAINER, is_wrapped, specifics

INDEX_ANNOTATION = "batch.kubernetes.io/job-completion-index"
_KEYS = "/opt/readiness/keys"
_MOST_NAMED = 64
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def basics(pull_secrets: list[str], lifetime: float) -> Object:
    spec = {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": math.ceil(lifetime),
        "terminationGracePeriodSeconds": 5,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
    }
    return spec | ({"imagePullSecrets": [{"name": name} for name in pull_secrets]} if pull_secrets else {})


@dataclass(frozen=True)
class Pods:
    run: RunIdentity
    plan: Plan
    timeouts: Timeouts

    def template(self, key: JobKey) -> Object:
        name, (check, group) = self.run.job_name(key), self.plan.locate(key)
        workload, start = check.workload, check.timeouts(self.timeouts).start
        # A mesh's sidecar would outlive the test and get between the ranks.
        annotations = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}
        if workload.nics.networks:
            annotations["k8s.v1.cni.cncf.io/networks"] = ",".join(workload.nics.networks)
        volumes = self._volumes(workload, group.size)
        container = self._container(name, workload, group.size, start)
        container["volumeMounts"] = [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()]
        secrets = secret_names(self.run, workload.pull_secrets)
        spec = basics(secrets, start + 2 * START_MARGIN + check.timeout)
        spec |= {"subdomain": name, "containers": [container], "volumes": list(volumes.values())}
        pod: Object = merge({"metadata": {"annotations": annotations}, "spec": spec}, specifics(workload).pod)
        pod["metadata"]["labels"] = pod["metadata"].get("labels", {}) | labels_of(self.run) | {JOB_LABEL: name}
        pod["spec"]["affinity"] = self._affinity(name, check, group, pod["spec"].get("affinity", {}))
        return pod

    def _volumes(self, workload: Workload, pods: int) -> dict[str, Object]:
        volumes: dict[str, Object] = {"/dev/shm": {"name": "dshm", "emptyDir": {"medium": "Memory"}}}
        volumes |= volumes_to_blank(workload)
        if is_wrapped(workload) or blanks_itself(workload):
            volumes[SCRIPTS] = {"name": "readiness-scripts", "configMap": {"name": self.run.prefix}}
        if workload.start == "mpi" and pods > 1:
            volumes[_KEYS] = {"name": "readiness-keys", "secret": {"secretName": self.run.prefix}}
        if workload.nics.host_path:
            device = {"path": "/dev/infiniband", "type": "Directory"}
            volumes[device["path"]] = {"name": "readiness-rdma", "hostPath": device}
        if folder := workload.folder:
            claim, path = {"claimName": folder.claim}, {"path": folder.path, "type": "Directory"}
            source = {"persistentVolumeClaim": claim} if folder.claim else {"hostPath": path}
            volumes[FOLDER] = {"name": "readiness-folder", **source}
        return volumes

    def _container(self, name: str, workload: Workload, pods: int, start: float) -> Object:
        def text(value: str) -> str:  # the kubelet expands $(NAME) and halves $$
            return value if workload.own else value.replace("$", "$$")

        words = workload.words(pods)
        command = [*(["/bin/sh", f"{SCRIPTS}/start.sh"] if is_wrapped(workload) else []), *workload.mpirun, *words]
        command = ["/bin/sh", f"{SCRIPTS}/blank.sh", *command] if blanks_itself(workload) else command
        gpus = {} if specifics(workload).gpus_by_claim else {GPU_RESOURCES[workload.vendor]: workload.gpus}
        devices = gpus | workload.nics.resources
        container: Object = {
            "name": CONTAINER,
            "image": workload.image,
            "command": [text(word) for word in command] or None,
            "env": self._launcher_env(name, workload, pods, start)
            + [{"name": variable, "value": text(value)} for variable, value in workload.env.items()],
            "resources": {"limits": {resource: str(count) for resource, count in devices.items() if count}},
            "securityContext": _security(workload, pods) or None,
        }
        if is_wrapped(workload):
            container["startupProbe"] = {
                "exec": {"command": ["/bin/sh", "-c", f"test -e {STATE}/ready"]},
                "periodSeconds": 1,
                "timeoutSeconds": 10,
                "failureThreshold": math.ceil(start) + 2 * START_MARGIN,
            }
        return {field: value for field, value in container.items() if value is not None}

    def _launcher_env(self, name: str, workload: Workload, pods: int, start: float) -> list[Object]:
        env: dict[str, object] = {}
        if is_wrapped(workload):
            env |= {
                "READINESS_START": workload.start,
                "READINESS_JOB": batch_job(self.plan, name),
                "READINESS_DOMAIN": name,
                "READINESS_PODS": pods,
                "READINESS_SLOTS": workload.processes,
                "READINESS_START_SECONDS": math.ceil(start),
            }
        if workload.start == "each":  # torchrun's settings, under the names that Trainer gives them
            env |= {
                "PET_NNODES": pods,
                "PET_NPROC_PER_NODE": workload.processes,
                "PET_MASTER_ADDR": f"{batch_job(self.plan, name)}-0.{name}",
                "PET_MASTER_PORT": 29500,
            }
        variables: list[Object] = [{"name": variable, "value": str(value)} for variable, value in env.items()]
        index = {"fieldRef": {"fieldPath": f"metadata.annotations['{INDEX_ANNOTATION}']"}}
        return variables + [{"name": "PET_NODE_RANK", "valueFrom": index}] * (workload.start == "each")

    def _affinity(self, name: str, check: Check, group: Group, given: Object) -> Object:
        """The pod's own affinity, if it has one, must hold too."""
        theirs = given.get("nodeAffinity", {}).get(_REQUIRED, {}).get("nodeSelectorTerms") or [{}]
        terms = [
            term | {"matchFields": term.get("matchFields", []) + ours}
            for term in theirs
            for ours in self._node_terms(group.nodes or check.scope)
        ]
        affinity: Object = {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": terms}}}
        if group.size > 1 and not specifics(check.workload).fills_node:
            apart = {"labelSelector": {"matchLabels": {JOB_LABEL: name}}, "topologyKey": "kubernetes.io/hostname"}
            affinity["podAntiAffinity"] = {_REQUIRED: [*given.get("podAntiAffinity", {}).get(_REQUIRED, []), apart]}
        return dict(merge(given, affinity))

    def _node_terms(self, nodes: list[str]) -> list[list[Object]]:
        """By name, since the hostname label can differ from it. A field selector takes one value at a time."""

        def name(operator: str, node: str) -> Object:
            return {"key": "metadata.name", "operator": operator, "values": [node]}

        # Every pod carries the list, so a job on thousands of nodes would fill etcd. It names those to avoid instead.
        if len(nodes) > _MOST_NAMED:
            outside = sorted({*self.plan.nodes, *self.plan.other_nodes}.difference(nodes))
            if len(outside) < len(nodes):
                return [[name("NotIn", node) for node in outside or ["no-node"]]]
        return [[name("In", node)] for node in nodes]


def _security(workload: Workload, pods: int) -> Object:
    """IPC_LOCK is for RDMA. SYS_CHROOT is for sshd; CRI-O does not grant it by default."""
    nics = workload.nics
    locks = is_wrapped(workload) or nics.rdma or nics.networks
    added = ["IPC_LOCK"] * bool(locks) + ["SYS_CHROOT"] * (workload.start == "mpi" and pods > 1)
    added += workload.capabilities
    security: Object = {"runAsUser": 0} if is_wrapped(workload) else {}
    security |= {"capabilities": {"add": added}} if added else {}
    return security | ({"privileged": True} if nics.host_path else {})
