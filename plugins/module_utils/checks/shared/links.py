"""What a port's own state and counters say of its link."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...logs.probes import RailEnd
from ...model.assessment import Symptom
from .symptoms import of_link

_FLAPS = ("link_downed", "link_error_recovery")  # any other counter that grows is a warning


def name_end(end: RailEnd) -> str:
    return f"NIC {end.nic}" if end.nic else f"GPU {end.gpu}"


def find_bad_ports(ends: Sequence[RailEnd]) -> Iterator[Symptom]:
    best = max((end.gbps for end in ends if end.state == "ACTIVE"), default=0)
    for end in ends:
        if end.state != "ACTIVE":
            yield of_link(end.node, end.nic, f"{name_end(end)} is {end.state}, where its peer's is up.")
        elif end.gbps < best:
            message = f"{name_end(end)} is up at {end.gbps:g} Gb/s, where its peer's has {best:g}."
            yield of_link(end.node, end.nic, message)


def find_link_errors(
    node: str, nic: str | None, before: Mapping[str, int], after: Mapping[str, int]
) -> Iterator[Symptom]:
    for name, count in after.items():
        if count > before.get(name, count):
            message = f"NIC {nic}: its count of {name} rose from {before[name]} to {count} under load."
            yield of_link(node, nic, message) if name in _FLAPS else Symptom(node, message, nic=nic)
