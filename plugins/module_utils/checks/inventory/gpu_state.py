"""What nvidia-smi's readings say against one GPU. Idling, a power cap and a narrow link on a small card are normal."""

from __future__ import annotations

from collections.abc import Iterator

from ...documents.standards import Action, Cards
from ...errors import counted
from ...logs.nvidia_smi import Gpu
from ..shared.symptoms import LINK, MEMORY

Remark = tuple[str, str, Action | None]  # its topic, what to say after the GPU's name, and the action if it fails
_BRAKES = {
    "hw_slowdown": "is slowed by its hardware",
    "hw_thermal_slowdown": "is slowed by its hardware because it is too hot",
    "hw_power_brake_slowdown": "is slowed by the power supply's brake",
    "sw_thermal_slowdown": "is slowed by the driver because it is too hot",
}
# The readings on which a GPU's health rests, by the start of their names.
_TOPICS = {
    "ecc": "ecc",
    "fabric": "fabric",
    "pci": "pcie",
    "clocks_event": "throttling",
    "clocks_throttle": "throttling",
}
_TOPICS |= dict.fromkeys(("remapped", "retired", "memory"), "memory")
_TOPICS |= dict.fromkeys(("gpu_recovery", "reset", "name", "uuid", "mig"), "recovery")
_DRIVER_S_LINES = "Check the driver's lines in the kernel log first."
_FABRIC_MANAGER = "Check the fabric manager's log first."
FIRST_CHECKS = {
    "ecc": MEMORY,
    "memory": MEMORY,
    "pcie": LINK,
    "throttling": "Check cooling and power.",
    "fabric": _FABRIC_MANAGER,
    "nvlink": _FABRIC_MANAGER,
    "recovery": _DRIVER_S_LINES,
}


def remarks(gpu: Gpu, cards: Cards) -> list[Remark]:
    if gpu.lost:  # its other readings are then errors too
        return [("recovery", "does not answer the driver.", "reboot")]
    return [*_state(gpu), *_errors(gpu), *_memory(gpu, cards), *_history(gpu, cards), *_links(gpu, cards)]


def unread(gpu: Gpu) -> list[str]:
    readings = {
        "ECC counters": gpu.ecc_uncorrected,
        "row remaps": gpu.repair_pending,
        "PCIe width": gpu.pcie_width,
        "throttle reasons": gpu.throttle_reasons,
    }
    return [name for name, value in readings.items() if value is None]


def _state(gpu: Gpu) -> Iterator[Remark]:
    if gpu.recovery_action not in (None, "None"):
        action: Action = "reboot" if "reboot" in str(gpu.recovery_action).lower() else "reset"
        yield "recovery", f"needs recovery, the driver says: {gpu.recovery_action}.", action
    if brakes := [reason for reason in _BRAKES if reason in (gpu.throttle_reasons or ())]:
        # The driver's own slowdown comes and goes on sound GPUs; the matmul soak shows whether it costs anything.
        hard = [reason for reason in brakes if reason.startswith("hw")]
        yield "throttling", f"{_BRAKES[(hard or brakes)[-1]]}. Check cooling and power.", "replace" if hard else None
    if gpu.mig_enabled:
        yield "mig", "is in MIG mode.", None


def _errors(gpu: Gpu) -> Iterator[Remark]:
    """A sensor that gives no value, such as a fan's, hides no fault that a load would not show."""
    for reading, said in gpu.errors.items():
        topic = next((topic for start, topic in _TOPICS.items() if reading.startswith(start)), None)
        yield topic or "recovery", f"gives '{said[:40]}' for {reading}.", "reset" if topic else None


def _memory(gpu: Gpu, cards: Cards) -> Iterator[Remark]:
    if gpu.beyond_repair:
        yield "memory", "has memory that is beyond repair: a row remap failed, or SRAM errs too often.", "replace"
    elif (gpu.lifetime_sram_uncorrected or 0) > cards.limits.sram_errors:
        yield "ecc", f"has had {gpu.lifetime_sram_uncorrected} uncorrectable SRAM errors in its life.", "replace"
    if gpu.repair_pending:
        yield "memory", "has a row remap or another repair of its memory pending.", "reset"
    if gpu.ecc_uncorrected:
        errors = counted(gpu.ecc_uncorrected, "uncorrectable ECC error")
        yield "ecc", f"has had {errors} since the driver was loaded.", "reset"
    if gpu.ecc_enabled is False and not cards.of(gpu.name).ecc_optional:
        advice = "Turn it on with nvidia-smi -e 1, and reboot."
        yield "ecc", f"has ECC turned off, so memory errors go unnoticed. {advice}", "fix configuration"


def _history(gpu: Gpu, cards: Cards) -> Iterator[Remark]:
    if gpu.lifetime_ecc_uncorrected:
        counts = f"{gpu.lifetime_ecc_uncorrected} uncorrectable and {gpu.lifetime_ecc_corrected or 0} correctable"
        yield "ecc", f"has had {counts} ECC errors in its life.", None
    if gpu.retired_pages:
        yield "memory", f"has retired {counted(gpu.retired_pages, 'page')} of memory.", None
    corrected, uncorrected = gpu.rows_remapped_corrected or 0, gpu.rows_remapped_uncorrected or 0
    if uncorrected or corrected > cards.limits.remapped_rows:
        yield "memory", f"has remapped {counted(corrected + uncorrected, 'row')} of memory.", None


def _links(gpu: Gpu, cards: Cards) -> Iterator[Remark]:
    lanes = cards.of(gpu.name).lanes
    if gpu.pcie_width and gpu.pcie_width < (most := lanes or gpu.pcie_max_width or 0):
        yield "pcie", f"has a PCIe link of {gpu.pcie_width}x, not {most}x.", "reboot" if lanes else None
    if gpu.pcie_replays:
        yield "pcie", f"has replayed {counted(gpu.pcie_replays, 'PCIe packet')}.", None
    if gpu.fabric_state not in (None, "Completed") or gpu.fabric_status not in (None, "Success"):
        state = ", ".join(filter(None, (gpu.fabric_state, gpu.fabric_status)))
        advice = "Check that the fabric manager runs, in the driver's version."
        yield "fabric", f"has not joined the NVLink fabric ({state}). {advice}", "fix configuration"
    elif gpu.fabric_health not in (None, "Healthy"):
        yield "fabric", f"has an NVLink fabric that is not healthy ({gpu.fabric_health}).", "reset"
