"""A host's files and programs, and what they say about it."""

from __future__ import annotations

import base64
import contextlib
import os
import platform
import re
import shutil
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import ReadinessError
from ..text import without_colour

CONTAINERD = "etc/containerd/config.toml"
# The role makes this before it installs containerd, so that a run which breaks off there is finished by the next.
_NEW_CONTAINERD = "etc/readiness-gpu-new-containerd"
_TIMED_OUT = (124, -9, 137)
_KUBELET_PORT = 10250
_PROGRAMS = ("containerd", "kubeadm", "kubelet", "conntrack", "crictl")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# sudo's own PATH often lacks some of these.
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    def __init__(self, run_command: Callable[..., tuple[int, str, str]], root: Path = Path("/")) -> None:
        self.root, self._run_command = root, run_command
        self._path = f"{_PATH}:{os.environ.get('PATH', '')}"

    def read(self, name: str) -> str:
        try:
            return (self.root / name).read_text(errors="replace")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return ""

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def has(self, program: str) -> bool:
        return shutil.which(program, path=self._path) is not None

    def has_module(self, name: str) -> bool:
        return (self.root / "sys/module" / name.replace("-", "_")).exists()

    def run(self, *argv: str, seconds: float = 120, check: bool = True) -> str:
        if check and not self.has(argv[0]):
            raise ReadinessError(f"`{argv[0]}` is not installed on this host.")
        limited = ["timeout", "--kill-after=5", f"{seconds:g}", *argv]
        code, output, errors = self._run_command(
            limited, environ_update={"PATH": self._path}, expand_user_and_vars=False
        )
        if check and code:
            ending = f"did not end within {seconds:g} s" if code in _TIMED_OUT else f"exited with {code}"
            last = "\n".join(without_colour(output + errors).strip().splitlines()[-12:])
            raise ReadinessError(f"`{' '.join(argv[:2])}` {ending}:\n{last}")
        return output


def inspect(machine: Machine, name: str, commands: list[str], modules: list[str]) -> dict[str, Any]:
    if not (machine.root / "run/systemd/system").is_dir():
        raise ReadinessError("This host does not run systemd, which both kinds of join need.")
    name = name or socket.gethostname().lower()
    if len(name) > 253 or not re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*", name):
        raise ReadinessError(
            f"'{name}' cannot name a node. Set node_join_name, in lower-case letters, digits and dashes."
        )
    kubeconfig = machine.read("etc/kubernetes/kubelet.conf")
    embedded = base64.b64decode(_first(r"certificate-authority-data: *(\S+)", kubeconfig)).decode()
    with contextlib.closing(socket.socket()) as probe:
        listening = probe.connect_ex(("127.0.0.1", _KUBELET_PORT)) == 0
    return {
        "name": name,
        "machine_id": machine.read("etc/machine-id").strip(),
        "architecture": _ARCHITECTURES.get(platform.machine(), platform.machine()),
        "address": _address(machine),
        "joined": bool(kubeconfig),
        "server": _first(r"server: *(\S+)", kubeconfig),
        "ca_cert": embedded or machine.read("etc/kubernetes/pki/ca.crt"),
        "control_plane": (machine.root / "etc/kubernetes/manifests/kube-apiserver.yaml").exists(),
        "kubelet_running": listening,
        "kubelet_version": _first(r"(v\d\S+)", machine.run("kubelet", "--version", check=False)),
        "kubeadm_version": _first(r"(v\d\S+)", machine.run("kubeadm", "version", "--output=short", check=False)),
        "system": _first(r'(?m)^PRETTY_NAME="?([^"\n]*)', machine.read("etc/os-release")),
        "runtime": runtime(machine),
        "has_kubelet_unit": "LoadState=loaded" in machine.run("systemctl", "show", "-p", "LoadState", "kubelet"),
        "has_cni_plugins": (machine.root / "opt/cni/bin/loopback").exists(),
        "has_swap": len(machine.read("proc/swaps").splitlines()) > 1,
        "has_swap_in_fstab": bool(
            re.search(r"(?m)^[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap[ \t]", machine.read("etc/fstab"))
        ),
        "has_nouveau": machine.has_module("nouveau"),
        "missing_modules": [module for module in modules if not machine.has_module(module)],
        "containerd_config": containerd_config(machine),
        "missing": [each for each in sorted({*_PROGRAMS, *commands}) if not machine.has(each)],
    }


def containerd_config(machine: Machine) -> dict[str, bool]:
    text = machine.read(CONTAINERD)
    # The container toolkit writes to the main file, or to one that it imports.
    imported = [machine.read(str(file)) for file in (machine.root / "etc/containerd").glob("*/*.toml")]
    return {
        "exists": bool(text),
        "is_packaged": (machine.root / _NEW_CONTAINERD).exists(),
        "disables_cri": bool(re.search(r"(?m)^\s*disabled_plugins\s*=.*cri", text)),  # Docker's package does.
        "has_nvidia_settings": any("nvidia" in each.lower() for each in [text, *imported]),
    }


def runtime(machine: Machine) -> str:
    """The installed containerd, in the form in which a Node reports it; empty if there is none."""
    version = _first(r" v?(\d+\.\d+\.\d+)", machine.run("containerd", "--version", check=False))
    return version and f"containerd://{version}"


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""


def _address(machine: Machine) -> str:
    """That of the default route's interface, which the kubelet takes too."""
    device = _first(r" dev (\S+)", machine.run("ip", "-4", "route", "show", "default", check=False))
    return device and _first(r"inet ([\d.]+)", machine.run("ip", "-4", "address", "show", "dev", device, check=False))
