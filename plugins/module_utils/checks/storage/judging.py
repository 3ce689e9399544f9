"""Judges fio's phases. A client is slow only if it lags with the file system to itself, beside one that does not."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import NonNegativeInt

from ...errors import some
from ...limits.peers import floor_among
from ...logs.probes import Record
from ...model.assessment import Assessment, Details, Symptom
from ...model.measurement import Measurement
from ..shared.symptoms import Probed
from .settings import StorageSettings

_CLIENT_ADVICE = "Check its mount options, its storage client and its link to the storage network first."
_VERIFY_FAILED = 84  # Linux's EILSEQ, by which fio reports wrong data
_NOT_THE_HARDWARE = {
    errno.ENOSPC: "Free some space, or lower fileSize.",
    122: "Raise the quota, or lower fileSize.",  # Linux's EDQUOT
    errno.EACCES: "Let the job's user write there.",
    errno.EINVAL: "The file system must support direct I/O.",
}


@dataclass(frozen=True)
class Phase:
    name: str
    metric: str
    setting: str  # that states its healthy figure
    unit: str = "GB/s"


PHASES = (
    Phase("sequentialRead", "sequentialReadGBps", "readBandwidth"),
    Phase("randomRead", "randomReadIOPS", "readIops", "IOPS"),
    Phase("sequentialWrite", "sequentialWriteGBps", "writeBandwidth"),
    Phase("randomWrite", "randomWriteIOPS", "writeIops", "IOPS"),
    Phase("checkpoint", "checkpointGBps", "checkpointBandwidth"),
)


class View(Record):
    kind = "folder"
    node: str
    error: str  # why it could not make its own folder
    sees: int  # of the nodes' folders


class Side(Record):
    bytes: NonNegativeInt = 0
    ios: NonNegativeInt = 0
    ms: NonNegativeInt = 0


class Run(Record):
    kind = "fio"
    node: str
    phase: str
    alone: bool
    code: int
    said: str
    errno: int | None = None  # None: fio printed nothing that could be read
    read: Side = Side()
    write: Side = Side()

    def side(self, phase: Phase) -> Side:
        return self.read if phase.name.endswith("Read") else self.write

    def speed(self, phase: Phase) -> float:
        return _rate(phase, [self.side(phase)])


def _rate(phase: Phase, sides: Sequence[Side]) -> float:
    """Of clients that began together, until the last of them is done."""
    done = sum(side.ios if phase.unit == "IOPS" else side.bytes / 1e9 for side in sides)
    return float(f"{done / max(1, *(side.ms for side in sides)) * 1000:.4g}")


def assess(job: Probed, fleet_share: float) -> Assessment:
    """`fleet_share` is the part of the stated figures that this job's nodes should get."""
    settings, runs = StorageSettings.model_validate(job.settings), job.scan.all(Run)
    if stopped := _assess_views(job, settings) or _assess_errors(settings, runs):
        return stopped
    if gap := _find_gap(job, runs):
        return Assessment(gap=gap)
    found = Assessment()
    for phase in PHASES:
        together = [run for run in runs if run.phase == phase.name and not run.alone]
        alone = [run for run in runs if run.phase == phase.name and run.alone]
        named = {symptom.node for symptom in found.symptoms}
        slow = [each for each in _find_slow_clients(job, settings, phase, alone) if each.node not in named]
        found.symptoms.extend(slow)
        found.measurements.extend(replace(held, node=each.node) for each in slow if (held := each.details.measurement))
        found.measurements.append(_measure_total(job, settings, phase, together, fleet_share))
        found.measurements.extend(_measure_clients(phase, together) if len(job.nodes) > 1 else [])
        found = replace(found, gap=found.gap or _find_untried(job, phase, together, alone))
    if found.symptoms:  # a slow client drags the totals down, so they say nothing of the file system
        return replace(found, measurements=[each for each in found.measurements if each.node])
    missed = [
        f"{each.metric} is {each.value:g}, which fails '{each.limit}' ({each.basis})."
        for each in found.measurements
        if each.passed is False
    ]
    return replace(found, failure=" ".join(missed) or None, slow=bool(missed))


def _assess_views(job: Probed, settings: StorageSettings) -> Assessment | None:
    """A mount point with nothing mounted on it is a local folder, which may well be faster."""
    views = job.scan.all(View)
    apart = [view for view in views if 2 * view.sees <= len(job.nodes)]
    if all(view.sees == len(job.nodes) for view in views):
        return None
    if 0 < len(apart) < len(views):
        says = f"It does not share {settings.place} with the other nodes"
        return Assessment(
            [
                Symptom(view.node, f"{says} ({view.error or 'it sees other files'}). Mount it.", "fix configuration")
                for view in apart
            ]
        )
    if refused := next((view for view in views if view.error), None):
        return Assessment(gap=f"{refused.node} cannot make a folder in {settings.place}: {refused.error}.")
    return Assessment(gap=f"The nodes do not see each other's files in {settings.place}. Give a shared folder.")


