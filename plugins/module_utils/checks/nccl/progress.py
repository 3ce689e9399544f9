"""How far a sweep of nccl-tests has got, and how long it may go without a row."""

from __future__ import annotations

from ...logs.nccl import NcclScan
from ...model.plan import Check
from ..base import details_of
from .sweep import NcclDetails

_SMALL_MESSAGE = 1 << 20
_SLOWEST_START = 900.0  # NCCL takes minutes to connect thousands of ranks
_SHORTEST_SILENCE = 60.0


def silence_allowed(scan: NcclScan, printing: float) -> float | None:
    """Seconds that nccl-tests may go without a row, after printing them for so long. None: no telling."""
    if not scan.rows:
        return None if scan.sweep and scan.sweep.min_bytes > _SMALL_MESSAGE else _SLOWEST_START
    # A row takes as many times longer than the last as its messages are larger.
    growth = scan.sweep.step if scan.sweep and scan.sweep.multiplies else 2
    return max(_SHORTEST_SILENCE, (growth + 1) * printing)


def expected_rows(scan: NcclScan, check: Check) -> int:
    """Rows of a whole run, by the log's own header; 0 while there is none."""
    return planned_sizes(scan, check)[0] * details_of(check, NcclDetails).cycles


def planned_sizes(scan: NcclScan, check: Check) -> tuple[int, int]:
    """The number of sizes up to the planned largest, or to what GPU memory allows, and that last size."""
    if not scan.sweep or scan.sweep.step < 1 + scan.sweep.multiplies:
        return 0, 0
    planned = details_of(check, NcclDetails).max_bytes or scan.sweep.max_bytes
    limit = min(planned, scan.memory_cap or planned)
    size, step = max(1, min(scan.sweep.min_bytes, limit)), scan.sweep.step
    if not scan.sweep.multiplies:
        return (limit - size) // step + 1, limit - (limit - size) % step
    sizes = 1
    while size * step <= limit:
        size, sizes = size * step, sizes + 1
    return sizes, size
