"""Shows what a run would do, and creates nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..documents.request import Request
from ..documents.saved_nodes import load_nodes
from ..errors import ReadinessError
from ..model.plan import Plan
from ..plan.planner import check_request, make_plan
from ..reports.files import write_images, write_manifests
from ..reports.plan_text import render_plan
from ..schedulers.kubernetes.api.client import Object, path
from ..schedulers.kubernetes.api.refusals import ApiError
from ..schedulers.kubernetes.fleet.surveying import survey
from ..schedulers.kubernetes.jobs import launchers, preflight
from ..schedulers.kubernetes.jobs.quotas import within_quotas
from ..schedulers.kubernetes.objects.manifests import Manifests
from ..schedulers.kubernetes.objects.naming import RunIdentity
from ..verdicts.conclusion import conclude
from .call import Call

Planner = Callable[[Call], Plan]


def plan_for_cluster(call: Call, request: Request | None = None) -> Plan:
    def lookup(url: str) -> Object | None:
        try:
            return call.client.find(url)
        except ApiError as error:
            if error.status == 403:
                return None
            raise

    nodes = call.client.items(path("nodes"))
    return make_plan(request or call.request, call.catalog, nodes, survey(call.client), lookup)


def fitted(call: Call, plan: Plan) -> Plan:
    """To what the cluster offers and allows: its launcher, its quotas and its pull secrets."""
    client, request = call.client, call.request
    plan = launchers.choose(client, plan, request.launcher)
    plan = within_quotas(client, _manifests(request, plan))
    preflight.pull_secrets_elsewhere(client, plan)
    return replace(plan, notes=plan.notes + preflight.missing_pull_secrets(client, plan))


def _manifests(request: Request, plan: Plan) -> Manifests:
    return Manifests(RunIdentity(plan.name, plan.namespace, "plan"), plan, request.timeouts, request.secrets)


def preview(call: Call, *, write: bool, planner: Planner = plan_for_cluster) -> dict[str, Any]:
    request = call.request
    check_request(request, call.catalog)
    if not request.bundle.parts:
        note = "The file is valid, and has nothing to run: its LogProfiles and runtimes serve other documents."
        return _reply(call, Plan(request.name, request.namespace), [], [note], write)
    if call.nodes is None:
        plan = fitted(call, planner(call))
    else:
        call.say(f"Cluster: none; planning offline from {call.params['nodes_file']}")
        plan = make_plan(request, call.catalog, load_nodes(call.nodes, call.params["nodes_file"]))
    if not plan.runnable:
        raise ReadinessError(f"No check can run. {conclude(plan, [], ended=True, stopped=None).reason}")
    manifests = _manifests(request, plan)
    notes = ["Planned offline: no server has seen these objects."] if call.nodes else _ask_server(call, manifests)
    return _reply(call, plan, manifests.everything(call.catalog.scripts), notes, write)


def _reply(call: Call, plan: Plan, objects: Iterable[Object], notes: list[str], write: bool) -> dict[str, Any]:
    reply: dict[str, Any] = {
        "changed": not write,  # in check mode: a real run would change the cluster
        "name": plan.name,
        "namespace": plan.namespace,
        "simulated": plan.simulated,
        "images": plan.images,
        "jobs": sum(check.jobs for check in plan.checks),
        "_text": call.blanked(render_plan(plan, notes)),
    }
    if write:
        images, listed = write_images(plan.images, call.output_dir)
        file, changed = write_manifests(objects, call.output_dir, simulated=plan.simulated)
        reply |= {"manifests_path": str(file), "images_path": str(images), "changed": changed or listed}
    return reply


def _ask_server(call: Call, manifests: Manifests) -> list[str]:
    client, plan = call.client, manifests.plan
    preflight.require_permissions(client, plan.namespace)
    if preflight.namespace_missing(client, plan.namespace):
        preflight.dry_run_elsewhere(client, manifests)
        notes = [f"Namespace {plan.namespace} would be created. Until then, no dry run can ask it to admit a pod."]
    else:
        preflight.require_free_names(client, manifests)
        preflight.dry_run(client, manifests, dependencies_exist=False)
        notes = ["The server accepted a dry run of each check's pod and job."]
    holders = preflight.gpus_in_use(client, plan.gpus_reserved)
    return [*notes, preflight.describe_holders(holders)] if holders else notes