def _assess_errors(settings: StorageSettings, runs: Sequence[Run]) -> Assessment | None:
    failed = [run for run in runs if run.code or run.errno != 0]
    if wrong := [run for run in failed if run.errno == _VERIFY_FAILED]:
        says = f"read back other data than it wrote to {settings.place}: {wrong[0].said}"
        return Assessment(failure=f"{some([run.node for run in wrong])} {says}", corrupt=True)
    if not failed:
        return None
    run = min(failed, key=lambda each: not each.errno or each.errno in _NOT_THE_HARDWARE)
    message = f"fio failed on {run.node} in the phase {run.phase}: {run.said or f'exit code {run.code}'}"
    if run.errno and run.errno not in _NOT_THE_HARDWARE:
        return Assessment(failure=message)
    return Assessment(gap=f"{message.rstrip('.')}. {_NOT_THE_HARDWARE.get(run.errno or 0, '')}".strip())


def _find_gap(job: Probed, runs: Sequence[Run]) -> str | None:
    done = {(run.phase, run.node) for run in runs if not run.alone and _did_work(run)}
    names = ["verify", *(phase.name for phase in PHASES)]
    missing = [f"{name} on {node}" for name in names for node in job.nodes if (name, node) not in done]
    return f"Its log lacks {some(missing)}." if missing else None


def _did_work(run: Run) -> bool:
    return run.read.bytes == run.write.bytes > 0 if run.phase == "verify" else bool(run.read.bytes or run.write.bytes)


def _gap_among_clients(job: Probed) -> float:
    return max(job.limits.peer_gap, job.limits.storage_gap)


def _find_slow_clients(job: Probed, settings: StorageSettings, phase: Phase, alone: list[Run]) -> Iterator[Symptom]:
    """A node must have lagged among the others to be in `alone`, except for the last, which was the fastest."""
    for run in alone[:-1]:
        best, speed = alone[-1].speed(phase), run.speed(phase)
        if speed < (floor := float(f"{best * (1 - _gap_among_clients(job)):.4g}")):
            basis = f"{1 - _gap_among_clients(job):.0%} of what {alone[-1].node} reached, each by itself"
            held = Measurement(phase.metric, speed, phase.unit, f"value >= {floor:g}", False, "expected", basis=basis)
            message = (
                f"It is a slow client of {settings.place}: with the file system to itself, its {phase.metric} is "
                f"{speed:g}, where {alone[-1].node} reaches {best:g}. {_CLIENT_ADVICE}"
            )
            details = Details(advice=_CLIENT_ADVICE, measurement=held, healthy=best)
            yield Symptom(run.node, message, "fix configuration", details=details)


def _find_untried(job: Probed, phase: Phase, together: list[Run], alone: list[Run]) -> str | None:
    """Only the slowest few are tried by themselves. If those were sound, the others' lag is contention too."""
    floor = floor_among([run.speed(phase) for run in together], _gap_among_clients(job), 0)
    lagging = [run.node for run in together if run.speed(phase) < floor]
    if lagging and not alone:
        return f"{some(lagging)} lagged in {phase.name}, and its log lacks the runs that would tell why."
    return None


def _measure_total(job: Probed, settings: StorageSettings, phase: Phase, runs: list[Run], part: float) -> Measurement:
    value, share = _rate(phase, [run.side(phase) for run in runs]), job.standards.stated.share
    total = Measurement(phase.metric, value, phase.unit, None, None, better="higher")
    if not (stated := settings.model_dump(by_alias=True)[phase.setting]):
        return total
    floor = float(f"{stated * part * share:.4g}")
    basis = f"{share:.0%} of the {stated:g} in settings.{phase.setting}"
    basis += "" if part == 1 else f", for {part:.0%} of the nodes"
    return replace(total, limit=f"value >= {floor:g}", passed=value >= floor, origin="expected", basis=basis)


def _measure_clients(phase: Phase, runs: list[Run]) -> list[Measurement]:
    """A node's share depends on the others', so it is only reported."""
    return [
        Measurement(f"{phase.metric}PerNode", run.speed(phase), phase.unit, None, None, node=run.node) for run in runs
    ]
