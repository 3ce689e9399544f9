"""Measures a workload that something else started, from its pods' logs. It changes nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ....documents.log_profile import LogProfile
from ....errors import ReadinessError, some, suggest
from ....logs.goodput import measure_goodput
from ....logs.scans import Profiles, Scans
from ....logs.skimming import Skimmer
from ....logs.stamps import unstamped
from ....logs.training_records import Attempt
from ....logs.training_summary import mean_bandwidths
from ....logs.training_tasks import joined, telling_tasks
from ....model.job import Object
from ..api.client import Client, url
from ..api.logs import LogSource, open_log
from ..objects.pods import INDEX_ANNOTATION
from ..objects.specifics import CONTAINER

_ROLE_LABELS = ("jobset.sigs.k8s.io/replicatedjob-name", "training.kubeflow.org/replica-type")
_INDEX_LABELS = (INDEX_ANNOTATION, "training.kubeflow.org/replica-index", "apps.kubernetes.io/pod-index")


def measure_pods(
    client: Client, namespace: str, selector: str, container: str, profiles: Sequence[tuple[LogProfile, bool]]
) -> dict[str, Any]:
    """Each profile comes with whether a kind's own reader stands in for its bandwidth pattern."""
    pods = [pod for pod in client.items(url("pods", namespace), {"labelSelector": selector}) if _containers(pod)]
    if not pods:
        raise ReadinessError(f"No pod in namespace {namespace} matches '{selector}' and has started. Check both.")
    for profile, built_in in profiles:
        found = _measure(client, pods, container, profile, built_in)
        if found["bandwidth"] or found["steps"]:
            finished = all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods)
            return found | {"changed": False, "finished": finished}
    raise ReadinessError(
        f"The logs of {some(found['pods'])} show no bandwidth and no training step. "
        "Wait for the workload to print some, or give a log_profile that matches its lines."
    )


def _measure(client: Client, pods: list[Object], container: str, profile: LogProfile, built_in: bool) -> dict[str, Any]:
    spec = profile.spec
    own_rows = spec.patterns.bandwidth_result and not built_in
    profiles = Profiles(spec if spec.patterns.training_step else None, spec if own_rows else None)
    places = _places(pods, spec.worker_strategy.replicated_job_name)
    lifecycle, stepping = telling_tasks(spec.worker_strategy, len(places))
    container = container or spec.container_name
    sources = {index: _lives(places[index], container) for index in sorted({0, lifecycle, stepping})}
    logs = {index: [_read(client, source, profiles) for source in lives] for index, lives in sources.items()}
    latest, attempts = logs[0][-1], _attempts(logs[lifecycle], logs[stepping])
    rows = mean_bandwidths(latest.bandwidth) if own_rows else latest.nccl.bandwidths()
    steps = [step.step for attempt in attempts for step in attempt.steps]
    saved = [e.step for attempt in attempts for e in attempt.events if e.kind == "checkpoint_done" and e.step]
    return {
        "pods": list(dict.fromkeys(source.pod for lives in sources.values() for source in lives)),
        "bandwidth": [{key: getattr(row, key) for key in ("size_bytes", "algbw", "busbw", "samples")} for row in rows],
        "wrong": latest.nccl.wrong,
        "transport": sorted({*latest.nccl.transports, *latest.bandwidth.transports}),
        "goodput": asdict(measure_goodput(attempts)) if len(steps) > 1 else None,
        "steps": {"current": steps[-1], "highest": max(steps), "checkpoint": max(saved, default=None)}
        if steps
        else None,
        "nan_loss": any(life.training.faults.nans for lives in logs.values() for life in lives),
    }


def _places(pods: list[Object], role: str) -> list[list[Object]]:
    """For each rank's place, in order, the pods that have held it, oldest first."""
    places: dict[tuple[bool, str, int, str], list[Object]] = defaultdict(list)
    roles = {_label(pod, _ROLE_LABELS) for pod in pods}
    wanted = next((name for name in (role, "launcher") if name in roles), None)
    for pod in sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"]):
        own, index = _label(pod, _ROLE_LABELS), _label(pod, _INDEX_LABELS)
        if wanted in (None, own):
            number, name = (int(index), "") if index.isdecimal() else (0, pod["metadata"]["name"])
            places[own != "master", own, number, name].append(pod)
    for held in places.values():
        if len(running := [pod["metadata"]["name"] for pod in held if pod["status"]["phase"] == "Running"]) > 1:
            raise ReadinessError(f"The selector matches several workloads: {some(running)} have one rank. Narrow it.")
    return [places[place] for place in sorted(places)]


def _label(pod: Object, keys: tuple[str, ...]) -> str:
    marks = (pod["metadata"].get("annotations") or {}) | (pod["metadata"].get("labels") or {})
    return next((str(marks[key]) for key in keys if key in marks), "")


def _containers(pod: Object) -> dict[str, Object]:
    """Those that have a log."""
    statuses = (pod.get("status") or {}).get("containerStatuses") or []
    return {each["name"]: each for each in statuses if "waiting" not in each["state"] or each["restartCount"]}


def _lives(pods: list[Object], named: str) -> list[LogSource]:
    """The kubelet keeps the log of one earlier life of a container."""
    sources = []
    for pod in pods:
        containers, metadata = _containers(pod), pod["metadata"]
        name = named or (CONTAINER if CONTAINER in containers else pod["spec"]["containers"][0]["name"])
        if name not in containers:
            raise ReadinessError(
                f"Pod {metadata['name']} has started no container '{name}'. {suggest(name, containers)}"
            )
        twice = containers[name]["restartCount"] and "waiting" not in containers[name]["state"]
        sources += [LogSource(metadata["namespace"], metadata["name"], name, old) for old in (True, False)[not twice :]]
    return sources


def _read(client: Client, source: LogSource, profiles: Profiles) -> Scans:
    scans, skimmer = Scans(), Skimmer()
    for block in open_log(client, source, None, follow=False).blocks():
        scans.feed_block(block, unstamped(block), profiles, skimmer)
    return scans


def _attempts(lifecycle: list[Scans], stepping: list[Scans]) -> list[Attempt]:
    first, last = ([life.training.attempts for life in lives] for lives in (lifecycle, stepping))
    if len(first) != len(last):  # only one of the two pods was replaced
        first, last = ([[attempt for life in lives for attempt in life]] for lives in (first, last))
    return [attempt for pair in zip(first, last, strict=True) for attempt in joined(*pair)]
