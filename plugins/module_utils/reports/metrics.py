"""metrics.prom, in Prometheus' text format. What NVCRE also measures has NVCRE's name."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ..text import printable
from ..units import parse_time
from .category import Json
from .reading import VERDICTS, by_metric, entry_names, floor_of

Sample = tuple[str, Mapping[str, object], float]
_RESULTS = ("PASSED", "FAILED", "INCOMPLETE", "RUNNING")
_STATUS = {"PASSED": "succeeded", "Succeeded": "succeeded", "RUNNING": "in_progress", "Running": "in_progress"}
_MEASURED = {
    "algBandwidthGBps": "nvcre_nccl_algbw_gbs",
    "busBandwidthGBps": "nvcre_nccl_busbw_gbs",
    "goodputRatio": "nvcre_goodput_ratio",
    "avgTFLOPsPerGPU": "nvcre_goodput_avg_tflops_per_gpu",
    "avgStepTimeSec": "nvcre_goodput_avg_step_time_seconds",
}
_TERMS = {
    "wallSeconds": "nvcre_goodput_training_time_seconds",
    "rescheduleSeconds": "nvcre_goodput_reschedule_time_seconds",
    "resumeSeconds": "nvcre_goodput_resume_time_seconds",
    "saveSeconds": "nvcre_goodput_checkpoint_save_time_seconds",
    "lostWorkSeconds": "nvcre_goodput_lost_work_time_seconds",
}
_HELP = {
    "nvcre_certification_status": "1 for the status of the run.",
    "nvcre_workflow_status": "1 for the status of a check that has started.",
    "nvcre_topology_validated_nodes": "Nodes of a rack that passed.",
    "nvcre_topology_failed_nodes": "1 for each node of a rack that failed.",
    "readiness_gpu_result": "1 for the result of the run.",
    "readiness_gpu_start_time_seconds": "When the run started.",
    "readiness_gpu_end_time_seconds": "When the run ended.",
    "readiness_gpu_nodes": "Targeted nodes with each verdict.",
    "readiness_gpu_node_verdict": "1 for the verdict on a node.",
    "readiness_gpu_fabric_fault": "1 for each fault that belongs to no node.",
    "readiness_gpu_isolation_rounds": "Rounds spent on finding the faulty nodes.",
    "readiness_gpu_measurement": "The least, median and greatest value of a metric in a check.",
    "readiness_gpu_measurement_floor": "The highest lower bound that a metric was held against.",
    **{name: f"{metric} of the check's worst job." for metric, name in _MEASURED.items()},
    **{name: f"{term} of the check's job with the least goodput." for term, name in _TERMS.items()},
}


def render_metrics(report: Json) -> str:
    shared = {"namespace": report["namespace"], "certification": report["name"]}
    shared["simulated"] = str(report["simulated"]).lower()
    families: dict[str, list[str]] = defaultdict(list)
    for name, labels, value in _samples(report):
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in {**shared, **labels}.items())
        if math.isfinite(value):
            families[name].append(f"{name}{{{pairs}}} {value + 0!r}\n")
    return "".join(
        f"# HELP {name} {_HELP[name]}\n# TYPE {name} gauge\n{''.join(own)}" for name, own in families.items()
    )


def _samples(report: Json) -> Iterator[Sample]:
    yield from _status("nvcre_certification_status", {}, report["result"])
    yield from (("readiness_gpu_result", {"result": each}, each == report["result"]) for each in _RESULTS)
    yield "readiness_gpu_start_time_seconds", {}, parse_time(report["startedAt"])
    if "endedAt" in report:
        yield "readiness_gpu_end_time_seconds", {}, parse_time(report["endedAt"])
    for entry, category in zip(entry_names(report), report["categories"], strict=True):
        yield from _category({"workflow": entry}, category)
    yield from _nodes(report["nodes"])
    for kind, name in dict.fromkeys((fault["kind"], fault["name"]) for fault in report["fabricFaults"]):
        yield "readiness_gpu_fabric_fault", {"kind": kind, "name": name}, 1


def _status(name: str, labels: Json, status: str) -> Iterator[Sample]:
    for each in ("in_progress", "succeeded", "failed"):
        yield name, labels | {"status": each}, status != "Pending" and each == _STATUS.get(status, "failed")


def _category(labels: Json, category: Json) -> Iterator[Sample]:
    yield from _status("nvcre_workflow_status", labels, category["status"])
    yield "readiness_gpu_isolation_rounds", labels, category["isolationRounds"]
    for metric, own in by_metric(category).items():
        values, about = [each["value"] for each in own], labels | {"metric": metric}
        for stat, value in (("min", min(values)), ("median", statistics.median(values)), ("max", max(values))):
            yield "readiness_gpu_measurement", about | {"unit": own[0]["unit"], "stat": stat}, value
        if floors := [floor for each in own if (floor := floor_of(each["limit"])) is not None]:
            yield "readiness_gpu_measurement_floor", about, max(floors)
        if metric in _MEASURED:
            worst = (max if metric == "avgStepTimeSec" else min)(own, key=lambda each: each["value"])
            test = category.get("testType") or category["variant"].removeprefix("nccl-").replace("-", "_")
            size = {"nccl_test": test, "message_size_bytes": worst["sizeBytes"]} if "sizeBytes" in worst else {}
            yield _MEASURED[metric], labels | size, worst["value"]
    for job in sorted(category.get("goodput", []), key=lambda job: job["ratio"])[:1]:
        yield from ((name, labels, job[term]) for term, name in _TERMS.items())


def _nodes(nodes: list[Json]) -> Iterator[Sample]:
    counts = Counter(node["verdict"] for node in nodes)
    yield from (("readiness_gpu_nodes", {"verdict": verdict}, counts[verdict]) for verdict in VERDICTS)
    validated: Counter[str] = Counter()
    for node in nodes:
        yield "readiness_gpu_node_verdict", {"node": node["name"], "verdict": node["verdict"]}, 1
        if rack := node.get("rack"):
            validated[rack] += node["verdict"] == "passed"
            if node["verdict"] == "failed":
                yield "nvcre_topology_failed_nodes", {"domain": rack, "node": node["name"]}, 1
    yield from (("nvcre_topology_validated_nodes", {"domain": rack}, count) for rack, count in validated.items())


def _escaped(value: object) -> str:
    return printable(str(value)).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
