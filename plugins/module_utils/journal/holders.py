"""Who holds a run's lock, and whether that process still lives."""

from __future__ import annotations

import getpass
import socket
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import HeldError, some
from ..units import format_time

Driver = Mapping[str, str]  # who runs a playbook
RENEW_SECONDS, SILENT_SECONDS = 3.0, 20.0


def driver_of(pid: int) -> dict[str, str]:
    """Who runs a playbook, and enough to tell on the same machine whether it still runs."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "someone"
    who = {"user": user, "host": socket.gethostname(), "pid": str(pid), "since": format_time(time.time())}
    return who | {"machine": _machine(), "born": _born(str(pid))}


def _machine() -> str:
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return ""


def _born(pid: str) -> str:
    try:
        state, *fields = Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()
    except (OSError, ValueError):
        return ""
    return "" if state == "Z" else fields[18]


def is_known_dead(driver: Driver) -> bool:
    return bool(driver.get("born")) and driver.get("machine") == _machine() and driver["born"] != _born(driver["pid"])


def describe_holder(namespace: str, name: str, driver: Driver) -> str:
    known = dict.fromkeys(("user", "host", "pid", "since"), "unknown") | dict(driver)
    return f"run {namespace}/{name} of " + "{user} on {host} (process {pid}, since {since})".format_map(known)


def held_error(nodes: Iterable[str], holder: str) -> HeldError:
    return HeldError(
        f"{some(nodes) or 'The name'}: held by {holder}. Wait until it ends, or stop it with readiness.gpu.cancel."
    )
