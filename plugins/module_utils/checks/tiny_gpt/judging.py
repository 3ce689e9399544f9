"""Judges the training burn-in: its loss, its checkpoint, and each rank's own time. A log profile gives goodput."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from ...errors import some
from ...limits.peers import floor_among
from ...logs.probes import Model, Resumed, Step, Trained
from ...model.assessment import Assessment, Symptom
from ...model.measurement import Measurement
from ..shared.symptoms import DEVIATIONS, Probed, of_gpu

_LAST_STEPS = 5


def assess(job: Probed) -> Assessment:
    ranks, steps, model = job.scan.all(Trained), job.scan.all(Step), job.scan.first(Model)
    if poisoned := [rank for rank in ranks if not rank.finite]:
        # Each looked at its own gradient before any was shared. If most have it, it came with the weights.
        says = f"computed a loss or gradient that is not finite at step {poisoned[0].step}, unlike its peers."
        symptoms = [of_gpu(rank, says, "replace") for rank in poisoned if 2 * len(poisoned) <= len(ranks)]
        return Assessment(symptoms, failure=f"The loss became NaN at step {poisoned[0].step}.", corrupt=True)
    if not (ranks and steps and model):
        return Assessment(gap="Its log lacks the steps or the ranks' results.")
    loss, resumed, drift = _loss(job, steps, model), job.scan.first(Resumed), _drift(ranks)
    failures = [
        drift,
        not loss.passed and f"The loss did not fall: it ended at {loss.value:g}, which fails '{loss.limit}'.",
        resumed and not resumed.intact and "The checkpoint came back other than it was saved.",
    ]
    gap = max(job.limits.peer_gap, job.limits.step_gap_on_cpus * job.on_cpu)
    pace = floor_among([1 / rank.compute for rank in ranks], gap, DEVIATIONS) if len(ranks) > 1 else 0
    slowest_allowed = float(f"{1 / pace:.4g}") if pace > 0 else math.inf
    return Assessment(
        list(_stragglers(job, ranks, slowest_allowed)),
        failure=" ".join(each for each in failures if each) or None,
        gap=None if resumed else "Its log does not show that it resumed from its checkpoint.",
        corrupt=bool(drift),
        measurements=[loss, *_times(ranks, slowest_allowed)],
    )


def _loss(job: Probed, steps: Sequence[Step], model: Model) -> Measurement:
    """Against a model that has learnt nothing, since a resumed run's first loss is already low."""
    final, share = round(statistics.fmean(step.loss for step in steps[-_LAST_STEPS:]), 4), job.limits.loss_share
    most = round(share * math.log(model.vocabulary), 2)
    basis = f"{share:.0%} of the loss of an untrained model"
    return Measurement("finalLoss", final, "", f"value <= {most:g}", final <= most, "expected", basis=basis)


def _drift(ranks: Sequence[Trained]) -> str | None:
    """A rank that differs may have been sent a wrong gradient, so this names nobody."""
    usual = Counter(rank.checksum for rank in ranks).most_common(1)[0][0]
    odd = [f"GPU {rank.gpu} of {rank.node}" for rank in ranks if rank.checksum != usual]
    return f"Every rank should end with the same weights, but those of {some(odd)} differ." if odd else None


def _times(ranks: Sequence[Trained], most: float) -> Iterator[Measurement]:
    """Of each node's slowest GPU."""
    for _, rank in sorted({rank.node: rank for rank in sorted(ranks, key=lambda rank: rank.compute)}.items()):
        yield _time(rank, most)


def _time(rank: Trained, most: float) -> Measurement:
    limit, passed = (f"value <= {most:g}", rank.compute <= most) if most < math.inf else (None, None)
    return Measurement("computeSecondsPerStep", rank.compute, "s", limit, passed, "peers", rank.gpu, node=rank.node)


def _stragglers(job: Probed, ranks: Sequence[Trained], most: float) -> Iterator[Symptom]:
    slow = [rank for rank in ranks if rank.compute > most]
    usual = statistics.median(rank.compute for rank in ranks if rank.compute <= most)
    counts = Counter(rank.node for rank in slow)
    for rank in slow:
        says = f"is a straggler: it computes for {rank.compute:.3g} s in each step, and the others for {usual:.3g} s."
        took = _time(rank, most)
        if counts[rank.node] == job.gpus:  # all that the node has, which points at the host
            yield of_gpu(rank, says, "fix configuration", "Check the host's CPUs, and its power limits.", took)
        else:
            yield of_gpu(rank, says, "replace", "Check its clocks and cooling first.", took)
