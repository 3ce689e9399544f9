"""The names and labels of what a run puts in the cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

MANAGED = {"app.kubernetes.io/managed-by": "readiness.gpu"}
RUN_LABEL = "readiness.gpu/run"
RUN_ID_LABEL = "readiness.gpu/run-id"
JOB_LABEL = "readiness.gpu/job"
PULL_LABEL = "readiness.gpu/pull"
JOURNAL_LABEL = "readiness.gpu/journal"


@dataclass(frozen=True, order=True)
class JobKey:
    """Positions in the plan, from 0."""

    check: int
    repeat: int
    group: int
    attempt: int = field(default=0, compare=False)  # a restart is the same job under another name


@dataclass(frozen=True)
class RunIdentity:
    name: str
    namespace: str
    id: str  # new for every fresh run of the name

    @property
    def prefix(self) -> str:
        """Short and starting with a letter, since it begins Service and host names."""
        stem = re.sub(r"^[^a-z]+", "", self.name.replace(".", "-"))[:16].rstrip("-")
        return f"{stem or 'run'}-{self.id}"

    @property
    def labels(self) -> dict[str, str]:
        return MANAGED | {RUN_LABEL: self.name, RUN_ID_LABEL: self.id}

    @property
    def workload_selector(self) -> str:
        return f"{RUN_ID_LABEL}={self.id},!{JOURNAL_LABEL}"

    def secret_names(self, secrets: Iterable[str]) -> list[str]:
        """What pods call their pull secrets. One that is given as NAMESPACE/NAME is the run's own copy."""
        return [f"{self.prefix}-{name.replace('/', '.')}" if "/" in name else name for name in secrets]

    def job_name(self, key: JobKey) -> str:
        attempt = f"-a{key.attempt + 1}" if key.attempt else ""
        return f"{self.prefix}-c{key.check + 1}-r{key.repeat + 1}-g{key.group}{attempt}"
