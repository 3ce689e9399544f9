"""report.json's findings: one for each faulty part of a failed node, with all that a ticket needs."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from ..limits.learned import lagging_gpus
from ..model.assessment import Details, Symptom, gravest
from ..model.measurement import Measurement
from ..model.results import JobResult
from ..search.findings import Blame, Conviction
from ..units import format_time
from ..verdicts.conclusion import NodeVerdict
from ..verdicts.outcome import Outcome
from ..verdicts.parts import Part, distinct
from ..verdicts.searches import quoted_job
from .category import Json
from .reading import missed_limit

_Shape = tuple[int, str, int, int | None]  # the check, the metric, the job's nodes and its message size
_OF_A_PART = {
    "GPU": "Check the kernel log for its Xids, and then its cooling and power.",
    "NIC": "Check that the card is seated, and that its driver is loaded.",
    "NVSwitch": "Check the fabric manager's log first.",
}
_OF_A_JOB = "Read the job's log first, and then the node's kernel log."
_OF_A_NODE = "Check the node's conditions and events first, and then its kernel log."
_OF_SETTINGS = "Compare its settings with those of a node that passed."


def list_findings(outcome: Outcome) -> list[Json]:
    failed = [node for node in outcome.conclusion.nodes if node.verdict == "failed"]
    if not failed:
        return []
    finder = _Finder(outcome)
    return [finder.described(node, lead) for node in failed for lead in finder.leads(node)]


@dataclass(frozen=True)
class _Lead:
    """What one finding is made from."""

    symptom: Symptom
    part: Part | None = None
    result: JobResult | None = None  # the job that showed it
    others: Sequence[Symptom] = ()  # of the same part


class _Finder:
    def __init__(self, outcome: Outcome) -> None:
        self._plan = plan = outcome.plan
        self._ran: dict[str, list[JobResult]] = defaultdict(list)
        sound: dict[_Shape, list[float]] = defaultdict(list)
        for result in sorted(outcome.results, key=lambda result: result.key):
            for name in result.nodes(plan):
                self._ran[name].append(result)
            for each in result.judgement.measurements:
                if (each.passed or each.comparisons) and not _missed(each):
                    sound[self._shape(result, each)].append(each.value)
        self._healthy = {shape: float(f"{statistics.median(values):.4g}") for shape, values in sound.items()}
        self._blames: dict[str, tuple[int, Blame]] = {
            name: (index, blame)
            for index, check in reversed(list(enumerate(plan.checks)))
            for blame in (check.findings.failed if check.findings else ())
            for name in blame.nodes
        }

    def leads(self, node: NodeVerdict) -> list[_Lead]:
        found = [*self._of_probes(node)] or [*self._of_the_search(node)] or [*self._of_a_lone_job(node)]
        return found or [_Lead(Symptom(node.name, node.message, node.action))]

    def described(self, node: NodeVerdict, lead: _Lead) -> Json:
        symptom, result, details = lead.symptom, lead.result, lead.symptom.details
        conviction = self._conviction(node, result)
        advice = details.advice or (conviction and conviction.advice) or _first_check(lead)
        time = details.logged_at or (result.finished if result and self._plan.scheduler else None)
        return {
            "node": node.name,
            "rack": self._plan.racks.get(node.name),
            "check": self._plan.checks[result.key.check].entry if result else None,
            "reason": node.reason,
            "part": lead.part and asdict(lead.part),
            "problem": symptom.message.removesuffix(details.advice).strip(),
            "alsoSeen": [each.message for each in lead.others],
            "measurement": self._figure(result, details) if result else None,
            "time": format_time(time) if time else None,
            "timeOf": "logLine" if details.logged_at else "job" if time else None,
            "logLine": details.line or None,
            "failedJobs": conviction.record if conviction else None,
            "checkFirst": f"{advice} {conviction.caveat}".strip() if conviction else advice,
            "action": symptom.action,
            "evidence": [evidence.path for evidence in result.all_evidence] if result else [],
        }

    def _of_probes(self, node: NodeVerdict) -> Iterator[_Lead]:
        """Settings that are wrong for several parts are one finding, of the node."""
        parts = node.signals.parts(self._plan)
        settings = [fault for fault in parts if fault.action == "fix configuration"]
        if len(distinct(parts[fault] for fault in settings)) > 1:
            parts |= dict.fromkeys(settings)
        alike: dict[object, list[Symptom]] = defaultdict(list)
        for fault, part in parts.items():
            alike[part and part.place].append(fault)
        for faults in alike.values():
            first = next(fault for fault in faults if fault.action == gravest(faults))
            part = next(iter(distinct(parts[fault] for fault in faults)), None)
            yield _Lead(first, part, node.signals.sources[first], [fault for fault in faults if fault != first])

    def _of_the_search(self, node: NodeVerdict) -> Iterator[_Lead]:
        if node.name not in self._blames:
            return
        index, blame = self._blames[node.name]
        own = [result for result in self._ran[node.name] if self._plan.parent(result.key.check) == index]
        if (quote := blame.conviction) and (result := quoted_job(self._plan, blame, own)):
            measurement = _as_searched(result, quote)
            healthy = quote.full_speed if measurement and measurement.metric == _searched_metric(result) else None
            details = Details(measurement=measurement, healthy=healthy and float(f"{healthy:.4g}"))
            lagging = lagging_gpus(result.judgement.measurements) if len(result.nodes(self._plan)) == 1 else []
            for each in lagging:
                symptom = Symptom(node.name, quote.says, gpu=each.gpu, details=Details(measurement=each))
                yield _Lead(symptom, node.signals.part_of(symptom, self._plan.checks[index].workload.gpus), result)
            if not lagging:
                yield _Lead(Symptom(node.name, quote.says, details=details), None, result)

    def _of_a_lone_job(self, node: NodeVerdict) -> Iterator[_Lead]:
        """DCGM and the GEMM soak name their GPUs themselves."""
        failed = [result for result in self._ran[node.name] if result.judgement.status == "failed"]
        alone = [result for result in failed if len(result.nodes(self._plan)) == 1]
        for result in [result for result in alone if result.judgement.message in node.message][:1]:
            judgement, held = result.judgement, self._plan.checks[result.key.check].workload.gpus
            missed = {each.gpu: each for each in judgement.measurements[::-1] if _missed(each)}
            for gpu in sorted({*judgement.named_gpus, *missed} - {None}, key=str) or [None]:
                serial = "" if gpu is None else judgement.named_gpus.get(gpu, "")
                details = Details(serial=serial, measurement=missed.get(gpu))
                symptom = Symptom(node.name, judgement.message, gpu=gpu, details=details)
                yield _Lead(symptom, node.signals.part_of(symptom, held), result)

    def _conviction(self, node: NodeVerdict, result: JobResult | None) -> Conviction | None:
        index, blame = self._blames.get(node.name, (None, None))
        return blame.conviction if blame and result and self._plan.parent(result.key.check) == index else None

    def _figure(self, result: JobResult, details: Details) -> Json | None:
        if not ((measurement := details.measurement) and (missed := _missed(measurement))):
            return None
        healthy = details.healthy or self._healthy.get(self._shape(result, measurement))
        figure = {"metric": measurement.metric, "value": measurement.value, "unit": measurement.unit}
        return figure | {"limit": missed[0], "limitBasis": missed[1], "healthy": healthy}

    def _shape(self, result: JobResult, measurement: Measurement) -> _Shape:
        bandwidth = result.judgement.bandwidth
        size = bandwidth.size_bytes if bandwidth else None
        return self._plan.parent(result.key.check), measurement.metric, len(result.nodes(self._plan)), size


def _missed(measurement: Measurement) -> tuple[str, str] | None:
    floors = [(each.origin, each.floor) for each in measurement.comparisons if not each.passed]
    own = measurement.limit if measurement.passed is False else None
    return missed_limit(own, measurement.basis or measurement.origin, floors, measurement.better)


def _searched_metric(result: JobResult) -> str | None:
    return next((each.metric for each in result.judgement.measurements if each.better == "higher"), None)


def _as_searched(result: JobResult, quote: Conviction) -> Measurement | None:
    """A job that met its own limits is shown beside the floor that the search held it to."""
    measurements = result.judgement.measurements
    if not quote.floor:
        return next(filter(_missed, measurements), None)
    speed = next((each for each in measurements if each.better == "higher" and each.value == quote.speed), None)
    basis = "the least that counts as full speed among like jobs"
    return speed and replace(speed, limit=f"value >= {quote.floor:.4g}", passed=False, basis=basis)


def _first_check(lead: _Lead) -> str:
    if lead.symptom.action == "fix configuration":
        return _OF_SETTINGS
    if lead.part:
        return _OF_A_PART[lead.part.kind]
    return _OF_A_JOB if lead.result else _OF_A_NODE
