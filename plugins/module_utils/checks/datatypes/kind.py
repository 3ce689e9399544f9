"""Silent corruption: matrix products in each datatype of a GPU, under load and checked bit for bit."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...errors import counted, some
from ...logs.probes import OfGpu
from ...model.assessment import Assessment, Symptom
from ...model.measurement import Measurement
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed, of_gpu

DATATYPES = ("FP64", "FP32", "TF32", "FP16", "BF16", "FP8", "INT8")


class Products(OfGpu):
    kind = "datatype"
    datatype: str
    repeats: PositiveInt
    differing: NonNegativeInt  # repeats, from the first
    wrong: NonNegativeInt  # words of the exact product, against the CPU's
    watts: float | None = None
    power_limit: PositiveFloat | None = None


class Loaded(OfGpu):
    kind = "loaded"
    lacks: list[str]  # the datatypes that this GPU does not compute in


class Datatypes(ProbeKind):
    name = "datatypes"
    owed = Loaded
    spare_seconds = 300
    searched = True

    def assess(self, job: Probed) -> Assessment:
        products = job.scan.all(Products)
        by_gpu = [[each for each in products if each.gpu == gpu] for gpu in sorted({each.gpu for each in products})]
        loaded, done = job.scan.all(Loaded), {(each.gpu, each.datatype) for each in products}
        missing = [
            f"{datatype} on GPU {gpu.gpu}"
            for gpu in loaded
            for datatype in DATATYPES
            if datatype not in gpu.lacks and (gpu.gpu, datatype) not in done
        ]
        return Assessment(
            [symptom for own in by_gpu if (symptom := _corruption(own))],
            gap=f"Its log lacks {some(missing)}." if missing else None,
            measurements=[each for own in by_gpu for each in _measure(own)],
            unread=sorted({f"{name}: the GPU does not compute in it" for gpu in loaded for name in gpu.lacks}),
        )


def _corruption(products: Sequence[Products]) -> Symptom | None:
    found = [
        f"{each.datatype} ({each.differing} of {each.repeats} repeats differed from the first)"
        if each.differing
        else f"{each.datatype} ({counted(each.wrong, 'word')} differed from the CPU's)"
        for each in products
        if each.differing or each.wrong
    ]
    return of_gpu(products[0], f"corrupts silently in {', '.join(found)}.", "replace") if found else None


def _measure(products: Sequence[Products]) -> list[Measurement]:
    gpu, wrong = products[0].gpu, sum(each.differing + bool(each.wrong) for each in products)
    checked = f"{sum(each.repeats + 1 for each in products)} products in {', '.join(e.datatype for e in products)}"
    found = [Measurement("wrongProducts", wrong, "", "value == 0", not wrong, "catalog", gpu, checked)]
    drawn = [(e.watts / e.power_limit, e.power_limit, e.datatype) for e in products if e.watts and e.power_limit]
    if drawn:
        share, limit, datatype = max(drawn)
        basis = f"of its power limit of {limit:g} W, in {datatype}; it shows how hard the load was, and is not judged"
        found.append(Measurement("powerShare", round(share, 3), "", None, None, gpu=gpu, basis=basis))
    return found


KIND = Datatypes()
