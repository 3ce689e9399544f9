"""Copies a block from each GPU of a node to each other one, timing it and checking every word."""

from __future__ import annotations

import argparse
import itertools
import sys
import time

import machine
import torch
from devices import Device, on_device
from records import ON_CPU, Output

OUT = Output("copies")
_BLOCK = 1 << 20 if ON_CPU else 1 << 30
_COPIES, _TRIES = 4, 3


def pattern(device: Device, seed: int) -> torch.Tensor:
    """Each end works this out for itself, so the check does not cross the link. The odd factor stirs all 64 bits."""
    return torch.arange(seed << 32, (seed << 32) + _BLOCK // 8, device=device.place).mul_(0x2545F4914F6CDD1D)


def copy(sent: torch.Tensor, received: torch.Tensor) -> None:
    received.copy_(sent, non_blocking=True)


def measure(source: Device, target: Device, seed: int) -> dict[str, float]:
    """The best of several tries counts, since other work can only slow a copy down."""
    sent, expected = pattern(source, seed), pattern(target, seed)
    received, times, wrong = torch.empty_like(expected), [], 0
    for _ in range(_TRIES):
        received.zero_()
        source.wait()
        target.wait()
        began = time.perf_counter()
        for _ in range(_COPIES):
            copy(sent, received)
        source.wait()
        target.wait()
        times.append((time.perf_counter() - began) / _COPIES)
        wrong += int(torch.count_nonzero(received != expected))
    return {"speed": round(_BLOCK / min(times) / 1e9, 3), "wrong": wrong}


def copy_between(devices: list[Device]) -> None:
    """One pair at a time, so that each has its link to itself."""
    links, numbers = machine.links(), {uuid: n for n, (uuid,) in enumerate(machine.query("uuid"))}
    for seed, (source, target) in enumerate(itertools.permutations(devices, 2), 1):
        link = links.get((numbers.get(source.uuid, -1), numbers.get(target.uuid, -1)), "")
        OUT.say("copy", source=source.index, target=target.index, link=link, **measure(source, target, seed))
    for device in devices:
        OUT.say("copied", **device.identity)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, required=True)
    gpus = parser.parse_args().gpus
    OUT.start(gpus=gpus, torch=torch.__version__)
    devices: list[Device] = []
    for index in range(gpus):
        on_device(OUT, index, devices.append)
    copy_between(devices)  # an error here may be either GPU's, so none is put on record
    OUT.say("end")
    return 0


if __name__ == "__main__":
    sys.exit(main())
