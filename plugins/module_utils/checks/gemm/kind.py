"""NVCRE's CUTLASS GEMM soak, and any workload that prints the same rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...documents.options import Options
from ...errors import ReadinessError
from ...logs.components import ComponentScan
from ...model.plan import Check
from ...model.results import Judgement
from ..base import Draft, Kind, details_of, with_details
from ..ended import Ended
from ..shared.training_steps import with_steps
from . import judging
from .judging import GemmDetails


class Gemm(Kind):
    name = "gemm"
    options = ("gemmFloorTFLOPS",)
    reads = ("componentResults",)
    reader = ComponentScan
    limit_advice = "gemmFloorTFLOPS"
    vouched_by = "compute"

    def environment(self, options: Options) -> dict[str, str]:
        return {"NVCRE_GEMM_FLOOR_TFLOPS": str(options.gemm_floor_tflops)} if options.gemm_floor_tflops else {}

    def complete(self, check: Check, draft: Draft) -> Check:
        env, origin = check.workload.env, "threshold" if draft.options.gemm_floor_tflops else "catalog"
        soak = env.get("NVCRE_GEMM_DURATION_SECONDS", "")
        check = replace(check, seconds=float(soak) if soak.isdecimal() else check.seconds)
        return with_details(check, GemmDetails(_gemm_floor(env), origin))

    def notes(self, check: Check, draft: Draft) -> list[str]:
        if details_of(check, GemmDetails).floor_tflops:
            return []
        return [f"no floor is known for this {draft.architecture}; set gemmFloorTFLOPS to judge its speed"]

    def limits(self, check: Check) -> Mapping[str, str]:
        floor = details_of(check, GemmDetails).floor_tflops
        return check.thresholds | ({"sustainedTFLOPS": f"value >= {floor:g}"} if floor else {})

    def judge(self, job: Ended) -> Judgement:
        return with_steps(job, judging.judge(job))


def _gemm_floor(env: dict[str, str]) -> float | None:
    """As the harness works it out."""
    names = ("FLOOR_TFLOPS", "TARGET_GFLOPS", "MIN_RATIO_PERCENT")
    values = [env.get(f"NVCRE_GEMM_{name}") or "0" for name in names]
    if not all(value.isdecimal() for value in values):
        raise ReadinessError(f"env: NVCRE_GEMM_{', '.join(names)} should be whole numbers.")
    floor, target, percent = map(int, values)
    return floor or target * percent // 100 / 1000 or None


KIND = Gemm()
