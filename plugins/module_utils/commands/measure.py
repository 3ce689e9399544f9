"""What the measurement_info module does."""

from __future__ import annotations

from typing import Any, cast

from ..checks.kinds import kind_reading
from ..documents.loading import load_inline
from ..documents.log_profile import LogProfile, read_log_profile
from ..errors import ReadinessError, suggest
from ..schedulers.kubernetes.scheduler import Kubernetes
from ..schedulers.kubernetes.workloads.measuring import measure_pods
from .call import Call

_USUAL_PROFILES = ("megatron-training", "nemo")


def measure(call: Call) -> dict[str, Any]:
    params, client = call.params, cast(Kubernetes, call.scheduler).client
    read_by_kinds = [profile for name, profile in call.catalog.log_profiles.items() if kind_reading(name)]
    profiles = [(profile, profile in read_by_kinds) for profile in _profiles(call)]
    return measure_pods(client, params["namespace"], params["selector"], params.get("container") or "", profiles)


def _profiles(call: Call) -> list[LogProfile]:
    given, known = call.params.get("log_profile"), call.catalog.log_profiles
    if not given:
        return [known[name] for name in _USUAL_PROFILES]
    if not isinstance(given, str) or ":" in given:
        return [read_log_profile(load_inline(given, "log_profile"), "log_profile")]
    if given not in known:
        raise ReadinessError(f"log_profile: the catalog has no '{given}'. {suggest(given, known)}")
    return [known[given]]
