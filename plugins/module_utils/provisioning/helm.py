"""The one way in which every role installs and removes a release."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..errors import ReadinessError, some
from ..model.job import Object
from ..units import format_time
from . import chart_crds, releases
from .charts import Source, fetch, same_version
from .objects import every, holds, labels_of, lingering, name_of, pod_problems, url, workloads
from .placement import untolerated
from .releases import Release
from .settings import ReleaseSettings, numbers
from .step import Step, ToolError, listed

# Helm's own default. Readiness is waited for afterwards, so a release is pending only while its hooks run.
HOOK_SECONDS = 300
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


@dataclass(frozen=True)
class Wanted:
    name: str
    namespace: str
    source: Source
    timeout: float
    values: Object = field(repr=False)
    privileged: bool = False
    others_crd_groups: tuple[str, ...] = ()  # the chart has copies of these CRDs, but another release serves them


def wanted(step: Step, settings: ReleaseSettings, values: Object, *, privileged: bool = False) -> Wanted:
    source = Source(step.role, settings.chart, settings.repository, settings.version)
    return Wanted(settings.release, settings.namespace, source, settings.timeout, values, privileged)


def settled(step: Step, namespace: str, name: str, timeout: float) -> Release | None:
    """The release, once no other Helm can be at work on it."""

    def busy() -> list[str]:
        found = releases.find(step.client, namespace, name)
        if not found or not found.in_progress or time.time() > found.began + HOOK_SECONDS:
            return []
        return [
            f"{found} has been {found.status} since {format_time(found.began)}. Another Helm may be at work; "
            f"from {format_time(found.began + HOOK_SECONDS)} it counts as abandoned, and is taken over"
        ]

    step.wait("another Helm operation", timeout, busy)
    release = releases.find(step.client, namespace, name)
    if release and release.in_progress and step.change(f"take over {release}, abandoned while {release.status}"):
        releases.mark_failed(step.client, release)
        return releases.find(step.client, namespace, name)
    return release


def describe(current: Release | None, want: Wanted) -> str:
    what = f"release {want.namespace}/{want.name}"
    if not current:
        return f"install {what} {want.source.version}".strip()
    if current.status != "deployed":
        return f"repair {what}, which is {current.status}"
    if want.source.version and not same_version(current.version, want.source.version):
        return f"upgrade {what} from {current.version} to {want.source.version}"
    if _has_moved(current, want):
        return f"upgrade {what} to the chart {want.source.origin}"
    return f"change the values of {what}"


def install(step: Step, want: Wanted) -> None:
    if not want.source.version:
        raise ReadinessError(f"{want.source.prefix}_version is empty. Name the chart's version.")
    current = settled(step, want.namespace, want.name, want.timeout)
    same_chart = current and same_version(current.version, want.source.version) and not _has_moved(current, want)
    if current and same_chart and (current.status, current.values) == ("deployed", want.values):
        _prepare_namespace(step, want)
        _note_origin(step, want)
        return
    chart, _ = fetch(step, want.source)
    _prepare_namespace(step, want)
    if not step.change(describe(current, want)):
        return
    # Helm 4 applies on the server by default, and then conflicts with what operators write to their own objects.
    modern = numbers(step.run("helm", "version", "--short")) >= (4,)
    try:
        values = step.write("values.yaml", want.values)  # a module's arguments reach the system log
        crds = chart_crds.rendered(step, chart, want.name, want.namespace, values)
        chart_crds.apply(step, crds, want.name, want.others_crd_groups, create=bool(current))
        timeout = f"{min(want.timeout, HOOK_SECONDS):.0f}s"
        if current and _has_moved(current, want):  # the module would see the same version and values, and do nothing
            flags = [f"--namespace={want.namespace}", f"--values={values}", f"--timeout={timeout}", "--reset-values"]
            flags += [f"--kubeconfig={step.kubeconfig}", *(["--server-side=false"] if modern else [])]
            step.run("helm", "upgrade", *flags, "--", want.name, chart, seconds=2 * HOOK_SECONDS)
        else:
            step.core(
                "helm",
                name=want.name,
                namespace=want.namespace,
                create_namespace=not step.client.find(url("namespaces", None, want.namespace)),
                chart_ref=chart,
                values_files=[values],
                timeout=timeout,
                **({"server_side": "false"} if modern else {}),
            )
    except ToolError as error:
        raise failure(step, f"Helm could not {describe(current, want)}", want.namespace, error) from None
    _note_origin(step, want)


def _has_moved(current: Release, want: Wanted) -> bool:
    return current.origin not in ("", want.source.origin)


def _note_origin(step: Step, want: Wanted) -> None:
    release = None if step.check_mode else releases.find(step.client, want.namespace, want.name)
    if release and release.origin != want.source.origin:
        releases.note_origin(step.client, release, want.source.origin)


def remove(step: Step, namespace: str, name: str, timeout: float) -> None:
    current = settled(step, namespace, name, timeout)
    if not current or not step.change(f"uninstall {current}"):
        return
    selectors = [item["spec"]["selector"].get("matchLabels", {}) for _, item in workloads(step.client, namespace, name)]
    try:
        if stranded := _hooks_without_a_node(step, current):
            flags = [f"--namespace={namespace}", f"--kubeconfig={step.kubeconfig}", "--no-hooks"]
            step.run("helm", "uninstall", *flags, "--", name, seconds=2 * HOOK_SECONDS)
            step.warnings.append(f"No node could run {some(stranded)}, so {current} was removed without its clean-up.")
        else:
            step.core("helm", name=name, namespace=namespace, state="absent")
    except ToolError as error:
        raise failure(step, f"Helm could not uninstall {current}", namespace, error) from None

    def selected(pod: Object) -> bool:
        return any(selector and selector.items() <= labels_of(pod).items() for selector in selectors)

    step.wait(f"the pods of {current} to end", timeout, lambda: lingering(step.client, namespace, selected))


def failure(step: Step, what: str, namespace: str, error: ToolError) -> ReadinessError:
    stuck = listed(pod_problems(step.client, namespace))
    return ReadinessError("\n".join(filter(None, [f"{what}: {error}", stuck, "Put that right and run again."])))


def _prepare_namespace(step: Step, want: Wanted) -> None:
    if not want.privileged:
        return
    found = step.client.find(url("namespaces", None, want.namespace))
    if found and labels_of(found).get(_POD_SECURITY) == "privileged":
        return
    if step.change(f"allow privileged pods in namespace {want.namespace}"):
        metadata = {"name": want.namespace, "labels": {_POD_SECURITY: "privileged"}}
        step.core("k8s", definition={"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})


def _hooks_without_a_node(step: Step, release: Release) -> list[str]:
    """Helm would wait in vain for these Jobs, as when every node is quarantined, cordoned or dead."""
    nodes = [node for node in every(step.client, url("nodes")) if holds(node, "Ready")]
    return [
        f"Job {name_of(job)}"
        for job in releases.removal_jobs(step.client, release)
        if all(untolerated(node, job["spec"]["template"]["spec"].get("tolerations") or []) for node in nodes)
    ]
