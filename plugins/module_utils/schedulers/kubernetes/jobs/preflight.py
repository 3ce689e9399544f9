"""First contact with a cluster: everything that can be found wrong before a GPU is taken."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from ....errors import ReadinessError, counted, some
from ....model.job import JobKey, Object
from ....model.plan import Plan
from ....parallel import in_parallel
from ..api.client import Client, url
from ..api.refusals import ApiError
from ..api.views import gpus_held
from ..fleet.nodes import count_gpus
from ..objects.manifests import Manifests
from ..objects.naming import RUN_ID_LABEL, namespace_manifest

T = TypeVar("T")
PERMISSIONS = {
    "nodes": ("get", "list", "watch"),
    "configmaps": ("get", "list", "create", "update", "delete", "deletecollection"),
    "secrets": ("get", "create", "deletecollection"),
    "services": ("get", "create", "deletecollection"),
    "pods": ("get", "list", "watch", "create", "deletecollection"),
    "pods/log": ("get",),
    "events": ("list", "watch"),
    "leases.coordination.k8s.io": ("get", "list", "create", "patch", "delete"),
    "jobs.batch": ("get", "create", "delete", "deletecollection"),
}
_REGISTRY_LOGINS = ("kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg")
RUNTIME_MISSING = "must be created before the TrainJob"
# A new namespace gets its service account, a new quota its figures, and Trainer word of a new runtime, a moment late.
_SETTLING = ("serviceaccount", "service account", "status unknown for quota", RUNTIME_MISSING)
_SETTLE_SECONDS = 15


def require_permissions(client: Client, namespace: str) -> None:
    """Asks for all at once, so that the user hears of every missing one now and not an hour into the run."""
    client.get("/version")  # alone, so that a server that never answers costs one timeout
    if missing := missing_permissions(client, namespace, PERMISSIONS):
        raise ReadinessError(
            f"The credentials are forbidden what a run needs of the nodes and in namespace {namespace} ({missing}). "
            "Grant those permissions, or use other credentials."
        )


def missing_permissions(client: Client, namespace: str, permissions: Mapping[str, Sequence[str]]) -> str:
    def allowed(need: tuple[str, str]) -> bool:
        name, _, subresource = need[0].partition("/")
        resource, _, group = name.partition(".")
        what = {
            "namespace": "" if resource == "nodes" else namespace,
            "verb": need[1],
            "group": group,
            "resource": resource,
            "subresource": subresource,
        }
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        return bool(client.create(review | {"spec": {"resourceAttributes": what}})["status"]["allowed"])

    needs = [(resource, verb) for resource, verbs in permissions.items() for verb in verbs]
    missing: dict[str, list[str]] = defaultdict(list)
    for (resource, verb), granted in zip(needs, in_parallel(allowed, needs), strict=True):
        if not granted:
            missing[resource].append(verb)
    return "; ".join(f"{resource}: {', '.join(verbs)}" for resource, verbs in missing.items())


def is_ours(found: Object, manifest: Object) -> bool:
    return bool(
        (found["metadata"].get("labels") or {}).get(RUN_ID_LABEL) == manifest["metadata"]["labels"][RUN_ID_LABEL]
    )


def require_free_names(client: Client, manifests: Manifests) -> None:
    """The user's dependencies keep their names, and a run neither adopts nor replaces what it finds under one."""
    for manifest in manifests.dependencies():
        if (found := client.find(client.url(manifest))) and not is_ours(found, manifest):
            raise ApiError(
                409,
                f"{manifest['kind']} {manifests.run.namespace}/{manifest['metadata']['name']} exists, and is not this "
                "run's; delete it, or take it out of the document to use it as it is",
            )


def dry_run(client: Client, manifests: Manifests, *, dependencies_exist: bool = True) -> None:
    """Offers the server one job of each check, pod first."""
    missing = [] if dependencies_exist else manifests.dependencies()
    for manifest in missing:
        _offer(client, manifest)
    admissible = all(manifest["kind"] != "ServiceAccount" for manifest in missing)
    for key in _first_jobs(manifests):
        pods = [manifests.bare_pod(key)] if admissible else []
        for manifest in (*manifests.companions(key), *pods, *manifests.job_objects(key)):
            once_settled(partial(_offer, client, manifest))


