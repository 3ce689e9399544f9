"""An imitation of catalog/scripts/linpack.sh and of the HPL in NVIDIA's image, whose ranks go at the slowest's pace."""

import math
import random

from lab.simulated import mishaps
from lab.simulated.faults import Planted
from lab.simulated.program import Host, Run

SCRIPT = "/opt/readiness/scripts/linpack.sh"
GFLOPS = {"ampere": 16_500, "hopper": 44_000, "blackwell": 32_000}  # of one GPU; others have hardly any FP64
RULE = "-" * 80 + "\n"


def run(planted: Planted, arguments: list[str], host: Host, dice: random.Random) -> Run:
    gpus, runs, model = int(arguments[1]), int(arguments[2]), planted.cluster.model
    head, seconds = ["HPL-NVIDIA 25.4.0  -- NVIDIA accelerated HPL benchmark -- NVIDIA\n"], planted.cluster.job_seconds
    if planted.on(host.node, "hang"):
        return Run(head, code=None)
    if mishaps.drawn(planted, [host], dice):
        return Run(head, tail=["CUDA error: unspecified launch failure\n"], seconds=seconds / 2, code=1)
    size, wrong = math.isqrt(model.memory_mib * gpus * 98304) // 1024 * 1024, bool(planted.on(host.node, "corrupt"))
    columns, rows = max(q for q in range(1, math.isqrt(gpus) + 1) if not gpus % q), []
    for number in range(1, runs + 1):
        each = (
            GFLOPS.get(model.family, 1200) * planted.compute_share(host.node, number / runs) * dice.uniform(0.99, 1.01)
        )
        took = 2 * size**3 / 3 / (each * gpus * 1e9)
        residual = "4.05852126e+08 ...... FAILED" if wrong else "0.000320172243 ...... PASSED"
        grid = f"{gpus // columns:5} {columns:5}"
        rows += [
            "T/V                N    NB     P     Q         Time          Gflops (   per GPU)\n",
            RULE,
            f"WC0     {size:12}  1024 {grid} {took:12.2f} {each * gpus:15.3e} ({each:10.3e})\n",
            RULE,
            f"||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   {residual}\n",
        ]
    tail = [
        f"Finished {runs:6} tests with the following results:\n",
        f"         {0 if wrong else runs:6} tests completed and passed residual checks,\n",
        f"         {runs if wrong else 0:6} tests completed and failed residual checks,\n",
        "              0 tests skipped because of illegal input values.\n",
    ]
    return Run(head, rows=rows, tail=tail, seconds=seconds)
