"""How long a job may go without a sign of progress."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...logs.nccl import NcclScan
from ...logs.training import TrainingScan
from ...logs.training_records import Step
from ...model.plan import Training
from ...units import format_duration

_AFTER_THE_END = 900.0
_RECENT = 50
_FEWEST_IN_WARM_UP = 3
_SHORTEST_TRIAL = 20.0


@dataclass(frozen=True)
class Pace:
    allowance: float
    last_step: int | None

    def complaint(self, silence: float) -> str:
        since = "since it started" if self.last_step is None else f"after step {self.last_step}"
        return (
            f"It stalled: no training step for {format_duration(silence)} {since}, "
            f"where {format_duration(self.allowance)} is allowed."
        )


def pace(training: Training, scans: Collection[TrainingScan], running: float) -> Pace:
    """`running` is how many seconds the job has run."""
    attempts = [scan.attempts[-1] for scan in scans]
    steps = max((attempt.steps[-_RECENT:] for attempt in attempts), key=len, default=[])
    events = [attempt.events[-1] for attempt in attempts if attempt.events]
    usual, last = _usual_gap(steps), steps[-1].step if steps else None
    # Saving, and the evaluation and shutdown after the last step, take as long as they take.
    saving = any(e.kind == "checkpoint_save" and e.seconds is None and (e.step or 0) >= (last or 0) for e in events)
    ending = (training.steps and (last or 0) >= training.steps) or (training.seconds and running >= training.seconds)
    between_steps = (training.stall_multiplier or 0) * (usual or 0)
    allowance = max(between_steps, training.startup_timeout) if usual is None or saving or ending else between_steps
    return Pace(allowance + training.stall_margin, last)


def _usual_gap(steps: list[Step]) -> float | None:
    """Seconds from one step line to the next, by the clock or by what the lines say, whichever is more."""
    gaps = [
        (max((later.time or 0) - (earlier.time or 0), (later.step - earlier.step) * (later.seconds or 0)), later.warmup)
        for earlier, later in itertools.pairwise(steps)
    ]
    if steady := [gap for gap, warmup in gaps if not warmup]:
        return sum(steady) / len(steady)
    return max(gap for gap, _ in gaps) if len(steps) >= _FEWEST_IN_WARM_UP else None


def grace(scan: NcclScan) -> float:
    """A test that has printed its last line waits only for its status, which a busy cluster is slow to show."""
    return _AFTER_THE_END * scan.complete


def trial_patience(passed: Sequence[float]) -> float | None:
    """Seconds that a short trial may run, given how long those that passed took, start included."""
    return max(_SHORTEST_TRIAL, 5 * statistics.median(passed) + 10) if passed else None
