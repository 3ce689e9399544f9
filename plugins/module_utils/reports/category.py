"""One element of report.json's categories."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..checks.kinds import kind_of
from ..errors import counted
from ..model.job import Group
from ..model.plan import Check, Plan
from ..model.readings import settings_of
from ..model.results import JobResult
from ..search.findings import Findings
from ..units import format_duration, format_size
from ..verdicts.searches import complaints
from . import fabric, search
from .sweeps import sweep

Json = dict[str, Any]
_PAUSES = {"t_ch": "lostWork", "t_re": "reschedule", "t_rm": "resume", "t_save": "save"}


def if_set(**fields: Any) -> Json:
    """NVCRE leaves out what is empty or zero."""
    return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True)
class Category:
    plan: Plan
    check: Check
    results: list[JobResult]  # in the plan's order
    status: str
    staged: Sequence[JobResult] = ()  # of its pilot and its search

    def build(self) -> Json:
        check, results = self.check, self.results
        bad = [result for result in results if result.judgement.status != "passed"]
        # A failure outranks a job that proved nothing.
        worst = min(bad, key=lambda result: result.judgement.status != "failed", default=None)
        seconds, degraded, findings = _span([*results, *self.staged]), self._degraded(), check.findings or Findings()
        found = complaints(findings, [])
        reruns = [r for r in self.staged if (stage := self.plan.checks[r.key.check].stage) and stage.purpose == "rerun"]
        return {
            "domain": check.domain,
            "variant": check.variant,
            "status": self.status,
            **if_set(
                gpu=check.model,
                failureReason=self.status != "Succeeded" and (worst.judgement.message if worst else "".join(found[:1])),
                statusDetail=self._detail(),
                runtime=results and self.plan.scheduler and format_duration(seconds),
                runtimeSeconds=round(seconds),
                testScale=check.scale,
                nodesPerJob=check.job_size,
                gpusPerNode=check.workload.gpus,
                settingsDigest=not check.workload.own and settings_of(check),
                jobs=len(check.groups),
                placement=check.unpinned and "Unpinned",
                targetNodes=check.unpinned and len(check.scope),
                exercisedNodes=len({node for result in results for node in result.placed}),
                mnnvl={True: "Enabled", False: "Disabled", None: ""}[check.tuning.mnnvl],
                env=check.tuning.user_env,
                overrides=check.tuning.overrides,
                images=check.workload.images,
                sweep=sweep(results) + sweep(reruns, rerun=True),
                testType=check.tuning.test_type,
                transport=_transports(results),
                bandwidth=check.scale != "diagnose" and self._bandwidth(),
                diagnose=check.scale == "diagnose" and search.diagnosis(self.plan, check, self.staged),
                groupBandwidth=self._group_bandwidth() if len(check.groups) > 1 else [],
                failedGroups=[self._failed_group(result) for result in bad],
                cliques=self._cliques(),
                domains=self._training_means(),
                goodput=[self._goodput(result) for result in results if result.judgement.goodput],
                interruptions=self._interruptions(),
                iterations=self._iterations() if check.repeats > 1 else [],
                degradedComponentCount=len(degraded),
                degradedComponents=degraded,
                trials=search.trials(self.plan, self.staged),
                unrepeatedFailures=[
                    {"nodes": blame.nodes, "reason": blame.reason, "message": blame.message, "chance": blame.chance}
                    for blame in findings.unrepeated
                ],
                fabric=fabric.of_check(self.plan, findings, self.staged or results),
            ),
            "measurements": [entry for result in results + reruns for entry in self._measurements(result)],
            "isolationRounds": findings.rounds,
        }

    def _detail(self) -> str:
        check = self.check
        if check.gap:
            return f"Not run everywhere: {check.gap}." if check.groups else f"Not run: {check.gap}."
        if len(self.results) < check.jobs and self.status != "Pending":
            return f"{len(self.results)} of {check.jobs} jobs finished."
        return ""

    def _by_group(self) -> list[tuple[Group, list[JobResult]]]:
        repeats: dict[int, list[JobResult]] = defaultdict(list)
        for result in self.results:
            repeats[result.key.group].append(result)
        return [(group, repeats[index]) for index, group in enumerate(self.check.groups)]

    def _job(self, result: JobResult) -> Json:
        group = self.check.groups[result.key.group]
        return {"group": group.name, "nodes": result.nodes(self.plan), "repeat": result.key.repeat + 1}

    def _bandwidth(self) -> list[Json]:
        measured = [result.judgement.bandwidth for result in self.results if result.judgement.bandwidth]
        return [
            {"size": format_size(b.size_bytes), "algBW": _gbps(b.algbw), "busBW": _gbps(b.busbw), "samples": b.samples}
            for b in sorted(measured, key=lambda bandwidth: bandwidth.busbw)[:1]
        ]

    def _group_bandwidth(self) -> list[Json]:
        if not kind_of(self.check).reports_bandwidth(self.check):
            return []
        rows = []
        for group, own in self._by_group():
            figures = [result.judgement.bandwidth.busbw for result in own if result.judgement.bandwidth]
            if own:
                rows.append(
                    {
                        "group": group.name,
                        "groupName": _group_label(group),
                        "nodes": group.nodes,
                        "busBW": _gbps(min(figures)) if figures else "",
                        **if_set(transport=_transports(own)),
                        "belowMin": any(m.passed is False for result in own for m in result.judgement.measurements),
                        "failed": any(result.judgement.status != "passed" for result in own),
                    }
                )
        return rows

    def _failed_group(self, result: JobResult) -> Json:
        group, ending, evidence = self.check.groups[result.key.group], result.ending, result.evidence
        log = ending.task and {
            "podName": ending.task,
            "nodeName": ending.node or "",
            **if_set(
                exitCode=ending.exit_code, reason=ending.exit_code and "Error", tail=evidence and evidence.excerpt
            ),
        }
        return {
            "name": group.name,
            "nodeCount": group.size,
            **if_set(nodes=result.nodes(self.plan)),
            "reason": result.judgement.reason,
            "message": result.judgement.message,
            **if_set(failureLog=log, evidence=evidence and evidence.path),
        }

    def _cliques(self) -> list[Json]:
        groups = self._by_group()
        short = {n for group, own in groups if _passes(own) < self.check.repeats for n in group.nodes}
        validated = {node for group, _ in groups for node in group.nodes} - short
        racks: dict[str, list[bool]] = defaultdict(list)
        for node, rack in self.check.domains.items():
            racks[rack].append(node in validated)
        return [
            {"name": rack, "total": len(nodes), "validated": sum(nodes), "passed": all(nodes)}
            for rack, nodes in sorted(racks.items())
        ]

    def _training_means(self) -> list[Json]:
        racks: dict[str, list[JobResult]] = defaultdict(list)
        for result in self.results if self.check.training else ():
            if any(
                each.metric == "avgStepTimeSec" or not result.judgement.assessment
                for each in result.judgement.measurements
            ):
                racks[self.check.groups[result.key.group].rack or ""].append(result)
        rows = []
        for rack, own in sorted(racks.items()):
            ratio, tflops, step = (_mean(own, name) for name in ("goodputRatio", "avgTFLOPsPerGPU", "avgStepTimeSec"))
            rows.append(
                {
                    "name": rack,
                    "nodeCount": len({node for result in own for node in result.nodes(self.plan)}),
                    "goodput": "" if ratio is None else f"{ratio:.2f} ({ratio:.0%})",
                    "tflops": "" if tflops is None else f"{tflops:.1f}",
                    "stepTime": "" if step is None else f"{step:.2f}s",
                }
            )
        return rows

    def _goodput(self, result: JobResult) -> Json:
        found = result.judgement.goodput
        if not found:
            return {}
        terms = {"wall": found.t_w, "lostWork": found.t_ch, "reschedule": found.t_re, "resume": found.t_rm}
        seconds = {f"{name}Seconds": value for name, value in (terms | {"save": found.t_save}).items()}
        steady = found.steady_state.ratio if found.steady_state else None
        timeline = [{"kind": _PAUSES[each.term], "start": each.start, "end": each.end} for each in found.pauses]
        return self._job(result) | {"ratio": found.ratio, "steadyRatio": steady, "timeline": timeline} | seconds

    def _interruptions(self) -> list[Json]:
        return [
            self._job(result)
            | {"remedy": each.remedy, "reason": each.reason, "message": each.message}
            | {"evidence": [evidence.path for evidence in each.evidence]}
            for result in self.results
            for each in result.interruptions
        ]

    def _iterations(self) -> list[Json]:
        repeats: dict[int, list[JobResult]] = defaultdict(list)
        for result in self.results:
            repeats[result.key.repeat].append(result)
        return [
            {
                "number": repeat + 1,
                "status": "Succeeded" if _passes(own) == len(own) else "Failed",
                "duration": format_duration(_span(own)),
            }
            for repeat, own in repeats.items()
            if len(own) == len(self.check.groups)
        ]

    def _degraded(self) -> list[Json]:
        return [
            {"node": result.nodes(self.plan)[0], "componentID": gpu.uuid, "index": gpu.index}
            | {"max": f"{gpu.highest:.2f}", "min": f"{gpu.lowest:.2f}", "belowSamples": gpu.samples_below}
            for result in self.results
            for gpu in result.judgement.degraded
        ]

    def _measurements(self, result: JobResult) -> list[Json]:
        bandwidth = result.judgement.bandwidth
        return [
            {
                "metric": measurement.metric,
                "value": measurement.value,
                "unit": measurement.unit,
                "nodes": [measurement.node] if measurement.node else result.nodes(self.plan),
                "limit": measurement.limit,
                "limitOrigin": measurement.origin if measurement.limit else "none",
                "passed": measurement.passed if all(each.passed for each in measurement.comparisons) else False,
                "repeat": result.key.repeat + 1,
            }
            | if_set(
                limitBasis=measurement.basis,
                expected=measurement.expected,
                better=measurement.better,
                comparisons=[asdict(each) for each in measurement.comparisons],
                rerun=bool(self.plan.checks[result.key.check].stage),
            )
            | ({"sizeBytes": bandwidth.size_bytes} if bandwidth and measurement.unit == "GB/s" else {})
            | ({} if measurement.gpu is None else {"gpu": measurement.gpu})
            | if_set(nic=measurement.nic)
            for measurement in result.judgement.measurements
        ]


def _span(results: Sequence[JobResult]) -> float:
    return max(r.finished for r in results) - min(r.started for r in results) if results else 0.0


def _passes(results: Sequence[JobResult]) -> int:
    return sum(result.judgement.status == "passed" for result in results)


def _transports(results: Sequence[JobResult]) -> list[str]:
    return sorted({transport for result in results for transport in result.judgement.transports})


def _mean(results: Sequence[JobResult], metric: str) -> float | None:
    values = [m.value for result in results for m in result.judgement.measurements if m.metric == metric]
    return statistics.fmean(values) if values else None


def _gbps(value: float) -> str:
    return f"{value:.2f} GB/s"


def _group_label(group: Group) -> str:
    if not group.rack and len(group.nodes) <= 4:
        return f"{group.name} ({', '.join(group.nodes)})"
    return f"{group.rack or group.name} ({counted(len(group.nodes), 'node')})"
