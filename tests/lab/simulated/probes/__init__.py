"""Imitations of the programs in catalog/probes/, as they behave on GPUs. They share no code with them."""

import argparse
import random
from collections.abc import Sequence
from pathlib import PurePosixPath

from lab.simulated import mishaps, opaque
from lab.simulated.faults import Planted
from lab.simulated.probes import exchanges, inventory, one_node, tiny_gpt
from lab.simulated.probes.job import Job
from lab.simulated.program import Exit, not_simulated
from lab.simulated.timeline import Timeline
from lab.simulated.torch_messages import Ranks
from lab.simulated.torchrun import Parser

# Each script's name in its output, its required flags, and its imitation.
ALONE = {
    "inventory.py": ("inventory", {}, inventory.run),
    "matmul.py": ("matmul", {"gpus": int, "seconds": float}, one_node.matmul),
    "bandwidth.py": ("bandwidth", {"gpus": int}, one_node.bandwidth),
    "datatypes.py": ("datatypes", {"gpus": int, "seconds": float}, one_node.datatypes),
    "copies.py": ("copies", {"gpus": int}, one_node.copies),
}
TOGETHER = {
    "collectives.py": ("collectives", {"bytes": int, "iterations": int}, exchanges.collectives),
    "per_rail.py": ("per-rail", {"gpus": int, "bytes": int, "iterations": int}, exchanges.per_rail),
    "tiny_gpt.py": ("tiny-gpt", {"seconds": float}, tiny_gpt.run),
}


def recognises(script: str) -> bool:
    return PurePosixPath(script).name in TOGETHER


def is_idle(script: str) -> bool:
    return PurePosixPath(script).name == "inventory.py"


def find(argv: Sequence[str]) -> list[str]:
    """The script and its arguments, if Python is to run one of those that need no torchrun."""
    scripts = [n for n, word in enumerate(argv) if PurePosixPath(word).name in ALONE]
    return list(argv[scripts[0] :]) if scripts and PurePosixPath(argv[0]).name.startswith("python") else []


def _options(script: str, flags: dict[str, type], arguments: list[str]) -> argparse.Namespace:
    parser = Parser(script, add_help=False)
    for flag, kind in flags.items():
        parser.add_argument(f"--{flag}", type=kind, required=True)
    if script == "tiny_gpt.py":
        parser.add_argument("--checkpoints")
    return parser.parse_args(arguments)


def run(
    planted: Planted, arguments: list[str], ranks: Ranks, saved: dict[str, int], dice: random.Random, loads: int = 0
) -> Timeline:
    """`loads` counts the jobs that the first node has run so far."""
    script = PurePosixPath(ranks.script).name
    name, flags, imitation = (ALONE | TOGETHER)[script]
    loading = not is_idle(script)
    if loading and (recorded := opaque.replayed(planted, ranks.hosts)):
        return recorded
    try:
        if ranks.hosts[0].env.get("PROBE_DEVICE") == "cpu":
            raise not_simulated("a probe on CPUs")
        if (ranks.hosts[0].env.get("PROBE_VENDOR") == "amd") != bool(planted.cluster.model.amd_device):
            raise not_simulated("a probe that expects another maker's GPUs")
        crash = mishaps.drawn(planted, ranks.hosts, dice) if loading else None
        imitation(Job(name, planted, _options(script, flags, arguments), ranks, saved, dice, crash, loads))
    except Exit as stop:
        for pod in ranks.pods:
            ranks.timeline.say(pod, *"".join(stop.run.head).splitlines())
            ranks.timeline.exit(pod, stop.run.code or 1)
    return ranks.timeline
