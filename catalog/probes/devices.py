"""One GPU as the probes use it, or a CPU that stands in for one."""

from __future__ import annotations

import multiprocessing
import os
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import amd
import machine
import torch
from records import NODE, ON_AMD, ON_CPU, Output

os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # so that a GPU has the number that nvidia-smi gives it
FORK = multiprocessing.get_context("fork")  # safe while the parent has not touched CUDA


@dataclass(frozen=True)
class Device:
    index: int
    place: torch.device
    name: str
    uuid: str = ""
    memory: int = 0
    has_bf16: bool = False

    @classmethod
    def open(cls, index: int) -> Device:
        if ON_CPU:
            torch.set_num_threads(1)
            return cls(index, torch.device("cpu"), "CPU")
        torch.cuda.init()  # raises, and says why, where there is no CUDA
        if ON_AMD:
            return cls._open_on_rocm(index)
        torch.cuda.set_device(index)
        card = torch.cuda.get_device_properties(index)
        uuid = f"GPU-{card.uuid}" if hasattr(card, "uuid") else ""
        return cls(index, torch.device("cuda", index), card.name, uuid, card.total_memory, card.major >= 8)

    @classmethod
    def _open_on_rocm(cls, index: int) -> Device:
        """HIP has an order of its own, and the inventory numbers the GPUs by their PCI addresses."""
        cards = [torch.cuda.get_device_properties(ordinal) for ordinal in range(torch.cuda.device_count())]
        addresses = [
            f"{card.pci_domain_id:04x}:{card.pci_bus_id:02x}:{card.pci_device_id:02x}.0"
            for card in cards
            if hasattr(card, "pci_bus_id")
        ]
        if len(addresses) < len(cards):
            raise RuntimeError("PyTorch gives no PCI address for the GPUs")
        address, ordinal = sorted(zip(addresses, range(len(cards))))[index]
        torch.cuda.set_device(ordinal)
        card, folder = cards[ordinal], machine.pci_folder(address)
        name, uuid = amd.name_of(folder, card.name), amd.uuid_of(folder)
        return cls(index, torch.device("cuda", ordinal), name, uuid, card.total_memory, has_bf16=True)

    @property
    def identity(self) -> dict[str, object]:
        return {"node": NODE, "gpu": self.index, "uuid": self.uuid, "name": self.name}

    def wait(self) -> None:
        if not ON_CPU:
            torch.cuda.synchronize(self.place)

    def seconds(self, work: Callable[[], object], times: int = 1) -> float:
        """For one of that many runs in a row. A GPU's own clock leaves out a busy host's delay in noticing the end."""
        self.wait()
        if ON_CPU:
            began = time.perf_counter()
            for _ in range(times):
                work()
            return (time.perf_counter() - began) / times
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(times):
            work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / times


def on_device(out: Output, index: int, work: Callable[[Device], None]) -> None:
    """An error is put on record with its GPU, and ends the process."""
    device = None
    try:
        device = Device.open(index)
        work(device)
    except Exception as error:
        out.error(index, error, working=device is not None)
        traceback.print_exc()
        os._exit(1)  # tidying up can hang on a broken GPU or a lost peer


def on_each_gpu(out: Output, gpus: int, work: Callable[[Device], None]) -> int:
    """All at once, each in a process of its own, since a CUDA error spoils the whole process."""
    out.start(gpus=gpus, torch=torch.__version__)
    workers = [FORK.Process(target=on_device, args=(out, index, work), daemon=True) for index in range(gpus)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    out.say("end")
    return int(any(worker.exitcode for worker in workers))
