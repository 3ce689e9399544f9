"""Reads from squeue which of a recheck's nodes others are waiting for, or have taken. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from ...documents.node_names import expand_names

LIST_ALL_JOBS = ["squeue", "--all", "--noheader", "--states=PENDING,CONFIGURING,RUNNING", "--format=%i|%T|%r|%P|%N|%j"]
NICE = "--nice=1000000"  # every other job then goes first
_WAITS_FOR_NODES = ("Resources", "Priority", "None", "Nodes required for job")


def wanted_by_others(listing: str, own_prefix: str, partitions: dict[str, Sequence[str]]) -> dict[str, str]:
    """`partitions` are those of each of the recheck's nodes. A waiting job may need any node of its partitions."""
    wanted: dict[str, str] = {}
    for row in (line.split("|", 5) for line in listing.splitlines()):
        if len(row) < 6 or row[5].startswith(own_prefix):
            continue
        job, state, reason, asked, taken, _ = row
        if state != "PENDING":
            wanted |= {name: f"Job {job} runs there." for name in expand_names(taken) if name in partitions}
        elif reason.startswith(_WAITS_FOR_NODES):
            suitable = [name for name, own in partitions.items() if set(own) & set(asked.split(","))]
            wanted |= dict.fromkeys(suitable, f"Job {job} waits for nodes.")
    return wanted
