"""What the imitated probes share: their output, their GPUs, and their ways to end."""

import json
import random
import uuid
from argparse import Namespace
from dataclasses import dataclass

from lab.simulated import amd_smi, mishaps, nccl_messages
from lab.simulated import torch_messages as messages
from lab.simulated.fabric import Fabric
from lab.simulated.faults import Fault, Planted
from lab.simulated.program import Host
from lab.simulated.torch_messages import Ranks

LAUNCH_FAILURE = "AcceleratorError: CUDA error: unspecified launch failure"


@dataclass(frozen=True)
class Job:
    probe: str
    planted: Planted
    options: Namespace
    ranks: Ranks
    saved: dict[str, int]
    dice: random.Random
    crash: Fault | None
    loads: int

    @property
    def hosts(self) -> list[Host]:
        return self.ranks.hosts

    @property
    def hangs(self) -> bool:
        return self.meets("hang")

    @property
    def told_amd(self) -> bool:
        return self.hosts[0].env.get("PROBE_VENDOR") == "amd"

    def meets(self, kind: str) -> bool:
        return bool(self.planted.met_by({host.node for host in self.hosts}, kind))

    def strikes(self, kind: str, host: Host, gpu: int) -> bool:
        """A node's faults sit in its last GPU."""
        return gpu == host.gpus - 1 and bool(self.planted.on(host.node, kind))

    def compute_share(self, host: Host, gpu: int, progress: float) -> float:
        return self.planted.compute_share(host.node, progress) if gpu == host.gpus - 1 else 1

    def noisy(self, value: float, noise: float = 0.01) -> float:
        return value * self.dice.uniform(1 - noise, 1 + noise)

    def say(self, kind: str, pod: int = 0, **fields: object) -> None:
        self.ranks.timeline.say(pod, json.dumps({"probe": self.probe, "kind": kind} | fields, separators=(",", ":")))

    def start(self, **fields: object) -> None:
        self.say("start", format=1, node=name_of(self.hosts[0]), device="rocm" if self.told_amd else "cuda", **fields)

    def gpu_uuid(self, host: Host, gpu: int) -> str:
        if self.planted.cluster.model.amd_device:
            return f"GPU-{amd_smi.unique_id(self.planted, host.node, gpu)}"
        other = "new." * bool(gpu == host.gpus - 1 and self.planted.on(host.node, "swapped-gpu"))
        return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{other}{gpu}.{host.node}')}"

    def identity(self, host: Host, gpu: int) -> dict[str, object]:
        return {
            "node": name_of(host),
            "gpu": gpu,
            "uuid": self.gpu_uuid(host, gpu),
            "name": self.planted.cluster.model.name,
        }

    def connects(self, fabric: Fabric) -> bool:
        for pod, host in enumerate(self.hosts):
            self.ranks.timeline.say(pod, *nccl_messages.choices(fabric, pod, host))
        failures = list(nccl_messages.setup_failures(fabric))
        for failure in failures:
            pod = self.hosts.index(failure.host)
            self.ranks.timeline.say(pod, *failure.logged)
            self.ranks.raise_on(pod, 0, messages.nccl_error(failure))
        if failures:
            self.ranks.lose(self.hosts.index(failures[0].host))
        return not failures

    def breaks(self) -> bool:
        """Lets a crash or a hang end a job of several ranks."""
        if self.crash:
            for pod, host in enumerate(self.hosts):
                if self.crash.kind != "transient" and self.crash.target in (host.node, "all"):
                    self.say("error", pod, node=name_of(host), gpu=host.gpus - 1, working=True, message=LAUNCH_FAILURE)
            mishaps.strike(self.planted, self.crash, self.ranks, self.dice)
        return bool(self.crash) or self.hangs

    def end(self, code: int = 0) -> None:
        self.ranks.timeline.now = self.ranks.timeline.length
        self.say("end")
        for pod in self.ranks.pods:
            self.ranks.timeline.exit(pod, code)


def name_of(host: Host) -> str:
    return host.env.get("READINESS_NODE") or host.name
