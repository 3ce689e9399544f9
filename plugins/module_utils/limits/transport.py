"""Holds the network that NCCL says it used against the one that it should have."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import some
from ..model.job import Workload

# What follows "Using network" in NCCL's log, and the fabrics that it can stand for.
_FABRICS = {
    r"IB|IBext(_v\d+)?|NCCL RDMA Plugin( v\d+)?|gIB|SPCX": ("ib", "roce"),
    r"(AWS )?Libfabric|OFI": ("efa",),
    r"RCCL(-ANP)?": ("roce",),  # AMD's plugin for its Pensando NICs
    r"FasTrak": ("tcpxo",),
}
_LINK_LAYERS = {"ib": "IB", "roce": "RoCE"}


@dataclass(frozen=True)
class Traffic:
    """Of a job that crossed the network."""

    workload: Workload
    fabric: str | None  # as promised; rdma stands for any
    transports: Sequence[str]
    link_layers: Sequence[str] = ()

    def fault(self) -> str | None:
        """How the log shows that the wrong network was used."""
        if "Socket" in self.transports and (self.fabric or (self.workload.nics.rdma and not self._chose_sockets())):
            return f"NCCL fell back to TCP sockets instead of using {self.fabric or 'the RDMA NICs'}."
        if self.fabric in (None, "rdma"):
            return None
        if other := [name for name in self.transports if (fabrics := _fabrics(name)) and self.fabric not in fabrics]:
            return f"The fabric should be {self.fabric}, but NCCL used {some(other)}."
        wanted = _LINK_LAYERS.get(self.fabric or "")
        if wanted and self.link_layers and wanted not in self.link_layers:
            return f"The fabric should be {self.fabric}, but NCCL found only {self.link_layers[0]} NICs."
        return None

    def doubt(self) -> str | None:
        """Why the log, though it shows no fault, does not prove the promised fabric."""
        if not self.fabric:
            return None
        start = f"Its log does not show that NCCL used {self.fabric}"
        if not self.transports:
            return f"{start}. Leave NCCL_DEBUG at INFO."
        if unknown := [name for name in self.transports if not _fabrics(name)]:
            return f"{start}: the network {some(unknown)} is not known. Set NCCL_NET_PLUGIN to none in `env`."
        if any("efa" in _fabrics(name) for name in self.transports) and self.workload.env.get("FI_PROVIDER") != "efa":
            return f"{start}: Libfabric can also run over TCP. Set FI_PROVIDER to efa in `env`."
        return None

    def _chose_sockets(self) -> bool:
        env = self.workload.env
        has_plugin = "FI_PROVIDER" in env or "NCCL_FASTRAK_IFNAME" in env  # NCCL_IB_DISABLE leaves those on
        return env.get("NCCL_NET", "").lower() == "socket" or (env.get("NCCL_IB_DISABLE") == "1" and not has_plugin)


def _fabrics(transport: str) -> tuple[str, ...]:
    return next((fabrics for pattern, fabrics in _FABRICS.items() if re.fullmatch(pattern, transport)), ())
