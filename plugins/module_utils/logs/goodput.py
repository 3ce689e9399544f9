"""The share of a training job's time that went into steps that were kept. docs/logs.md gives the method."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..errors import ReadinessError
from ..timestamps import UNDATED_YEAR
from ..units import format_time
from .training_records import Attempt
from .training_timeline import Timeline, log_interval, timeline

_TERMS = ("t_re", "t_rm", "t_save", "t_ch")  # a second that fits several goes to the first
_STALL_SECONDS = 60.0
_STALL_GAPS = 3
_MOST_PAUSES = 200
_CLOCK_SLACK = 60.0
_DATED = datetime(UNDATED_YEAR + 1, 1, 1, tzinfo=UTC).timestamp()

_Spans = dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class SteadyState:
    ratio: float | None
    seconds: float
    step_seconds: float | None
    tflops: float | None


@dataclass(frozen=True)
class Pause:
    term: str
    start: float  # seconds into the run
    end: float


@dataclass(frozen=True)
class Goodput:
    ratio: float
    t_w: float
    t_ch: float
    t_re: float
    t_rm: float
    t_save: float
    interruptions: int
    step_seconds: float | None
    tflops: float | None
    steady_state: SteadyState | None
    estimated: bool
    pauses: list[Pause] = field(default_factory=list)


def measure_goodput(attempts: Sequence[Attempt], start: float | None = None, end: float | None = None) -> Goodput:
    """Over a TrainingScan's attempts. `start` and `end` may widen the time that the log itself covers."""
    if not any(attempt.steps for attempt in attempts):
        raise ReadinessError("Goodput cannot be measured: the log has no training steps.")
    interval = log_interval(attempts)
    lines = [timeline(attempt, interval) for attempt in attempts]
    trained = [line for line in lines if line.times]
    start, end = _window(lines, trained, start, end)
    spans = _unproductive(lines, start, end)
    terms = _measure(spans, start, end)
    steps = [step for attempt in attempts for step in attempt.steps]
    step_seconds = _step_seconds(trained)
    # A hang or a crash at the end belongs to the steady state; a normal shutdown does not.
    ended_badly = any(until >= end and since < until for since, until in spans["t_ch"] + spans["t_re"])
    steady_end = end if ended_badly or not lines[-1].times else trained[-1].times[-1]
    return Goodput(
        ratio=_ratio(end - start, terms),
        t_w=round(end - start, 6),
        t_ch=terms["t_ch"],
        t_re=terms["t_re"],
        t_rm=terms["t_rm"],
        t_save=terms["t_save"],
        interruptions=len(attempts) - 1 + attempts[-1].stopped,
        step_seconds=step_seconds,
        tflops=_mean(step.tflops for step in steps),
        steady_state=_steady_state(trained, spans, steady_end, step_seconds),
        estimated=any(line.estimated for line in lines),
        pauses=_pauses(spans, start, end),
    )


def _pauses(spans: _Spans, start: float, end: float) -> list[Pause]:
    """The longest ones. Where two overlap, the later in the list is the one that counts."""
    found = [
        Pause(term, round(max(since, start) - start, 3), round(min(until, end) - start, 3))
        for term in reversed(_TERMS)
        for since, until in spans[term]
    ]
    longest = set(sorted(found, key=lambda pause: pause.start - pause.end)[:_MOST_PAUSES])
    return [pause for pause in found if pause in longest and pause.end > pause.start]


def _window(
    lines: list[Timeline], trained: list[Timeline], start: float | None, end: float | None
) -> tuple[float, float]:
    if any(b.times[0] < a.times[-1] - _CLOCK_SLACK * b.estimated - 1 for a, b in itertools.pairwise(trained)):
        raise ReadinessError("Goodput cannot be measured: the attempts overlap in time. Give each once, oldest first.")
    first_step, last_step = trained[0].times[0], trained[-1].times[-1]
    if (start is not None or end is not None) and last_step < _DATED:
        raise ReadinessError("start and end cannot be used: the profile's timestamp layout has no year.")
    if start is not None and start > first_step:
        raise ReadinessError(f"start is after the log's first step, at {format_time(first_step)}. Check the time zone.")
    if end is not None and end < math.floor(last_step):  # Kubernetes gives whole seconds
        raise ReadinessError(f"end is before the log's last step, at {format_time(last_step)}. Check the time zone.")
    if start is None:
        start = min(line.attempt.first_time for line in lines if line.attempt.first_time is not None)
        if start >= first_step:  # the log opens with a step line, which came at the end of that step
            start = trained[0].first_step_began
    if end is None:
        end = max(last_step, *(_last_time(line) or last_step for line in lines))
    if end <= start or (len({time for line in trained for time in line.times}) == 1 and len(trained[0].times) > 1):
        raise ReadinessError("Goodput cannot be measured: no time passes between the log's steps.")
    return start, end


def _last_time(line: Timeline, *, own_lines: bool = False) -> float | None:
    seen = line.attempt.alive_time if own_lines else line.attempt.last_time
    times = [*line.times[-1:], *(pause.end for pause in line.pauses), *([] if seen is None else [seen])]
    return max(times, default=None)


