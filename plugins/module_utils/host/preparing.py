"""The kernel's and containerd's settings that a node needs. Each function returns what it changed, or would."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Mapping

from ..errors import ReadinessError
from .machine import Machine

CONTAINERD = "etc/containerd/config.toml"
# The role makes this before it installs containerd, so that a run which breaks off there is finished by the next.
INSTALLED_BY_US = "etc/readiness-gpu-new-containerd"
_HEADER = "# Written by readiness.gpu.node_join\n"


def _keep(machine: Machine, name: str, text: str, check_mode: bool) -> list[str]:
    if machine.read(name) == text:
        return []
    if not check_mode:
        machine.write(name, text)
    return [f"write /{name}"]


def disable_swap(machine: Machine, check_mode: bool) -> list[str]:
    # As bytes, since its paths and comments may be in any encoding.
    file = machine.root / "etc/fstab"
    before = file.read_bytes() if file.is_file() else b""
    after = re.sub(rb"(?m)^([ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap[ \t].*)$", rb"# \1", before)
    changes = ["write /etc/fstab"] if after != before else []
    if changes and not check_mode:
        machine.back_up("etc/fstab")
        file.write_bytes(after)
    if len(machine.read("proc/swaps").splitlines()) > 1:
        changes.append("turn swap off")
        if not check_mode:
            machine.run("swapoff", "--all", seconds=600)
    return changes


def load_modules(machine: Machine, modules: list[str], check_mode: bool) -> list[str]:
    if not modules:
        return []
    text = _HEADER + "".join(f"{module}\n" for module in modules)
    changes = _keep(machine, "etc/modules-load.d/readiness-gpu.conf", text, check_mode)
    for module in modules:
        if not (machine.root / "sys/module" / module.replace("-", "_")).exists():
            changes.append(f"load {module}")
            if not check_mode:
                machine.run("modprobe", "--", module)
    return changes


def set_sysctls(machine: Machine, sysctls: Mapping[str, object], check_mode: bool) -> list[str]:
    if not sysctls:
        return []
    sysctls = {key: int(value) if isinstance(value, bool) else value for key, value in sysctls.items()}
    text = _HEADER + "".join(f"{key} = {value}\n" for key, value in sysctls.items())
    changes = _keep(machine, "etc/sysctl.d/99-readiness-gpu.conf", text, check_mode)
    for key, value in sysctls.items():
        name = f"proc/sys/{key.replace('.', '/')}"
        if machine.read(name).split() == str(value).split():
            continue
        changes.append(f"set {key}")
        if check_mode:
            continue
        if not (machine.root / name).is_file():
            raise ReadinessError(
                f"This kernel has no setting {key}. Check node_join_sysctls and node_join_kernel_modules."
            )
        machine.write(name, f"{value}\n")
    return changes


def has_nvidia_settings(machine: Machine) -> bool:
    """The container toolkit writes to the main file, or to one that it imports."""
    files = [CONTAINERD, *map(str, (machine.root / "etc/containerd").glob("*/*.toml"))]
    return any("nvidia" in machine.read(name).lower() for name in files)


def disables_cri(machine: Machine) -> bool:
    """The configuration in Docker's package does."""
    return bool(re.search(r"(?m)^\s*disabled_plugins\s*=.*cri", machine.read(CONTAINERD)))


def configure_containerd(machine: Machine, *, systemd_cgroups: bool, check_mode: bool) -> list[str]:
    """Writes a configuration only where there is none, or a package's own. Anyone else's is kept."""
    present, fresh = machine.read(CONTAINERD), (machine.root / INSTALLED_BY_US).exists()
    without_cri = disables_cri(machine)
    if has_nvidia_settings(machine):
        if without_cri:
            raise ReadinessError(
                f"/{CONTAINERD} disables the CRI plugin, and holds NVIDIA's settings. Enable it by hand."
            )
        return []
    if present and not without_cri and not fresh:
        return []
    if not check_mode:
        text = machine.run("containerd", "config", "default", stderr=subprocess.DEVNULL)
        if systemd_cgroups:
            text = with_systemd_cgroups(text)
        if present:
            machine.back_up(CONTAINERD)
        machine.write(CONTAINERD, _HEADER + text)
        machine.run("systemctl", "restart", "containerd")
        (machine.root / INSTALLED_BY_US).unlink(missing_ok=True)
    return [f"write /{CONTAINERD}"]


def with_systemd_cgroups(text: str) -> str:
    """containerd 2.0 and 2.1 leave the key out of their defaults."""
    text = re.sub(r"(?m)^[ \t]*SystemdCgroup = .*\n", "", text)
    return re.sub(r"(?m)^([ \t]*)(\[.*\.runtimes\.runc\.options\])$", r"\1\2\n\1  SystemdCgroup = true", text)
