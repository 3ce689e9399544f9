"""Settles how the logs of a user's workload are read."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from ..checks.kinds import kind_reading
from ..documents.job import BandwidthMeasurement, GoodputMeasurement
from ..documents.log_profile import LogProfile, LogProfileSpec
from ..documents.model import validate
from ..documents.options import BANDWIDTH_METRICS, TRAINING_METRICS
from ..errors import ReadinessError, suggest
from ..model.plan import Check, Training
from ..units import parse_duration
from .sites import Inputs


class Measured(Protocol):
    """The part of a document that says how its logs are read."""

    @property
    def bandwidth_measurement(self) -> BandwidthMeasurement | None: ...

    @property
    def goodput_measurement(self) -> GoodputMeasurement | None: ...


def with_measurements(
    check: Check, job: Measured, inputs: Inputs, place: str, stall_multiplier: int | None, startup: float = 1200
) -> tuple[Check, list[str], set[str]]:
    """Also returns notes for the plan, and the containers that the profiles name."""
    bandwidth, goodput, notes = job.bandwidth_measurement, job.goodput_measurement, []
    if not bandwidth and check.thresholds.keys() & set(BANDWIDTH_METRICS):
        bandwidth = BandwidthMeasurement.model_validate({"logProfileRef": "nccl-bandwidth"})
        notes.append("without bandwidthMeasurement, its thresholds are held against nccl-tests' output")
    if not goodput and check.thresholds.keys() & set(TRAINING_METRICS):
        goodput = GoodputMeasurement.model_validate({"logProfileRef": "megatron-training"})
        notes.append("without goodputMeasurement, its thresholds are held against Megatron-LM's output")
    if not goodput and stall_multiplier:
        raise ReadinessError(f"{place}: stallMultiplier needs goodputMeasurement, whose profile finds the steps.")
    if not goodput and check.max_restarts:
        notes.append("without goodputMeasurement no checkpoint shows in its log, so any failure is restarted")
    containers = set()
    if bandwidth:
        profile = _profile(bandwidth.log_profile_ref, "bandwidth_result", inputs, place)
        containers.add(profile.container_name)
        check = replace(check, tuning=replace(check.tuning, test_type=bandwidth.test_type))
        built_in = bandwidth.log_profile_ref not in inputs.request.bundle.profiles
        if built_in and (kind := kind_reading(bandwidth.log_profile_ref)):
            check = replace(check, kind=kind.name)  # whose own reader also sees wrong values and cut logs
        else:
            check = replace(check, bandwidth_profile=profile.dumped())
    if goodput:
        profile = _profile(goodput.log_profile_ref, "training_step", inputs, place)
        containers.add(profile.container_name)
        margin = 2 * parse_duration(goodput.sample_interval)
        training = Training(profile.dumped(), stall_multiplier, startup, margin)
        check = replace(check, training=training)
    return check, notes, containers - {""}


def _profile(name: str, pattern: str, inputs: Inputs, place: str) -> LogProfileSpec:
    """From the file, else the catalog, else a cluster where NVCRE has it."""
    known = inputs.catalog.log_profiles | inputs.request.bundle.profiles
    if name not in known and (stored := inputs.fleet.find_log_profile(name)):
        known = {name: validate(LogProfile, stored, f"The cluster's LogProfile {name}")}
    if name not in known:
        raise ReadinessError(
            f"{place}: logProfileRef: there is no LogProfile '{name}'. Add it to the file. {suggest(name, known)}"
        )
    if not getattr(known[name].spec.patterns, pattern):
        wanted = type(known[name].spec.patterns).model_fields[pattern].alias
        raise ReadinessError(
            f"{place}: logProfileRef: LogProfile {name} has no pattern {wanted}, so it measures nothing."
        )
    return known[name].spec
