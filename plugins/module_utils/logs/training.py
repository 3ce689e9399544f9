"""Reads a training log line by line, as a LogProfile says."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..documents.log_profile import LogProfileSpec, Pattern
from ..text import without_colour
from ..timestamps import go_layout, logged_stamp, without_kubelet_prefix
from .training_faults import Faults
from .training_records import Attempt, BandwidthRow, Event, EventKind, Step

_BRIDGE_FIGURES = re.compile(r"Step Time *: *([\d.]+)s +GPU utilization: *([\d.]+) *(?:MODEL_)?TFLOP")
_DYING = re.compile(r"Traceback \(most|Worker group FAILED|ChildFailedError|Killing subprocess|\bSIG(?:TERM|KILL)\b")
_LONGEST_LINE = 8192
_ZONE_STEP = 900
_ECHO_SECONDS = 10.0


@dataclass
class TrainingScan:
    """What a log has shown so far. Plain data, so that the journal can hold it in mid-log.

    It grows by one record for each step line that is kept.
    """

    attempts: list[Attempt] = field(default_factory=lambda: [Attempt()])
    faults: Faults = field(default_factory=Faults)
    bandwidths: list[BandwidthRow] = field(default_factory=list)
    transports: list[str] = field(default_factory=list)
    recognised: bool = False
    zone_offset: float = 0.0  # of the application's clock from the kubelet's
    next_tflops: float | None = None

    def next_log(self) -> None:
        """The lines that follow are another attempt's."""
        self.attempts.append(Attempt())
        self.next_tflops = self.faults.counted_step = None

    def feed(self, line: str, profile: LogProfileSpec) -> None:
        """Takes the next line, with the kubelet's time prefix if there is one."""
        for redrawn in line.rstrip("\r\n").split("\r"):
            kubelet, text = without_kubelet_prefix(without_colour(redrawn[:_LONGEST_LINE]))
            self._line(text, kubelet, profile)

    def _line(self, text: str, kubelet: float | None, profile: LogProfileSpec) -> None:
        patterns, data = profile.patterns, text.encode(errors="replace")
        start, step = _captures(patterns.application_start, data), _captures(patterns.training_step, data)
        kind, pattern, event = _checkpoint_line(profile, data) if step is None else (None, None, {})
        time = self._time(((start or {}) | (step or event)).get("timestamp"), text, kubelet, profile)
        number = _whole(step.get("globalStep") or step.get("iteration")) if step else None
        if start is not None and not (self.attempts[-1].steps and (step or kind)):
            self._begin(Event("start", time))
        if step and number is not None:
            self._step(number, step, time, data, profile)
        elif kind and pattern:
            seconds = _seconds(pattern, event, "saveDuration")
            self._event(Event(kind, time, _whole(event.get("step")), event.get("path"), seconds))
        self._figures(text, data, profile)
        stops = self.faults.feed(text, time, number, bad_loss=bool(step and _is_not_finite(step.get("loss"))))
        self.attempts[-1].stopped |= stops
        own = stops or number is not None or kind is not None
        self.recognised |= own or start is not None or bool(self.faults.nans)
        if time is not None:
            self._tick(time, alive=own or bool(_DYING.search(text)))

    def _time(self, captured: str | None, text: str, kubelet: float | None, profile: LogProfileSpec) -> float | None:
        layout = go_layout(profile.timestamp.layout)
        stamp = layout.parse(captured) if captured and (layout.dated or kubelet is None) else None
        if stamp is None and kubelet is None and layout.dated:
            stamp = logged_stamp(text)
        if stamp is None:
            return kubelet
        if stamp.zoned:
            return stamp.time
        if kubelet is not None:  # the application may log local time
            self.zone_offset = round((stamp.time - kubelet) / _ZONE_STEP) * _ZONE_STEP
        return stamp.time - self.zone_offset

    def _tick(self, time: float, *, alive: bool) -> None:
        attempt = self.attempts[-1]
        if attempt.first_time is None:
            attempt.first_time = time
        attempt.last_time = max(time, attempt.last_time or time)
        if alive:
            attempt.alive_time = max(time, attempt.alive_time or time)
        kinds: tuple[Sequence[Step | Event], ...] = (attempt.steps, attempt.events)
        for records in kinds:
            for record in itertools.takewhile(lambda earlier: earlier.seen_by is None, reversed(records)):
                record.seen_by = time

    def _begin(self, event: Event) -> None:
        """A start or a restore after steps opens a new attempt. Within one, the first of each kind counts."""
        if self.attempts[-1].steps:
            self.attempts.append(Attempt(own_log=False))
        if not self.attempts[-1].first(event.kind):
            self.attempts[-1].events.append(event)

    def _event(self, event: Event) -> None:
        if event.kind in ("checkpoint_save", "checkpoint_done"):
            event.steps_before = len(self.attempts[-1].steps)
            self.attempts[-1].events.append(event)
        else:
            self._begin(event)

    def _step(self, number: int, found: dict[str, str], time: float | None, line: bytes, spec: LogProfileSpec) -> None:
        pattern = spec.patterns.training_step
        tflops, self.next_tflops = _number(found.get("tflops"), self.next_tflops), None
        if pattern is None or number % max(spec.log_interval, 1):
            return
        seconds = _seconds(pattern, found, "stepTiming" if "stepTiming" in found else "elapsedTime")
        step = Step(number, seconds, _number(found.get("loss")), tflops, time, _whole(found.get("epoch")))
        attempt = self._attempt_of(step, counts_epochs="globalStep" not in found)
        first = attempt.steps[0] if attempt.steps else step
        early = 0 <= number - first.step < spec.warmup_steps and (not attempt.steps or attempt.steps[-1].warmup)
        step.warmup = early or _captures(spec.patterns.warmup_step, line) is not None
        attempt.steps.append(step)
        attempt.stopped = False

    def _attempt_of(self, step: Step, *, counts_epochs: bool) -> Attempt:
        attempt = self.attempts[-1]
        if attempt.steps:
            last = attempt.steps[-1]
            new_epoch = counts_epochs and (step.epoch or 0) > (last.epoch or 0)
            if (step.step < last.step and not new_epoch) or _ran_again(last, step):
                self.attempts.append(Attempt(own_log=False))
        elif not attempt.own_log and _went_on(self.attempts[-2].steps[-1], step, attempt):
            earlier = self.attempts[-2]
            for event in self.attempts.pop().events:
                if event.kind != "start":
                    self._event(event)
            earlier.last_time = attempt.last_time or earlier.last_time
        return self.attempts[-1]

    def _figures(self, text: str, data: bytes, profile: LogProfileSpec) -> None:
        """Figures that stand on lines of their own."""
        if "Step Time" in text and (match := _BRIDGE_FIGURES.search(text)):
            # Megatron-Bridge prints this from another rank than the step line, so either may come first.
            last = self.attempts[-1].steps[-1] if self.attempts[-1].steps else None
            if last and last.tflops is None and abs((last.seconds or 0) - (_number(match[1]) or 0)) < 0.01:
                last.tflops = _number(match[2])
            else:
                self.next_tflops = _number(match[2])
            self.recognised = True
        if row := _captures(profile.patterns.bandwidth_result, data):
            size = _whole(row.get("size"))
            self.bandwidths.append(BandwidthRow(size, _number(row.get("algBW")), _number(row.get("busBW"))))
            self.recognised = True
        transport = (_captures(profile.patterns.network_transport, data) or {}).get("transport", "").strip()
        if transport and transport not in self.transports:
            self.transports.append(transport)
            self.recognised = True


