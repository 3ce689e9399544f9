"""What amd-smi and sysfs tell of AMD's GPUs. Needs the standard library alone."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path

import machine
from machine import Answer, read

DRI = Path("/dev/dri")
_ROCM_TOOLS = "/opt/rocm/bin"
_CLASSES = ("0x1200", "0x0380")  # MI300 is a processing accelerator, and MI200 a display controller
_GENERATIONS = {"8.0": "3", "16.0": "4", "32.0": "5", "64.0": "6"}  # by GT/s
# These are nine tenths of amd-smi's JSON, and say nothing of a GPU's health.
_LEFT_OUT = {"usage", "clock", "cache_info", "voltage_curve", "numa", "limit", "cpu_data", "core_data"}


def amd_smi(*arguments: str) -> Answer | None:
    """Return None where there is no amd-smi. Whatever is not one JSON document is passed on as it is."""
    program = shutil.which("amd-smi", path=f"{os.environ.get('PATH', os.defpath)}:{_ROCM_TOOLS}")
    if not program:
        return None
    answer = machine.run(program, *arguments, "--json")
    try:
        kept = json.loads(answer.text, object_hook=lambda own: {k: v for k, v in own.items() if k not in _LEFT_OUT})
    except ValueError:
        return answer
    return Answer(answer.code, json.dumps(kept, separators=(",", ":")))


def on_the_bus() -> list[Path]:
    """Return the GPUs that the kernel knows, whether or not the driver does."""
    devices = sorted(machine.SYS.glob("bus/pci/devices/*"))
    return [each for each in devices if read(each / "vendor") == "0x1002" and read(each / "class").startswith(_CLASSES)]


def uuid_of(device: Path) -> str:
    """This is amd-smi's ASIC serial. HIP's own UUID differs from that under some drivers."""
    unique = read(device / "unique_id")
    return f"GPU-{unique:0>16}" if unique else ""


def name_of(device: Path, name: str) -> str:
    """Where libdrm's table lacks a GPU, HIP gives it no name or a general one, so its PCI ID is added."""
    number = read(device / "device").replace("0x", "")
    return name if re.search(r"MI\d", name) or not number else f"{name} [1002:{number}]".strip()


def query(*fields: str) -> list[list[str]]:
    """Answer in the words of `nvidia-smi --query-gpu`, for the GPUs that this job may open."""
    readings = [_readings(device) for device in on_the_bus() if _is_given(device)]
    return [[own[field] for field in fields] for own in readings]


def _is_given(device: Path) -> bool:
    """sysfs shows every GPU of the host, and a cgroup's refusal shows only when a device is opened."""
    try:
        os.close(os.open(DRI / next(device.glob("drm/renderD*")).name, os.O_RDWR))
    except (OSError, StopIteration):
        return False
    return True


def _readings(device: Path) -> dict[str, str]:
    return {
        "uuid": uuid_of(device),
        "pci.bus_id": device.name,
        "pcie.link.gen.max": _GENERATIONS.get(read(device / "max_link_speed").partition(" ")[0], ""),
        "pcie.link.width.current": read(device / "current_link_width"),
        "power.draw": _watts(device, "power1_input") or _watts(device, "power1_average"),
        "enforced.power.limit": _watts(device, "power1_cap"),
    }


def _watts(device: Path, sensor: str) -> str:
    microwatts = next(map(read, device.glob(f"hwmon/hwmon*/{sensor}")), "")
    return f"{int(microwatts) / 1e6:g} W" if microwatts.isdecimal() and int(microwatts) else ""
