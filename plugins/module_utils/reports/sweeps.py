"""Bus bandwidth at each message size, over a category's jobs."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..model.results import JobResult


def sweep(results: Iterable[JobResult], **marks: bool) -> list[dict[str, Any]]:
    """nccl-tests trims sizes to suit the number of ranks, so sizes within a few percent count as one."""
    alike: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for result in results:
        for size, busbw in result.judgement.sweep:
            alike[round(8 * math.log2(size))].append((size, busbw))
    points = []
    for _, own in sorted(alike.items()):
        speeds = [busbw for _, busbw in own]
        figures = {"min": min(speeds), "median": round(statistics.median(speeds), 3), "max": max(speeds)}
        points.append({"sizeBytes": max(own)[0], **figures, **marks})
    return points