def _ran_again(last: Step, step: Step) -> bool:
    """The same step, late enough to have run twice. Other ranks repeat a line at once, and a bar has an epoch."""
    if step.step != last.step or step.epoch is not None or step.time is None or last.time is None:
        return False
    return step.time - last.time > max(step.seconds or 0, _ECHO_SECONDS)


def _went_on(last: Step, step: Step, attempt: Attempt) -> bool:
    """Whether a repeated start line was no restart after all: nothing was restored, and the steps did not pause."""
    if step.step <= last.step or attempt.first("checkpoint_restore", "checkpoint_loaded"):
        return False
    if step.time is None or last.time is None or last.seconds is None:
        return False
    return step.time - last.time <= 1.5 * (step.step - last.step) * last.seconds


def _checkpoint_line(profile: LogProfileSpec, line: bytes) -> tuple[EventKind | None, Pattern | None, dict[str, str]]:
    in_order: tuple[tuple[EventKind, Pattern | None], ...] = (
        ("checkpoint_done", profile.patterns.checkpoint_done),
        ("checkpoint_save", profile.patterns.checkpoint_save),
        ("checkpoint_restore", profile.patterns.checkpoint_restore),
        ("checkpoint_loaded", profile.patterns.checkpoint_loaded),
    )
    for kind, pattern in in_order:
        if (found := _captures(pattern, line)) is not None:
            return kind, pattern, found
    return None, None, {}


def _captures(pattern: Pattern | None, line: bytes) -> dict[str, str] | None:
    return pattern.captures(line) if pattern else None


def _number(text: str | None, otherwise: float | None = None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return otherwise
    return number if math.isfinite(number) else otherwise


def _is_not_finite(text: str | None) -> bool:
    return (text or "").strip().lstrip("+-").lower().startswith(("nan", "inf"))


def _whole(text: str | None) -> int | None:
    number = _number(text)  # a progress bar writes 2e+3
    return None if number is None or not 0 <= number < 2**63 else int(number)


def _seconds(pattern: Pattern, found: dict[str, str], capture: str) -> float | None:
    number = _number(found.get(capture))
    return None if number is None or not 0 <= number < 1e15 else round(number / pattern.per_second(capture), 9)
