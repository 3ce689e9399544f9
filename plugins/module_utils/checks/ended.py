"""A job that has ended, with what its logs showed. Every tool's judge starts from this."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..documents.catalog import Signature
from ..errors import some
from ..limits.transport import Traffic
from ..logs.scans import Scans
from ..logs.training_records import Attempt
from ..model.plan import Check
from ..model.results import Ending, Judgement
from ..units import format_duration


@dataclass(frozen=True)
class Ended:
    check: Check
    nodes: Sequence[str]
    ending: Ending
    logs: Mapping[int, Scans]  # by the task's index
    attempts: Sequence[Attempt] = ()  # of training, since its last fresh start
    racks: int = 0  # that it spans; 0 if they are not known
    addresses: Mapping[str, str] = field(default_factory=dict)  # of its tasks, each with its node
    signatures: Sequence[Signature] = ()  # of set-up faults

    def named(self, address: str) -> str:
        return f"{self.addresses[address]} ({address})" if address in self.addresses else address

    @cached_property
    def first(self) -> Scans:
        return self.logs.get(0) or Scans()

    @property
    def failure(self) -> str | None:
        """What the way it ended says against it."""
        ending = self.ending
        if ending.kind == "timeout":
            return f"It did not finish within timeoutPerJob ({format_duration(self.check.timeout)})."
        return ending.message or (f"It exited with code {ending.exit_code}." if ending.exit_code else None)

    @property
    def transports(self) -> list[str]:
        """NCCL names one also when it uses none."""
        if not self.check.crosses_network(len(self.nodes)):
            return []
        return sorted({name for log in self.logs.values() for name in log.nccl.transports + log.bandwidth.transports})

    @property
    def wrong_network(self) -> str | None:
        return self._traffic.fault() if self._traffic else None

    @property
    def unproven_network(self) -> str | None:
        return self._traffic.doubt() if self._traffic else None

    def setup_fault(self, errors: Iterable[str] = ()) -> Judgement | None:
        """`errors` are messages that only the kind's own reader has kept."""
        lines = [line for log in self.logs.values() for line in (*log.nccl.warnings, *log.nccl.failures, *log.tail)]
        # torchrun's account of its ranks can push the error itself out of the log's tail.
        lines += [log.first_error for log in self.logs.values()]
        lines += errors
        for signature in self.signatures:
            if line := next((line for line in lines if re.search(signature.pattern, line)), None):
                message = f"The test could not run on {some(self.nodes)}: {signature.cause} ({line.strip()})."
                return Judgement("setup", "SetupFailed", f"{message} {signature.fix}")
        return None

    @property
    def _traffic(self) -> Traffic | None:
        if not self.check.crosses_network(len(self.nodes)):
            return None
        return Traffic(self.check.workload, self.check.fabric, self.transports, self.first.nccl.link_layers)
