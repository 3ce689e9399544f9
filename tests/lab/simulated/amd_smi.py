"""An imitation of amd-smi 26 (ROCm 7) on a board of Instinct GPUs, and of amdgpu's lines in the kernel log."""

import hashlib

from lab.simulated.faults import Planted
from lab.simulated.nodes import AMDGPU

BUSES = (0x05, 0x29, 0x49, 0x65, 0x85, 0xA9, 0xC9, 0xE5)
BLOCKS = ("UMC", "SDMA", "GFX", "MMHUB", "XGMI_WAFL")
BRAKES = ("prochot", "ppt", "socket_thermal", "vr_thermal", "hbm_thermal")
NO_BAD_PAGES = "No bad pages found."


def address(gpu: int) -> str:
    return f"{gpu // len(BUSES):04x}:{BUSES[gpu % len(BUSES)]:02x}:00.0"


def unique_id(planted: Planted, node: str, gpu: int) -> str:
    swapped = _strikes(planted, node, gpu, "swapped-gpu")
    return hashlib.sha256(f"{node}.{gpu}.{swapped}".encode()).hexdigest()[:16]


def answers(planted: Planted, node: str, gpus: int) -> dict[str, object]:
    """Return what each command prints with --json."""
    each = range(gpus)
    modes = {"accelerator_partition": "SPX", "memory_partition": "NPS1", "partition_id": 0}
    return {
        "static": {"gpu_data": [_static(planted, node, gpu) for gpu in each]},
        "partition": {"gpu_data": [{"gpu": gpu, "partition": dict(modes)} for gpu in each]},
        "metric": {"gpu_data": [_metric(planted, node, gpu) for gpu in each]},
        "bad-pages": [{"gpu": gpu} | dict.fromkeys(("retired", "pending", "un_res"), NO_BAD_PAGES) for gpu in each],
        "xgmi": {"link_status": [_links(planted, node, gpu, gpus) for gpu in each]},
    }


def kernel_lines(planted: Planted, node: str) -> list[str]:
    last = planted.cluster.gpus_per_node - 1
    lines = [f"<6>[   21.{gpu:06}] amdgpu {address(gpu)}: amdgpu: MEM ECC is active." for gpu in range(last + 1)]
    if planted.on(node, "ras"):
        said = "{1}socket: 7, die: 0, 2 new uncorrectable hardware errors detected in umc block"
        lines.append(f"<6>[86013.204817] amdgpu {address(last)}: {said}")
    return lines


def _strikes(planted: Planted, node: str, gpu: int, kind: str) -> bool:
    """A node's faults sit in its last GPU."""
    return gpu == planted.cluster.gpus_per_node - 1 and bool(planted.on(node, kind))


def _static(planted: Planted, node: str, gpu: int) -> dict[str, object]:
    model, unique = planted.cluster.model, unique_id(planted, node, gpu)
    return {
        "gpu": gpu,
        "asic": {
            "market_name": model.name,
            "vendor_id": "0x1002",
            "device_id": f"0x{model.amd_device}",
            "asic_serial": f"0x{unique.upper()}",
            "oam_id": gpu,
            "target_graphics_version": model.compute,
        },
        "bus": {
            "bdf": address(gpu),
            "max_pcie_width": 16,
            "max_pcie_speed": {"value": 32, "unit": "GT/s"},
            "pcie_interface_version": "Gen 5",
            "slot_type": "OAM",
        },
        "vbios": {"name": "AMD MI300X_HW_SRIOV_CVS_1VF", "part_number": "113-M3000100-102", "version": "022.040.003"},
        "driver": {"name": "amdgpu", "version": next((fault.value for fault in planted.on(node, "driver")), AMDGPU)},
        "board": {"product_serial": f"6924{int(unique, 16) % 10**8:08}", "product_name": f"{model.name} OAM"},
        "ras": {"bad_page_threshold": "N/A", "ecc_block_state": dict.fromkeys(BLOCKS, "ENABLED")},
    }


def _metric(planted: Planted, node: str, gpu: int) -> dict[str, object]:
    errors, kinds = 2 * _strikes(planted, node, gpu, "ras"), ("correctable", "uncorrectable", "deferred")
    blocks = {block: {f"{kind}_count": 0 for kind in kinds} for block in BLOCKS}
    blocks["UMC"]["uncorrectable_count"] = errors
    throttle = {f"{brake}_accumulated": 91234 * (brake == "ppt") for brake in BRAKES}
    return {
        "gpu": gpu,
        "power": {"socket_power": {"value": 134, "unit": "W"}, "throttle_status": "N/A"},
        "pcie": {"width": 16, "speed": {"value": 32, "unit": "GT/s"}, "replay_count": 0},
        "ecc": {f"total_{kind}_count": blocks["UMC"][f"{kind}_count"] for kind in kinds},
        "ecc_blocks": blocks,
        "xgmi_err": "N/A",
        "throttle": throttle | {f"{brake}_violation_status": "NOT ACTIVE" for brake in BRAKES},
    }


def _links(planted: Planted, node: str, gpu: int, gpus: int) -> dict[str, object]:
    """A broken link joins the first GPU to the last."""
    broken = {0, planted.cluster.gpus_per_node - 1} if planted.on(node, "xgmi") else set()
    cells = ["SELF" if peer == gpu else "D" if {gpu, peer} == broken else "U" for peer in range(gpus)]
    return {"gpu": gpu, "bdf": address(gpu), "link_status": cells}
