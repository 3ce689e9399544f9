"""The shape of catalog/platforms.yml, gpus.yml, fabrics.yml and figures.yml."""

from __future__ import annotations

from .formats import FormatVersion
from .model import Model, Positive
from .options import FabricName


class Platform(Model):
    provider_prefix: str | None = None
    requires_label: str | None = None  # besides the prefix
    labels: list[str] = []  # any of these gives the platform away when the provider ID does not
    hostname_contains: str | None = None
    rack_labels: list[str] = []  # they name the nearest switch; the first that a node has counts
    nvlink_label: str | None = None  # names the NVLink domain, on GPUs that have NVLink between nodes
    fabric: FabricName | None = None  # what its NICs speak, where their resource does not tell
    nics: list[str] = []  # globs: the resource to take when the nodes offer several, best first
    multus_network: str | None = None  # its NICs need a Multus network; this one, unless the cluster can be asked


class Platforms(Model):
    format_version: FormatVersion
    rack_labels: list[str]
    platforms: dict[str, Platform]


class Gpu(Model):
    instance_types: list[str] = []  # globs, for those that are no machine of the list
    multi_node_nvlink: bool = False


class Board(Model):
    """A node's worth of GPUs on NVLink or XGMI."""

    products: list[str]  # globs, in lower case
    gpus: Positive
    nvlink: float  # the ceiling, in GB/s
    nic_cap: float  # GB/s that a GPU's PCIe link gives NCCL
    link: str = "NVLink"
    ring_share: float | None = None  # in the place of nvlinkShare
    doubt: str = ""  # why a healthy board may miss its figure


class Machine(Model):
    """What a cloud's instance types hold."""

    instance_types: list[str]  # globs
    product: str  # as GPU Feature Discovery would label it
    nic_gbps: float = 0  # of each NIC of the fast fabric


class Gpus(Model):
    format_version: FormatVersion
    model_labels: list[str]
    presence_labels: list[str]
    aliases: dict[str, str]
    machines: list[Machine]
    architectures: dict[str, Gpu]


class Figures(Model):
    """catalog/figures.yml, which explains each."""

    format_version: FormatVersion
    boards: dict[str, Board]
    nvlink_share: float
    nic_share: float
    pcie_nic_share: float
    pcie_ring_share: float
    tcp_cap: float
    tcp_step_microseconds: float
    alltoall_share: float
    step_microseconds: float
    smallest_message: str
    smallest_rated_message: str
    pass_share: float
    voided_by: list[str]


class GkeNetworks(Model):
    """Each NIC is a network with a resource of its own, and the pod lists them in an annotation."""

    interface: str  # the stem of their names in the pod
    first: int
    exactly: int | None = None
    requested: bool = True


class Claim(Model):
    """The NICs are DRA devices, and the resource's pattern is the name of their class."""

    driver: str
    type: str | None = None
    product: str | None = None
    rdma: bool = False
    selector: str | None = None  # CEL for the same devices, so that any class that holds them will do
    one_per_gpu: bool = False  # the driver may list further NICs, which are not in the class
    assumed: dict[str, int] = {}  # NICs by architecture, for when the ResourceSlices cannot be read


class NicResource(Model):
    pattern: str
    kind: str = "rdma"  # what overrides match in `nics`
    fabrics: list[FabricName]
    platform: str | None = None
    architectures: list[str] = []
    shared: bool = False  # allocatable counts shares of all the NICs, not NICs
    gke: GkeNetworks | None = None
    claim: Claim | None = None

    def occurs_on(self, platform: str, architecture: str | None) -> bool:
        return self.platform in (None, platform) and (not self.architectures or architecture in self.architectures)


class Fabrics(Model):
    format_version: FormatVersion
    resources: list[NicResource]
