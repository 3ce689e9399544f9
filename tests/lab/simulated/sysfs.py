"""The files under /sys that a pod can read. RDMA devices are shared among network namespaces, as by default."""

from lab.simulated.faults import Planted
from lab.simulated.hardware import NICS
from lab.simulated.nodes import AMDGPU, DRIVER


def files(planted: Planted, node: str) -> dict[str, str]:
    cluster, found = planted.cluster, {}
    dead = {int(fault.value) for fault in planted.on(node, "nic")}
    for nic in range(0 if cluster.network == "socket" else NICS):
        name, layer = (
            (f"rdmap{79 + nic}s0", "Unspecified") if cluster.network == "efa" else (f"mlx5_{nic}", "InfiniBand")
        )
        state, rate = ("1: DOWN", "10 Gb/sec (4X SDR)") if nic in dead else ("4: ACTIVE", "400 Gb/sec (4X NDR)")
        port = f"/sys/class/infiniband/{name}/ports/1"
        found |= {f"{port}/state": state, f"{port}/rate": rate, f"{port}/link_layer": layer}
    return found


def driver(planted: Planted, node: str) -> dict[str, str]:
    if planted.at(node).cluster.model.amd_device:
        return {"/sys/module/amdgpu/version": AMDGPU}
    return {"/sys/module/nvidia/version": next((fault.value for fault in planted.on(node, "driver")), DRIVER)}
