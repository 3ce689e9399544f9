"""Amends a plan with the hardware that its nodes were found to have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..documents.hardware import Figures
from ..errors import counted, some
from ..limits.rating import with_inventories
from ..model.assessment import Inventory
from ..model.nodes import Exclusion
from ..model.plan import Amendment, Check, Plan
from ..model.ports import Port, shared_rails
from ..model.ratings import Nics
from ..reasons import HARDWARE

_SLOWEST_FABRIC = 200  # Gb/s; an HGX B200 has InfiniBand ports of 100 that only manage its NVSwitches


def take_census(plan: Plan, ports: Mapping[str, Sequence[Port]]) -> Amendment:
    """Each GPU model's nodes are held against each other."""
    parts = []
    for model in dict.fromkeys(check.model for check in plan.checks):
        nodes = {node for check in plan.checks if check.model == model for node in check.scope}
        parts.append(_of_model(plan, model, {node: own for node, own in ports.items() if node in nodes}))
    return Amendment(
        {index: check for part in parts for index, check in part.checks.items()},
        [exclusion for part in parts for exclusion in part.excluded],
        [note for part in parts for note in part.notes],
    )


def _of_model(plan: Plan, model: str, ports: Mapping[str, Sequence[Port]]) -> Amendment:
    seen = {node: own for node, own in ports.items() if own}
    fastest = Counter(_fastest(own) for own in seen.values())
    # The fleet's usual, so that a node that has lost a port is held to what the others have.
    gbps, count = max(fastest, key=lambda found: (fastest[found], found), default=(0, 0))
    infiniband = [any(p.active and p.infiniband and p.gbps >= _SLOWEST_FABRIC for p in own) for own in ports.values()]
    has_rdma = bool(plan.expected_nics) or (bool(infiniband) and all(infiniband) and not plan.expects_tcp)
    checks = {i: _informed(check, count, gbps, has_rdma) for i, check in enumerate(plan.checks) if check.model == model}
    changed = {index: check for index, check in checks.items() if check != plan.checks[index]}
    if not plan.expected_nics:
        return Amendment(changed)
    unseen = sorted(ports.keys() - seen.keys())
    notes = [f"Jobs on {some(unseen)} see no RDMA port in sysfs, so only bandwidth speaks for their NICs."]
    return Amendment(changed, _short(seen, plan.expected_nics, plan.racks), notes if unseen else [])


def rated_by_inventory(plan: Plan, check: Check, inventories: Sequence[Inventory]) -> Check:
    if not (check.ratings and plan.figures and inventories):
        return check
    figures = Figures.model_validate(plan.figures)
    return replace(check, ratings=with_inventories(check.ratings, figures, inventories, check.workload.gpus))


def _fastest(ports: Sequence[Port]) -> tuple[float, int]:
    """Slower ports are for storage or management."""
    rates = [port.gbps for port in ports if port.active]
    return (max(rates), rates.count(max(rates))) if rates else (0, 0)


def _informed(check: Check, count: int, gbps: float, has_rdma: bool) -> Check:
    workload = check.workload
    if check.ratings and count:
        # Beyond one for each GPU, ports that are as fast may still be for storage. EFA has several for each GPU.
        most = workload.nics.count or workload.gpus
        check = replace(check, ratings=check.ratings.having(Nics(min(count, most), gbps, "sysfs")))
    if has_rdma and not workload.own and check.job_size > 1:
        check = replace(check, workload=replace(workload, nics=replace(workload.nics, rdma=True)))
    return check


def _short(ports: Mapping[str, Sequence[Port]], paid: Nics, racks: Mapping[str, str]) -> list[Exclusion]:
    """What most nodes lack, or all of a rack, is no fault of any one."""
    good = {node: {p.name for p in own if p.active and p.gbps >= paid.gbps} for node, own in ports.items()}
    short = sorted(node for node, names in good.items() if len(names) < paid.count)
    usual = Counter(name for node in good.keys() - set(short) for name in good[node])
    wanted = {name for name, count in usual.items() if 2 * count > len(good) - len(short)}
    lacking = {node: wanted - good[node] if node in short else set() for node in good}
    for (nic, _), nodes in shared_rails(lacking, racks).items():
        lacking |= {node: lacking[node] - {nic} for node in nodes}

    def exclusion(node: str) -> Exclusion:
        count, missing = len(good[node]), sorted(name.removesuffix(":1") for name in wanted - good[node])
        message = (
            f"has {counted(count, 'active RDMA port')} of {paid.gbps:g} Gb/s, where certify_expect says {paid.count}."
        )
        message += f" It lacks {some(missing)}." * bool(missing)
        if 2 * len(short) > len(good) or (missing and not lacking[node]):
            return Exclusion(node, "suspect", "FabricValidationFailed", message)
        return Exclusion(node, "failed", HARDWARE, message, "replace" if missing else None)

    return [exclusion(node) for node in short]
