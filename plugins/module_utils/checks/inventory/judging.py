"""Judges one node's inventory by itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...errors import ReadinessError, counted, some
from ...logs import probes
from ...logs.addresses import guid, pci_address
from ...logs.nvidia_smi import Gpu, read_element, with_lost_gpus
from ...logs.nvlink import Links, read_links
from ...logs.xid import slot
from ...model.assessment import Assessment, Details, InstalledGpu, InstalledPort, Inventory, Symptom, gpu_name
from ..shared.symptoms import LINK, Probed
from . import gpu_state, kernel_log

_CUDA_ADVICE = {
    None: "Check the driver's libraries, and in a container that the NVIDIA container runtime is in use.",
    802: "Check that the fabric manager runs, in the driver's version.",
    803: "Check that the driver's libraries and its kernel module have the same version.",
}


def assess(job: Probed) -> Assessment:
    scan, (gpus, links, gaps) = job.scan, _read_gpus(job)
    symptoms = [
        _symptom(job, gpu, remark)
        for gpu in gpus
        for remark in [*gpu_state.remarks(gpu, job.standards.cards), *_nvlinks(job, gpu, gpus, links)]
    ]
    logged = kernel_log.assess(job, gpus)
    symptoms = [*logged.symptoms, *([] if job.on_cpu else _presence(job, gpus)), *symptoms]
    unread = [f"{each.what}: {each.why}" for each in scan.all(probes.Unread)]
    silent = {name for gpu in gpus for name in gpu_state.unread(gpu)}
    silent |= {"NVLink state" for gpu in gpus if job.standards.cards.of(gpu.name).nvlinks and gpu.uuid not in links}
    unread += [f"{name}: nvidia-smi does not give it" for name in sorted(silent)]
    listed, answering = scan.first(probes.GpuXml), [gpu for gpu in gpus if not gpu.lost]
    installed = [_installed(job, gpu, links.get(gpu.uuid or "")) for gpu in answering]
    inventory = inventory_of(job, listed.driver if listed else None, installed, whole=not _absent(job, answering))
    gap = None if job.on_cpu else next(filter(None, [*gaps, *_unproven(job, gpus, links), logged.gap]), None)
    model = next((gpu.name for gpu in gpus if gpu.name), "")
    return Assessment(symptoms, gap=gap, unread=unread, model=model, inventory=inventory)


def inventory_of(job: Probed, driver: str | None, gpus: list[InstalledGpu], *, whole: bool) -> Inventory:
    """Add what does not depend on who made the GPUs. `whole` is that none on the PCI bus is missing from them."""
    scan, log = job.scan, job.scan.first(probes.KernelLog)
    return Inventory(
        driver=driver,
        gpus=gpus,
        ports=[_port(port) for port in scan.all(probes.Port)],
        ethernet_gbps=max((each.gbps for each in scan.all(probes.Ethernet)), default=0),
        log_span=(log.since, log.until) if log and log.since is not None else None,
        whole=bool(scan.first(probes.Bus)) and whole,
    )


def _symptom(job: Probed, gpu: Gpu, remark: gpu_state.Remark) -> Symptom:
    topic, predicate, action = remark
    # A fault of configuration says itself what to put right.
    advice = "" if action == "fix configuration" else gpu_state.FIRST_CHECKS.get(topic, "")
    details = Details(gpu.uuid or "", gpu.serial or "", pci_address(gpu.pci), advice=advice)
    message = f"{gpu_name(gpu.index, gpu.uuid or gpu.pci)} {predicate}"
    return Symptom(job.nodes[0], message, action, gpu.index, details=details)


def _port(port: probes.Port) -> InstalledPort:
    as_read = port.model_dump(exclude={"guid", "device"})
    return InstalledPort(**as_read, guid=guid(port.guid), pci=pci_address(port.device))


def _absent(job: Probed, gpus: Sequence[Gpu]) -> list[str]:
    """The addresses of the GPUs on the PCI bus that are not among these."""
    seen = {slot(gpu.pci or "") for gpu in gpus}
    return [each for bus in job.scan.all(probes.Bus) for each in bus.addresses if slot(each) not in seen]


def _read_gpus(job: Probed) -> tuple[list[Gpu], dict[str, Links], list[str]]:
    """The GPUs, their NVLinks, and why these may not be all. What was understood still counts against the node."""
    gpus = [read_element(each.gpu, each.xml) for each in job.scan.all(probes.GpuXml)]
    try:
        gpus = with_lost_gpus(gpus, "\n".join(each.text for each in job.scan.all(probes.SmiRemarks)))
        return gpus, read_links("\n".join(each.text for each in job.scan.all(probes.NvlinkStatus))), []
    except ReadinessError as error:
        return gpus, {}, [str(error)]


def _unproven(job: Probed, gpus: Sequence[Gpu], links: dict[str, Links]) -> Iterator[str]:
    if not gpus:
        yield "It found no nvidia-smi. Check PATH, or in a container NVIDIA_DRIVER_CAPABILITIES for 'utility'."
    if not job.scan.first(probes.Cuda):
        yield "Its log does not show that CUDA starts."
    for gpu in gpus:
        name, card = gpu_name(gpu.index, gpu.uuid), job.standards.cards.of(gpu.name)
        if gpu.mig_enabled:
            yield f"{name} is in MIG mode, so only a part of it can be checked. Turn MIG off while certifying."
        if gpu.ecc_enabled and gpu.ecc_uncorrected is None:
            yield f"nvidia-smi gives no ECC counters for {name}. Check the driver."
        if card.nvlinks and not card.bridged and len(gpus) > 1 and gpu.uuid not in links:
            yield f"nvidia-smi gives no state for the NVLinks of {name}. Check the driver."


def _installed(job: Probed, gpu: Gpu, links: Links | None) -> InstalledGpu:
    counters = {
        "correctable ECC errors": gpu.ecc_corrected,
        "uncorrectable ECC errors": gpu.lifetime_ecc_uncorrected,
        "remapped rows": gpu.rows_remapped_uncorrected,
        "PCIe replays": gpu.pcie_replays,
        "microseconds of hardware slowdown": gpu.slowed_microseconds,
    }
    known = {name: count for name, count in counters.items() if count is not None}
    cards = job.standards.cards
    return InstalledGpu(
        index=gpu.index,
        uuid=gpu.uuid or "",
        name=gpu.name or "",
        vbios=gpu.vbios or "",
        lanes=gpu.pcie_width,
        nvlinks=links.active if links and not gpu.mig_enabled else None,
        counters=known,
        nvlink_speed=links.speed if links and not cards.of(gpu.name).bridged else 0.0,
        pcie_speed=cards.link(gpu.pcie_generation, gpu.pcie_width),
        serial=gpu.serial or "",
        pci=pci_address(gpu.pci),
    )


def _presence(job: Probed, gpus: Sequence[Gpu]) -> Iterator[Symptom]:
    node, cuda = job.nodes[0], job.scan.first(probes.Cuda)
    if error := job.scan.first(probes.DriverError):
        mismatch = "mismatch" in error.message  # a new driver awaits a reboot
        lost = mismatch or any(words in error.message for words in ("device handle", "no answer", "No devices"))
        yield Symptom(
            node, f"nvidia-smi fails: {error.message.rstrip('.')}.", "reboot" if lost else "fix configuration"
        )
    elif gpus and len(gpus) < job.gpus:
        absent = _absent(job, gpus)
        which = f": the GPU at {some(absent)} is on the PCI bus but not among them" if absent else ""
        details = Details(pci=pci_address(absent[0]), advice=LINK) if len(absent) == 1 else Details()
        message = f"nvidia-smi lists {counted(len(gpus), 'GPU')}, not {job.gpus}{which}."
        yield Symptom(node, message, "reboot", details=details)
    elif cuda and cuda.code != 0:
        message = f"It was given GPUs, but CUDA does not start ({cuda.message}). {_CUDA_ADVICE.get(cuda.code, '')}"
        yield Symptom(node, message.strip(), "fix configuration" if cuda.code in _CUDA_ADVICE else "reboot")


def _nvlinks(job: Probed, gpu: Gpu, gpus: Sequence[Gpu], links: dict[str, Links]) -> Iterator[gpu_state.Remark]:
    card, own = job.standards.cards.of(gpu.name), links.get(gpu.uuid or "")
    most = max((each.active for each in links.values()), default=0)
    if not own or gpu.mig_enabled:  # MIG turns the links off
        return
    # A card may lack its optional bridge, and a virtual machine with one GPU of a board has nothing to link to.
    due = card.nvlinks if card.nvlinks and (most or not (card.bridged or len(gpus) == 1)) else most
    if own.active < due:
        yield "nvlink", f"has {own.active} of {due} NVLinks up.", "reset"
