"""Applies the overrides of a Workflow or WorkloadRun whose conditions hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jsonpatch
import jsonpointer

from .... import cel
from ....documents.model import validate
from ....documents.workflow import Dependency, JobTemplate, Orchestration, Override, When, WorkflowSpec
from ....errors import ReadinessError
from ....model.job import Object
from ..objects.merging import merge, merge_patch


@dataclass(frozen=True)
class Circumstances:
    platform: str
    architecture: str
    fabric: str
    domains: int | None  # None: the groups follow no topology
    config: Object

    def meet(self, when: When) -> bool:
        mode = "simple" if self.domains is None else "topology"
        variables = {
            "platform": self.platform,
            "gpuArchitecture": self.architecture,
            "fabric": self.fabric,
            "workloadKind": "TrainJob",
            "topology": {"mode": mode, "domainCount": self.domains or 0},
            "config": self.config,
        }
        return (
            when.platform.matches(self.platform)
            and when.gpu_architecture.matches(self.architecture)
            and when.fabric.matches(self.fabric)
            and when.workload_kind in ("", "TrainJob")
            and when.topology.mode in (None, mode)
            and when.topology.domain_count.matches(self.domains or 0)
            and _contains(self.config, when.config)
            and (not when.expression or _is_true(when.expression, variables))
        )


@dataclass
class Settled:
    """A Workflow with its overrides applied."""

    job: JobTemplate
    orchestration: Orchestration
    dependencies: dict[tuple[str, str], Object] = field(default_factory=dict)  # by kind and name
    applied: list[str] = field(default_factory=list)

    def add(self, dependencies: Sequence[Dependency], circumstances: Circumstances) -> None:
        for each in dependencies:
            if circumstances.meet(each.when):
                key = each.kind, each.metadata.name
                self.dependencies[key] = merge(self.dependencies.get(key, {}), each.manifest())


def settle(spec: WorkflowSpec, overrides: Sequence[Override], circumstances: Circumstances, source: str) -> Settled:
    settled = Settled(spec.job_template, spec.orchestration)
    settled.add(spec.dependencies, circumstances)
    for index, override in enumerate(overrides):
        path = f"spec.overrides[{index}]"
        if circumstances.meet(override.when):
            settled.job = _patched(settled.job, override, f"{source}: {path}")
            settled.add(override.dependencies, circumstances)
            if changes := override.orchestration:
                given = {name: getattr(changes, name) for name in changes.model_fields_set}
                settled.orchestration = settled.orchestration.model_copy(update=given)
            settled.applied.append(path)
    return settled


def _patched(job: JobTemplate, override: Override, place: str) -> JobTemplate:
    data = merge_patch(job.dumped(), override.job_template or {})
    for index, step in enumerate(override.job_template_patch):
        try:
            data = jsonpatch.apply_patch(data, [step.dumped()])
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError) as error:
            cause = str(error).partition(" not found in ")[0][:120]  # the rest is the whole document
            raise ReadinessError(
                f"{place}.jobTemplatePatch[{index}]: cannot {step.op} {step.path} ({cause}). Correct the path."
            ) from None
    return validate(JobTemplate, data, f"{place}, once applied to jobTemplate")


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(_contains(whole.get(key), value) for key, value in part.items())
    return bool(whole == part)


def _is_true(expression: str, variables: Mapping[str, Any]) -> bool:
    value = cel.evaluate(expression, variables)
    if not isinstance(value, bool):
        raise ReadinessError(f"when.expression '{expression}' does not give true or false.")
    return value
