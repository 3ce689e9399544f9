"""Pre-training with Megatron-LM."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import cast

from ...documents.catalog import Entry
from ...documents.model import Positive
from ...documents.options import CHECKPOINT_OPTIONS, TRAINING_METRICS
from ...model.plan import Check
from ...model.results import Judgement
from ..base import NCCL_OPTIONS, Draft, Kind
from ..ended import Ended
from ..shared.exit_status import judge_by_exit
from ..shared.flags import with_flag
from ..shared.training_steps import with_steps
from .arguments import Megatron

_SOURCE = "https://github.com/NVIDIA/Megatron-LM.git"  # as in catalog/scripts/megatron.sh
_EXIT_FLAG = "--exit-duration-in-mins"
_TRIAL_STEPS = 50


class MegatronEntry(Entry):
    min_gpus: Positive = 1  # in a job


class MegatronTraining(Kind):
    name = "megatron"
    entry_model = MegatronEntry
    entry_fields = ("envOnOneNode",)
    options = (
        *NCCL_OPTIONS,
        *CHECKPOINT_OPTIONS,
        *"maxSteps exitDurationMins startupStallTimeoutSeconds resources sourceRepo enableCheckpoint".split(),
    )
    metrics = TRAINING_METRICS
    start = "each"
    runs_nccl = searched = True

    def fit(self, draft: Draft, nodes: int) -> int:
        return Megatron(draft.options, draft.env).fit(nodes, draft.gpus, cast(MegatronEntry, draft.entry).min_gpus)

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        least, step = cast(MegatronEntry, draft.entry).min_gpus, Megatron(draft.options, draft.env).replica_gpus
        return f"a job needs {least} GPUs or more, in a multiple of {step}, and none such fits {nodes}"

    def complete(self, check: Check, draft: Draft) -> Check:
        model, workload = Megatron(draft.options, draft.env), check.workload
        command = workload.command + Megatron(draft.options, workload.env).arguments()
        mirror = draft.options.source_repo
        env = {**workload.env, "READINESS_SOURCE_REPO": mirror} if mirror else workload.env
        return replace(
            check,
            workload=replace(workload, command=command, env=env, prepare="megatron.sh", source=mirror or _SOURCE),
            training=model.training(draft.catalog),
            node_step=model.replica_gpus // math.gcd(model.replica_gpus, draft.gpus),
        )

    def notes(self, check: Check, draft: Draft) -> list[str]:
        note = (
            f"its nodes clone {_SOURCE}, unless they have /opt/megatron-lm; "
            "without a route there, set certify_source_repo to a mirror"
        )
        return [] if draft.options.source_repo else [note]

    def load_seconds(self, check: Check) -> float | None:
        return (check.training.seconds or math.inf) if check.training and _EXIT_FLAG in check.workload.command else None

    def cut(self, check: Check, seconds: float, speed: float = 0) -> Check:
        minutes = max(1, int(seconds // 60))
        training = check.training and replace(check.training, seconds=60.0 * minutes)
        return replace(with_flag(check, _EXIT_FLAG, minutes), training=training, seconds=60.0 * minutes)

    def short_form(self, check: Check, speed: float) -> Check:
        steps = min((check.training and check.training.steps) or _TRIAL_STEPS, _TRIAL_STEPS)
        training = check.training and replace(check.training, steps=steps)
        return replace(with_flag(check, "--train-iters", steps), training=training, max_restarts=0)

    def judge(self, job: Ended) -> Judgement:
        return with_steps(job, judge_by_exit(job))


KIND = MegatronTraining()
