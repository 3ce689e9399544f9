"""Prints what a host is. The controller appends a call of main(). This must run on Python 3.8."""

from __future__ import annotations

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import zlib
from pathlib import Path

PIECE = 700  # srun keeps a line whole only up to 1,024 bytes


def output_of(*argv: str) -> tuple[int, str]:
    try:
        child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        return 127, f"{argv[0]}: {error.strerror}"
    try:
        said = child.communicate(timeout=30)[0]
    except subprocess.TimeoutExpired:
        child.kill()  # it is not waited for, since a hung driver can keep it from dying
        return 124, f"{argv[0]} gave no answer in 30 seconds"
    return child.returncode, said.decode(errors="replace")


def query(subject: str, fields: str) -> tuple[int, str]:
    return output_of("nvidia-smi", f"--query-{subject}={fields}", "--format=csv,noheader")


def text_of(path: str | Path) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""


def listening_ports() -> list[int]:
    rows = [line.split() for name in ("tcp", "tcp6") for line in text_of(f"/proc/net/{name}").splitlines()[1:]]
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"})


def interfaces() -> dict[str, str]:
    """Return each address's interface, with the loopback left out."""
    code, said = output_of("ip", "-o", "addr", "show", "scope", "global")
    return {} if code else {row[3].partition("/")[0]: row[1] for row in map(str.split, said.splitlines())}


def gpus_on_the_bus() -> int:
    devices = Path("/sys/bus/pci/devices").glob("*")
    return sum(text_of(each / "vendor") == "0x10de" and text_of(each / "class")[:4] == "0x03" for each in devices)


def amd_facts() -> dict[str, object] | None:
    program = shutil.which("amd-smi", path=f"{os.environ.get('PATH', os.defpath)}:/opt/rocm/bin")
    devices = [each for each in Path("/sys/bus/pci/devices").glob("*") if text_of(each / "vendor") == "0x1002"]
    # A GPU that is passed on to a virtual machine is not this host's to list.
    ids = [text_of(each / "device")[2:] for each in devices if (each / "driver").resolve().name != "vfio-pci"]
    if not program:
        return {"static": (127, "amd-smi: No such file or directory"), "device_ids": ids} if ids else None
    static = output_of(program, "static", "--asic", "--bus", "--driver", "--json")
    partition = (1, "") if static[0] else output_of(program, "static", "--partition", "--json")
    return {"static": static, "partition": partition, "device_ids": ids, "users": amd_users()}


def amd_users() -> list[str]:
    """Monitors open the GPUs too, but hold none of their memory."""
    processes = Path("/sys/class/kfd/kfd/proc").glob("[0-9]*")
    holders = [each.name for each in processes if any(text_of(held).strip("0") for held in each.glob("vram_*"))]
    return [f"{text_of(f'/proc/{pid}/comm')} (process {pid})" for pid in holders]


def main(mark: str, list_ports: str, simulated_sign: str) -> None:
    gpus = query("gpu", "name,driver_version,mig.mode.current")
    facts = {
        "hostname": socket.gethostname(),
        "machine_id": text_of("/etc/machine-id"),
        "boot_id": text_of("/proc/sys/kernel/random/boot_id"),
        "kernel": os.uname().release,
        "gpus": gpus,
        "fabric": (1, "") if gpus[0] else query("gpu", "fabric.clusterUuid,fabric.cliqueId"),
        "processes": (1, "") if gpus[0] else query("compute-apps", "pid,process_name"),
        "on_the_bus": gpus_on_the_bus(),
        "amd": amd_facts() if gpus[0] and not gpus_on_the_bus() else None,
        "ports": output_of("sh", "-c", f"{list_ports} 2>/dev/null")[1],
        "listening": listening_ports(),
        "interfaces": interfaces(),
        "reached_at": "".join(os.environ.get("SSH_CONNECTION", "").split()[2:3]),
        "simulated": Path(simulated_sign).exists(),
    }
    text = base64.b64encode(zlib.compress(json.dumps(facts).encode())).decode()
    for start in range(0, len(text), PIECE):
        sys.stdout.write(f"{mark} {os.environ.get('SLURMD_NODENAME', '-')} {text[start : start + PIECE]}\n")
        sys.stdout.flush()
