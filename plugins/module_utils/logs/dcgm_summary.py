"""A whole `dcgmi diag` log as plain data: what the parse_dcgm filter returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..errors import ReadinessError
from .dcgm import DcgmScan
from .dcgm_causes import cause_of, cause_without_message, is_grave
from .dcgm_results import Diagnostic, Message, Result, Run, Status, result_for, worst
from .dcgm_table import named_gpu
from .given import opening


def summarise(text: str) -> dict[str, Any]:
    scan = DcgmScan()
    for line in text.split("\n"):
        scan.feed(line)
    summary = summarise_runs(*scan.read())
    if not summary["runs"] and not summary["errors"]:
        raise ReadinessError(
            f"This text is not dcgmi diag output: it has no result table, JSON report or error, and {opening(text)}."
        )
    return summary


def summarise_runs(runs: list[Run], errors: list[str]) -> dict[str, Any]:
    tests = [(number, _settled(test, run)) for number, run in enumerate(runs, 1) for test in run.tests]
    results = [(test.name, result) for _, test in tests for result in test.results]
    statuses: dict[str, Status] = {}
    for _, test in tests:
        statuses[test.name] = worst([_status(test), statuses.get(test.name, "skip")])

    def named(status: Status) -> list[str]:
        return [name for name in statuses if statuses[name] == status]

    complete = bool(runs) and all(run.complete for run in runs)
    passes = {number for number, test in tests if _status(test) == "pass"}
    doubts = [
        *errors,
        *([] if complete or (errors and not runs) else ["The output is cut or damaged."]),
        *(f"The status of {name} cannot be read." for name in named("unknown")),
        *([] if runs and len(passes) == len(runs) else ["No test passed."]),
    ]
    skipped_somewhere = {name for name, result in results if result.status == "skip"}
    passed_with_errors = {name for name, result in results if result.status == "pass" and result.errors}
    return {
        "overall": "fail" if named("fail") else "error" if doubts else "pass",
        "reason": f"Failed: {', '.join(named('fail'))}." if named("fail") else next(iter(doubts), None),
        "complete": complete,
        "runs": len(runs),
        "failed_tests": named("fail"),
        "failed_gpus": sorted({r.gpu for _, r in results if r.status == "fail" and r.gpu is not None}),
        "warned_tests": named("warn"),
        "skipped_tests": named("skip"),
        "partly_skipped_tests": [name for name in statuses if name in skipped_somewhere and statuses[name] != "skip"],
        "passed_with_errors": [name for name in named("pass") if name in passed_with_errors],
        "tests": [_described(number, test) for number, test in tests],
        "findings": [finding for _, test in tests for finding in _findings(test)],
        "errors": errors,
        "dcgm_version": next((run.version for run in runs if run.version), None),
        "driver_version": next((run.driver for run in runs if run.driver), None),
    }


def _settled(test: Diagnostic, run: Run) -> Diagnostic:
    results = _spelt_out(test.results[0], run) + test.results[1:] if test.all_gpus else test.results
    return replace(test, results=[replace(r, status="fail") if any(map(is_grave, r.errors)) else r for r in results])


def _spelt_out(result: Result, run: Run) -> list[Result]:
    """A result for each GPU behind "All". With -i they need not count from 0, so ids in the table come first."""
    everything = [(test, each) for test in run.tests for each in test.results]
    shown = {each.gpu for _, each in everything}
    shown |= {named_gpu(said.text) for test, each in everything if test.all_gpus for said in each.errors + each.info}
    gpus = {gpu for gpu in shown if gpu is not None}
    if all(gpu < run.gpu_count for gpu in gpus) and len(gpus) < run.gpu_count:
        gpus = set(range(run.gpu_count))
    by_gpu: dict[int | None, Result] = {gpu: result_for(result.status, "GPU", gpu) for gpu in sorted(gpus)}
    rest = Result(result.status)
    for message in result.errors:
        by_gpu.get(named_gpu(message.text), rest).errors.append(message)
    for message in result.info:
        by_gpu.get(named_gpu(message.text), rest).info.append(message)
    return [*([rest] if rest.errors or rest.info or not gpus else []), *by_gpu.values()]


def _status(test: Diagnostic) -> Status:
    status = worst(result.status for result in test.results)
    entities = {result.status for result in test.results if result.entity}
    return "skip" if status == "pass" and entities == {"skip"} else status


def _described(run: int, test: Diagnostic) -> dict[str, Any]:
    results = [
        {
            "gpu": result.gpu,
            "entity": result.entity,
            "status": result.status,
            "messages": [message.text for message in result.errors],
            "error_ids": [message.error_id for message in result.errors if message.error_id is not None],
            "info": [message.text for message in result.info],
        }
        for result in test.results
    ]
    return {"name": test.name, "category": test.category, "run": run, "status": _status(test), "results": results}


def _findings(test: Diagnostic) -> Iterator[dict[str, Any]]:
    """One for each error message, and for each failure or warning that nothing else explains."""
    bad = [result for result in test.results if result.status in ("fail", "warn")]
    for result in test.results:
        for message in result.errors:
            gpu = result.gpu if result.entity else named_gpu(message.text)
            yield _finding(test, result, gpu, message, cause_of(message))
    for result in bad:
        if result.entity:  # a message for the whole test speaks for its silent GPUs too
            explained = result.errors or any(other.errors for other in bad if not other.entity)
        else:
            explained = result.errors or any(other.entity for other in bad)
        if not explained:
            on_gpu = result.gpu is not None and result.status == "fail" and not any(other.errors for other in bad)
            cause = cause_without_message(test.name, test.category, on_gpu=on_gpu)
            yield _finding(test, result, result.gpu, Message(""), cause)


def _finding(test: Diagnostic, result: Result, gpu: int | None, message: Message, cause: str) -> dict[str, Any]:
    return {
        "test": test.name,
        "status": result.status,
        "gpu": gpu,
        "entity": result.entity,
        "message": message.text or None,
        "error_id": message.error_id,
        "cause": cause,
    }
