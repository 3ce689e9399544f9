"""What the simulated machines are made of."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from lab.simulated.measured import Shares

GPU_RESOURCE, AMD_RESOURCE = "nvidia.com/gpu", "amd.com/gpu"
RDMA_RESOURCE = "rdma/rdma_shared_device_a"
EFA_RESOURCE = "vpc.amazonaws.com/efa"
NETWORKS = ("rdma", "efa", "socket")
NICS = 8
VIRTUAL_SOCKET_SPEED = 0.55
NVLINK_RACK = 18  # the nodes of an NVL72
PLATFORMS = ("onprem", "aws", "gcp", "azure", "oci", "vcluster")


@dataclass(frozen=True)
class Chassis:
    """What such GPUs usually come with."""

    cpus: int
    memory_gib: int
    efa_devices: int


@dataclass(frozen=True)
class Gpu:
    """Bandwidths are what NCCL attains in published healthy runs, in GB/s, not link ceilings."""

    name: str
    family: str
    compute: str
    memory_mib: int
    per_node: int
    ring: float  # between the GPUs of one NVLink domain, or over PCIe when there is none
    switched: float  # all-reduce with reduction in the NVLink switch
    pcie: float  # to a NIC
    gemm_gflops: int  # DCGM's FP32 target; an estimate where it has none
    training_tflops: int  # an estimate of what BF16 training sustains
    chassis: Chassis
    rack_nvlink: bool = False
    amd_device: str = ""  # its PCI ID, if it is AMD's

    @property
    def resource(self) -> str:
        return AMD_RESOURCE if self.amd_device else GPU_RESOURCE

    @property
    def product(self) -> str:
        return self.name.replace(" ", "-")


P4, P5, P6, GRACE = Chassis(96, 1122, 4), Chassis(192, 2016, 32), Chassis(192, 2016, 8), Chassis(144, 940, 4)
GPUS = {
    "a100": Gpu("NVIDIA A100-SXM4-40GB", "ampere", "8.0", 40960, 8, 234, 234, 24.5, 13125, 180, P4),
    "a100-80gb": Gpu("NVIDIA A100-SXM4-80GB", "ampere", "8.0", 81920, 8, 234, 234, 24.5, 13125, 190, P4),
    "h100": Gpu("NVIDIA H100 80GB HBM3", "hopper", "9.0", 81559, 8, 368, 480, 50, 29250, 520, P5),
    "h200": Gpu("NVIDIA H200", "hopper", "9.0", 143771, 8, 368, 481, 50, 37500, 540, P5),
    "b200": Gpu("NVIDIA B200", "blackwell", "10.0", 183359, 8, 682, 840, 50, 33843, 1050, P6),
    "gb200": Gpu("NVIDIA GB200", "blackwell", "10.0", 189471, 4, 690, 845, 50, 36000, 1150, GRACE, rack_nvlink=True),
    "gb300": Gpu("NVIDIA GB300", "blackwell", "10.3", 284208, 4, 700, 940, 100, 39000, 1300, GRACE, rack_nvlink=True),
    "mi300x": Gpu("AMD Instinct MI300X", "cdna3", "gfx942", 196592, 8, 317, 317, 50, 0, 470, P6, amd_device="74a1"),
    # No published run: estimates from their PCIe links.
    "l40s": Gpu("NVIDIA L40S", "ada-lovelace", "8.9", 46068, 8, 22, 22, 24.5, 30000, 150, Chassis(192, 1490, 4)),
    "t4": Gpu("Tesla T4", "turing", "7.5", 15360, 4, 7, 7, 12, 3500, 25, Chassis(48, 186, 1)),
}


@dataclass(frozen=True)
class Cluster:
    nodes: int
    gpus_per_node: int
    gpu: str = "h100"
    platform: str = "onprem"
    rack_size: int | None = None
    network: str = "rdma"
    ethernet_gbps: float = 0  # 0: a virtual machine's NIC, which tells no speed
    job_seconds: float = 0
    seed: int = 0
    unlabelled: bool = False  # no label shows the racks
    fabric: Shares | None = field(default=None, hash=False)  # measured, and then it names the nodes
    other_gpu: str | None = None  # of the last nodes
    other_nodes: int = 1

    def as_seen_from(self, node: str) -> "Cluster":
        """With that node's model of GPU."""
        if not self.other_gpu or node not in list(self.racks)[-self.other_nodes :]:
            return self
        return replace(self, gpu=self.other_gpu, other_gpu=None)

    @property
    def model(self) -> Gpu:
        return GPUS[self.gpu]

    @property
    def nvlink_between_nodes(self) -> bool:
        return bool(self.model.rack_nvlink and self.rack_size and self.network != "socket")

    @property
    def socket_speed(self) -> float:
        """GB/s of NCCL over TCP. A few sockets cannot fill a fast link."""
        return min(self.ethernet_gbps / 8 * 0.93, 3.0) or VIRTUAL_SOCKET_SPEED

    @cached_property
    def racks(self) -> dict[str, str | None]:
        """Every node's rack, by node name."""
        if self.fabric:
            return dict.fromkeys(sorted(self.fabric))
        size = self.rack_size
        return {f"gpu-{index:04}": f"rack-{index // size}" if size else None for index in range(self.nodes)}

    def pair_shares(self, nodes: Iterable[str]) -> dict[tuple[str, str], float]:
        """Each pair's share of full speed on a measured fabric."""
        fabric = self.fabric
        return {(a, b): fabric[a][b] for a, b in itertools.combinations(sorted(set(nodes)), 2)} if fabric else {}

    def slowest_share(self, nodes: Iterable[str]) -> float:
        """Of the pairs that work. A job with another pair runs at that speed until it breaks."""
        return min(filter(None, self.pair_shares(nodes).values()), default=1)
