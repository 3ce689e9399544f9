"""How long a collective takes: latency plus bytes over the narrowest of NVLink, NICs and uplinks."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from lab.simulated.faults import Planted
from lab.simulated.hardware import NICS
from lab.simulated.program import Host

NIC_GBPS = 48.5  # GB/s that NCCL gets out of 400 Gb/s
SLOW_NIC = 0.45  # of its speed


def bus_factor(collective: str, ranks: int) -> float:
    """Bus bandwidth over algorithm bandwidth."""
    return (2 if collective == "all_reduce" else 1) * (ranks - 1) / ranks


def wants_sockets(host: Host, network: str) -> bool:
    name, off = ("NCCL_NET_PLUGIN", "none") if network == "efa" else ("NCCL_IB_DISABLE", "1")
    return host.env.get(name) == off or host.env.get("NCCL_NET", "").lower() == "socket"


@dataclass(frozen=True)
class Fabric:
    """The paths of one communicator, which has `per_host` ranks on each host."""

    planted: Planted
    hosts: list[Host]
    per_host: int
    collective: str

    @property
    def ranks(self) -> int:
        return self.per_host * len(self.hosts)

    @property
    def network(self) -> str:
        return self.planted.cluster.network

    def nics(self, host: Host) -> list[int]:
        """The RDMA devices that NCCL finds there. With none it falls back to sockets."""
        if not host.sees_nics or wants_sockets(host, self.network) or self.planted.on(host.node, "socket"):
            return []
        dead = {int(fault.value) for fault in self.planted.on(host.node, "nic")}
        return [nic for nic in range(NICS) if nic not in dead]

    def _set(self, name: str, value: str) -> bool:
        """Whether any host has this setting: the ranks settle on what all of them can do."""
        return any(host.env.get(name, "").lower() == value for host in self.hosts)

    @cached_property
    def p2p(self) -> bool:
        return not self._set("NCCL_P2P_DISABLE", "1")

    @cached_property
    def islands(self) -> list[int]:
        """The sizes of the sets of ranks that reach each other without a NIC."""
        cluster = self.planted.cluster
        if not self.p2p and self._set("NCCL_SHM_DISABLE", "1"):
            return [1] * self.ranks
        if cluster.nvlink_between_nodes and self.p2p and not self._set("NCCL_MNNVL_ENABLE", "0"):
            return [count * self.per_host for count in Counter(cluster.racks[h.node] for h in self.hosts).values()]
        return [self.per_host] * len(self.hosts)

    @cached_property
    def clique(self) -> int:
        """How many ranks NCCL wants to join through IMEX. Unless told to, it tries that only across nodes."""
        cluster = self.planted.cluster
        unasked = len(self.hosts) > 1 and self.p2p and not self._set("NCCL_MNNVL_ENABLE", "0")
        if not cluster.nvlink_between_nodes or not (unasked or self._set("NCCL_MNNVL_ENABLE", "1")):
            return 0
        return self.per_host * max(Counter(cluster.racks[host.node] for host in self.hosts).values())

    @property
    def uses_network(self) -> bool:
        return len(self.islands) > 1

    @cached_property
    def rdma(self) -> bool:
        return self.uses_network and all(self.nics(host) for host in self.hosts)

    def _healthy(self) -> float:
        gpu, islands = self.planted.cluster.model, self.islands
        ring = gpu.ring if self.p2p else min(gpu.ring, gpu.pcie / 2)  # through host memory: PCIe both ways
        beyond_ring = self.collective == "all_reduce" and not self._set("NCCL_ALGO", "ring")
        switched = beyond_ring and self.p2p and min(islands) > 2 and not self._set("NCCL_NVLS_ENABLE", "0")
        inside = gpu.switched if switched else ring
        if not self.uses_network:
            return inside
        if not self.rdma:
            return self.planted.cluster.socket_speed
        nic = min(NIC_GBPS, gpu.pcie) * min(1, NICS / self.per_host)
        if max(islands) == 1:
            return nic
        if self.collective == "alltoall":  # only what leaves the island crosses a GPU's NIC
            return min(ring, nic * (self.ranks - 1) / (self.ranks - min(islands)))
        if beyond_ring and len(islands) == 2:  # a tree sends the buffer across once, a ring nearly twice
            return min(inside, nic * min(islands) * bus_factor("all_reduce", self.ranks))
        return min(ring, nic * min(islands))

    @cached_property
    def bus_bandwidth(self) -> float:
        """GB/s that large messages approach."""
        shares = [1.0]
        if self.uses_network or len(self.hosts) > 1:
            shares += [fault.number for fault in self.planted.met_by({host.node for host in self.hosts}, "slow")]
        if self.rdma and self.planted.met_by({host.node for host in self.hosts}, "slow-nic"):
            shares.append(SLOW_NIC)  # every ring waits for it
        # The GPU of a dead NIC shares its neighbour's, and everyone waits for those two.
        lame = self.rdma and any(len(self.nics(host)) < NICS for host in self.hosts)
        measured = self.planted.cluster.slowest_share(host.node for host in self.hosts)
        return self._healthy() * measured * min(shares) * (0.5 if lame else 1)

    @cached_property
    def _hops(self) -> float:
        racks = {self.planted.cluster.racks[host.node] for host in self.hosts}
        return math.log2(len(self.islands)) + (0.5 if len(racks) > 1 else 0)

    def microseconds(self, size: int) -> float:
        if self.ranks == 1:
            return 4 + size / 1.3e6  # a copy within the GPU
        latency = 18 + self._hops * (8 if self.rdma else 90)
        # Filling the pipeline is what keeps middling sizes far below the peak.
        fill = (50 + 170 * self._hops) * size / (size + 4 * 2**20)
        return latency + fill + size * bus_factor(self.collective, self.ranks) / self.bus_bandwidth / 1e3
