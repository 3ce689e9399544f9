"""A small GPT trained on every GPU, with a checkpoint."""

from __future__ import annotations

from dataclasses import replace

from ...documents.options import TRAINING_METRICS
from ...logs.probes import Trained
from ...model.assessment import Assessment
from ...model.job import CHECKPOINTS
from ...model.plan import Check, Training
from ..base import NCCL_OPTIONS, Draft
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import Probed
from . import judging

_STALL_MULTIPLIER = 10
_STALL_MARGIN = 60.0  # it reads its first checkpoint back between two steps
_TRIAL_SECONDS = 30


class TinyGpt(ProbeKind):
    name = "tiny_gpt"
    owed = Trained
    spare_seconds = 1800  # over TCP, its least 40 steps take minutes
    options = (
        *NCCL_OPTIONS,
        *"startupStallTimeoutSeconds enableCheckpoint storageSize storageClassName maxRestarts".split(),
    )
    metrics = TRAINING_METRICS
    start = "each"
    runs_nccl = searched = True

    def fit(self, draft: Draft, nodes: int) -> int:
        return nodes  # one GPU can train too

    def complete(self, check: Check, draft: Draft) -> Check:
        training = Training(
            profile=draft.catalog.log_profiles["tiny-gpt"].spec.dumped(),
            stall_multiplier=_STALL_MULTIPLIER,
            startup_timeout=draft.options.startup_stall_timeout_seconds or 600,
            stall_margin=_STALL_MARGIN,
        )
        saving = ["--checkpoints", CHECKPOINTS] if draft.options.enable_checkpoint else []
        workload = replace(check.workload, command=check.workload.command + saving)
        return super().complete(replace(check, workload=workload, training=training), draft)

    def short_form(self, check: Check, speed: float) -> Check:
        return replace(self.cut(check, min(check.seconds or 1, _TRIAL_SECONDS)), max_restarts=0)

    def assess(self, job: Probed) -> Assessment:
        return judging.assess(job)


KIND = TinyGpt()
