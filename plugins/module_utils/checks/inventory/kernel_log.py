"""Judges the NVIDIA drivers' lines in one node's kernel log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...logs import probes
from ...logs.addresses import pci_address
from ...logs.nvidia_smi import Gpu
from ...logs.xid import Xid, read_errors, read_identities, slot
from ...model.assessment import Assessment, Details, Symptom, gpu_name
from ...units import parse_duration
from ..shared.symptoms import Probed

LONGEST_LINE = 400
HOW_TO_READ = "That takes the capability SYSLOG, or root: set ansible_become for SSH hosts, or certify_sudo on Slurm."


def assess(job: Probed, gpus: Sequence[Gpu]) -> Assessment:
    lines, xids = job.scan.all(probes.KernelLine), job.standards.xids
    found, by_slot = read_errors(each.line for each in lines), {slot(gpu.pci or ""): gpu for gpu in gpus}
    recent = {position for position, each in enumerate(lines) if (each.age or 0) <= parse_duration(xids.recent)}
    symptoms, gaps = [], list(_unread(job))
    identities, log = read_identities([each.line for each in lines]), job.scan.first(probes.KernelLog)
    gaps += [
        f"A line of its kernel log cannot be read: {line[:120]!r}." for at, line in found.cut.items() if at in recent
    ]
    for position, xid in found.xids.items():
        kind, gpu = xids.of(xid.kind, xid.code, xid.message), by_slot.get(xid.pci) if xid.pci else None
        whose = ", which applications cause" if kind.severity == "application" else ""
        when, action = ("", kind.action) if position in recent else (f" over {xids.recent} ago", None)
        message = f"{_sender(xid, gpu)} logged {xid.kind} {xid.code}{when}: {kind.meaning}{whose}."
        # nvidia-smi no longer lists a GPU that has fallen off the bus, but the driver has said which it was.
        (uuid, serial), age = identities.get(xid.pci, ("", "")), lines[position].age
        details = Details(
            uuid=(gpu and gpu.uuid) or uuid,
            serial=(gpu and gpu.serial) or serial,
            pci=pci_address(gpu.pci if gpu else xid.pci),
            switch=xid.kind == "SXid",
            advice=f"Check {kind.check} first." if kind.check else "",
            line=lines[position].line[:LONGEST_LINE],
            logged_at=log.clock - age if log and log.clock and age is not None else None,
        )
        symptoms.append(Symptom(job.nodes[0], message, action, gpu.index if gpu else None, details=details))
        if kind.severity == "unknown" and position in recent:
            gaps.append(f"{message} Look it up in NVIDIA's catalogue, and reboot the node if it is harmless.")
    # The driver logs these for an application's mistakes too, such as running out of memory.
    if others := [line for position, line in found.others.items() if position in recent]:
        symptoms.append(Symptom(job.nodes[0], f"The driver logged errors without a code. The last: {others[-1][:200]}"))
    return Assessment(list(dict.fromkeys(symptoms)), gap=next(iter(gaps), None))


def _sender(xid: Xid, gpu: Gpu | None) -> str:
    if gpu:
        return gpu_name(gpu.index, gpu.uuid)
    return f"The {'NVSwitch' if xid.kind == 'SXid' else 'GPU'} at {xid.pci or 'an unknown address'}"


def _unread(job: Probed) -> Iterator[str]:
    for each in job.scan.all(probes.Unread):
        if each.what == "Xids":
            yield f"Xids would go unseen: {each.why}. {HOW_TO_READ}"
