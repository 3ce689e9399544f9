"""A cgroup for each host in every hierarchy of this machine, whether it runs cgroup v1 or v2."""

import contextlib
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from lab import LabError

ROOT = Path("/sys/fs/cgroup")
_PERIOD = 10_000  # microseconds


@dataclass(frozen=True)
class Hierarchy:
    mount: Path
    controllers: str  # as a mount option; empty for v2
    own: Path  # the cgroup of this process


def hierarchies() -> list[Hierarchy]:
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    found = []
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        fields = line.split()
        top, mount, kind, options = fields[3], Path(fields[4]), fields[-3], set(fields[-1].split(","))
        if kind in ("cgroup", "cgroup2") and mount.is_relative_to(ROOT):
            controllers = "" if kind == "cgroup2" else next(key for key in own if set(key.split(",")) <= options)
            found.append(Hierarchy(mount, controllers, mount / os.path.relpath(own[controllers], top)))
    return found


def enter_new(name: str) -> None:
    """Move this process into a new cgroup in every hierarchy."""
    for hierarchy in hierarchies():
        # Below our own, so that whatever limits the caller limits the host. Pure v2 does not allow that:
        # a cgroup that holds processes can hand no controller down.
        group = (ROOT if hierarchy.mount == ROOT else hierarchy.own) / name
        group.mkdir()
        if "cpuset" in hierarchy.controllers.split(","):
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())
        (group / "cgroup.procs").write_text("0")


def find(prefix: str) -> list[Path]:
    """The cgroups named `prefix`*, wherever their makers ran, and all below them, children first."""
    walked = (Path(folder) for folder, _, _ in os.walk(ROOT, topdown=False))
    return [group for group in walked if any(part.startswith(prefix) for part in group.parts)]


def _named(name: str) -> list[Path]:
    """The cgroup of that name in each hierarchy."""
    return [group for group in find(name) if group.name == name]


def limit_cpu(name: str, share: float | None) -> None:
    """The period is short, so that no burst of work fits within one."""
    quota = round(share * _PERIOD) if share else None
    for group in _named(name):
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{quota or 'max'} {_PERIOD}")
            return
        if (group / "cpu.cfs_quota_us").exists():
            (group / "cpu.cfs_period_us").write_text(str(_PERIOD))
            (group / "cpu.cfs_quota_us").write_text(str(quota or -1))
            return
    raise LabError(f"the cgroup {name} has no CPU controller")


def weigh_cpu(name: str, factor: int) -> None:
    """When the cores are contended, the cgroup gets that many times the usual share."""
    for group in _named(name):
        for setting, usual in (("cpu.weight", 100), ("cpu.shares", 1024)):
            if (group / setting).exists():
                (group / setting).write_text(str(factor * usual))


def processes(name: str) -> set[int]:
    """Those in the cgroups of that name, or below them."""
    found: set[int] = set()
    for group in find(name):
        with contextlib.suppress(OSError):  # a pod's may go meanwhile
            found.update(map(int, (group / "cgroup.procs").read_text().split()))
    return found


def remove(prefix: str) -> None:
    """End whatever still runs in those cgroups, and remove them."""
    deadline = time.monotonic() + 60
    while groups := find(prefix):
        if time.monotonic() > deadline:
            raise LabError(f"cannot remove the cgroup {groups[0]}")
        for group in groups:
            with contextlib.suppress(OSError):  # busy until its processes have gone
                for pid in filter(None, map(int, (group / "cgroup.procs").read_text().split())):
                    os.kill(pid, signal.SIGKILL)
                group.rmdir()
        time.sleep(0.05)
