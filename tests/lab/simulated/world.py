"""What the pods of a lab share: machines, faults, other objects of the API, and each other."""

import asyncio
import ipaddress
import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from lab.api import Json
from lab.simulated.faults import Fault, Planted
from lab.simulated.program import Host
from lab.simulated.runtime import Client, Signal
from lab.simulated.timeline import Seat

POD_NETWORK = ipaddress.ip_network("10.244.0.0/14")


@dataclass
class Machine:
    uid: str = ""  # of its Node, while there is one
    ready: bool = False
    allocatable: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    images: dict[str, float] = field(default_factory=dict)  # when each pull is, or was, complete
    changed: Signal = field(default_factory=Signal)


@dataclass
class Gang:
    """The pods of one Indexed Job that can take ranks now, by index."""

    members: dict[int, Seat] = field(default_factory=dict)
    changed: Signal = field(default_factory=Signal)


class World:
    def __init__(self, client: Client, planted: Planted) -> None:
        self.client, self.planted = client, planted
        self.machines = {name: Machine() for name in planted.cluster.racks}
        self.gangs: dict[str, Gang] = {}
        self.checkpoints: dict[str, int] = {}  # the latest iteration, by folder of a claim
        self.channels: set[tuple[str, str]] = set()  # namespace and name of each ComputeDomain's claim template
        self.loads: Counter[str] = Counter()  # the jobs that each node has begun
        self._spent: set[Fault] = set()
        self._addresses = itertools.count()
        self._runs: Counter[str] = Counter()
        self._recent: dict[str, Json] = {}

    def replant(self, planted: Planted) -> None:
        self.planted = planted
        self._runs.clear()
        self._spent.clear()
        for machine in self.machines.values():
            machine.images.clear()

    def address(self) -> str:
        block, last = divmod(next(self._addresses), 250)
        return str(POD_NETWORK[(block * 256 + last + 2) % POD_NETWORK.num_addresses])

    def met_by(self, hosts: list[Host]) -> Planted:
        """The faults as a job that starts now finds them: to the first that meets it, `crash-once` is a crash."""
        fresh = [f for f in self.planted.met_by({host.node for host in hosts}, "crash-once") if f not in self._spent]
        self._spent.update(fresh)
        crashes = (Fault(fault.target, "crash") for fault in fresh)
        return replace(self.planted.at(hosts[0].node), faults=(*self.planted.faults, *crashes))

    def dice(self, hosts: list[Host]) -> random.Random:
        """The same for the nth job on the same nodes, in whatever order the scheduler starts the others."""
        nodes = ",".join(sorted(host.node for host in hosts))
        self._runs[nodes] += 1
        self.loads.update(host.node for host in hosts)
        return random.Random(f"{self.planted.cluster.seed}/{nodes}/{self._runs[nodes]}")

    def pull_seconds(self, node: str, image: str) -> float:
        """How much longer the node needs. Pods that want the same image share one pull."""
        length = max((fault.number for fault in self.planted.on(node, "slowpull")), default=0)
        return max(0, self.machines[node].images.setdefault(image, time.monotonic() + length) - time.monotonic())

    async def data(self, namespace: str, kind: str, name: str) -> dict[str, str] | None:
        """A ConfigMap's or Secret's entries as stored, remembered for a second since a Job's pods ask together."""
        path = f"/api/v1/namespaces/{namespace}/{kind}s/{name}"
        if path in self._recent:
            return self._recent[path]
        # A name that could not be an object's is simply never found.
        found = await self.client.call("GET", path) if name.replace("-", "").replace(".", "").isalnum() else None
        if found is None:
            return None
        self._recent[path] = found.get("binaryData", {}) | found.get("data", {})
        asyncio.get_running_loop().call_later(1, self._recent.pop, path, None)
        return self._recent[path]
