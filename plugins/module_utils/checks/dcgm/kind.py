"""DCGM's diagnostics, which name their own culprit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from pydantic import Field

from ...documents.catalog import Entry
from ...errors import some
from ...logs.dcgm import DcgmScan
from ...model.plan import Check, Plan
from ...model.results import JobResult, Judgement
from ..base import Draft, Kind, details_of, with_details
from ..ended import Ended
from . import judging
from .judging import DcgmDetails


class DcgmEntry(Entry):
    required_tests: list[str] = Field(default_factory=list)


class Dcgm(Kind):
    name = "dcgmi"
    entry_model = DcgmEntry
    family = "diagnostic"
    needs_cuda = False  # it has one for each driver
    reader = DcgmScan

    def complete(self, check: Check, draft: Draft) -> Check:
        required = cast(DcgmEntry, draft.entry).required_tests
        return with_details(check, DcgmDetails(required, bool(draft.given.dcgm_host)))

    def notes(self, check: Check, draft: Draft) -> list[str]:
        partial = any(node.gpus > draft.gpus for node in draft.nodes)
        return ["a host engine, if one answers, tests them all the same"] if partial else []

    def judge(self, job: Ended) -> Judgement:
        scan = job.first.own or DcgmScan()
        return replace(judging.judge(job.check, job.ending, scan), devices=judging.serial_numbers(scan))

    def compare(self, plan: Plan, results: Sequence[JobResult]) -> list[JobResult]:
        """Jobs on different nodes that report the same GPU reached the same host engine. They neither pass nor fail."""
        seen_from: dict[str, set[str]] = defaultdict(set)
        for result in results:
            for device in result.judgement.devices:
                seen_from[device].update(result.nodes(plan))
        return [_unless_shared(result, seen_from) for result in results]

    def loads_gpus(self, check: Check) -> bool:
        """The first level looks only at the software."""
        return bool(set(details_of(check, DcgmDetails).required_tests) - {"software"})


def _unless_shared(result: JobResult, seen_from: Mapping[str, set[str]]) -> JobResult:
    shared = next((device for device in result.judgement.devices if len(seen_from[device]) > 1), None)
    if not shared:
        return result
    message = (
        f"GPU {shared} was reported from {some(sorted(seen_from[shared]))}, so they reached one host engine. "
        "Set dcgmHost to an address that leads to each node's own."
    )
    return replace(result, judgement=Judgement("unproven", "HostEngineShared", message))


KIND = Dcgm()
