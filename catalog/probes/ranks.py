"""A probe whose ranks torchrun starts. Rank 0 speaks for all, so that one pod's log tells the whole story."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist
from devices import Device, on_device
from records import ON_CPU, Output

BACKEND = "gloo" if ON_CPU else "nccl"
RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
_PATIENCE = timedelta(minutes=10)


def as_rank(out: Output, work: Callable[[Device], None]) -> None:
    def joined(device: Device) -> None:
        dist.init_process_group(BACKEND, timeout=_PATIENCE)
        work(device)
        if RANK == 0:
            out.say("end")
        meet(device)  # a rank that left earlier could take the first pod with it
        dist.destroy_process_group()

    if RANK == 0:
        out.start(gpus=RANKS, torch=torch.__version__)
    on_device(out, int(os.environ["LOCAL_RANK"]), joined)


def meet(device: Device) -> None:
    dist.all_reduce(torch.zeros(1, device=device.place))
    device.wait()


def report_each(out: Output, kind: str, device: Device, **fields: object) -> None:
    gathered: list[dict[str, object]] = [{}] * RANKS
    dist.all_gather_object(gathered, {**device.identity, **fields})
    for rank, each in enumerate(gathered if RANK == 0 else []):
        out.say(kind, rank=rank, **each)
