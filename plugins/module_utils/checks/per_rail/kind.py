"""An all-reduce between nodes over one NIC at a time."""

from __future__ import annotations

from ...model.assessment import Assessment
from ..base import NIC_OPTIONS, Draft
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed
from . import judging


class PerRail(ProbeKind):
    name = "per_rail"
    options = NIC_OPTIONS
    start = "each"
    runs_nccl = rated = searched = True
    uses_nvlink = False  # it would go round the NICs
    vouched_by = "network"

    def fit(self, draft: Draft, nodes: int) -> int:
        return nodes if nodes > 1 else 0

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        return f"a rail needs two nodes or more, and a job on {nodes} would have one"

    def assess(self, job: Probed) -> Assessment:
        return judging.assess(job)


KIND = PerRail()
