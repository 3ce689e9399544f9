"""Holds each node's RDMA ports against those of its peers. A port that is down may just be unused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...errors import counted
from ...model.assessment import InstalledPort, Inventory, Symptom
from ..shared.symptoms import of_link

Ports = Sequence[InstalledPort]


def compare(nodes: Mapping[str, Inventory]) -> Iterator[Symptom]:
    """The nodes have the same GPUs. Only the fastest ports count: slower ones serve storage or management."""
    tops = Counter(max((p.gbps for p in own.ports if p.state == "ACTIVE"), default=0) for own in nodes.values())
    if not (rate := max(tops, key=lambda gbps: (gbps > 0, tops[gbps], gbps), default=0)):
        return
    good = {node: [p for p in own.ports if p.state == "ACTIVE" and p.gbps >= rate] for node, own in nodes.items()}
    counts = Counter(map(len, good.values()))
    usual = max(counts, key=lambda count: (counts[count], count))
    sample = [port for own in good.values() if len(own) == usual for port in own]
    names = {name for name, count in Counter(port.name for port in sample).items() if 2 * count > counts[usual]}
    cards = {port.model for port in sample}
    for node, own in nodes.items():
        spare = [port for port in own.ports if port not in good[node] and port.model in cards]
        if lacking := max(0, usual - len(good[node])):
            # A machine of another make may have fewer NICs by design, so only a majority speaks for absent ones.
            yield from _short(
                node,
                own.ports,
                spare,
                names - {port.name for port in good[node]},
                lacking,
                rate,
                2 * counts[usual] > len(nodes),
            )
        elif _uneven(len(good[node]), len(spare), len(own.gpus)):
            for port in spare:
                why = f"which leaves {len(good[node])} NICs for {len(own.gpus)} GPUs"
                yield of_link(node, port.name, f"{_state(port)}, {why}.")


def _uneven(up: int, down: int, gpus: int) -> bool:
    """Shows a rail that is down throughout: with those ports, and only with them, each GPU has an equal share."""
    return bool(up and gpus) and up + down == gpus and gpus % up != 0


def _state(port: InstalledPort) -> str:
    return f"NIC {port.name} is {f'up at {port.gbps:g} Gb/s' if port.state == 'ACTIVE' else port.state}"


def _short(
    node: str, ports: Ports, spare: Ports, names: set[str], lacking: int, rate: float, majority: bool
) -> Iterator[Symptom]:
    peers = (
        f"where its peers have one more up at {rate:g} Gb/s"
        if lacking == 1
        else f"where its peers have {lacking} more up at {rate:g} Gb/s"
    )
    down = [port for port in spare if port.name in names] or spare
    for port in down:
        yield of_link(node, port.name, f"{_state(port)}, {peers}.")
    if len(down) < lacking:
        absent = sorted(names - {port.name for port in ports})
        which = f": it has no {', '.join(absent)}" if absent else ""
        message = f"It lacks {counted(lacking - len(down), 'RDMA port')} that its peers have{which}."
        yield Symptom(node, message, "reboot" if majority else None, nic=absent[0] if len(absent) == 1 else None)
