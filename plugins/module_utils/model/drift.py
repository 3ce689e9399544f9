"""Says how a node differs from what a run saw of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .nodes import Identity

_OF_THE_MACHINE = ("uid", "providerID", "machineID", "systemUUID")
_BOOT_TIME_JITTER = 20  # seconds; a boot time is worked out anew from the clock and the uptime
_FACTS = {"gpuProduct": "GPU model", "gpuCount": "GPU count", "driverLabel": "driver", "kernelVersion": "kernel"}


def _differs(before: Identity, now: Identity, name: str) -> bool:
    return name in before and before[name] != now.get(name)


def replaced(before: Identity, now: Identity) -> bool:
    return any(name in now and _differs(before, now, name) for name in _OF_THE_MACHINE)


def rebooted(before: Identity, now: Identity) -> bool:
    if "bootTime" in before and "bootTime" in now:
        return abs(int(now["bootTime"]) - int(before["bootTime"])) > _BOOT_TIME_JITTER
    return _differs(before, now, "bootID")


def of_node(before: Identity, now: Identity | None) -> list[str]:
    """Each reads on from the node's name. A reboot alone is not among them."""
    if now is None:
        return ["is no longer in the cluster"]
    if replaced(before, now):
        return ["is another machine, or has joined anew"]
    changed = [name for name in _FACTS if _differs(before, now, name)]
    return [f"has {_FACTS[name]} {now.get(name, 'none')}, and had {before[name]}" for name in changed]


def of_gpus(before: Sequence[Mapping[str, object]], now: Sequence[Mapping[str, object]]) -> list[str]:
    """By UUID, since the numbering may change."""
    old, new = ({gpu["uuid"]: gpu["index"] for gpu in gpus} for gpus in (before, now))
    return [
        *(f"no longer has GPU {index} ({uuid})" for uuid, index in old.items() if uuid not in new),
        *(f"has a new GPU {index} ({uuid})" for uuid, index in new.items() if uuid not in old),
    ]
