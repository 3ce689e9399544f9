"""Checks most of each GPU's memory with patterns, and times copies within it, to it and from it."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import machine
import torch
import vendors
from devices import Device, on_each_gpu
from records import ON_CPU, Output

OUT = Output("bandwidth")
_BLOCK = 4 << 20 if ON_CPU else 1 << 30  # far beyond any cache of a GPU
_HOST_BLOCK = _BLOCK // 4
_SHARE_CHECKED = 0.9
_MASKS = (0, -1, 0x5555555555555555, ~0x5555555555555555)  # every bit is held both ways, beside both neighbours


def check_patterns(device: Device) -> tuple[int, int]:
    """Bytes checked, and words read back wrong. Each word holds its own address, which shows crossed lines too."""
    words = _BLOCK // 8
    offsets = torch.arange(words, device=device.place)
    count = 4 if ON_CPU else max(1, int(torch.cuda.mem_get_info()[0] * _SHARE_CHECKED) // _BLOCK - 3)
    blocks, wrong = [torch.empty_like(offsets) for _ in range(count)], 0
    for mask in _MASKS:
        for number, block in enumerate(blocks):
            block.copy_((offsets + number * words).bitwise_xor_(mask))
        for number, block in enumerate(blocks):
            wrong += int(torch.count_nonzero(block != (offsets + number * words).bitwise_xor_(mask)))
    return count * _BLOCK, wrong


def best_rate(device: Device, moved: int, copy: Callable[[], object]) -> float:
    """GB/s. The best of several, since other work can only slow a copy down."""
    return round(moved / min(device.seconds(copy, 10) for _ in range(5)) / 1e9, 3)


def within(device: Device) -> float:
    source = torch.arange(_BLOCK // 8, device=device.place)
    target = torch.empty_like(source)
    return best_rate(device, 2 * _BLOCK, lambda: target.copy_(source))  # read, then written


def move_near(address: str) -> None:
    """Pinned memory comes from the socket that the process runs on, and the far socket's is slower."""
    if allowed := machine.cpus_near(machine.pci_folder(address)) & os.sched_getaffinity(0):
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def turn(lock: Path) -> Iterator[None]:
    """GPUs share PCIe switches and host memory. The kernel frees this lock if its holder dies."""
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield


def across(device: Device) -> dict[str, float]:
    sent, returned = (torch.empty(_HOST_BLOCK // 8, dtype=torch.int64, pin_memory=not ON_CPU) for _ in range(2))
    sent.random_()
    held = torch.empty_like(sent, device=device.place)
    return {
        "to_device": best_rate(device, _HOST_BLOCK, lambda: held.copy_(sent, non_blocking=True)),
        "to_host": best_rate(device, _HOST_BLOCK, lambda: returned.copy_(held, non_blocking=True)),
        "garbled": int((sent != returned).sum()),
    }


def measure(device: Device, lock: Path) -> None:
    torch.set_num_threads(1)
    on_card = within(device)
    checked, wrong = check_patterns(device)
    cards = vendors.query("uuid", "pci.bus_id", "pcie.link.gen.max", "pcie.link.width.current")
    _, address, generation, width = next((card for card in cards if card[0] == device.uuid), [""] * 4)
    move_near(address)
    with turn(lock):
        copies = across(device)
    link = {name: int(text) for name, text in (("generation", generation), ("width", width)) if text.isdecimal()}
    memory = {"installed": device.memory, "checked": checked, "wrong": wrong}
    OUT.say("memory", **device.identity, **memory, within=on_card, **copies, **link)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, required=True)
    with tempfile.NamedTemporaryFile() as lock:
        return on_each_gpu(OUT, parser.parse_args().gpus, lambda device: measure(device, Path(lock.name)))


if __name__ == "__main__":
    sys.exit(main())
