"""Says what a log may lack. The judges of the catalog's other tools count their rows themselves."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import some
from ..model.results import Judgement
from ..units import format_time
from .ended import Ended
from .kinds import kind_of

_ADVICE = "A kubelet serves only the newest part of a rotated log: raise its containerLogMaxSize, or log less."


def with_gaps(job: Ended, judgement: Judgement, times: Sequence[tuple[int, int]]) -> Judgement:
    """`times` are the stretches that could not be read. A NaN or a wrong value may have been in them."""
    check = job.check
    if not (check.training or (check.workload.own and kind_of(check).reports_bandwidth(check))):
        return judgement
    missing = [f"lines from {format_time(since)} to {format_time(until)}" for since, until in times]
    missing = missing if check.workload.own else list(_skipped_steps(job))
    if not missing:
        return judgement
    gap = f"Its log may lack {some(missing, 3)}. {_ADVICE}"
    if judgement.status == "passed":
        return replace(judgement, status="unproven", reason="LogIncomplete", message=gap, log_gap=gap)
    if judgement.reason in ("NotMeasured", "ResultUnproven"):  # what it lacks may have been in the gap
        return replace(judgement, reason="LogIncomplete", message=f"{judgement.message} {gap}", log_gap=gap)
    return replace(judgement, log_gap=gap)


def _skipped_steps(job: Ended) -> Iterator[str]:
    """The catalog's entries log at a fixed interval, and begin at their first step unless they resume."""
    for number, attempt in enumerate(job.attempts):
        steps = [step.step for step in attempt.steps]
        strides = Counter(later - earlier for earlier, later in itertools.pairwise(steps))
        if not strides:
            continue
        stride, resumed = strides.most_common(1)[0][0], number or any("restore" in e.kind for e in attempt.events)
        for earlier, later in itertools.pairwise(steps if resumed else [0, *steps]):
            if later - earlier > stride > 0:
                yield f"steps {earlier + 1} to {later - 1}"
