"""Planted faults: their syntax, and which of them a node or a job meets."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from lab import LabError
from lab.simulated.hardware import NICS, Cluster


@dataclass(frozen=True)
class Fault:
    target: str
    kind: str
    value: str = ""

    @property
    def number(self) -> float:
        return float(self.value)


@dataclass(frozen=True)
class Value:
    meaning: str
    valid: Callable[[str], bool]
    default: str = ""


# DCGM's tests, in order, with the level from which each runs.
DCGM_TESTS = {"software": 1, "memory": 2, "diagnostic": 3, "nvbandwidth": 3, "memtest": 4, "pulse_test": 4, "pcie": 2}
DCGM_TESTS |= {"memory_bandwidth": 3, "targeted_stress": 3, "targeted_power": 3}
CHANCE = "a probability from 0 to 1"
COMPUTE = "a share of a GPU's speed from 0.001 to 1"
NIC = Value(f"a NIC number from 0 to {NICS - 1}", lambda text: 0 <= int(text) < NICS, "3")
KINDS: dict[str, Value | None] = {
    "slow": Value("a share of the bandwidth from 0.001 to 1", lambda text: 0.001 <= float(text) <= 1, "0.5"),
    "slow-gpu": Value(COMPUTE, lambda text: 0.001 <= float(text) <= 1, "0.8"),
    "decay": Value(COMPUTE, lambda text: 0.001 <= float(text) <= 1, "0.6"),
    "nic": NIC,
    "slow-nic": NIC,
    "flap": NIC,
    "crash": None,
    "crash-once": None,
    "hang": None,
    "flaky": Value(CHANCE, lambda text: 0 <= float(text) <= 1, "0.5"),
    "transient": Value(CHANCE, lambda text: 0 <= float(text) <= 1, "0.02"),
    "corrupt": None,
    "nan": None,
    "socket": None,
    "memlock": None,
    "missing-gpu": None,
    "notready": None,
    "swapped-gpu": None,
    "driver": Value("a version such as 590.44.01", lambda text: text.replace(".", "").isdecimal(), "590.44.01"),
    "xid": Value("an Xid's code", lambda text: text.isdecimal() and 0 < int(text) < 256, "79"),
    "ras": None,
    "xgmi": None,
    "dcgm": Value("software, memory or memtest", lambda text: text in ("software", "memory", "memtest"), "memory"),
    "imagepull": None,
    "slowpull": Value("a number of seconds", lambda text: 0 <= float(text) < math.inf, "30"),
    "busy": None,
    "runtime": None,
    "no-route": None,
    "replay": Value("a file that exists", lambda text: Path(text).is_file()),
}
UPLINK_KINDS = ("slow", "crash", "crash-once", "hang", "flaky", "transient", "corrupt", "replay")
AMD_KINDS = ("ras", "xgmi")
RDMA_KINDS = ("nic", "slow-nic", "flap", "socket", "memlock")


def _value(kind: str, given: str | None) -> str:
    rule = KINDS[kind]
    if rule is None:
        if given is not None:
            raise LabError(f"the fault {kind} takes no value")
        return ""
    value = rule.default if given is None else given
    try:
        valid = rule.valid(value)
    except ValueError:
        valid = False
    if not valid:
        raise LabError(f"the fault {kind} needs {rule.meaning}, not {value!r}")
    return str(Path(value).resolve()) if kind == "replay" else value


def parse(text: str, cluster: Cluster) -> Fault:
    target, colon, rest = text.partition(":")
    kind, equals, value = rest.partition("=")
    if not colon:
        raise LabError(f"a fault is TARGET:KIND[=VALUE], not {text!r}")
    if kind not in KINDS:
        raise LabError(f"unknown fault {kind!r}: choose from {', '.join(KINDS)}")
    if target != "all" and target not in cluster.racks:
        if target not in cluster.racks.values():
            raise LabError(f"this lab has no node or rack {target!r}")
        if kind not in UPLINK_KINDS:
            raise LabError(f"a rack's uplink cannot have the fault {kind}: choose from {', '.join(UPLINK_KINDS)}")
    if kind in AMD_KINDS and not cluster.as_seen_from(target).model.amd_device:
        raise LabError(f"the fault {kind} needs AMD's GPUs, and {target} has none")
    if kind in RDMA_KINDS and cluster.network == "socket":
        raise LabError(f"the fault {kind} needs RDMA NICs, and this lab has none")
    return Fault(target, kind, _value(kind, value if equals else None))


@dataclass(frozen=True)
class Planted:
    """A cluster with its faults."""

    cluster: Cluster
    faults: tuple[Fault, ...] = ()

    def at(self, node: str) -> "Planted":
        return Planted(self.cluster.as_seen_from(node), self.faults)

    def on(self, node: str, kind: str) -> list[Fault]:
        return [fault for fault in self.faults if fault.kind == kind and fault.target in (node, "all")]

    def compute_share(self, node: str, progress: float) -> float:
        """How fast the node's last GPU is, when that share of a job is done."""
        fading = [1 - (1 - fault.number) * progress for fault in self.on(node, "decay")]
        return min([1.0, *fading, *(fault.number for fault in self.on(node, "slow-gpu"))])

    def met_by(self, nodes: Collection[str], *kinds: str) -> list[Fault]:
        """The faults of a job's nodes, and of the uplinks that it crosses."""
        racks = {self.cluster.racks[node] for node in nodes}
        targets = {"all", *nodes, *(racks if len(racks) > 1 else ())}
        met = [fault for fault in self.faults if fault.kind in kinds and fault.target in targets]
        # A pair whose measured job failed loses its peer every time.
        broken = "transient" in kinds and 0 in self.cluster.pair_shares(nodes).values()
        return [*met, Fault("all", "transient", "1")] if broken else met
