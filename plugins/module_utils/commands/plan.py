"""Shows what a run would do, and creates nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import ReadinessError
from ..model.plan import Plan
from ..plan.planner import check_request
from ..reports.files import write_images, write_manifests
from ..reports.plan_text import render_plan
from ..schedulers.base import Preview
from ..verdicts.conclusion import conclude
from .call import Call

Planner = Callable[[Call], Plan]


def preview(call: Call, *, write: bool, planner: Planner = Call.make_plan) -> dict[str, Any]:
    request = call.request
    check_request(request, call.catalog)
    if not request.bundle.parts:
        note = "The file is valid, and has nothing to run: its LogProfiles and runtimes serve other documents."
        return _reply(call, Plan(request.name, request.namespace), Preview([note], []), write)
    plan = call.scheduler.admit(planner(call), request)
    if not plan.runnable:
        raise ReadinessError(f"No check can run. {conclude(plan, [], ended=True, stopped=None).reason}")
    return _reply(call, plan, call.scheduler.preview(plan, request), write)


def _reply(call: Call, plan: Plan, shown: Preview, write: bool) -> dict[str, Any]:
    reply: dict[str, Any] = {
        "changed": not write,  # in check mode: a real run would change the cluster
        "name": plan.name,
        "namespace": plan.namespace,
        "simulated": plan.simulated,
        "images": plan.images,
        "jobs": sum(check.jobs for check in plan.checks),
        "_text": call.blanked(render_plan(plan, shown.notes, shown.also_made)),
    }
    if write:
        images, listed = write_images(plan.images, call.output_dir)
        file, changed = write_manifests(shown.manifests, call.output_dir, simulated=plan.simulated)
        reply |= {"manifests_path": str(file), "images_path": str(images), "changed": changed or listed}
    return reply
