"""Tells DCGM's advice from its failures. Its JSON prints a warning as Fail, for every GPU of the test."""

from __future__ import annotations

from dataclasses import replace

from .dcgm_results import Diagnostic, Message, Run

# Graphics processes, a variable that slows CUDA, and persistence mode being off. The other tests run all the same.
_ADVICE_IDS = (25, 28, 29)


def without_advice(runs: list[Run]) -> tuple[list[Run], list[str]]:
    """The runs as they would be had DCGM given no advice, and that advice."""
    advice = [message.text for run in runs for test in run.tests if _only_advises(test) for message in _errors(test)]
    return [replace(run, tests=[_passed(t) if _only_advises(t) else t for t in run.tests]) for run in runs], advice


def _errors(test: Diagnostic) -> list[Message]:
    return [message for result in test.results for message in result.errors]


def _only_advises(test: Diagnostic) -> bool:
    errors = _errors(test)
    return test.category == "Deployment" and bool(errors) and all(each.error_id in _ADVICE_IDS for each in errors)


def _passed(test: Diagnostic) -> Diagnostic:
    results = [
        replace(each, status="pass" if each.status in ("fail", "warn") else each.status, errors=[])
        for each in test.results
    ]
    return replace(test, results=results)
