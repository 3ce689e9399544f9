"""Gives a catalog entry's job what only a pod has: volumes, requests, tolerations, and the flags for mpirun there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kubernetes.utils.quantity import parse_quantity

from ....checks.base import Draft
from ....checks.kinds import kind_of
from ....documents.options import GangScheduler, Resources
from ....documents.target import Target
from ....model.job import Object, Workload
from ....plan.fleet import Tailoring
from ...mpirun import mpirun_flags
from ..objects import storage
from ..objects.merging import merge
from ..objects.naming import HOSTFILE, POD_INTERFACE
from ..objects.specifics import CONTAINER, with_specifics
from .nodes import KubeNode, as_kube_nodes
from .placing import fills_node, onto_nodes, queued_labels

_MOST_REQUESTED = {"cpu": 64, "memory": 500 << 30}


_HOST_NETWORK = {"spec": {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}}
_NCCL_TEST = re.compile(r"/usr/local/bin/(\w+)_perf(?:_mpi)?")


@dataclass(frozen=True)
class PodTailoring(Tailoring):
    target: Target = field(default_factory=Target)
    gang: GangScheduler | None = None  # the document's
    mpirun: str | None = None  # where the platform's image has it
    nccl_tests: str | None = None  # the same, with {test} for a test's name
    mpi_args: list[str] = field(default_factory=list)
    gpus_by_claim: bool = False
    pod: list[Object] = field(default_factory=list)  # parts of a pod template, to merge in order
    objects: list[Object] = field(default_factory=list)  # each job gets its own copy

    def complete(self, workload: Workload, draft: Draft) -> Workload:
        options, placement = draft.options, draft.request.placement
        gang, command, mpirun = placement.gang(self.gang), list(workload.command), list(workload.mpirun)
        if not draft.given.image:  # the platform's image has its own paths
            command[0] = self.program(command[0])
            mpirun[:1] = [self.mpirun or path for path in mpirun[:1]]
        if mpirun:
            mpirun[1:] = mpirun_flags(
                HOSTFILE, POD_INTERFACE, workload.gpus, workload.env, mpirun[1:], self.mpi_args, []
            )
        parts = [onto_nodes(draft.nodes, self.target, placement, gang), *[_HOST_NETWORK] * draft.entry.host_network]
        if container := _container(workload, draft):
            container = {"spec": {"containers": [{"name": CONTAINER} | container]}}
        return with_specifics(
            replace(workload, command=command, mpirun=mpirun),
            pod=merge({}, *parts, *self.pod, container, *storage.mounts(options)),
            objects=[*self.objects, *storage.claims(options)],
            labels=queued_labels(options.workload_metadata.labels if options.workload_metadata else {}, gang),
            gpus_by_claim=self.gpus_by_claim,
            fills_node=fills_node(draft.nodes, workload.gpus),
        )

    def program(self, path: str) -> str:
        """Where `image` has the program that the catalog's usual image has at `path`."""
        test = _NCCL_TEST.fullmatch(path)
        return self.nccl_tests.format(test=test[1]) if test and self.nccl_tests else path


def _container(workload: Workload, draft: Draft) -> Object:
    env: list[Object] = [{"name": "READINESS_PREPARE", "value": workload.prepare}] if workload.prepare else []
    if draft.entry.probe:
        env.append({"name": "READINESS_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}})
    container: Object = {"env": env} if env else {}
    if "resources" in kind_of(draft.entry).options:
        container["resources"] = _resources(draft.options.resources or Resources(), as_kube_nodes(draft.nodes))
    elif workload.start == "each":  # a platform may add huge pages, which Kubernetes takes only beside a request
        container["resources"] = {"requests": {"memory": "256Mi"}}
    return container


def _resources(given: Resources, nodes: Sequence[KubeNode]) -> Object:
    """By default half of the smallest node is requested, which leaves room for its daemons, and all may be used."""
    limits = given.limits.model_dump(exclude_none=True)
    requests = {}
    sizes: dict[str, list[float]] = {"cpu": [node.cpus for node in nodes], "memory": [node.memory for node in nodes]}
    for name, most in _MOST_REQUESTED.items():
        half = min(sizes[name], default=0) / 2
        amount = min(half, most, parse_quantity(limits[name]) if name in limits else most)
        if amount:
            requests[name] = f"{int(amount * 1000)}m" if name == "cpu" else f"{int(amount) >> 20}Mi"
    requests |= given.requests.model_dump(exclude_none=True)
    return {"limits": limits} | ({"requests": requests} if requests else {})
