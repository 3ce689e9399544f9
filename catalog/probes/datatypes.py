"""Loads every GPU with matrix products in each of its datatypes, and checks every result bit for bit."""

from __future__ import annotations

import argparse
import statistics
import sys
import threading
import time
from dataclasses import dataclass, replace

import torch
import vendors
from devices import Device, on_each_gpu
from records import ON_AMD, ON_CPU, Output

OUT = Output("datatypes")
_SIZE = 64 if ON_CPU else 8192
_TILE = 32 if ON_CPU else 256  # the side of the product that the CPU works out
_BURST = 8  # products between two comparisons
_POWER_SECONDS = 1.0  # the driver averages over about this long


@dataclass(frozen=True)
class Datatype:
    name: str
    operand: str
    result: str
    since: tuple[int, int]  # NVIDIA's compute capability
    largest: int  # whole numbers up to this give sums that its accumulator holds exactly


DATATYPES = (
    Datatype("FP64", "float64", "float64", (0, 0), 2**20),
    Datatype("FP32", "float32", "float32", (0, 0), 127),
    Datatype("TF32", "float32", "float32", (8, 0), 127),
    Datatype("FP16", "float16", "float16", (0, 0), 127),
    Datatype("BF16", "bfloat16", "bfloat16", (8, 0), 127),
    Datatype("FP8", "float8_e4m3fn", "float32", (8, 9), 3),  # Hopper adds these up in about 14 bits
    Datatype("INT8", "int8", "int32", (8, 0), 127),
)
# Of AMD's GPUs, only gfx942 (MI300) has TF32 in hardware. Its FP8 has no negative zero, and gfx950 has the usual one.
_ONLY_ON_SOME = {"TF32": {"gfx942": "float32"}, "FP8": {"gfx942": "float8_e4m3fnuz", "gfx950": "float8_e4m3fn"}}


def datatypes_of(device: Device) -> list[Datatype]:
    if not ON_AMD:
        return [each for each in DATATYPES if ON_CPU or torch.cuda.get_device_capability(device.place) >= each.since]
    target = torch.cuda.get_device_properties(device.place).gcnArchName.partition(":")[0]
    return [
        replace(each, operand=_ONLY_ON_SOME[each.name][target]) if each.name in _ONLY_ON_SOME else each
        for each in DATATYPES
        if target in _ONLY_ON_SOME.get(each.name, [target])
    ]


def multiply(datatype: Datatype, left: torch.Tensor, right: torch.Tensor, out: torch.Tensor) -> None:
    if datatype.name == "INT8":
        torch._int_mm(left, right, out=out)
    elif datatype.name != "FP8":
        torch.matmul(left, right, out=out)
    elif ON_CPU:
        torch.matmul(left.float(), right.float(), out=out)
    else:
        one = torch.ones((), device=left.device)
        torch._scaled_mm(left, right, scale_a=one, scale_b=one, out_dtype=out.dtype, out=out)


def count_differing_words(results: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """Return a count for each result. They are compared as integers, so that a NaN or a zero's sign hides nothing."""
    return (results.view(torch.int64) != expected.view(torch.int64)).flatten(1).sum(1)


def check_against_cpu(device: Device, datatype: Datatype) -> int:
    """Return the wrong words of a product in which nothing is rounded until the end, so that one answer is right.

    It repeats one tile, which keeps the CPU's part small while every multiprocessor's part is checked.
    """
    operand, result, copies = getattr(torch, datatype.operand), getattr(torch, datatype.result), _SIZE // _TILE
    dice = torch.Generator().manual_seed(1)
    tiles = torch.randint(-datatype.largest, datatype.largest + 1, (2, _TILE, _TILE), generator=dice).double()
    tiles /= 128 if operand == torch.float16 else 1  # or the sums would overflow
    expected = (tiles[0] @ tiles[1].T).to(result).to(device.place).repeat(copies, copies)
    left, right = (tile.repeat(copies, 1).to(operand).to(device.place) for tile in tiles)
    out = torch.zeros_like(expected)
    multiply(datatype, left, right.T, out)
    return int(count_differing_words(out[None], expected))


def random_operand(device: Device, datatype: Datatype) -> torch.Tensor:
    """Every bit of these varies, which draws the most power and exercises all of each multiplier."""
    if datatype.name == "INT8":
        return torch.randint(-128, 128, (_SIZE, _SIZE), dtype=torch.int8, device=device.place)
    wide = torch.float64 if datatype.name == "FP64" else torch.float32
    return torch.randn((_SIZE, _SIZE), dtype=wide, device=device.place).to(getattr(torch, datatype.operand))


def repeat_product(device: Device, datatype: Datatype, seconds: float) -> dict[str, float]:
    left, right = random_operand(device, datatype), random_operand(device, datatype).T
    results = torch.zeros((_BURST, _SIZE, _SIZE), dtype=getattr(torch, datatype.result), device=device.place)
    multiply(datatype, left, right, results[0])
    first, repeats, differing, began = results[0].clone(), 0, 0, time.monotonic()
    while not repeats or time.monotonic() < began + seconds:
        results.zero_()  # or a product that wrote nothing would pass
        for result in results:
            multiply(datatype, left, right, result)
        repeats += _BURST
        if not torch.equal(results.view(torch.int64), first.view(torch.int64).expand(_BURST, -1, -1)):
            differing += int(count_differing_words(results, first).count_nonzero())
    tflops = 2 * _SIZE**3 * repeats / (time.monotonic() - began) / 1e12
    return {"repeats": repeats, "differing": differing, "tflops": round(tflops, 5)}


def watch_power(device: Device, readings: list[tuple[float, float]], done: threading.Event) -> None:
    while device.uuid and not done.wait(_POWER_SECONDS):
        rows = vendors.query("uuid", "power.draw", "enforced.power.limit")
        for _, drawn, limit in (row for row in rows if row[0] == device.uuid):
            if drawn.endswith(" W") and limit.endswith(" W"):
                readings.append((float(drawn[:-2]), float(limit[:-2])))


def load(device: Device, datatype: Datatype, seconds: float) -> None:
    torch.backends.cuda.matmul.allow_tf32 = datatype.name == "TF32"
    readings: list[tuple[float, float]] = []
    done = threading.Event()
    threading.Thread(target=watch_power, args=(device, readings, done), daemon=True).start()
    found = repeat_product(device, datatype, seconds)
    done.set()
    if readings:
        found.update(watts=statistics.median(drawn for drawn, _ in readings), power_limit=readings[-1][1])
    wrong = check_against_cpu(device, datatype)  # now, while the GPU is hot
    OUT.say("datatype", **device.identity, datatype=datatype.name, size=_SIZE, wrong=wrong, **found)


def load_each(device: Device, seconds: float) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    own = datatypes_of(device)
    for datatype in own:
        load(device, datatype, seconds / len(own))
    names = {datatype.name for datatype in own}
    OUT.say("loaded", **device.identity, lacks=[datatype.name for datatype in DATATYPES if datatype.name not in names])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    given = parser.parse_args()
    return on_each_gpu(OUT, given.gpus, lambda device: load_each(device, given.seconds))


if __name__ == "__main__":
    sys.exit(main())
