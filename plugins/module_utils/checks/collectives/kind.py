"""Judges the collectives that PyTorch ran. Every rank waits for the slowest, so no rank's time names a node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...documents.options import BANDWIDTH_METRICS
from ...errors import counted, some
from ...logs.nccl import Bandwidth
from ...logs.probes import Exchange, Exchanges, ProbeScan
from ...model.assessment import Assessment
from ...model.measurement import Measurement
from ...model.plan import Check
from ...model.results import Judgement
from ..base import NCCL_OPTIONS, Draft
from ..ended import Ended
from ..shared.bus_bandwidth import ALL_REDUCE, bus_bandwidth, judge_bandwidth
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed

_METRICS = {
    "all_gather": "allGatherBusGBps",
    "alltoall": "alltoallBusGBps",
}  # the all-reduce is judged like nccl-tests'


def _assess(job: Probed) -> Assessment:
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


def _wrong(ranks: Sequence[Exchanges], name: str) -> str | None:
    """Whoever sees a wrong value may have been sent it."""
    if not (seen := [rank for rank in ranks if rank.collectives[name].wrong]):
        return None
    values = counted(sum(rank.collectives[name].wrong for rank in seen), "wrong value")
    where = "every rank" if len(seen) == len(ranks) else some(f"GPU {rank.gpu} of {rank.node}" for rank in seen)
    return f"The {name} returned {values}, to {where}."


class Collectives(ProbeKind):
    name = "collectives"
    owed = Exchanges
    options = NCCL_OPTIONS
    metrics = BANDWIDTH_METRICS
    start = "each"
    runs_nccl = rated = searched = True

    def complete(self, check: Check, draft: Draft) -> Check:
        ratings = check.ratings and replace(check.ratings, collective=ALL_REDUCE)
        return super().complete(replace(check, ratings=ratings), draft)

    def assess(self, job: Probed) -> Assessment:
        return _assess(job)

    def judge_speed(self, job: Ended, scan: ProbeScan) -> Judgement:
        ranks = scan.all(Exchanges)
        last = slowest(ranks, ALL_REDUCE)
        bus = bus_bandwidth(ALL_REDUCE, len(ranks), last)
        return judge_bandwidth(job, Bandwidth(last.bytes, round(last.bytes / last.seconds / 1e9, 4), bus, bus, 1))

    def reports_bandwidth(self, check: Check) -> bool:
        return True


KIND = Collectives()
