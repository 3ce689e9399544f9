"""Settles how the logs of a user's workload are read."""

from __future__ import annotations

from dataclasses import replace

from ..documents.envelope import API_VERSION
from ..documents.job import BandwidthMeasurement, GoodputMeasurement, JobSpec
from ..documents.log_profile import LogProfile, LogProfileSpec
from ..documents.model import validate
from ..documents.options import BANDWIDTH_METRICS, TRAINING_METRICS
from ..errors import ReadinessError, suggest
from ..model.plan import CONTAINER, Check, Training
from ..units import parse_duration
from .sites import Inputs

NCCL_PROFILES = ("nccl-bandwidth", "nccl-loopback")


def with_measurements(check: Check, job: JobSpec, inputs: Inputs, place: str) -> tuple[Check, list[str]]:
    """Also returns notes for the plan."""
    bandwidth, goodput, notes = job.bandwidth_measurement, job.goodput_measurement, []
    if not bandwidth and check.thresholds.keys() & set(BANDWIDTH_METRICS):
        bandwidth = BandwidthMeasurement.model_validate({"logProfileRef": "nccl-bandwidth"})
        notes.append("without bandwidthMeasurement, its thresholds are held against nccl-tests' output")
    if not goodput and check.thresholds.keys() & set(TRAINING_METRICS):
        goodput = GoodputMeasurement.model_validate({"logProfileRef": "megatron-training"})
        notes.append("without goodputMeasurement, its thresholds are held against Megatron-LM's output")
    if not goodput and job.stall_multiplier:
        raise ReadinessError(f"{place}: stallMultiplier needs goodputMeasurement, whose profile finds the steps.")
    if not goodput and job.checkpoint and job.checkpoint.max_restarts:
        notes.append("without goodputMeasurement no checkpoint shows in its log, so any failure is restarted")
    containers = set()
    if bandwidth:
        profile = _profile(bandwidth.log_profile_ref, "bandwidth_result", inputs, place)
        containers.add(profile.container_name)
        check = replace(check, test_type=bandwidth.test_type)
        if (
            bandwidth.log_profile_ref in NCCL_PROFILES
            and bandwidth.log_profile_ref not in inputs.request.bundle.profiles
        ):
            check = replace(check, output="nccl-tests")  # whose own reader also sees wrong values and cut logs
        else:
            check = replace(check, bandwidth_profile=profile.dumped())
    if goodput:
        profile = _profile(goodput.log_profile_ref, "training_step", inputs, place)
        containers.add(profile.container_name)
        margin = 2 * parse_duration(goodput.sample_interval)
        training = Training(profile.dumped(), job.stall_multiplier, job.startup_stall_timeout_seconds, margin)
        check = replace(check, training=training)
    return replace(check, log_container=_container(containers - {""}, check, place)), notes


def _profile(name: str, pattern: str, inputs: Inputs, place: str) -> LogProfileSpec:
    """From the file, else the catalog, else a cluster where NVCRE has it."""
    known = inputs.catalog.log_profiles | inputs.request.bundle.profiles
    if name not in known and inputs.lookup and (stored := inputs.lookup(f"/apis/{API_VERSION}/logprofiles/{name}")):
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


def _container(named: set[str], check: Check, place: str) -> str:
    spec = check.workload.pod.get("spec", {})
    present = {CONTAINER, *(each["name"] for kind in ("containers", "initContainers") for each in spec.get(kind, []))}
    if len(named) > 1 or not named <= present:
        raise ReadinessError(
            f"{place}: its LogProfiles' containerName is {' and '.join(sorted(named))}. "
            f"Name one of the pod's containers: {', '.join(sorted(present))}."
        )
    return next(iter(named), CONTAINER)
