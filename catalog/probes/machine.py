"""What nvidia-smi and sysfs tell of the machine. Needs the standard library alone."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

SYS = Path("/sys")
_GKE_TOOLS = "/usr/local/nvidia/bin"
_PATIENCE = 60
_COUNTERS = ("link_downed", "link_error_recovery", "symbol_error", "port_rcv_errors")


@dataclass(frozen=True)
class Answer:
    code: int | None  # None: it never came
    text: str


@dataclass(frozen=True)
class Port:
    device: str
    number: str
    folder: Path

    @property
    def name(self) -> str:
        return self.device if self.number == "1" else f"{self.device}:{self.number}"

    @property
    def adapter(self) -> Path:
        return self.folder.parents[1]

    @property
    def state(self) -> str:
        return read(self.folder / "state").rpartition(" ")[2]  # "4: ACTIVE"

    @property
    def gbps(self) -> float:
        rate = re.match(r"[\d.]+", read(self.folder / "rate"))  # "400 Gb/sec (4X NDR)"
        return float(rate[0]) if rate else 0

    @property
    def counters(self) -> dict[str, int]:
        texts = {name: read(self.folder / "counters" / name) for name in _COUNTERS}
        return {name: int(text) for name, text in texts.items() if text.isdecimal()}


def read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:  # sysfs lists attributes that a driver then refuses
        return ""


def ports() -> list[Port]:
    return [Port(each.parents[1].name, each.name, each) for each in sorted(SYS.glob("class/infiniband/*/ports/*"))]


def pci_folder(address: str) -> Path:
    """nvidia-smi gives the domain eight digits, and sysfs four."""
    return SYS / "bus/pci/devices" / address.lower()[-12:]


def cpus_near(device: Path) -> set[int]:
    spans = [span.split("-") for span in read(device / "local_cpulist").split(",") if span]
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def run(*command: str) -> Answer:
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    try:
        printed = process.communicate(timeout=_PATIENCE)[0]
    except subprocess.TimeoutExpired:
        process.kill()  # and no waiting: in a hung driver it cannot die
        return Answer(None, f"no answer within {_PATIENCE} s")
    return Answer(process.returncode, printed.decode(errors="replace"))


def nvidia_smi(*arguments: str) -> Answer | None:
    """None where there is no nvidia-smi."""
    program = shutil.which("nvidia-smi", path=f"{os.environ.get('PATH', os.defpath)}:{_GKE_TOOLS}")
    return run(program, *arguments) if program else None


def query(*fields: str) -> list[list[str]]:
    """A row for each GPU, in the order of their PCI addresses."""
    answer = nvidia_smi(f"--query-gpu={','.join(fields)}", "--format=csv,noheader")
    rows = [line.split(", ") for line in answer.text.splitlines()] if answer and answer.code == 0 else []
    return [row for row in rows if len(row) == len(fields)]


def links() -> dict[tuple[int, int], str]:
    """What joins each two GPUs, in the words of `nvidia-smi topo -m`: NV18, PIX, SYS and so on."""
    answer = nvidia_smi("topo", "-m")
    rows = re.findall(r"(?m)^GPU(\d+)\s+(.*\bX\b.*)$", answer.text if answer and answer.code == 0 else "")
    return {(int(gpu), other): link for gpu, row in rows for other, link in enumerate(row.split()[: len(rows)])}
