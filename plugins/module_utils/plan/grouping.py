"""Splits the nodes into the groups that run a job together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..errors import ReadinessError, some
from ..model.job import Group
from ..model.nodes import Node
from ..model.plan import Check

Domains = Mapping[str, str]  # node -> rack
Fit = Callable[[int], int]  # the largest job that fits so many nodes; 0 if none


def domains_of(nodes: Sequence[Node], label: str | None, purpose: str) -> dict[str, str]:
    """Each node's value of the label, or without one its rack."""
    found = {node.name: node.labels.get(label) if label else node.rack for node in nodes}
    if unplaced := [name for name, domain in found.items() if not domain]:
        raise ReadinessError(
            f"{purpose} needs every node's rack, but {f'the label {label}' if label else 'a rack label'} is missing on "
            f"{some(unplaced)}. Label the nodes, or set certify_rack_label to the label that names their rack."
        )
    return {name: str(domain) for name, domain in found.items()}


def by_preference(nodes: Sequence[Node], size: int, label: str | None) -> tuple[list[Group], dict[str, str]]:
    """Packed by the label if every node has it, and then also each node's value of it."""
    if size > 1 and label and all(node.labels.get(label) for node in nodes):
        domains = {node.name: node.labels[label] for node in nodes}
        return packed(domains, size), domains
    return by_size([node.name for node in nodes], size), {}


def by_size(names: Sequence[str], size: int) -> list[Group]:
    """Consecutive slices. A remainder borrows from the last full group, so that every job has the same shape."""
    full = len(names) // size if size else 0
    groups = [Group(f"group-{index}", list(names[index * size : (index + 1) * size])) for index in range(full)]
    if full and len(names) % size:
        groups.append(Group(f"group-{full}-overflow", list(names[-size:])))
    return groups


def by_rack(domains: Domains, fit: Fit) -> list[Group]:
    """Largest rack first. A rack is one group, unless the workload cannot have that size."""
    parts = [(rack, part) for rack, names in _racks(domains).items() for part in by_size(names, fit(len(names)))]
    return [Group(f"group-{index}", part.nodes, rack) for index, (rack, part) in enumerate(parts)]


def packed(domains: Domains, size: int) -> list[Group]:
    """Groups that span no more racks than they must. What is left over is topped up, from its own racks first."""
    racks = _racks(domains)
    free = {rack: list(names) for rack, names in racks.items()}
    span = next((n for n in range(1, len(racks) + 1) if sum(map(len, list(racks.values())[:n])) >= size), 0)
    groups: list[Group] = []
    while size and span and any(free.values()):
        fullest = sorted(free, key=lambda rack: -len(free[rack]))[:span]
        taken = [name for rack in fullest for name in free[rack]][:size]
        suffix = "-overflow" * (len(taken) < size)
        for rack in fullest:
            free[rack] = [name for name in free[rack] if name not in taken]
        if suffix:
            own = list(dict.fromkeys(domains[name] for name in taken))
            lenders = [name for rack in dict.fromkeys([*own, *racks]) for name in racks[rack] if name not in taken]
            taken += lenders[: size - len(taken)]
            free = {rack: [name for name in names if name not in taken] for rack, names in free.items()}
        spanned = {domains[name] for name in taken}
        groups.append(Group(f"group-{len(groups)}{suffix}", taken, spanned.pop() if len(spanned) == 1 else None))
    return groups


def _racks(domains: Domains) -> dict[str, list[str]]:
    racks: dict[str, list[str]] = {}
    for name, rack in domains.items():
        racks.setdefault(rack, []).append(name)
    return dict(sorted(racks.items(), key=lambda item: (-len(item[1]), item[0])))


def regrouped(check: Check, names: Sequence[str]) -> list[Group]:
    """The check's groups as nearly as these nodes allow."""

    def fit(count: int) -> int:
        size = count - count % check.node_step
        return size if size >= fewest else 0

    fewest = max(check.fewest_nodes, 1 if check.scale == "intra-rack" else min(2, check.job_size))
    domains = {name: check.domains[name] for name in names if name in check.domains}
    if check.scale == "intra-rack":
        return by_rack(domains, fit)
    size = fit(min(check.job_size, len(names)))
    return packed(domains, size) if domains else by_size(names, size)
