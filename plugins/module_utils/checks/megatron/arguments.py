"""The parts of a Megatron-LM job that follow from the options and the nodes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...documents.catalog import Catalog
from ...documents.options import Options
from ...errors import ReadinessError
from ...model.job import CHECKPOINTS, JOB_GPUS
from ...model.plan import Training

_ENDLESS = 1_000_000  # steps
_STALL_MULTIPLIER = 3
_STALL_MARGIN = 20.0


@dataclass(frozen=True)
class Megatron:
    options: Options
    env: Mapping[str, str]  # holds the knobs that NVCRE's script reads

    def fit(self, nodes: int, gpus: int, min_gpus: int) -> int:
        """The largest job, of at most so many nodes, that the model's parallelism divides."""
        sizes = range(nodes, 0, -1)
        return next((size for size in sizes if size * gpus >= min_gpus and size * gpus % self.replica_gpus == 0), 0)

    @property
    def replica_gpus(self) -> int:
        return self._knob("TENSOR_PARALLELISM", 1) * self._knob("PIPELINE_PARALLELISM", 1)

    def arguments(self) -> list[str]:
        micro, length = self._knob("MICRO_BATCH_SIZE", 1), self._knob("SEQ_LENGTH", 8192)
        flags = {
            "tensor-model-parallel-size": self._knob("TENSOR_PARALLELISM", 1),
            "pipeline-model-parallel-size": self._knob("PIPELINE_PARALLELISM", 1),
            "micro-batch-size": micro,
            # Megatron's own default, one micro batch for each replica, suits any other micro batch.
            "global-batch-size": self._knob("GLOBAL_BATCH_SIZE", 0) or (JOB_GPUS if micro == 1 else None),
            "seq-length": length,
            "max-position-embeddings": length,
            "attention-backend": self.env.get("ATTENTION_BACKEND") or "flash",
            "train-iters": self._steps,
            "eval-interval": self._steps,
            "log-interval": 1 if self._steps <= 500 else 10,
            "exit-duration-in-mins": self.options.exit_duration_mins,
        } | self._saving()
        words = [word for flag, value in flags.items() if value is not None for word in (f"--{flag}", str(value))]
        return words + self.env.get("RECOMPUTE_ARGS", "").split()

    def training(self, catalog: Catalog) -> Training:
        options = self.options
        return Training(
            profile=catalog.log_profiles["megatron-training"].spec.dumped(),
            stall_multiplier=_STALL_MULTIPLIER,
            startup_timeout=options.startup_stall_timeout_seconds or 1200,
            stall_margin=_STALL_MARGIN,
            steps=self._steps if self._steps <= 500 else self._steps // 10 * 10,
            seconds=options.exit_duration_mins and 60.0 * options.exit_duration_mins,
        )

    @property
    def _steps(self) -> int:
        steps = self.options.max_steps
        if steps == 0:
            raise ReadinessError(
                "maxSteps is 0, which trains nothing. Give a count, or -1 to run for exitDurationMins."
            )
        return steps if steps and steps > 0 else _ENDLESS

    def _saving(self) -> dict[str, object]:
        options = self.options
        if not options.enable_checkpoint:
            return {}
        if options.save_top_k not in (None, 1):
            raise ReadinessError("saveTopK: Megatron-LM keeps the latest checkpoint alone. Use saveRetainInterval.")
        # Often enough for a short run to save on its way.
        interval = options.save_interval or math.gcd(options.save_retain_interval or 0, min(250, self._steps // 5 or 1))
        retained = options.save_retain_interval or math.ceil(1000 / interval) * interval
        if retained % interval:
            raise ReadinessError(f"saveRetainInterval ({retained}) must be a multiple of saveInterval ({interval}).")
        return {"save": CHECKPOINTS, "load": CHECKPOINTS, "save-interval": interval, "save-retain-interval": retained}

    def _knob(self, name: str, usual: int) -> int:
        value = self.env.get(name)
        if value and (not value.isdecimal() or len(value) > 9 or not int(value)):
            raise ReadinessError(f"env: {name} should be a count above zero, not '{value}'.")
        return int(value) if value else usual
