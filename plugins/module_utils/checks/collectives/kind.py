"""Judges the collectives that PyTorch ran. Every rank waits for the slowest, so no rank's time names a node."""

from __future__ import annotations

from collections.abc import Sequence

from ...errors import counted, some
from ...logs.probes import Exchange, Exchanges
from ...model.assessment import Assessment, Probed
from ...model.measurement import Measurement

ALL_REDUCE = "all_reduce"
_METRICS = {
    "all_gather": "allGatherBusGBps",
    "alltoall": "alltoallBusGBps",
}  # the all-reduce is judged like nccl-tests'


def assess(job: Probed) -> Assessment:
    ranks = job.scan.all(Exchanges)
    names = (ALL_REDUCE, *_METRICS)
    if not ranks or any(name not in rank.collectives for rank in ranks for name in names):
        return Assessment(gap="Its log lacks the result of a collective.")
    measurements = [
        Measurement(metric, bus_bandwidth(name, len(ranks), slowest(ranks, name)), "GB/s", None, None)
        for name, metric in _METRICS.items()
    ]
    by_time = sorted(ranks, key=lambda rank: rank.collectives[ALL_REDUCE].seconds)
    for node, rank in sorted({rank.node: rank for rank in by_time}.items()):  # each node's slowest
        seconds = rank.collectives[ALL_REDUCE].seconds
        measurements.append(Measurement("allReduceSeconds", seconds, "s", None, None, gpu=rank.gpu, node=node))
    wrong = " ".join(filter(None, (_wrong(ranks, name) for name in names)))
    return Assessment(failure=wrong or None, corrupt=bool(wrong), measurements=measurements)


def slowest(ranks: Sequence[Exchanges], name: str) -> Exchange:
    return max((rank.collectives[name] for rank in ranks), key=lambda each: each.seconds)


def bus_bandwidth(name: str, ranks: int, exchange: Exchange) -> float:
    """As nccl-tests defines it."""
    factor = (2 if name == ALL_REDUCE else 1) * (ranks - 1) / ranks
    return float(f"{exchange.bytes / exchange.seconds / 1e9 * factor:.5g}")


def _wrong(ranks: Sequence[Exchanges], name: str) -> str | None:
    """Whoever sees a wrong value may have been sent it."""
    if not (seen := [rank for rank in ranks if rank.collectives[name].wrong]):
        return None
    values = counted(sum(rank.collectives[name].wrong for rank in seen), "wrong value")
    where = "every rank" if len(seen) == len(ranks) else some(f"GPU {rank.gpu} of {rank.node}" for rank in seen)
    return f"The {name} returned {values}, to {where}."
