"""Sorts runs into families, whose speeds can be compared with each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .reading import LoggedRun


def like_runs(runs: Sequence[LoggedRun]) -> list[list[LoggedRun]]:
    """Each family begins with a run that ended, if it has one."""
    families: dict[Hashable, dict[Hashable, list[LoggedRun]]] = defaultdict(lambda: defaultdict(list))
    for logged in runs:
        families[_as_started(logged)][_as_measured(logged)].append(logged)
    found = []
    for variants in families.values():
        # A run that broke off shows only how it was started, so it joins the most runs that were started like it.
        broken = variants.pop(None, [])
        largest, *others = sorted(variants.values(), key=len, reverse=True) or [[]]
        found += [largest + broken, *others]
    return found


def collective_of(logged: LoggedRun) -> str:
    """Older versions do not print its name. Only an all-reduce has more bus bandwidth than algorithm bandwidth."""
    if name := logged.run.scans.nccl.collective:
        return name.removesuffix("_mpi").removesuffix("_perf")
    return "all_reduce" if _bus_factor(logged) > 1 else ""


def _as_started(logged: LoggedRun) -> Hashable:
    run, scan = logged.run, logged.run.scans.nccl
    return scan.collective, tuple(sorted(scan.hosts.values())), frozenset(run.gpus), run.version, scan.sweep


def _as_measured(logged: LoggedRun) -> Hashable:
    scan, row = logged.run.scans.nccl, logged.run.largest
    if not row or not scan.complete:
        return None
    unnamed = () if scan.collective else (_bus_factor(logged), row.in_place.wrong is None)
    return row.size_bytes, row.type, row.redop, row.root, unnamed


def _bus_factor(logged: LoggedRun) -> float:
    """The nearest of those that collectives have, since the log's figures are rounded."""
    row, ranks = logged.run.largest, max(1, len(logged.run.scans.nccl.ranks))
    if not row or not row.out_of_place.algbw:
        return 0
    factor, share = row.out_of_place.busbw / row.out_of_place.algbw, (ranks - 1) / ranks
    return min((share, 1, 2 * share), key=lambda each: abs(each - factor))
