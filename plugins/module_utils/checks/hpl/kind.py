"""HPL on each node: a dense system is solved in FP64 on all its GPUs, and the solution is checked."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from ...documents.model import Model
from ...errors import counted
from ...limits.thresholds import judged
from ...model.measurement import Measurement
from ...model.plan import Check
from ...model.results import Judgement
from ...reasons import NOT_STARTED, WORKLOAD_FAILED
from ..base import Draft, Kind, details_of, with_details
from ..ended import Ended
from .reading import HplScan

METRIC = "hplTFLOPsPerGPU"


class HplSettings(Model):
    runs: Annotated[int, Field(ge=1, le=20)]  # HPL takes at most 20 sizes
    tflops: Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class HplDetails:
    runs: int
    floor: float
    basis: str


class Hpl(Kind):
    name = "hpl"
    settings_model = HplSettings
    reader = HplScan
    searched = True
    unit = "TFLOP/s"

    def fit(self, draft: Draft, nodes: int) -> int:
        return nodes if draft.uses_images and _details(draft).floor else 0

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        if not draft.uses_images:
            return "it runs in NVIDIA's image, and these hosts run no containers"
        return "no HPL figure is known for these GPUs; set its settings.tflops to what a healthy one gives"

    def complete(self, check: Check, draft: Draft) -> Check:
        return with_details(check, _details(draft))

    def limits(self, check: Check) -> dict[str, str]:
        return {METRIC: f"value >= {details_of(check, HplDetails).floor:g}"}

    def judge(self, job: Ended) -> Judgement:
        scan, details = job.first.own or HplScan(), details_of(job.check, HplDetails)
        if scan.wrong or scan.summary.get("failed"):
            message = f"HPL computed a wrong solution: its scaled residual is {scan.wrong or 'too large'}."
            return Judgement("failed", WORKLOAD_FAILED, message, corrupt=True)
        if job.failure and not scan.tflops:
            message = f"HPL gave no result. {job.failure} See its log."
            return job.setup_fault() or Judgement("unproven", NOT_STARTED, message)
        if job.failure:
            return Judgement("failed", WORKLOAD_FAILED, job.failure)
        if gap := _find_gap(scan, details.runs, job.check.workload.gpus):
            return Judgement("unproven", "ResultUnproven", gap)
        speed, limit = min(scan.tflops), self.limits(job.check)[METRIC]
        held = Measurement(METRIC, speed, self.unit, limit, speed >= details.floor, "expected", basis=details.basis)
        return judged([replace(held, better="higher")])


def _details(draft: Draft) -> HplDetails:
    settings, cards = HplSettings.model_validate(draft.options.settings), draft.catalog.cards
    card = cards.cards.get(cards.shared_by(node.product for node in draft.nodes))
    figure, share, source = card.hpl if card else 0, cards.limits.hpl_share, "that this GPU should give"
    if settings.tflops:
        figure, share, source = settings.tflops, draft.catalog.figures.pass_share, "in settings.tflops"
    return HplDetails(settings.runs, float(f"{figure * share:.3g}"), f"{share:.0%} of the {figure:g} {source}")


def _find_gap(scan: HplScan, runs: int, gpus: int) -> str | None:
    if scan.summary != {"passed": runs, "failed": 0, "skipped": 0} or not len(scan.tflops) == scan.solved == runs:
        return f"Its log does not show {counted(runs, 'checked solution')} and HPL's closing count of them."
    return None if scan.ranks == gpus else f"HPL ran on {counted(scan.ranks, 'GPU')} of {gpus}."


KIND = Hpl()
