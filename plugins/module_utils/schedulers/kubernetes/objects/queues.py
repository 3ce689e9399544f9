"""What Kueue, Volcano and KAI each need to see on a job, to hold it in its queue and start its pods together."""

from __future__ import annotations

from ....documents.options import VOLCANO
from ....documents.placement import KUEUE_LABEL
from ....model.job import Object, Workload
from ..fleet.nodes import GPU_RESOURCES
from .specifics import specifics

VOLCANO_API = "scheduling.volcano.sh/v1beta1"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
_VOLCANO_GROUP = "scheduling.k8s.io/group-name"


def suspension(workload: Workload) -> Object:
    """For the spec of a Job or TrainJob. Kueue lifts it when the job's turn comes."""
    return {"suspend": True} if KUEUE_LABEL in specifics(workload).labels else {}


def volcano_queue(workload: Workload) -> str | None:
    queue: str = specifics(workload).pod.get("metadata", {}).get("annotations", {}).get(VOLCANO_QUEUE, "default")
    return queue if specifics(workload).scheduler == VOLCANO else None


def pod_group(workload: Workload, pods: int) -> Object | None:
    """Volcano's, without its name."""
    if not (queue := volcano_queue(workload)):
        return None
    spec: Object = {"queue": queue, "minMember": pods}
    if workload.gpus and not specifics(workload).gpus_by_claim:
        spec["minResources"] = {GPU_RESOURCES[workload.vendor]: str(workload.gpus * pods)}
    if priority := specifics(workload).pod["spec"].get("priorityClassName"):
        spec["priorityClassName"] = priority
    return {"apiVersion": VOLCANO_API, "kind": "PodGroup", "spec": spec}


def in_pod_group(workload: Workload, name: str) -> Object:
    """For the pod's template."""
    return {"metadata": {"annotations": {_VOLCANO_GROUP: name}}} if volcano_queue(workload) else {}


def gang_marks(job_spec: Object) -> Object:
    """For a batch Job. Without the count, KAI places its pods one by one."""
    pod = job_spec["template"]
    if pod["spec"].get("schedulerName", VOLCANO) == VOLCANO:
        return {}
    annotations = {"kai.scheduler/batch-min-member": str(job_spec["completions"])}
    return {"metadata": {"labels": pod["metadata"]["labels"], "annotations": annotations}}
