"""What catalog/hosts/facts.py says of a host, and the node that follows from it."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass

from ...documents.catalog import Catalog
from ...model.nodes import Node
from ...model.ports import LIST_PORTS
from ...plan.models import architecture_of
from ...plan.screening import most_common
from .amd import AmdFacts

_MARK = "readiness-facts"
_GPU_ROW = re.compile(r"^(?P<name>[^,\n]+), (?P<driver>[\d.]+), (?P<mig>[^,\n]+)$", re.MULTILINE)
_CLIQUE = re.compile(r"^([-0-9a-f]*[1-9a-f][-0-9a-f]*), (\d+)$", re.MULTILINE)
_LOST_GPU = "Unable to determine the device handle"


@dataclass(frozen=True)
class Machine:
    """Each pair is the exit code and the output of a query of nvidia-smi."""

    hostname: str
    machine_id: str
    boot_id: str
    kernel: str
    gpus: tuple[int, str]
    fabric: tuple[int, str]
    processes: tuple[int, str]
    on_the_bus: int
    ports: str  # the output of LIST_PORTS
    listening: list[int]
    interfaces: dict[str, str]  # by address
    reached_at: str  # the address at which the controller's ssh arrived
    simulated: bool
    amd: AmdFacts | None = None  # if it has no NVIDIA GPU, and some sign of AMD's

    @property
    def gpu_trouble(self) -> str:
        if self.amd:
            return self.amd.trouble
        code, said = self.gpus
        return " ".join(said.split())[:200].rstrip(".") if code else ""

    @property
    def gpu_users(self) -> list[str]:
        if self.amd:
            return list(self.amd.users)
        code, said = self.processes
        rows = [] if code else [line.partition(", ") for line in said.splitlines()]
        return [f"{name} (process {pid})" for pid, _, name in rows if pid.isdecimal()]

    def as_node(self, name: str, catalog: Catalog) -> Node:
        rows = list(_GPU_ROW.finditer(self.gpus[1]))
        product = most_common(row["name"].replace(" ", "-") for row in rows) if rows else None
        architecture = architecture_of(product, catalog.gpus) if product else None
        listed = catalog.gpus.architectures.get(architecture or "")
        clique = _CLIQUE.search(self.fabric[1]) if listed and listed.multi_node_nvlink else None
        installed = len(rows) + self.gpus[1].count(_LOST_GPU) if rows else self.on_the_bus
        identity = {"machineID": self.machine_id, "bootID": self.boot_id, "kernelVersion": self.kernel}
        identity |= (
            {"gpuProduct": product or "", "driverLabel": rows[0]["driver"], "gpuCount": str(len(rows))} if rows else {}
        )
        node = Node(
            name=name,
            has_gpu=True,
            product=product,
            architecture=architecture,
            gpus=len(rows),
            gpus_installed=installed,
            ready=True,
            ready_detail=self.gpu_trouble,
            vendor="nvidia" if installed else None,
            driver=identity.get("driverLabel", ""),
            partitioning="MIG" if any(row["mig"] == "Enabled" for row in rows) else None,
            rack=".".join(clique.groups()) if clique else None,
            in_clique=bool(clique),
            simulated=self.simulated,
            identity={key: value for key, value in identity.items() if value},
        )
        return self.amd.complete(node, catalog) if self.amd else node


def facts_program(catalog: Catalog) -> str:
    return f"{catalog.host_scripts['facts.py']}\nmain({_MARK!r}, {LIST_PORTS!r}, {catalog.hosts.simulated_sign!r})\n"


def read_machines(output: str) -> dict[str, Machine]:
    """By Slurm's name for each host, or "-". A host whose lines are not all there is left out."""
    pieces: dict[str, str] = defaultdict(str)
    for name, piece in re.findall(rf"^{_MARK} (\S+) (\S+)$", output, re.MULTILINE):
        pieces[name] += piece
    machines = {}
    for name, text in pieces.items():
        with contextlib.suppress(ValueError, zlib.error):
            facts = json.loads(zlib.decompress(base64.b64decode(text)))
            machines[name] = Machine(**facts | {"amd": AmdFacts(**facts["amd"]) if facts.get("amd") else None})
    return machines
