"""Runs a probe while one of its GPUs flips bits: flip_bits.py once|always GPU PROBE ARGUMENTS...

It needs PyTorch, so tests run it as a program. The probes themselves have no way to plant a fault.
"""

import importlib
import sys
from collections import Counter
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "catalog/probes"))


def flip(tensor):
    """The lowest bit of one value, which is the smallest error that there can be."""
    tensor.view(torch.uint8).view(-1)[1000 * tensor.element_size()] ^= 1


def plant_in_products(probe, always, gpu):
    multiply, load_each, calls = probe.multiply, probe.load_each, Counter()

    def faulty(datatype, left, right, out):
        multiply(datatype, left, right, out)
        calls[datatype] += 1
        if always or calls[datatype] == 5:
            flip(out)

    def on_one_gpu(device, seconds):
        probe.multiply = faulty if device.index == gpu else multiply
        load_each(device, seconds)

    probe.load_each = on_one_gpu


def plant_in_copies(probe, gpu):
    copy, measure = probe.copy, probe.measure

    def faulty(sent, received):
        copy(sent, received)
        flip(received)

    def into_one_gpu(source, target, seed):
        probe.copy = faulty if target.index == gpu else copy
        return measure(source, target, seed)

    probe.measure = into_one_gpu


if __name__ == "__main__":
    when, faulty_gpu, *sys.argv = sys.argv[1:]
    module = importlib.import_module(sys.argv[0])
    if sys.argv[0] == "copies":
        plant_in_copies(module, int(faulty_gpu))
    else:
        plant_in_products(module, when == "always", int(faulty_gpu))
    sys.exit(module.main())
