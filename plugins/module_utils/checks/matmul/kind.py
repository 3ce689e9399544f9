"""Judges the matmul soak GPU by GPU: its speed, its decay, and the bits of its results."""

from __future__ import annotations

import statistics

from ...documents.standards import Action, Limits
from ...errors import counted, some
from ...logs.probes import Product, Sample
from ...model.assessment import Assessment
from ...model.measurement import Measurement
from ..shared.digests import find_corrupting_gpus
from ..shared.probe_comparison import Assessed, find_slow_gpus
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed, against_peak, against_stated, of_gpu, shortfall

SUSTAINED = "matmulTFLOPS"
SLOW: tuple[str, str, Action] = ("sustained", "Check its power limit, clocks and cooling first.", "replace")


def _assess(job: Probed) -> Assessment:
    products, samples = sorted(job.scan.all(Product), key=lambda each: each.gpu), job.scan.all(Sample)
    symptoms, measurements, cut = [], [], []
    for product in products:
        if product.differing:
            differed = f"{product.differing} of {product.repeats} repeats of one product differed from the first"
            symptoms.append(of_gpu(product, f"corrupts silently: {differed}.", "replace"))
        elif product.wrong:
            wrong = counted(product.wrong, "value")
            symptoms.append(of_gpu(product, f"corrupts silently: {wrong} differed from the CPU's.", "replace"))
        values = [sample.tflops for sample in samples if sample.gpu == product.gpu]
        if len(values) != product.samples or not values:
            cut.append(str(product.gpu))
            continue
        speed, decay = _measure(job, product, values)
        measurements += [speed, decay]
        if speed.passed is False:
            does, advice, action = SLOW
            symptoms.append(of_gpu(product, f"{does} {shortfall(speed)}.", action, advice, speed))
        elif decay.passed is False:
            lost = f"lost {decay.value:.0%} of its speed during the soak."
            symptoms.append(of_gpu(product, lost, "replace", "Check its cooling first.", decay))
    return Assessment(
        symptoms,
        gap=f"Its log lacks samples of GPU {some(cut)}." if cut else None,
        measurements=measurements,
        digests={product.gpu: product.digest for product in products},
    )


def _measure(job: Probed, product: Product, values: list[float]) -> tuple[Measurement, Measurement]:
    """The last quarter of the soak, when the GPU is as hot as it gets, and how far that lies below the first."""
    quarter, card, most = max(1, len(values) // 4), job.standards.cards.of(product.name), job.limits.matmul_decay
    early, late = statistics.median(values[:quarter]), statistics.median(values[-quarter:])
    share = card.matmul_share or job.limits.matmul_share
    speed = against_peak(product, SUSTAINED, float(f"{late:.4g}"), "TFLOP/s", card.tflops, share)
    speed = against_stated(speed, job.standards.stated.tflops, job.standards.stated.share)
    decay = round(max(0, 1 - late / early), 3)
    # Small passively cooled cards slow down by design, and the catalog lists none of them.
    limit, passed = (f"value <= {most:g}", decay <= most) if card.tflops else (None, None)
    return speed, Measurement("matmulDecay", decay, "", limit, passed, "catalog", product.gpu)


class Matmul(ProbeKind):
    name = "matmul"
    owed = Product
    spare_seconds = 300
    searched = True
    unit = "TFLOP/s"
    limit_advice = "certify_expect.gpu_tflops to what a healthy GPU sustains"

    def assess(self, job: Probed) -> Assessment:
        return _assess(job)

    def hold_against_peers(self, jobs: Assessed, limits: Limits) -> list[Assessment]:
        held = find_slow_gpus(jobs, {SUSTAINED: SLOW}, {SUSTAINED: limits.peer_gap})
        return find_corrupting_gpus([(node, found) for (node, _), found in zip(jobs, held, strict=True)])


KIND = Matmul()
