"""What tells a node from one that later takes its name, as far as its Node object says."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....model.nodes import Identity

_INFO = ("machineID", "systemUUID", "bootID", "kernelVersion")
_LABELS = {"gpuProduct": "gpu.product", "driverLabel": "cuda.driver-version.full"}


def identity_of(node: Mapping[str, Any]) -> Identity:
    status, labels = node.get("status") or {}, node["metadata"].get("labels") or {}
    found = {"uid": node["metadata"].get("uid"), "providerID": (node.get("spec") or {}).get("providerID")}
    found |= {name: (status.get("nodeInfo") or {}).get(name) for name in _INFO}
    found |= {name: labels.get(f"nvidia.com/{label}") for name, label in _LABELS.items()}
    found["gpuCount"] = (status.get("allocatable") or {}).get("nvidia.com/gpu")
    return {name: str(value) for name, value in found.items() if value}
