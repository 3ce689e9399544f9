"""The parts of a probe's job that follow from the options and the nodes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...documents.catalog import Entry
from ...documents.options import Options
from ...model.plan import CONTAINER, Check, Group, Object, Probe, Training
from ...model.stages import Stage
from ...plan.screening import HARDWARE
from ...plan.sites import Site
from ...schedulers.kubernetes.objects import storage
from ..nccl.sweep import with_flags

_SECONDS_FLAG = "--seconds"
_SPARE_SECONDS = {"matmul": 300, "tiny_gpt": 1800}  # over TCP, tiny-gpt's least 40 steps take minutes
_STALL_MULTIPLIER = 10
_STALL_MARGIN = 60.0  # it reads its first checkpoint back between two steps


@dataclass(frozen=True)
class Probing:
    entry: Entry
    options: Options
    site: Site

    def probe(self, gpus: int) -> Probe:
        catalog, site = self.site.inputs.catalog, self.site
        standards = {"cards": catalog.cards.dumped(), "xids": catalog.xids.dumped()}
        standards["cards"]["limits"]["peerGap"] = site.inputs.request.tolerance
        expect = site.inputs.request.expect
        standards["stated"] = {
            "tflops": expect.gpu_tflops,
            "hostBandwidth": expect.host_bandwidth,
            "networkBandwidth": expect.network_bandwidth,
            "share": catalog.figures.pass_share,
        }
        faulty = {each.node for each in site.fleet.excluded if each.reason == HARDWARE}
        short = {
            node.name: node.gpus
            for node in site.found.gpu_nodes
            if self.entry.probe == "inventory" and node.name in faulty and node.ready and not node.gpus_by_claim
            if 0 < node.gpus < max(gpus, node.gpus_installed)
        }
        installed = max([gpus, *(node.gpus_installed for node in site.found.gpu_nodes if node.name in short)])
        simulated = all(node.simulated for node in site.fleet.eligible)
        name = str(self.entry.probe)
        spare = None if self.options.timeout_per_job else _SPARE_SECONDS.get(name)
        return Probe(name, standards, simulated, short, installed, spare)

    def training(self, command: Sequence[str]) -> Training | None:
        if self.entry.probe != "tiny_gpt":
            return None
        return Training(
            profile=self.site.inputs.catalog.log_profiles["tiny-gpt"].spec.dumped(),
            stall_multiplier=_STALL_MULTIPLIER,
            startup_timeout=self.options.startup_stall_timeout_seconds or 600,
            stall_margin=_STALL_MARGIN,
            seconds=load_seconds(command),
        )

    def arguments(self) -> list[str]:
        return ["--checkpoints", storage.CHECKPOINTS] if self.options.enable_checkpoint else []

    def pod(self) -> list[Object]:
        name = {"name": "READINESS_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
        container: Object = {"name": CONTAINER, "env": [name]}
        if self.entry.spans_nodes:  # a platform may add huge pages, which Kubernetes takes only beside a request
            container["resources"] = {"requests": {"memory": "256Mi"}}
        return [{"spec": {"containers": [container]}}, *storage.mounts(self.options)]


def load_seconds(command: Sequence[str]) -> float | None:
    value = dict(itertools.pairwise(command)).get(_SECONDS_FLAG, "")
    return float(value) if value.isdecimal() else None


def lasting(check: Check, seconds: float) -> Check:
    """With so many seconds of load, if its command has a length."""
    if not check.probe or not load_seconds(check.workload.command):
        return check
    seconds = max(1, int(seconds))
    workload = replace(check.workload, command=with_flags(check.workload.command, {_SECONDS_FLAG: str(seconds)}))
    training = check.training and replace(check.training, seconds=seconds)
    timeout = seconds + check.probe.spare if check.probe.spare else check.timeout
    return replace(check, workload=workload, training=training, seconds=seconds, timeout=timeout)


def looks_at_short_nodes(check: Check, index: int) -> list[Check]:
    """Nodes that lack a GPU are already left out. An inventory with the GPUs that they have may say which it is."""
    short = check.probe.short if check.probe else {}
    return [
        replace(
            check,
            stage=Stage(index, 1, "attribution"),
            groups=[Group(f"short-{node}", [node]) for node in sorted(short) if short[node] == gpus],
            workload=replace(check.workload, gpus=gpus),
            scope=[],
            repeats=1,
        )
        for gpus in sorted(set(short.values()))
    ]
