"""Says which nodes cannot be tested, by what their Node objects show."""

from __future__ import annotations

from ....documents.target import Target
from ....errors import counted, some
from ....model.nodes import Exclusion, Node
from ....plan.fleet import Screened
from ....plan.models import vendor_of
from ....plan.screening import most_common
from ....reasons import HARDWARE, NODE_GONE
from .nodes import GPU, GPU_RESOURCES, KubeNode, as_kube_nodes

CORDON_TAINT = "node.kubernetes.io/unschedulable"


def exclude_unfit(screened: Screened, target: Target) -> None:
    # A fault that every node shares points at the cluster, so it blames none of them.
    some_ready = any(node.ready for node in screened.eligible)
    _note_blind_spots(screened)
    if not any(selector.key == CORDON_TAINT for selector in target.taint_selectors):
        screened.exclude(map(_cordoned, screened.eligible))
    screened.exclude(map(_in_maintenance, as_kube_nodes(screened.eligible)))
    screened.exclude(map(_departed, as_kube_nodes(screened.eligible)))
    screened.exclude(_not_ready(node, some_ready) for node in screened.eligible if node.ready is False)
    offered = any(node.gpus for node in screened.eligible)
    shared = len(screened.eligible) > 1 and all(node.gpus < node.gpus_installed for node in screened.eligible)
    screened.exclude(_short_of_gpus(node, offered, shared) for node in screened.eligible)
    screened.exclude(map(_silent, screened.eligible))
    _agree_on_claims(screened)


def _note_blind_spots(screened: Screened) -> None:
    if screened.platform == "onprem" and any(node.provider == "vcluster" for node in as_kube_nodes(screened.eligible)):
        screened.notes.append("vcluster:// provider IDs hide the platform. If it is not onprem, set certify_platform.")
    if unnamed := [node.name for node in screened.eligible if not node.architecture]:
        labeller = "AMD's node labeller" if vendor_of(screened.eligible) == "amd" else "GPU Feature Discovery"
        screened.notes.append(f"No label names the GPU model of {some(unnamed)}. {labeller} adds one.")


def _cordoned(node: Node) -> Exclusion | None:
    if not node.cordoned or node.quarantined:
        return None
    message = f"is cordoned. Uncordon it, or select the taint {CORDON_TAINT} in spec.target.taintSelectors."
    return Exclusion(node.name, "untested", "Cordoned", message)


def _in_maintenance(node: KubeNode) -> Exclusion | None:
    message = f"{node.maintenance}. Certify it once the taint is gone."
    return Exclusion(node.name, "untested", "Cordoned", message) if node.maintenance else None


def _departed(node: KubeNode) -> Exclusion | None:
    message = f"{node.departure}. That says nothing of its hardware."
    return Exclusion(node.name, "untested", NODE_GONE, message) if node.departure else None


def _not_ready(node: Node, others_ready: bool) -> Exclusion:
    state = f"is NotReady ({node.ready_detail})" if node.ready_detail else "is NotReady"
    if others_ready:
        return Exclusion(node.name, "failed", HARDWARE, f"{state}. Check its kubelet, power and network.")
    message = f"{state}, as is every targeted node. Check the cluster's network plugin and kubelets."
    return Exclusion(node.name, "untested", "NotReady", message)


def _short_of_gpus(node: Node, others_offer: bool, shared: bool) -> Exclusion | None:
    if node.gpus < node.gpus_installed and others_offer:
        message = f"offers {node.gpus} of its {counted(node.gpus_installed, 'GPU')}."
        plugin = "DRA driver" if node.gpus_by_claim else "device plugin"
        if shared:
            advice = f"Every node lacks some, so look first at what they share, such as the {plugin}'s settings."
            return Exclusion(node.name, "suspect", HARDWARE, f"{message} {advice}")
        return Exclusion(node.name, "failed", HARDWARE, f"{message} Check {node.smi} and the {plugin} there.", "reboot")
    if node.gpus:
        return None
    message = f"offers no {GPU}. Check that the NVIDIA driver and its device plugin or DRA driver are running there."
    if node.vendor == "amd":
        message = f"offers no {GPU_RESOURCES['amd']}. Check amdgpu there, and that the device plugin uses that name."
    return Exclusion(node.name, "untested", "NoAllocatableGPU", message)


def _silent(node: Node) -> Exclusion | None:
    return None if node.ready else Exclusion(node.name, "untested", "NotReady", "has no Ready condition yet.")


def _agree_on_claims(screened: Screened) -> None:
    """The pods of a job all ask for their GPUs in the same way."""
    ways = {True: "DRA claims", False: GPU}
    usual = most_common([node.gpus_by_claim for node in screened.eligible] or [False])
    message = f"offers its GPUs as {ways[not usual]}, and most nodes as {ways[usual]}. Certify it in a run of its own."
    screened.exclude(
        Exclusion(node.name, "untested", "DifferentGPU", message)
        for node in screened.eligible
        if node.gpus_by_claim != usual
    )
