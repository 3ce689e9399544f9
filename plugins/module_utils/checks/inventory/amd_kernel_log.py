"""Judges the lines of AMD's driver in one node's kernel log."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...logs import probes
from ...logs.amd_smi import AmdGpu
from ...logs.xid import slot
from ...model.assessment import Assessment, Details, Symptom, gpu_name
from ...units import parse_duration
from ..shared.symptoms import Probed
from .kernel_log import HOW_TO_READ, LONGEST_LINE

_SENDER = re.compile(r"amdgpu ([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]):")


def assess(job: Probed, gpus: Sequence[AmdGpu]) -> Assessment:
    log, standards = job.scan.first(probes.KernelLog), job.standards
    if not (log and standards.amdgpu):
        why = next((each.why for each in job.scan.all(probes.Unread) if each.what == "kernel log"), "it was not read")
        return Assessment(gap=f"The driver's errors would go unseen: {why}. {HOW_TO_READ}")
    numbers, symptoms, gaps = {slot(gpu.pci): number for number, gpu in enumerate(gpus)}, [], []
    for each in job.scan.all(probes.KernelLine):
        if not (kind := standards.amdgpu.of(each.line)):
            continue
        pci = sender[1] if (sender := _SENDER.search(each.line)) else ""
        number = numbers.get(slot(pci)) if pci else None
        gpu = None if number is None else gpus[number]
        name = f"The GPU at {pci or 'an unknown address'}" if number is None else gpu_name(number, gpus[number].uuid)
        recent = (each.age or 0) <= parse_duration(standards.xids.recent)
        when = "" if recent else f" over {standards.xids.recent} ago"
        whose = ", which applications cause" if kind.severity == "application" else ""
        message = f"{name} is in the kernel log{when}: {kind.meaning}{whose}."
        details = Details(
            uuid=gpu.uuid if gpu else "",
            serial=gpu.serial if gpu else "",
            pci=pci,
            advice=f"Check {kind.check} first." if kind.check else "",
            line=each.line[:LONGEST_LINE],
            logged_at=log.clock - each.age if log.clock and each.age is not None else None,
        )
        symptoms.append(Symptom(job.nodes[0], message, kind.action if recent else None, number, details=details))
        if kind.severity == "unknown" and recent:
            gaps.append(f"{message} It reads {each.line[:160]!r}. Reboot the node if that is harmless.")
    return Assessment(list(dict.fromkeys(symptoms)), gap=next(iter(gaps), None))
