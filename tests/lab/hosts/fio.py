"""conda-forge's fio, and a limit on how fast one host may use the disk."""

import os
from pathlib import Path

from lab import LabError, tools
from lab.hosts import cgroups
from lab.hosts.cache import cached

SPECS = ["fio==3.41"]
PREFIX = "opt/fio"


def ensure() -> Path:
    """The folder that a host mounts at PREFIX. It is built on first use."""
    return cached("fio", SPECS, lambda out: tools.install(SPECS, out / "program")) / "program"


def limit_reads(cgroup: str, folder: Path, rate: int | None) -> None:
    """Let that cgroup, and all below it, read `rate` bytes a second from the disk that holds the folder."""
    number = folder.stat().st_dev
    block = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    disk = ((block.parent if (block / "partition").exists() else block) / "dev").read_text().strip()
    settings = {"blkio.throttle.read_bps_device": f"{disk} {rate or 0}", "io.max": f"{disk} rbps={rate or 'max'}"}
    files = [group / name for group in cgroups.find(cgroup) for name in settings if (group / name).exists()]
    if not files:
        raise LabError(f"the cgroup {cgroup} has no I/O controller")
    for file in files:
        file.write_text(settings[file.name])
