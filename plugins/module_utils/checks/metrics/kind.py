"""A user's own check: any command on each node, and the numbers that its catalog entry says how to read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

from ... import cel
from ...documents.catalog import Entry
from ...documents.options import BANDWIDTH_METRICS, TRAINING_METRICS
from ...errors import ReadinessError, counted, suggest
from ...limits.thresholds import judged
from ...model.job import Object
from ...model.measurement import Measurement
from ...model.plan import Check, Training
from ...model.results import Judgement
from ..base import Draft, Kind, details_of, with_details
from ..ended import Ended
from ..shared.exit_status import judge_by_exit
from ..shared.training_steps import with_steps
from .entry import Metric, MetricsEntry
from .reading import MetricScan, Tally


@dataclass(frozen=True)
class MetricsDetails:
    metrics: Object  # as its entry gives them


class Metrics(Kind):
    name = "metrics"
    entry_model = MetricsEntry
    reader = MetricScan
    needs_cuda = needs_limit = vouches = False
    searched = True
    unit = ""

    def thresholds_of(self, entry: Entry) -> tuple[str, ...]:
        own = cast(MetricsEntry, entry)
        return (
            *(TRAINING_METRICS if own.training_profile else ()),
            *(BANDWIDTH_METRICS if own.bandwidth_profile else ()),
        )

    def complete(self, check: Check, draft: Draft) -> Check:
        entry = cast(MetricsEntry, draft.entry)
        if name := entry.training_profile:
            check = replace(check, training=Training(_profile(check, draft, name, "trainingStep"), None, 0, 0))
        if name := entry.bandwidth_profile:
            check = replace(check, bandwidth_profile=_profile(check, draft, name, "bandwidthResult"))
        return with_details(check, MetricsDetails({name: each.dumped() for name, each in entry.metrics.items()}))

    def notes(self, check: Check, draft: Draft) -> list[str]:
        return [
            f"{name} has no rule, so it cannot fail if all nodes are alike"
            if metric.better
            else f"{name} has neither rule nor better, so it is only reported"
            for name, metric in _metrics(check).items()
            if not metric.rule
        ]

    def limits(self, check: Check) -> dict[str, str]:
        return check.thresholds | {name: metric.rule for name, metric in _metrics(check).items() if metric.rule}

    def new_reader(self, check: Check) -> MetricScan:
        metrics = _metrics(check).items()
        return MetricScan(
            patterns={name: metric.pattern for name, metric in metrics if metric.pattern},
            paths={name: metric.path for name, metric in metrics if metric.path},
        )

    def judge(self, job: Ended) -> Judgement:
        so_far, scan = with_steps(job, judge_by_exit(job)), job.first.own or MetricScan()
        if job.failure:  # the numbers of half a run would mislead its peers
            return so_far
        metrics, tallies = _metrics(job.check), scan.tallies
        gaps = {name: gap for name, metric in metrics.items() if (gap := _gap(name, metric, scan))}
        own = judged([_measure(name, metric, tallies[name]) for name, metric in metrics.items() if name not in gaps])
        if gaps and own.status == "passed":
            own = replace(own, status="unproven", reason="NotMeasured", message=" ".join(list(gaps.values())[:3]))
        worst = min((so_far, own), key=lambda each: ("setup", "failed", "unproven", "passed").index(each.status))
        measurements = own.measurements + so_far.measurements
        return replace(
            so_far, status=worst.status, reason=worst.reason, message=worst.message, measurements=measurements
        )

    def loads_gpus(self, check: Check) -> bool:
        return False


def _metrics(check: Check) -> dict[str, Metric]:
    return {name: Metric.model_validate(each) for name, each in details_of(check, MetricsDetails).metrics.items()}


def _profile(check: Check, draft: Draft, name: str, pattern: str) -> Object:
    known = draft.catalog.log_profiles | draft.request.bundle.profiles
    if name not in known:
        raise ReadinessError(f"{check.entry}: there is no log profile '{name}'. {suggest(name, known)}")
    profile = known[name].spec.dumped()
    if pattern not in profile["patterns"]:
        raise ReadinessError(f"{check.entry}: log profile {name} has no pattern {pattern}, so it measures nothing.")
    return profile


def _gap(name: str, metric: Metric, scan: MetricScan) -> str | None:
    if metric.path and (scan.damaged or scan.document):
        return f"{name} cannot be read: its output has JSON that is cut off, mixed with other lines, or over 256 KiB."
    if name not in scan.tallies:
        missed = f"no JSON in its output has {metric.path}" if metric.path else f"no line matches '{metric.pattern}'"
        return f"{name} was not measured: {missed}."
    text = scan.tallies[name].not_a_number
    return None if text is None else f"{name} was '{text}', which is not a plain number such as 1234.5."


def _measure(name: str, metric: Metric, tally: Tally) -> Measurement:
    values = {"last": tally.last, "min": tally.least, "max": tally.most, "mean": tally.total / tally.count}
    take: str = metric.take
    if take == "worst":
        ends = ["max", "min"] if metric.better == "lower" else ["min", "max"]
        take = next((end for end in ends if metric.rule and not cel.holds(metric.rule, values[end])), ends[0])
    passed = cel.holds(metric.rule, values[take]) if metric.rule else None
    basis = f"the {take} of {counted(tally.count, 'value')}" if tally.count > 1 else ""
    return Measurement(
        name, values[take], metric.unit, metric.rule, passed, "catalog", basis=basis, better=metric.better
    )


KIND = Metrics()
