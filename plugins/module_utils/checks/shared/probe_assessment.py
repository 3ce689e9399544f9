"""Judges one job of any probe: what all have in common, around each probe's own judge."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...errors import ReadinessError, some
from ...logs.probes import FORMAT, End, Error, OfGpu, ProbeScan, Start
from ...model.assessment import Assessment, Symptom
from .symptoms import Probed

# These can come by chance too. Any other error may be the echo of a peer's.
_OF_THE_GPU = re.compile(r"unspecified launch failure|illegal instruction|hardware stack error")


def assess_fully(
    judge: Callable[[Probed], Assessment],
    owed: type[OfGpu] | None,
    job: Probed,
    failure: str | None,
    scans: Sequence[ProbeScan],
) -> Assessment:
    """`owed` is the record that every GPU must give, `failure` what the job's ending says, and `scans` all its logs."""
    try:
        return _assess(judge, owed, job, failure, [error for scan in scans for error in scan.all(Error)])
    except (ValueError, ReadinessError) as error:
        return Assessment(failure=failure, gap=f"Its log is in an unknown format: {' '.join(str(error).split())[:200]}")


def _assess(
    judge: Callable[[Probed], Assessment],
    owed: type[OfGpu] | None,
    job: Probed,
    failure: str | None,
    errors: list[Error],
) -> Assessment:
    start = job.scan.first(Start)
    if start and start.format != FORMAT:
        return Assessment(gap=f"Its log has format {start.format}, and this release reads format {FORMAT}.")
    records = job.scan.all(owed) if owed else []
    if part := next((record for record in records if re.search(r"\bMIG\b", record.name)), None):
        return Assessment(gap=f"GPU {part.gpu} of {part.node} is only a MIG slice. Turn MIG off while certifying.")
    found = judge(job)
    met = [_of_error(error, "HIP" if job.on_amd else "CUDA") for error in errors]
    symptoms = [*(symptom for symptom, _ in met if symptom), *found.symptoms]
    leads = [*(lead for _, lead in met if lead), *found.leads]
    done = {(record.node, record.gpu) for record in records}
    if records and len(job.nodes) == 1:
        found = replace(found, model=records[0].name, uuids={record.gpu: record.uuid for record in records})
    missing = [(node, gpu) for node in job.nodes for gpu in range(job.gpus) if owed and (node, gpu) not in done]
    said = f" GPU {errors[0].gpu} of {errors[0].node} met {errors[0].message.rstrip('.')}." if errors else ""
    if failure and done and not errors and len(job.nodes) == 1:
        leads += [Symptom(node, f"GPU {gpu} never finished. {failure}", "reset", gpu) for node, gpu in missing]
    gap = found.gap
    if not start:
        gap = "Its log holds no output of the probe."
    elif not job.scan.first(End) or job.scan.damaged:
        gap = "Its log is cut off or damaged."
    elif missing:
        gap = f"Its log lacks {some(f'GPU {gpu} of {node}' for node, gpu in missing)}."
    failure = found.failure or ((failure or "") + said).strip() or None
    return replace(found, symptoms=symptoms, leads=leads, failure=failure, gap=gap, on_cpu=job.on_cpu)


def _of_error(error: Error, runtime: str) -> tuple[Symptom | None, Symptom | None]:
    """As a symptom, or else as a lead."""
    said = error.message.rstrip(".")
    if not error.working:
        message = f"Its job was given GPU {error.gpu}, but {runtime} cannot open it ({said})."
        return Symptom(error.node, message, "fix configuration", error.gpu), None
    met = Symptom(error.node, f"GPU {error.gpu} met {said}.", "reset", error.gpu)
    return (met, None) if "uncorrectable ECC" in said else (None, met if _OF_THE_GPU.search(said) else None)
