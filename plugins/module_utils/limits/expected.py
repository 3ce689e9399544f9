"""The bus bandwidth that healthy hardware gives a job."""

from __future__ import annotations

from dataclasses import dataclass

from ..model.plan import Check
from ..model.ratings import Ratings

_COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "alltoall")


@dataclass(frozen=True)
class Figure:
    basis: str  # how it was derived, or why there is none
    value: float = 0
    floor: float = 0
    # Why healthy hardware may miss it. Reaching such a figure is proof, and missing it proves nothing.
    doubt: str = ""

    @property
    def firm(self) -> bool:
        return bool(self.floor) and not self.doubt


@dataclass(frozen=True)
class _Job:
    check: Check
    ratings: Ratings
    nodes: int
    racks: int
    size: int
    over_tcp: bool

    @property
    def inside(self) -> bool:
        """Whether its data needs no NIC."""
        return not self.check.workload.through_nics and (
            self.nodes == 1 or (self.ratings.nvlink_in_racks and self.racks == 1)
        )


def expect(check: Check, nodes: int, racks: int, size: int, *, over_tcp: bool = False) -> Figure:
    """`racks` is how many the job spans, or 0 if that is not known."""
    if not (ratings := check.ratings):
        return Figure("no figure is published for this workload")
    job = _Job(check, ratings, nodes, racks, size, over_tcp)
    if not job.inside and over_tcp:
        if not ratings.ethernet_gbps:
            return Figure("NCCL is not seen to use RDMA, and no inventory gives the speed of the Ethernet")
        network = min(ratings.ethernet_gbps / 8 * ratings.nic_share, ratings.tcp_cap)
        path = f"TCP on {ratings.ethernet_gbps:g} Gb/s"
        return _figure(job, _across(job, network), path, "TCP also depends on the CPUs, and on any virtual network")
    if ratings.unknown or not (job.inside or ratings.nic_cap):
        return Figure(ratings.unknown or "no inventory gives the GPUs' PCIe links")
    if job.inside:
        return _figure(job, ratings.nvlink, f"{ratings.board} on {ratings.link}", _doubt(job))
    # Across NVLink domains a ring has the NICs of a whole rack, so this figure is then only a lower bound.
    network, described = _network(job)
    return _figure(job, _across(job, network), f"{ratings.board} with {described}", _doubt(job))


def stated(check: Check, nodes: int, racks: int, size: int, *, over_tcp: bool = False) -> Figure | None:
    """From the speed that the user says a healthy all-reduce has."""
    if not (ratings := check.ratings):
        return None
    job = _Job(check, ratings, nodes, racks, size, over_tcp)
    if job.inside:
        return _figure(job, ratings.stated_node, "certify_expect.node_bandwidth", "") if ratings.stated_node else None
    if not ratings.stated_network:
        return None
    network = ratings.stated_network / (1 if racks == 1 else ratings.oversubscription)
    return _figure(job, _share_of(job, network), "certify_expect.network_bandwidth", "")


def _doubt(job: _Job) -> str:
    ratings, check = job.ratings, job.check
    if check.workload.through_nics or ratings.collective not in _COLLECTIVES:
        return "no figure is published for this test"
    if ratings.tuned or ratings.doubt:
        return f"{ratings.tuned} is set" if ratings.tuned else ratings.doubt
    if not job.inside and not ratings.nics:
        return "neither sysfs nor certify_expect gives the NICs"
    if not job.inside and ratings.network_doubt:
        return ratings.network_doubt
    # nccl-tests trims a size to suit the number of ranks.
    return "its messages are small" if job.size < 0.99 * ratings.smallest_message else ""


def _network(job: _Job) -> tuple[float, str]:
    """GB/s out of one node."""
    ratings, nics, gpus = job.ratings, job.ratings.nics, job.check.workload.gpus
    shared = 1 if job.racks == 1 else ratings.oversubscription
    value, described = gpus * ratings.nic_cap, "as many NICs as its GPUs can fill"
    if nics:
        count = min(nics.count, ratings.most_nics or nics.count)
        value = min(value, count * nics.gbps / 8 * ratings.nic_share)
        described = f"{count} x {nics.gbps:g} Gb/s by {nics.source}"
    return value / shared, f"{described}, oversubscribed {shared:g}:1" if shared > 1 else described


def _across(job: _Job, network: float) -> float:
    """The data must also get from GPU to GPU within each node."""
    has_ring = job.ratings.nvlink and job.check.workload.gpus > 1 and not job.check.workload.through_nics
    return min(_share_of(job, network), job.ratings.nvlink) if has_ring else _share_of(job, network)


def _share_of(job: _Job, network: float) -> float:
    """The bus bandwidth that a node's network allows this test."""
    gpus = job.check.workload.gpus
    if job.check.workload.through_nics or job.ratings.collective == "sendrecv":  # each hop has one NIC
        return network / gpus
    # In an all-to-all each GPU sends what leaves its node through its own NIC.
    ranks = job.nodes * gpus
    return network / gpus * (ranks - 1) / (ranks - gpus) if job.ratings.collective == "alltoall" else network


def _figure(job: _Job, peak: float, path: str, doubt: str) -> Figure:
    ratings, collective, ranks = job.ratings, job.ratings.collective, max(2, job.nodes * job.check.workload.gpus)
    if job.size < 0.99 * ratings.smallest_rated_message:
        return Figure("its messages are too small to show a bandwidth")
    halves = 2 if collective == "all_reduce" else 1
    sending = job.size * halves * (ranks - 1) / ranks / (peak * 1e9)
    waiting = (ranks - 1) * ratings.step_seconds + ((job.nodes - 1) * ratings.tcp_step_seconds if job.over_tcp else 0)
    value = peak * sending / (sending + halves * waiting) * (ratings.alltoall_share if collective == "alltoall" else 1)
    basis = f"{ratings.pass_share:.0%} of the {value:.4g} GB/s expected of {path}"
    return Figure(basis, value, float(f"{value * ratings.pass_share:.3g}"), doubt)
