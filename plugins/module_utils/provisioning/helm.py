"""Decides what the role _helm must do to a release, and brings its chart and values to the controller."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ..errors import ReadinessError, some
from ..model.job import Object
from ..schedulers.kubernetes.api.client import url
from ..units import format_time
from . import chart_crds, releases
from .charts import ChartError, Source, fetch, run_helm, same_version
from .objects import every, holds, labels_of, name_of, pod_problems, reference, workloads
from .placement import untolerated
from .releases import Release
from .settings import ReleaseSettings, numbers
from .task import Task, listed
from .values import merged

# Helm's own default. Readiness is waited for afterwards, so a release is pending only while its hooks run.
HOOK_SECONDS = 300


@dataclass(frozen=True)
class Wanted:
    name: str
    namespace: str
    source: Source
    timeout: float
    values: Object = field(repr=False)
    privileged: bool = False
    others_crd_groups: Sequence[str] = ()  # The chart has copies of these CRDs, but another release serves them.
    by_vcluster: bool = False  # That program installs the chart, and adds values of its own.


def wanted(task: Task, settings: ReleaseSettings, values: Object, **more: Any) -> Wanted:
    source = Source(task.role, settings.chart, settings.repository, settings.version)
    return Wanted(settings.release, settings.namespace, source, settings.timeout, values, **more)


def to_install(task: Task, want: Wanted) -> Object:
    """Describe a release for the role _helm. Whatever may be secret goes into a private file."""
    if not want.source.version:
        raise ReadinessError(f"{want.source.prefix}_version is empty. Name the chart's version.")
    file = task.write("release.yaml", {"wanted": asdict(want), "secrets": task.secrets})
    return {"state": "present", "name": want.name, "namespace": want.namespace, "timeout": want.timeout, "file": file}


def to_remove(release: Release, timeout: float, objects: Sequence[Object] = ()) -> Object:
    """Describe a removal for the role _helm. The objects go first, since only their operator lifts their finalizers."""
    where = {"name": release.name, "namespace": release.namespace}
    return where | {"state": "absent", "timeout": timeout, "objects": list(map(reference, objects))}


def prepare(task: Task, release: Mapping[str, Any]) -> Object:
    """Return `change`, which is empty if the release is as wanted, and what the tasks need to make it."""
    current, taken_over = _wait_for_other_helm(task, release["namespace"], release["name"], release["timeout"])
    if release["state"] == "absent":
        reply = _prepare_removal(task, current) if current else {"change": ""}
    else:
        reply = _prepare_install(task, current, _load(task, release))
    return reply | {"changed": taken_over or bool(reply["change"] and not task.say_change(reply["change"]))}


def finish(task: Task, release: Mapping[str, Any], change: str, outcome: Object) -> Object:
    """Explain Helm's error, or else note where the chart came from."""
    want = _load(task, release) if release["state"] == "present" else None
    if outcome.get("rc") or outcome.get("msg"):
        error = outcome.get("stderr") or outcome.get("module_stderr") or outcome["msg"]
        raise _failure(task, change, release["namespace"], error)
    if want:
        _note_origin(task, want)
    return {}


def _load(task: Task, release: Mapping[str, Any]) -> Wanted:
    saved = yaml.safe_load(Path(release["file"]).read_text())
    task.secrets += saved["secrets"]
    return Wanted(**saved["wanted"] | {"source": Source(**saved["wanted"]["source"])})


def _wait_for_other_helm(task: Task, namespace: str, name: str, timeout: float) -> tuple[Release | None, bool]:
    """Return the release once no other Helm can be at work on it, and whether it had been abandoned."""

    def busy() -> list[str]:
        found = releases.find(task.client, namespace, name)
        if not found or not found.in_progress or time.time() > found.began + HOOK_SECONDS:
            return []
        return [
            f"{found} has been {found.status} since {format_time(found.began)}. Another Helm may be at work; "
            f"from {format_time(found.began + HOOK_SECONDS)} it counts as abandoned, and is taken over"
        ]

    task.wait("another Helm operation", timeout, busy)
    release = releases.find(task.client, namespace, name)
    if release and release.in_progress and task.say_change(f"take over {release}, abandoned while {release.status}"):
        releases.mark_failed(task.client, release)
        return releases.find(task.client, namespace, name), True
    return release, False


