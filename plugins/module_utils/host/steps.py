"""The steps of the _node module."""

from __future__ import annotations

from typing import Any

from . import joining, preparing
from .joining import Params
from .machine import Machine, inspect


def perform(step: str, params: Params, check_mode: bool) -> dict[str, Any]:
    machine = Machine()
    if step == "inspect":
        return {"changed": False, "host": {**params["own"], **inspect(machine, params["name"], params["commands"])}}
    if step == "prepare":
        return prepare(machine, params, check_mode)
    if check_mode:
        return {"changed": True}
    if step == "join":
        return {"changed": True, "warnings": joining.join(machine, params)}
    joining.reset(machine, params)
    return {"changed": True}


def prepare(machine: Machine, params: Params, check_mode: bool) -> dict[str, Any]:
    changes = preparing.disable_swap(machine, check_mode) if params["disable_swap"] else []
    changes += preparing.load_modules(machine, params["kernel_modules"], check_mode)
    changes += preparing.set_sysctls(machine, params["sysctls"], check_mode)
    kubeadm = params["method"] == "kubeadm"
    # vCluster's script installs containerd itself, but keeps a configuration that is there.
    if kubeadm or (preparing.disables_cri(machine) and machine.has("containerd")):
        changes += preparing.configure_containerd(
            machine, systemd_cgroups=params["systemd_cgroups"], check_mode=check_mode
        )
    if kubeadm and not check_mode:
        machine.run("systemctl", "daemon-reload")
        machine.run("systemctl", "enable", "containerd", "kubelet")
        machine.run("systemctl", "start", "containerd")
    loaded = (machine.root / "sys/module/nouveau").exists()
    warnings = ["The nouveau driver is loaded, and will keep NVIDIA's from loading. Blacklist it."] if loaded else []
    return {"changed": bool(changes), "changes": changes, "warnings": warnings}
