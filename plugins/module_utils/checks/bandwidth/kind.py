"""Judges each GPU's memory and its link to the host."""

from __future__ import annotations

from ...documents.standards import Action, Limits
from ...errors import counted
from ...logs.probes import Memory
from ...model.assessment import Assessment, gpu_name
from ..shared.probe_comparison import Assessed, find_slow_gpus
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import LINK, MEMORY, Probed, against_peak, against_stated, of_gpu, shortfall

WITHIN, TO_DEVICE, TO_HOST = "deviceMemoryGBps", "hostToDeviceGBps", "deviceToHostGBps"
_PCIE = (
    "Check its PCIe link, riser and slot, and the host's IOMMU settings. "
    "If the host is slower than the GPU's link by design, set certify_expect.host_bandwidth."
)
_PAGES = "Check its bad pages and ECC counters first."
# The probe takes that share of the free memory. CUDA, the driver and its own buffers need the bytes.
_CHECKED_SHARE, _WORKING_BYTES = 0.9, 9 << 30
# For a GPU that is too slow: what it does at that speed, the advice, and the action.
SLOW: dict[str, tuple[str, str, Action]] = {
    WITHIN: ("copies within its memory at", "Check its memory clock first.", "replace"),
    TO_DEVICE: ("takes data from the host at", _PCIE, "reboot"),
    TO_HOST: ("sends data to the host at", _PCIE, "reboot"),
}


def _assess(job: Probed) -> Assessment:
    cards, records = job.standards.cards, sorted(job.scan.all(Memory), key=lambda each: each.gpu)
    symptoms, measurements, stated = [], [], job.standards.stated
    for record in records:
        if record.wrong:
            words = f"{counted(record.wrong, 'word')} wrong from {record.checked / 2**30:.3g} GiB of its memory"
            symptoms.append(of_gpu(record, f"read back {words}.", "replace", _PAGES if job.on_amd else MEMORY))
        if record.garbled:
            words = counted(record.garbled, "word")
            symptoms.append(of_gpu(record, f"garbled {words} on the way from the host and back.", "replace", LINK))
        link, card = cards.link(record.generation, record.width), cards.of(record.name)
        own = [
            against_peak(
                record, WITHIN, record.within, "GB/s", card.memory, card.memory_share or job.limits.memory_share
            ),
            against_peak(record, TO_DEVICE, record.to_device, "GB/s", link, job.limits.host_share),
            against_peak(record, TO_HOST, record.to_host, "GB/s", link, job.limits.host_share),
        ]
        own[1:] = [against_stated(each, stated.host_bandwidth, stated.share) for each in own[1:]]
        for slow in (each for each in own if each.passed is False):
            does, advice, action = SLOW[slow.metric]
            symptoms.append(of_gpu(record, f"{does} {shortfall(slow)}.", action, advice, slow))
        measurements += own
    return Assessment(symptoms, gap=next(filter(None, map(_unchecked, records)), None), measurements=measurements)


def _unchecked(record: Memory) -> str | None:
    if record.checked >= _CHECKED_SHARE * record.installed - _WORKING_BYTES:
        return None
    sizes = f"{record.checked / 2**30:.0f} of its {record.installed / 2**30:.0f} GiB"
    return f"{gpu_name(record.gpu, record.uuid)} had only {sizes} checked. Stop the process that holds the rest."


class MemoryBandwidth(ProbeKind):
    name = "bandwidth"
    owed = Memory
    searched = True
    limit_advice = "certify_expect.host_bandwidth to what a healthy GPU copies from its host, in GB/s"

    def assess(self, job: Probed) -> Assessment:
        return _assess(job)

    def hold_against_peers(self, jobs: Assessed, limits: Limits) -> list[Assessment]:
        gaps = dict.fromkeys((TO_DEVICE, TO_HOST), max(limits.peer_gap, limits.host_gap))
        return find_slow_gpus(jobs, SLOW, gaps | {WITHIN: limits.peer_gap})


KIND = MemoryBandwidth()
