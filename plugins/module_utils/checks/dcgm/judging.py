"""Judges one DCGM job from its output, test by test and GPU by GPU. The exit code alone says too little."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...errors import counted, some
from ...logs.dcgm import DcgmScan
from ...logs.dcgm_advice import without_advice
from ...logs.dcgm_causes import was_busy
from ...logs.dcgm_summary import summarise_runs
from ...model.plan import Check
from ...model.results import Ending, Judgement
from ...reasons import GPU_BUSY, HARDWARE, WORKLOAD_FAILED
from ...units import format_duration
from ..base import details_of

Summary = Mapping[str, Any]
_SERIAL = re.compile(r'"serial_num"\s*:\s*"0*([1-9]\d{5,})"')  # cards without one give zeros or a placeholder
_WHOLE_SERIAL = re.compile(r'"serial_num"\s*:\s*"(\d{6,20})"')
_ENTITY = re.compile(r'"entity_id"\s*:\s*(\d{1,4})\b')
_OLD_NAMES = {"gpu_memory": "memory"}
_REPORTED_AN_ERROR = 226  # dcgmi's exit code for any finding that asks for no isolation, advice included
_USE_A_HOST_ENGINE = (
    "Start the service nvidia-dcgm or the GPU Operator's standalone DCGM (dcgm.enabled=true), or set dcgmHost to an "
    "address that leads to each node's own engine."
)
_OWN_ENGINE = "No DCGM host engine answered, so dcgmi ran one of its own, without privileges, on the job's GPUs alone."


@dataclass(frozen=True)
class DcgmDetails:
    required_tests: list[str]
    needs_host_engine: bool = False  # the user named one, so dcgmi's own will not do


def judge(check: Check, ending: Ending, scan: DcgmScan) -> Judgement:
    runs, errors = scan.read()
    runs, advice = without_advice(runs)
    if advice and ending.exit_code == _REPORTED_AN_ERROR:
        ending = replace(ending, exit_code=0)
    judgement = _of_tests(check, ending, scan, summarise_runs(runs, errors))
    notes = [f"DCGM advises: {advice[0]}"] if advice else []
    if not scan.own_engine:
        return replace(judgement, notes=notes)
    if judgement.status == "passed" and details_of(check, DcgmDetails).needs_host_engine:
        message = f"The DCGM host engine at dcgmHost did not answer, so dcgmi ran one of its own. {_USE_A_HOST_ENGINE}"
        judgement = Judgement("unproven", "HostEngineMissing", message)
    elif judgement.status == "unproven":
        judgement = replace(judgement, message=f"{judgement.message} {_OWN_ENGINE} {_USE_A_HOST_ENGINE}")
    return replace(judgement, notes=[*notes, _OWN_ENGINE])


def _of_tests(check: Check, ending: Ending, scan: DcgmScan, summary: Summary) -> Judgement:
    if faults := [f for f in summary["findings"] if f["cause"] == "hardware" and f["status"] == "fail"]:
        return Judgement("failed", HARDWARE, f"DCGM reports: {_described(faults)}", named_gpus=_named(faults, scan))
    if ending.kind == "timeout":
        message = f"DCGM did not finish within timeoutPerJob ({format_duration(check.timeout)})."
        return Judgement("failed", WORKLOAD_FAILED, message)
    if scan.no_connection:
        message = f"No DCGM host engine answered ({scan.no_connection.rstrip('.')}). {_USE_A_HOST_ENGINE}"
        return Judgement("unproven", "HostEngineMissing", message)
    if busy := [f for f in summary["findings"] if was_busy(f["message"] or "")]:
        message = f"A GPU was not idle yet, which says nothing of its hardware: {_described(busy)} Test it again."
        return Judgement("unproven", GPU_BUSY, message)
    if settings := [
        f for f in summary["findings"] if f["cause"] == "configuration" and f["status"] in ("fail", "warn")
    ]:
        message = f"DCGM found a fault of configuration, not of hardware: {_described(settings)} Correct it and rerun."
        return Judgement("unproven", "ConfigurationFinding", message)
    if gap := _doubt(summary, ending) or _skipped(summary, check):
        return Judgement("unproven", "ResultUnproven", gap)
    return Judgement("passed")


def serial_numbers(scan: DcgmScan) -> list[str]:
    return sorted(set(_SERIAL.findall("".join(scan.json.lines))))


def _named(faults: Sequence[Summary], scan: DcgmScan) -> dict[int, str]:
    entities = [
        (_ENTITY.search(each), _WHOLE_SERIAL.search(each)) for each in re.split("[{}]", "".join(scan.json.lines))
    ]
    serials = {int(number[1]): serial[1] for number, serial in entities if number and serial}
    return {fault["gpu"]: serials.get(fault["gpu"], "") for fault in faults if fault["gpu"] is not None}


def _described(findings: Sequence[Summary]) -> str:
    def one(finding: Summary) -> str:
        where = "" if finding["gpu"] is None else f" on GPU {finding['gpu']}"
        return f"{finding['test']}{where}: {(finding['message'] or finding['status']).rstrip('. ')}."

    more = f" And {counted(len(findings) - 2, 'more finding')}." if len(findings) > 2 else ""
    return " ".join(map(one, findings[:2])) + more


def _doubt(summary: Summary, ending: Ending) -> str | None:
    if unclear := [f for f in summary["findings"] if f["cause"] != "configuration"]:
        return f"DCGM met an error that may or may not be the hardware's: {_described(unclear)} Run it again."
    if not summary["runs"] and not summary["errors"]:
        return "Its log holds no output of dcgmi diag."
    if summary["overall"] != "pass":
        return f"DCGM did not pass: {summary['reason']}"
    return f"DCGM reported no failure, but exited with code {ending.exit_code}." if ending.exit_code else None


def _skipped(summary: Summary, check: Check) -> str | None:
    passed: dict[str, set[int]] = {}
    for test in summary["tests"]:
        name = test["name"].lower().replace(" ", "_")
        gpus = {result["gpu"] for result in test["results"] if result["status"] == "pass" and result["gpu"] is not None}
        # Before DCGM 4 the software test was several, under the heading Deployment, and named no GPU.
        if test["category"] == "Deployment" and test["status"] == "pass" and not gpus:
            name, gpus = "software", set(range(check.workload.gpus))
        passed.setdefault(_OLD_NAMES.get(name, name), set()).update(gpus)
    missing = [
        f"{name} ({len(passed.get(name, ()))} of {check.workload.gpus} GPUs)"
        for name in details_of(check, DcgmDetails).required_tests
        if len(passed.get(name, ())) < check.workload.gpus or name in summary["partly_skipped_tests"]
    ]
    if not missing:
        return None
    return (
        f"DCGM skipped required tests: {some(missing)}. It skips what it does not support on a GPU model; "
        "use a newer DCGM, or a lower level."
    )
