"""Runs an all-reduce between nodes over one NIC at a time. torchrun starts it once on each node."""

from __future__ import annotations

import argparse
import json
import os
from dataclasses import asdict
from datetime import timedelta
from multiprocessing.connection import Connection

import exchanges
import rails
import torch
import torch.distributed as dist
from devices import FORK, Device, on_device
from rails import End
from ranks import BACKEND, RANK, RANKS
from records import NODE, ON_CPU, Output

OUT = Output("per-rail")
_RAIL_SECONDS = 180


def _store(prefix: str) -> dist.Store:
    """torchrun's own."""
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    return dist.PrefixStore(prefix, dist.TCPStore(address, port, timeout=timedelta(seconds=2 * _RAIL_SECONDS)))


def _share(topic: str, value: object) -> list[bytes]:
    store = _store(topic)
    store.set(str(RANK), json.dumps(value))
    return [store.get(str(rank)) for rank in range(RANKS)]


def _load(rail: int, end: End, given: argparse.Namespace, answer: Connection) -> None:
    def work(device: Device) -> None:
        dist.init_process_group(BACKEND, store=_store(f"group-{rail}"), rank=RANK, world_size=RANKS)
        answer.send(exchanges.all_reduce(device, given.bytes).measure(device, given.iterations))
        dist.destroy_process_group()

    if end.nic:
        os.environ["NCCL_IB_HCA"] = f"={end.nic}" if ":" in end.nic else f"={end.nic}:1"
    on_device(OUT, end.gpu, work)


def measure(rail: int, end: End, given: argparse.Namespace) -> object:
    """In a process of its own: NCCL chooses its NICs once, and a dead rail hangs it. None if it gave no result."""
    answers, answer = FORK.Pipe(duplex=False)
    worker = FORK.Process(target=_load, args=(rail, end, given, answer), daemon=True)
    worker.start()
    worker.join(_RAIL_SECONDS)
    worker.kill()
    return answers.recv() if answers.poll() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--gpus", "--bytes", "--iterations"):
        parser.add_argument(name, type=int, required=True)
    given = parser.parse_args()
    own = [] if ON_CPU else rails.own_ends(given.gpus)
    nodes = [[End(**end) for end in json.loads(each)] for each in _share("nics", [asdict(end) for end in own])]
    found = rails.matched(nodes, given.gpus)
    if RANK == 0:
        OUT.start(gpus=given.gpus, torch=torch.__version__, rails=len(found))
    for rail, ends in enumerate(found):
        result = measure(rail, ends[RANK], given) if all(end.state == "ACTIVE" for end in ends) else None
        shared = _share(f"rail-{rail}", {**asdict(ends[RANK]), "node": NODE, "result": result})
        if RANK == 0:
            OUT.say("rail", rail=rail, ends=[json.loads(each) for each in shared])
    if RANK == 0:
        OUT.say("end")


if __name__ == "__main__":
    main()
