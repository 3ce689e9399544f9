"""A node's RDMA ports, as sysfs shows them to a job. A resource's allocatable count says nothing of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass

LIST_PORTS = (
    "cd /sys/class/infiniband && grep -E 'ACTIVE|Gb/sec|InfiniBand' */ports/*/state */ports/*/rate */ports/*/link_layer"
)
_LINE = re.compile(r"^([\w.-]+)/ports/(\d+)/(state|rate|link_layer):(.*)$", re.MULTILINE)
_RATE = re.compile(r"(\d+(?:\.\d+)?) Gb/sec")


@dataclass(frozen=True)
class Port:
    name: str
    gbps: float
    active: bool
    infiniband: bool


def read_ports(text: str) -> list[Port]:
    """From the output of LIST_PORTS. None at all may only mean that the job cannot see them."""
    files: dict[str, dict[str, str]] = {}
    for device, number, file, value in _LINE.findall(text):
        files.setdefault(f"{device}:{number}", {})[file] = value
    return [
        Port(name, float(rate[1]), "state" in own, "link_layer" in own)
        for name, own in sorted(files.items())
        if (rate := _RATE.match(own.get("rate", "")))
    ]


def shared_rails(nics: Mapping[str, Set[str]], racks: Mapping[str, str]) -> dict[tuple[str, str | None], list[str]]:
    """`nics` are every node's faulty ones. Gives the nodes of each that most nodes have, or else all of a rack's."""
    sizes = Counter(racks.get(node) for node in nics)
    found: dict[tuple[str, str | None], list[str]] = {}
    for nic in sorted(set().union(*nics.values())):
        nodes = sorted(node for node, own in nics.items() if nic in own)
        if len(nodes) > max(1, len(nics) / 2):
            found[nic, None] = nodes
            continue
        for rack, count in Counter(map(racks.get, nodes)).items():
            if rack and count == sizes[rack] > 1:
                found[nic, rack] = [node for node in nodes if racks.get(node) == rack]
    return found
