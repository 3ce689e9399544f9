"""fio on a folder: each node by itself on its own disks, or all nodes together on a shared file system."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

from ...documents.catalog import Entry
from ...model.assessment import Assessment
from ...model.job import Folder
from ...model.plan import Check
from ...model.results import Judgement
from ...search.findings import FABRIC_FAULT, FabricFault
from ..base import Draft, details_of, with_details
from ..ended import Ended
from ..shared.probe_kind import ProbeDetails, ProbeKind
from ..shared.symptoms import Probed
from . import judging
from .settings import StorageSettings


class StorageEntry(Entry):
    shared: bool = False  # all nodes see the same files in the folder


@dataclass(frozen=True)
class StorageDetails:
    clients: int  # that share the stated figures


class Storage(ProbeKind):
    name = "storage"
    entry_model = StorageEntry
    settings_model = StorageSettings
    needs_cuda = shows_nccl = vouches = False
    searched = True
    unit = ""
    limit_advice = "its settings.readBandwidth or settings.writeBandwidth to what healthy storage gives, in GB/s"

    def spans_nodes(self, entry: Entry) -> bool:
        return cast(StorageEntry, entry).shared

    def complete(self, check: Check, draft: Draft) -> Check:
        settings, shared = StorageSettings.model_validate(draft.options.settings), self.spans_nodes(draft.entry)
        folder = Folder(settings.path, settings.claim)
        workload = replace(check.workload, start="each" if shared else "alone", folder=folder, prepare="tools.sh")
        check = with_details(replace(check, workload=workload), StorageDetails(len(draft.nodes) if shared else 1))
        return super().complete(check, draft)

    def assess(self, job: Probed) -> Assessment:
        return judging.assess(job, len(job.nodes) / details_of(job, StorageDetails).clients)

    def judge(self, job: Ended) -> Judgement:
        judgement = super().judge(job)
        found = judgement.assessment
        if not (found and found.slow and judgement.status == "failed" and len(job.nodes) > 1) or job.failure:
            return judgement
        place = StorageSettings.model_validate(details_of(job.check, ProbeDetails).settings).place
        message = f"The file system at {place} is slow for all {len(job.nodes)} nodes. {found.failure}"
        fault = FabricFault("cluster", place, message, tuple(job.nodes))
        return replace(judgement, reason=FABRIC_FAULT, message=message, fabric_faults=[fault])

    def loads_gpus(self, check: Check) -> bool:
        return False


KIND = Storage()
