"""The bus bandwidth that healthy hardware gives a job, where every input to that is known."""

from __future__ import annotations

from dataclasses import dataclass

from ..planning.plan import Check
from ..planning.ratings import Nics, Ratings

_COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "alltoall")


@dataclass(frozen=True)
class Figure:
    basis: str  # how it was derived, or why there is none
    value: float = 0
    floor: float = 0


def expect(check: Check, nodes: int, racks: int, size: int, *, over_tcp: bool = False) -> Figure:
    """`racks` is how many the job spans, or 0 if that is not known."""
    ratings, gpus = check.ratings, check.workload.gpus
    if not ratings or check.collective not in _COLLECTIVES:
        return Figure("no figure is published for this workload")
    inside = nodes == 1 or (ratings.nvlink_in_racks and racks == 1)
    if why := ratings.unknown or _unknown_input(ratings, size, inside=inside, over_tcp=over_tcp):
        return Figure(why)
    ranks, alltoall = nodes * gpus, check.collective == "alltoall"
    peak, path = ratings.nvlink, f"{ratings.board} on NVLink"
    # Across NVLink domains a ring has the NICs of a whole rack, so this figure is then only a lower bound.
    if not inside and ratings.nics:
        network, described = _network(ratings, ratings.nics, gpus, one_rack=racks == 1)
        # In an all-to-all each GPU sends what leaves its node through its own NIC.
        peak = min(peak, network / gpus * (ranks - 1) / (ranks - gpus) if alltoall else network)
        path = f"{ratings.board} with {described}"
    halves = 2 if check.collective == "all_reduce" else 1
    sending = size * halves * (ranks - 1) / ranks / (peak * 1e9)
    share = sending / (sending + halves * (ranks - 1) * ratings.step_seconds)
    value = peak * share * (ratings.alltoall_share if alltoall else 1)
    basis = f"{ratings.pass_share:.0%} of the {value:.4g} GB/s expected of {path}"
    return Figure(basis, value, float(f"{value * ratings.pass_share:.3g}"))


def _unknown_input(ratings: Ratings, size: int, *, inside: bool, over_tcp: bool) -> str | None:
    if not inside and over_tcp:
        return "NCCL is not seen to use RDMA"
    if not inside and not ratings.nics:
        return "neither sysfs nor certify_expect gives the NICs"
    # nccl-tests trims a size to suit the number of ranks.
    return "its messages are too small for a figure" if size < 0.99 * ratings.smallest_message else None


def _network(ratings: Ratings, nics: Nics, gpus: int, *, one_rack: bool) -> tuple[float, str]:
    """GB/s out of one node."""
    count = min(nics.count, ratings.most_nics or nics.count)
    shared = 1 if one_rack else ratings.oversubscription
    value = min(count * nics.gbps / 8 * ratings.nic_share, gpus * ratings.nic_cap) / shared
    return value, f"{count} x {nics.gbps:g} Gb/s by {nics.source}" + f", oversubscribed {shared:g}:1" * (shared > 1)
