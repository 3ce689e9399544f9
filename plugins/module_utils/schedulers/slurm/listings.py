"""Reads what scontrol and squeue print. No I/O."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...documents.node_names import expand_names

SQUEUE = ["squeue", "--me", "--states=all", "--all", "--noheader"]
SQUEUE_FORMAT = "--Format=JobID:|,State:|,PreemptTime:|,exit_code:|,Reason:|,Name:|"
OUR_REASON = "readiness.gpu:"  # begins the reason of every drain of ours
_FREE_TEXT = ("OS=", "Reason=", "Comment=", "Extra=")  # each has a line to itself
_GPUS = re.compile(r"(?:^|,)gpu(?::(?P<type>[^:,(]+))??:(?P<count>\d+)(?=[,(]|$)")
_IN_FLIGHT = (
    "PENDING CONFIGURING RUNNING COMPLETING SUSPENDED STOPPED SIGNALING STAGE_OUT RESIZING REQUEUED REQUEUE_HOLD "
    "REQUEUE_FED RESV_DEL_HOLD SPECIAL_EXIT"
).split()


@dataclass(frozen=True)
class SlurmNode:
    name: str
    address: str
    states: frozenset[str]  # the base state and its flags
    reason: str
    partitions: Sequence[str]
    gres: str
    boot_time: str
    kernel: str

    @property
    def gpus(self) -> int:
        return sum(int(found["count"]) for found in _GPUS.finditer(self.gres))

    @property
    def gpu_type(self) -> str:
        return next((found["type"] or "" for found in _GPUS.finditer(self.gres)), "")

    @property
    def drained(self) -> bool:
        return bool(self.states & {"DRAIN", "FAIL"})

    @property
    def drained_by_us(self) -> bool:
        return self.drained and self.reason.startswith(OUR_REASON)

    @property
    def asleep(self) -> bool:
        return any(state.startswith(("POWER", "REBOOT_ISSUED")) for state in self.states)

    @property
    def silent(self) -> bool:
        return "NOT_RESPONDING" in self.states and not self.asleep

    @property
    def busy(self) -> bool:
        return bool(self.states & {"ALLOCATED", "MIXED"})


@dataclass(frozen=True)
class SlurmJob:
    id: str
    state: str
    preempted: bool
    exit_code: int
    reason: str

    @property
    def over(self) -> bool:
        return self.state not in _IN_FLIGHT


def read_records(text: str, first: str) -> list[dict[str, str]]:
    """Return the records of `scontrol show`, each of which begins with the field `first`."""
    records: list[dict[str, str]] = []
    for line in text.splitlines():
        if line.startswith(f"{first}="):
            records.append({})
        pairs = [line.strip()] if line.strip().startswith(_FREE_TEXT) else line.split()
        for name, equals, value in (pair.partition("=") for pair in pairs):
            if equals and records:
                records[-1].setdefault(name, "" if value in ("(null)", "None", "N/A") else value)
    return records


def read_slurm_nodes(text: str) -> dict[str, SlurmNode]:
    return {record["NodeName"]: _node(record) for record in read_records(text, "NodeName")}


def read_racks(text: str) -> dict[str, str]:
    """Return each node's block, or else its first leaf switch, from `scontrol show topology`."""
    leaves = [each for each in read_records(text, "SwitchName") if each.get("Level") == "0"]
    groups = [(each["BlockName"], each) for each in read_records(text, "BlockName")]
    groups += [(each["SwitchName"], each) for each in leaves]
    return {node: name for name, each in reversed(groups) for node in expand_names(each.get("Nodes", ""))}


def read_jobs(text: str) -> dict[str, SlurmJob]:
    """By name, from squeue with SQUEUE_FORMAT."""
    rows = [[field.strip() for field in line.split("|")] for line in text.splitlines()]
    return {
        row[5]: SlurmJob(row[0], row[1], row[2].isdecimal(), _exit_code(row[3]), row[4])
        for row in rows
        if len(row) >= 6
    }


def read_seconds(limit: str) -> float:
    """Read a time limit such as 1-12:00:00. UNLIMITED is infinite."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):(\d+)", limit)):
        return math.inf
    return sum(int(count or 0) * unit for count, unit in zip(found.groups(), (86400, 3600, 60, 1), strict=True))


def _exit_code(field: str) -> int:
    """Older versions print the wait status, and newer ones CODE:SIGNAL."""
    code, colon, _ = field.partition(":")
    return (int(code) if colon else int(code) >> 8) if code.isdecimal() else 0


def _node(record: Mapping[str, str]) -> SlurmNode:
    state = record.get("State", "")
    states = set(state.replace("*", "").split("+")) | ({"NOT_RESPONDING"} if "*" in state else set())
    return SlurmNode(
        name=record["NodeName"],
        address=record.get("NodeAddr") or record["NodeName"],
        states=frozenset(states),
        reason=re.sub(r" \[[^\[\]]*@[^\[\]]*\]$", "", record.get("Reason", "")),
        partitions=list(filter(None, record.get("Partitions", "").split(","))),
        gres=record.get("Gres", ""),
        boot_time=record.get("BootTime", ""),
        kernel="".join(record.get("OS", "").split()[1:2]),
    )