def _prepare_install(task: Task, current: Release | None, want: Wanted) -> Object:
    namespace = task.client.find(url("namespaces", None, want.namespace))
    allowed = namespace and labels_of(namespace).get("pod-security.kubernetes.io/enforce") == "privileged"
    values = merged(current.values, want.values) if current and want.by_vcluster else want.values
    change = _describe_change(current, want, values)
    reply: Object = {"change": change, "needs_privilege": want.privileged and not allowed}
    if not change:
        _note_origin(task, want)
        return reply
    chart, version = fetch(task, want.source)
    reply |= {"chart": chart, "version": version, "values_file": task.write("values.yaml", want.values)}
    reply["diff"] = _diff(current, want, values)
    if task.check_mode or want.by_vcluster:
        return reply
    try:
        rendered = chart_crds.rendered(task, chart, want.name, want.namespace, reply["values_file"])
    except ChartError as error:
        raise _failure(task, change, want.namespace, str(error)) from None
    crds = chart_crds.to_apply(task, rendered, want.name, want.others_crd_groups, create=bool(current))
    return reply | {
        "crds": list(map(name_of, crds)),
        "crds_file": task.write("crds.yaml", {"apiVersion": "v1", "kind": "List", "items": crds}),
        "has_moved": bool(current and _has_moved(current, want)),
        "has_namespace": bool(namespace),
        "helm_4": numbers(run_helm(task, "version", "--short")) >= (4,),
        "hook_timeout": f"{min(want.timeout, HOOK_SECONDS):.0f}s",
    }


def _prepare_removal(task: Task, release: Release) -> Object:
    if stranded := _hooks_without_a_node(task, release):
        task.warnings.append(f"No node can run {some(stranded)}, so {release} is removed without its clean-up.")
    own = workloads(task.client, release.namespace, release.name)
    return {
        "change": f"uninstall {release}",
        "skip_hooks": bool(stranded),
        "selectors": [item["spec"]["selector"].get("matchLabels", {}) for _, item in own],
        "diff": {"before": {"chart": release.chart, "version": release.version}, "after": {}},
    }


def _describe_change(current: Release | None, want: Wanted, values: Object) -> str:
    what = f"release {want.namespace}/{want.name}"
    if not current:
        return f"install {what} {want.source.version}"
    if current.status != "deployed":
        return f"repair {what}, which is {current.status}"
    if not same_version(current.version, want.source.version):
        return f"upgrade {what} from {current.version} to {want.source.version}"
    if _has_moved(current, want):
        return f"upgrade {what} to the chart {want.source.origin}"
    return "" if current.values == values else f"change the values of {what}"


def _diff(current: Release | None, want: Wanted, values: Object) -> Object:
    """Show what --diff may print. Any text among the values may be a secret, so only numbers and switches appear."""

    def masked(own: Any, other: Any, mark: str) -> Any:
        if isinstance(own, dict):
            return {key: masked(x, other.get(key) if isinstance(other, dict) else None, mark) for key, x in own.items()}
        return own if isinstance(own, int | float | None) else "(hidden)" if own == other else f"(hidden, {mark})"

    old = current.values if current else {}
    before = (
        {"chart": current.origin, "version": current.version, "values": masked(old, values, "old")} if current else {}
    )
    after = {"chart": want.source.origin, "version": want.source.version, "values": masked(values, old, "new")}
    return {"before": before, "after": after}


def _has_moved(current: Release, want: Wanted) -> bool:
    return current.origin not in ("", want.source.origin)


def _note_origin(task: Task, want: Wanted) -> None:
    release = None if task.check_mode or want.by_vcluster else releases.find(task.client, want.namespace, want.name)
    if release and release.origin != want.source.origin:
        releases.note_origin(task.client, release, want.source.origin)


def _failure(task: Task, change: str, namespace: str, error: str) -> ReadinessError:
    lines = [f"Helm could not {change}: {error.strip()}", listed(pod_problems(task.client, namespace))]
    return ReadinessError("\n".join(filter(None, [*lines, "Put that right and run again."])))


def _hooks_without_a_node(task: Task, release: Release) -> list[str]:
    """Return the Jobs that Helm would wait for in vain, as when every node is quarantined, cordoned or dead."""
    nodes = [node for node in every(task.client, url("nodes")) if holds(node, "Ready")]
    return [
        f"Job {name_of(job)}"
        for job in releases.removal_jobs(task.client, release)
        if all(untolerated(node, job["spec"]["template"]["spec"].get("tolerations") or []) for node in nodes)
    ]
