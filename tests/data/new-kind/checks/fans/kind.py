"""A kind that the collection does not have."""

import re
from dataclasses import dataclass, field, replace

from ansible_collections.readiness.gpu.plugins.module_utils.checks.base import Kind
from ansible_collections.readiness.gpu.plugins.module_utils.documents.catalog import Entry
from ansible_collections.readiness.gpu.plugins.module_utils.limits.thresholds import judged, measure
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Judgement


class FansEntry(Entry):
    least_rpm: int


@dataclass
class FanSpeeds:
    rpm: list[int] = field(default_factory=list)

    def feed(self, line):
        self.rpm += [int(found) for found in re.findall(r"^rpm (\d+)", line)]


class Fans(Kind):
    name = "fans"
    entry_model = FansEntry
    reader = FanSpeeds

    def complete(self, check, draft):
        return replace(check, thresholds={"fanRpm": f"value >= {draft.entry.least_rpm}"})

    def judge(self, job):
        if job.failure or not job.first.own.rpm:
            return Judgement("unproven", "NotMeasured", job.failure or "It printed no speed.")
        return judged([measure(job.check, "fanRpm", min(job.first.own.rpm), "rpm")])


KIND = Fans()