def dry_run_elsewhere(client: Client, manifests: Manifests) -> None:
    """For a namespace that does not exist yet: its admission cannot be asked, but the jobs can still be validated."""
    client.create(namespace_manifest(manifests.run.namespace), dry_run=True)
    for key in _first_jobs(manifests):
        for manifest in (*manifests.dependencies(), *manifests.companions(key), *manifests.job_objects(key)):
            try:
                _offer(client, manifest | {"metadata": manifest["metadata"] | {"namespace": "default"}})
            except ApiError as error:
                if (
                    error.status not in (403, 409) and "namespaces" not in error.said
                ):  # those are about the borrowed namespace
                    raise


def once_settled(request: Callable[[], T]) -> T:
    give_up_at = time.monotonic() + _SETTLE_SECONDS
    while True:
        try:
            return request()
        except ApiError as error:
            settling = "cannot create" not in error.said and any(words in error.said for words in _SETTLING)
            if not settling or time.monotonic() > give_up_at:
                raise
        time.sleep(0.2)


def gpus_in_use(client: Client, needed: Mapping[str, int]) -> dict[str, str]:
    """By node, the pods that hold GPUs which the checks need. `needed` is how many a job takes on each node."""
    holders: dict[str, list[str]] = defaultdict(list)
    held: Counter[str] = Counter()
    for pod in _live_pods(client):
        node = pod["spec"].get("nodeName")
        if node in needed and (gpus := gpus_held(pod)):
            holders[node].append(f"{pod['metadata']['namespace']}/{pod['metadata']['name']}")
            held[node] += gpus

    def blocked(node: str) -> bool:
        allocatable = client.get(url("nodes", name=node))["status"].get("allocatable") or {}
        return held[node] + needed[node] > count_gpus(allocatable)

    names = sorted(held)
    busy = [node for node, is_blocked in zip(names, in_parallel(blocked, names), strict=True) if is_blocked]
    return {node: f"{some(holders[node], 2)} ({counted(held[node], 'GPU')} on {node})" for node in busy}


def describe_holders(holders: Mapping[str, str]) -> str:
    return (
        f"GPUs are held by other pods: {some(holders.values(), 3)}. "
        "Stop those pods, or leave their nodes out with certify_nodes."
    )


def pull_secrets_elsewhere(client: Client, plan: Plan) -> dict[str, Object]:
    """Those that are given as NAMESPACE/NAME, which the run copies."""
    found = {}
    for secret in (name for name in _pull_secrets(plan) if "/" in name):
        original = client.find(url("secrets", *secret.split("/")))
        # Any other Secret would be of no use, and is not to be spread.
        if not original or original["type"] not in _REGISTRY_LOGINS:
            raise ApiError(404, f"it has no pull secret {secret}; create it, or correct certify_image_pull_secrets")
        found[secret] = original
    return found


def missing_pull_secrets(client: Client, plan: Plan) -> list[str]:
    """Only a note, since the kubelet pulls without a missing one, and a pull that needs it fails within seconds."""
    return [
        f"Namespace {plan.namespace} has no pull secret {name}. Create it there, or give another namespace's as "
        "NAMESPACE/NAME in certify_image_pull_secrets."
        for name in _pull_secrets(plan)
        if "/" not in name and not client.find(url("secrets", plan.namespace, name))
    ]


def _pull_secrets(plan: Plan) -> list[str]:
    return sorted({name for check in plan.runnable for name in check.workload.pull_secrets})


def busy_nodes(client: Client) -> set[str]:
    """Those where a pod holds GPUs, or a claim that may be for some."""
    pods = (pod for pod in _live_pods(client) if gpus_held(pod) or pod["spec"].get("resourceClaims"))
    return {node for pod in pods if (node := pod["spec"].get("nodeName"))}


def _live_pods(client: Client) -> Iterator[Object]:
    query = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
    try:
        yield from (pod for pod in client.items(url("pods"), query) if "deletionTimestamp" not in pod["metadata"])
    except ApiError as error:
        if error.status != 403:  # without the right to look, a busy node shows as an unschedulable pod instead
            raise


def _first_jobs(manifests: Manifests) -> list[JobKey]:
    return [JobKey(index, 0, 0) for index, check in enumerate(manifests.plan.checks) if check.groups]


def _offer(client: Client, manifest: Object) -> None:
    try:
        client.create(manifest, dry_run=True)
    except ApiError as error:
        if RUNTIME_MISSING not in error.said:  # the dry run before it made no runtime
            raise
