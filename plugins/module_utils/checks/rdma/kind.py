"""perftest between nodes over one NIC at a time, which tells a fault of GPUDirect from one of the cable."""

from __future__ import annotations

from dataclasses import replace

from ...model.assessment import Assessment
from ...model.plan import Check
from ..base import NIC_OPTIONS, Draft
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed
from . import judging


class Rdma(ProbeKind):
    name = "rdma"
    options = NIC_OPTIONS
    settings_model = judging.RdmaSettings
    start = "each"
    family = "own"  # it gets the NICs, and keeps its image
    rated = searched = True
    shows_nccl = uses_nvlink = False

    def fit(self, draft: Draft, nodes: int) -> int:
        return nodes if nodes > 1 else 0

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        return f"perftest needs two nodes, and a job on {nodes} would have one"

    def complete(self, check: Check, draft: Draft) -> Check:
        return super().complete(replace(check, workload=replace(check.workload, prepare="tools.sh")), draft)

    def assess(self, job: Probed) -> Assessment:
        return judging.assess(job)

    def loads_gpus(self, check: Check) -> bool:
        return False


KIND = Rdma()
