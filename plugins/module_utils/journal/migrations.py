"""Brings stored documents to the next format. These work on plain JSON, so that no later change can break them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Stored = dict[str, Any]
# Format 1 kept what only one kind of check reads in the check itself.
_DETAILS_1 = {
    "nccl-tests": ("collective", "max_bytes", "cycles"),
    "dcgmi": ("required_tests", "needs_host_engine"),
    "gemm": ("floor_tflops", "floor_origin"),
}
_SPECIFICS_1 = ("pod", "objects", "labels", "annotations", "gpus_by_claim", "fills_node")


def _take(stored: Stored, *names: str) -> Stored:
    return {name: stored.pop(name) for name in names if name in stored}


def _check_1(check: Stored) -> Stored:
    output, probe = check.pop("output"), check.pop("probe") or {}
    own = {kind: _take(check, *names) for kind, names in _DETAILS_1.items()}
    check["kind"], check["spare"] = probe.pop("name", output), probe.pop("spare", None)
    check["details"] = own.get(output, probe)
    if whole := (check["allowance"] or {}).pop("whole", None):
        check["details"]["whole"] = [whole[name] for name in ("min_bytes", "max_bytes", "iterations", "cycles")]
    if check["ratings"]:
        check["ratings"]["collective"] = own["nccl-tests"]["collective"]
    check["tuning"] = _take(check, "mnnvl", "user_env", "overrides", "test_type")
    workload = check["workload"]
    workload["through_nics"] = check.pop("through_nics")
    workload["specifics"] = specifics = _take(workload, *_SPECIFICS_1) | _take(check, "log_container")
    spec = specifics["pod"].get("spec", {})
    containers = [*spec.get("initContainers", []), *spec.get("containers", [])]
    workload["other_images"] = [each["image"] for each in containers if "image" in each]
    scheduler = spec.get("schedulerName", "default-scheduler")
    workload["queued"] = scheduler != "default-scheduler" or "kueue.x-k8s.io/queue-name" in specifics["labels"]
    workload["nics"].setdefault("count", workload["nics"]["resources"].get("vpc.amazonaws.com/efa", 0))
    return check


def _plan_1(plan: Stored) -> Stored:
    specifics = {"pull_pod": {"spec": {"tolerations": [{"operator": "Exists"}]}}} | _take(
        plan, "dependencies", "pull_pod"
    )
    return plan | {"scheduler": "kubernetes", "specifics": specifics, "checks": list(map(_check_1, plan["checks"]))}


def _amendment_1(amendment: Stored) -> Stored:
    return amendment | {"checks": {index: _check_1(check) for index, check in amendment["checks"].items()}}


def _results_1(results: list[Stored]) -> list[Stored]:
    for result in results:
        result["ending"]["task"] = result["ending"].pop("pod")
    return results


def _state_1(state: Stored) -> Stored:
    for job in state["active"]:
        job["tasks_seen"] = job.pop("pods_seen")
        for scans in (log["scans"] for log in job["logs"].values()):
            dcgm, components, probe = (scans.pop(name) for name in ("dcgm", "components", "probe"))
            scans |= {"own": dcgm or components or probe, "runs_nccl": not (dcgm or components)}
    accompanied = [[key["check"], key["repeat"], key["group"]] for key in state.pop("accompanied")]
    specifics = {"owner_uid": state.pop("owner_uid"), "accompanied": accompanied}
    return state | {"specifics": specifics, "recent": _results_1(state["recent"])}


# By the format that they start from.
MIGRATIONS: dict[int, dict[str, Callable[[Any], Any]]] = {
    1: {"plan": _plan_1, "amendment": _amendment_1, "results": _results_1, "state": _state_1},
}
