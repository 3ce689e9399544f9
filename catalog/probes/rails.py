"""Which NIC of each node belongs to which rail, and which GPU is nearest to it. Needs no PyTorch."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

import machine
import vendors

VERBS = Path("/dev/infiniband")


@dataclass(frozen=True)
class End:
    """One node's end of a rail."""

    nic: str | None  # None: whichever NCCL takes for the GPU
    gpu: int
    gbps: float = 0
    state: str = "ACTIVE"


def _allowed(port: machine.Port) -> bool:
    """By NCCL_IB_HCA: a list of prefixes, which ^ negates and = makes exact."""
    setting = os.environ.get("NCCL_IB_HCA", "")
    wanted = [word.split(":") for word in setting.lstrip("^=").split(",") if word]
    listed = any(
        (port.device == name if "=" in setting[:2] else port.device.startswith(name))
        and rest[:1] in ([], [port.number])
        for name, *rest in wanted
    )
    return not wanted or listed != setting.startswith("^")


def _usable(port: machine.Port) -> bool:
    """sysfs also shows NICs that the pod was not given, and EFA's, which NCCL_IB_HCA does not choose among."""
    given = any((VERBS / each.name).exists() for each in port.adapter.glob("device/infiniband_verbs/*"))
    return given and machine.read(port.folder / "link_layer") in ("InfiniBand", "Ethernet") and _allowed(port)


def own_ends(gpus: int) -> list[End]:
    """In the order of the PCI tree. NICs that are equally near to several GPUs are spread over them."""
    places = [machine.pci_folder(address).resolve() for (address,) in vendors.query("pci.bus_id")][:gpus]
    ends: list[End] = []
    for port in sorted(filter(_usable, machine.ports()), key=lambda port: (port.adapter / "device").resolve()):
        nic = (port.adapter / "device").resolve()
        shared = [len(Path(os.path.commonpath([nic, place])).parts) for place in places] or [0] * gpus
        taken = [end.gpu for end in ends if end.state == "ACTIVE"]
        gpu = min((-depth, taken.count(index), index) for index, depth in enumerate(shared))[2]
        ends.append(End(port.name, gpu, port.gbps, port.state))
    return ends


def matched(nodes: list[list[End]], gpus: int) -> list[list[End]]:
    """Each rail's end on each node. Only the fastest NICs count: slower ones serve storage or management."""
    fastest = max((end.gbps for ends in nodes for end in ends if end.state == "ACTIVE"), default=0)
    working = [[end for end in ends if end.state == "ACTIVE" and end.gbps == fastest] for ends in nodes]
    if not all(nodes) or not any(working):
        return [[End(None, gpu)] * len(nodes) for gpu in range(gpus)]
    if len({len(ends) for ends in working}) == 1:
        return [list(rail) for rail in zip(*working)]
    # Some node lacks one, so places have shifted and only names can match.
    named = [{end.nic: end for end in ends} for ends in nodes]
    return [
        [ends.get(end.nic, replace(end, gbps=0, state="ABSENT")) for ends in named] for end in max(working, key=len)
    ]