def _unproductive(lines: list[Timeline], start: float, end: float) -> _Spans:
    spans: _Spans = {term: [] for term in _TERMS}
    since = start  # when the previous attempt ended
    for index, line in enumerate(lines):
        later = lines[index + 1 :]
        began = max(since, _began(line) or since) if index else start
        until = max(began, _last_time(line, own_lines=not later[0].attempt.own_log) or began) if later else end
        spans["t_re"].append((since, began))
        spans["t_rm"].append((began, line.times[0] if line.times else until))
        spans["t_save"] += [(pause.begin, pause.end) for pause in line.pauses]
        if line.times and (later or line.attempt.stopped):
            spans["t_ch"].append((_safe_until(line, lines[:index], later), until))
        elif line.times and (stalled := _stalled_since(line, end)):
            spans["t_ch"].append((stalled, end))
        since = until
    return spans


def _began(line: Timeline) -> float | None:
    """When a restarted application started."""
    marker = line.attempt.first("start")
    if marker and marker.time is not None:
        return marker.time
    known = [marker.seen_by if marker else line.attempt.first_time, line.first_step_began if line.times else None]
    return min((time for time in known if time is not None), default=None)


def _safe_until(line: Timeline, earlier: list[Timeline], later: list[Timeline]) -> float:
    """The time up to which an interrupted attempt's work survived.

    Where a successor resumed is the proof. A checkpoint that was written and never loaded saved nothing.
    """
    steps = line.attempt.steps
    saved = [step for each in (*earlier, line) for step in _saved_steps(each.attempt)]
    resumed = [_resumed_after(each, saved) for each in later if each.times]
    kept = min(resumed) if resumed else max(_saved_steps(line.attempt), default=-1)
    count = next((index for index, step in enumerate(steps) if step.step > kept), len(steps))
    # NeMo numbers a checkpoint one above its last step line.
    pauses = [pause for pause in line.pauses if pause.steps_before == count and (pause.step or 0) <= kept + 1]
    return max([line.times[max(count - 1, 0)], *(pause.end for pause in pauses)])


def _saved_steps(attempt: Attempt) -> list[int]:
    """The steps of confirmed checkpoints."""
    saved = []
    for event in attempt.events:
        if event.kind == "checkpoint_done" and event.step is not None:
            saved.append(event.step)
        elif event.kind == "checkpoint_done" and event.steps_before:
            saved.append(attempt.steps[event.steps_before - 1].step)
    return saved


def _resumed_after(line: Timeline, saved: list[int]) -> int:
    """The last step that an attempt did not have to run again."""
    first = line.attempt.steps[0].step
    stated = [event.step for event in line.attempt.events if event.kind in ("checkpoint_loaded", "checkpoint_restore")]
    for step in reversed(stated):
        if step is not None:
            return min(step, first - 1)
    return max([first - line.spans[0], *(step for step in saved if step < first)])


def _stalled_since(line: Timeline, end: float) -> float | None:
    """When the last attempt fell silent, if that was too long before the end to be a normal shutdown."""
    last = max([line.times[-1], *(pause.end for pause in line.pauses)])
    gaps = [later - earlier for earlier, later in itertools.pairwise(line.times) if later > earlier]
    usual = statistics.median(gaps) if gaps else line.times[0] - line.first_step_began
    return last if end - last > max(_STALL_SECONDS, _STALL_GAPS * usual) else None


def _measure(spans: _Spans, start: float, end: float) -> dict[str, float]:
    """Each term's seconds within the window, no second counted twice."""
    terms: dict[str, float] = {}
    covered: list[tuple[float, float]] = []
    counted = 0.0
    for term in _TERMS:
        covered = sorted(covered + spans[term])
        total, reached = 0.0, start
        for since, until in covered:
            total += max(0.0, min(until, end) - max(since, reached))
            reached = max(reached, until) if since < until else reached
        terms[term], counted = round(max(0.0, total - counted), 6), total
    return terms


def _ratio(wall: float, terms: dict[str, float]) -> float:
    available = wall - terms["t_re"]
    return round(max(0.0, wall - sum(terms.values())) / available, 6) if available > 0 else 0.0


def _steady_state(trained: list[Timeline], spans: _Spans, end: float, step_seconds: float | None) -> SteadyState | None:
    """From the end of the first attempt's warm-up. Restarts and checkpoints after that still count."""
    steady = [step for line in trained for step in line.attempt.steps if not step.warmup]
    if not steady:
        return None
    warm = sum(1 for _ in itertools.takewhile(lambda step: step.warmup, trained[0].attempt.steps))
    start = trained[0].times[max(warm - 1, 0)]
    ratio = _ratio(end - start, _measure(spans, start, end)) if end > start else None
    return SteadyState(ratio, round(max(0.0, end - start), 6), step_seconds, _mean(step.tflops for step in steady))


def _step_seconds(trained: list[Timeline]) -> float | None:
    stated = _mean(step.seconds for line in trained for step in line.attempt.steps if not step.warmup)
    gaps = [
        (line.times[index] - line.times[index - 1], line.spans[index])
        for line in trained
        for index, step in enumerate(line.attempt.steps)
        if index and not step.warmup
    ]
    covered = sum(span for _, span in gaps)
    return round(sum(gap for gap, _ in gaps) / covered, 6) if stated is None and covered else stated


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(value / len(known) for value in known), 6) if known else None
