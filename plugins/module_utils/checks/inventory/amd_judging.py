"""Judges the inventory of one node with AMD's GPUs by itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...documents.standards import Cards
from ...errors import ReadinessError, counted, some
from ...logs import probes
from ...logs.addresses import pci_address
from ...logs.amd_smi import AmdGpu, Listing, read_gpus, read_listing
from ...logs.xid import slot
from ...model.assessment import Assessment, Details, InstalledGpu, Symptom, gpu_name
from ..shared.symptoms import LINK, Probed
from . import amd_kernel_log, amd_state
from .judging import inventory_of

_NO_DEVICE = 100  # hipErrorNoDevice
_ACCESS = "Check that the job may open /dev/kfd and /dev/dri, as the groups render and video may."


def assess(job: Probed) -> Assessment:
    cards, (listings, errors) = job.standards.cards, _read_listings(job)
    gpus = [replace(gpu, name=cards.amd_product(gpu.device_id) or gpu.name) for gpu in _believed(read_gpus(listings))]
    logged = amd_kernel_log.assess(job, gpus)
    # A partition is listed as a GPU, and lacks most of a GPU's readings.
    parted = next((gpu.partition for gpu in gpus if gpu.partition not in (None, "SPX")), None)
    symptoms = [*logged.symptoms, *_presence(job, gpus)]
    missing: dict[str, str] = {}  # each reading, and a GPU that lacks it
    for number, gpu in enumerate(gpus):
        card = cards.of(gpu.name)
        due = 0 if parted else min(card.xgmi_links, len(gpus) - 1)
        symptoms += [_symptom(job, number, gpu, remark) for remark in amd_state.remarks(gpu, card, due)]
        missing |= {what: gpu_name(number, gpu.uuid) for what in amd_state.unread(gpu, card, due)}
    unread = [f"{each.what}: {each.why}" for each in job.scan.all(probes.Unread)]
    unread += [f"{what}: amd-smi does not give it" for what in missing]
    if len(gpus) > 1 and not cards.of(gpus[0].name).xgmi_links:
        unread.append("XGMI link state: the catalog does not say how many links these GPUs have")
    installed = [_installed(cards, number, gpu) for number, gpu in enumerate(gpus)]
    driver = next((gpu.driver for gpu in gpus if gpu.driver), None)
    return Assessment(
        symptoms,
        gap=next(_unproven(job, gpus, parted, missing, errors), logged.gap),
        unread=unread,
        model=next((gpu.name for gpu in gpus if gpu.name), ""),
        inventory=inventory_of(job, driver, installed, whole=not _absent(job, gpus)),
    )


def _read_listings(job: Probed) -> tuple[dict[str, Listing], list[str]]:
    """Return the answers by command, and what is wrong with the others."""
    listings, errors = {}, []
    for answer in job.scan.all(probes.AmdSmi):
        try:
            if answer.code != 0:
                raise ReadinessError(f"it fails with {' '.join(answer.text.split())[-200:]!r}")
            listings[answer.command] = read_listing(answer.text)
        except ReadinessError as error:
            errors.append(f"`amd-smi {answer.command}` cannot be read: {error}.")
    return listings, errors


def _believed(gpus: list[AmdGpu]) -> list[AmdGpu]:
    """In a virtual machine amd-smi may show every link of sound GPUs as down, so that is no reading."""
    return gpus if any(gpu.xgmi and gpu.xgmi.up for gpu in gpus) else [replace(gpu, xgmi=None) for gpu in gpus]


def _unproven(
    job: Probed, gpus: Sequence[AmdGpu], parted: str | None, missing: dict[str, str], errors: Sequence[str]
) -> Iterator[str]:
    if not gpus:
        yield errors[0] if errors else "It found no amd-smi. Use an image that has it, or put it in PATH."
    if parted:
        yield f"Its GPUs are split in {parted} mode, so only parts can be checked. Set SPX while certifying."
    if missing:
        advice = errors[0] if errors else "Check the driver, and that amd-smi is of ROCm 6.4 or later."
        yield f"amd-smi gives no {some(missing)} for {next(iter(missing.values()))}. {advice}"
    if not (hip := job.scan.first(probes.Hip)) or hip.code is None:
        yield f"Its log does not show that HIP starts{f' ({hip.message})' if hip else ''}."


def _presence(job: Probed, gpus: Sequence[AmdGpu]) -> Iterator[Symptom]:
    """amd-smi also fails for reasons of its own, so of its failures only a hang counts against the node."""
    node, hip = job.nodes[0], job.scan.first(probes.Hip)
    if hung := next((each for each in job.scan.all(probes.AmdSmi) if each.code is None), None):
        yield Symptom(node, f"`amd-smi {hung.command}` hangs: {hung.text}.", "reboot")
    elif gpus and len(gpus) < job.gpus:
        absent = _absent(job, gpus)
        which = f": the GPU at {some(absent)} is on the PCI bus but not among them" if absent else ""
        details = Details(pci=pci_address(absent[0]), advice=LINK) if len(absent) == 1 else Details()
        message = f"amd-smi lists {counted(len(gpus), 'GPU')}, not {job.gpus}{which}."
        yield Symptom(node, message, "reboot", details=details)
    elif hip and hip.code == _NO_DEVICE:
        yield Symptom(node, f"It was given GPUs, but HIP finds none. {_ACCESS}", "fix configuration")
    elif hip and hip.code:
        yield Symptom(node, f"It was given GPUs, but HIP does not start ({hip.message}).", "reboot")


def _absent(job: Probed, gpus: Sequence[AmdGpu]) -> list[str]:
    seen = {slot(gpu.pci) for gpu in gpus}
    return [each for bus in job.scan.all(probes.Bus) for each in bus.addresses if slot(each) not in seen]


def _symptom(job: Probed, number: int, gpu: AmdGpu, remark: amd_state.Remark) -> Symptom:
    details = Details(gpu.uuid, gpu.serial, gpu.pci, advice=remark.advice)
    message = f"{gpu_name(number, gpu.uuid or gpu.pci)} {remark.predicate}"
    return Symptom(job.nodes[0], message, remark.action, number, details=details)


def _installed(cards: Cards, number: int, gpu: AmdGpu) -> InstalledGpu:
    counters = {
        "correctable ECC errors": gpu.ecc.corrected if gpu.ecc else None,
        "uncorrectable ECC errors": gpu.ecc.uncorrected + gpu.ecc.deferred if gpu.ecc else None,
        "retired pages": gpu.bad_pages.retired if gpu.bad_pages else None,
        "PCIe replays": gpu.pcie_replays,
        "PROCHOT slowdowns": gpu.prochot_count,
    }
    return InstalledGpu(
        index=number,
        uuid=gpu.uuid,
        name=gpu.name,
        vbios=gpu.vbios,
        lanes=gpu.pcie_width,
        counters={name: count for name, count in counters.items() if count is not None},
        pcie_speed=cards.link(gpu.pcie_generation, gpu.pcie_width),
        serial=gpu.serial,
        pci=gpu.pci,
    )
