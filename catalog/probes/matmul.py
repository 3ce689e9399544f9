"""Repeats one seeded matrix product on every GPU, timing it and comparing every result bit for bit."""

from __future__ import annotations

import argparse
import ctypes
import hashlib
import sys
import time

import torch
from devices import Device, on_each_gpu
from records import ON_CPU, Output

OUT = Output("matmul")
SAMPLES = 20
_SIZE = 256 if ON_CPU else 8192
_BURST = 16  # products between two comparisons
_ROWS_CHECKED = 16


def operands() -> torch.Tensor:
    """Multiples of 1/128, whose sums are exact in 32 bits: the order of adding cannot change a bit of the result."""
    whole = torch.randint(-127, 128, (2, _SIZE, _SIZE), generator=torch.Generator().manual_seed(1), dtype=torch.int8)
    return whole.float().div_(128)


def digest(result: torch.Tensor) -> str:
    held = result.cpu().contiguous()
    return hashlib.sha256(ctypes.string_at(held.data_ptr(), held.numel() * held.element_size())).hexdigest()[:16]


def wrong_values(result: torch.Tensor, given: torch.Tensor) -> int:
    """Some rows against the CPU's, for a GPU that errs alike each time and has no peer."""
    rows = slice(None, None, _SIZE // _ROWS_CHECKED)
    close = torch.isclose(result[rows].float().cpu(), given[0][rows] @ given[1], rtol=2**-6, atol=2**-6)
    return int((~close).sum())


def soak(device: Device, seconds: float) -> None:
    torch.set_num_threads(1)
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    dtype = torch.float32 if ON_CPU else torch.bfloat16 if device.has_bf16 else torch.float16
    given = operands()
    left, right = given.to(device.place, dtype)
    first = torch.matmul(left, right)
    results = torch.empty((_BURST, _SIZE, _SIZE), dtype=dtype, device=device.place)
    wrong, repeats, differing = wrong_values(first, given), 0, 0

    def burst() -> None:
        for result in results:
            torch.matmul(left, right, out=result)

    for _ in range(SAMPLES):
        times: list[float] = []
        until = time.monotonic() + seconds / SAMPLES
        while not times or time.monotonic() < until:
            results.zero_()  # or a product that wrote nothing would pass
            times.append(device.seconds(burst))
            differing += int((results.view(torch.int64) != first.view(torch.int64)).flatten(1).any(1).sum())
        repeats += _BURST * len(times)
        OUT.say("sample", gpu=device.index, tflops=round(2 * _SIZE**3 * _BURST * len(times) / sum(times) / 1e12, 5))
    OUT.say(
        "product",
        **device.identity,
        dtype=str(dtype).replace("torch.", ""),
        size=_SIZE,
        samples=SAMPLES,
        repeats=repeats,
        differing=differing,
        wrong=wrong,
        digest=digest(first),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpus", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    given = parser.parse_args()
    return on_each_gpu(OUT, given.gpus, lambda device: soak(device, given.seconds))


if __name__ == "__main__":
    sys.exit(main())
