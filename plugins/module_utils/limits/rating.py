"""Works out the ratings of a check's hardware, from the catalog, the user's word and the inventories."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from ..documents.expectation import Expectation
from ..documents.hardware import Figures
from ..model.assessment import Inventory
from ..model.ratings import BY_INSTANCE_TYPE, Nics, Ratings
from ..units import parse_size


def stated_nics(expect: Expectation) -> Nics | None:
    return Nics(expect.nics, expect.nic_gbps, "certify_expect") if expect.nics and expect.nic_gbps else None


def nics_by_instance_type(rates: Iterable[float], count: int) -> Nics | None:
    """`rates` are the Gb/s of each node's NICs, and `count` is how many a pod gets."""
    slowest = min(rates, default=0)
    return Nics(count, slowest, BY_INSTANCE_TYPE) if count and slowest else None


def rate(
    figures: Figures, expect: Expectation, products: Iterable[str | None], gpus: int, variables: Sequence[str]
) -> Ratings:
    """`products` are the GPUs' models, and `variables` those that the user or the entry sets."""
    general = Ratings(
        unknown="neither a label nor an inventory gives a figure for these GPUs",
        tuned=next((name for name in variables if any(fnmatchcase(name, glob) for glob in figures.voided_by)), ""),
        nics=stated_nics(expect),
        picks_nics="NCCL_IB_HCA" in variables,
        nic_share=figures.nic_share,
        tcp_cap=figures.tcp_cap,
        tcp_step_seconds=figures.tcp_step_microseconds / 1e6,
        oversubscription=expect.oversubscription or 1.0,
        alltoall_share=figures.alltoall_share,
        step_seconds=figures.step_microseconds / 1e6,
        smallest_message=parse_size(figures.smallest_message),
        smallest_rated_message=parse_size(figures.smallest_rated_message),
        pass_share=figures.pass_share,
        stated_network=expect.network_bandwidth or 0.0,
        stated_node=expect.node_bandwidth or 0.0,
    )
    return _on_board(general, figures, products, gpus) or general


def with_inventories(ratings: Ratings, figures: Figures, inventories: Sequence[Inventory], gpus: int) -> Ratings:
    """What the nodes themselves say outranks their labels. The best counts, so that a faulty node lowers nothing."""
    ratings = replace(ratings, ethernet_gbps=max((each.ethernet_gbps for each in inventories), default=0.0))
    installed = [gpu for each in inventories for gpu in each.gpus]
    if on_board := _on_board(ratings, figures, (gpu.name for gpu in installed), gpus):
        return on_board
    nvlink, pcie = (
        max((getattr(gpu, link) for gpu in installed), default=0) for link in ("nvlink_speed", "pcie_speed")
    )
    if not (nvlink or pcie):
        return ratings
    return replace(
        ratings,
        unknown="",
        doubt="the catalog has no figure for these GPUs",
        board=installed[0].name,
        link="NVLink" if nvlink else "PCIe",
        nvlink=nvlink * figures.nvlink_share or pcie * figures.pcie_ring_share,
        nic_cap=pcie * figures.pcie_nic_share,
    )


def _on_board(ratings: Ratings, figures: Figures, products: Iterable[str | None], gpus: int) -> Ratings | None:
    """A node whose model is not known is held to the figures of the others."""
    names = {_board(figures, product) for product in set(products) if product}
    if not (listed := sorted(filter(None, names))):
        return None
    name = max(listed, key=lambda each: figures.boards[each].nvlink)
    board, doubt = figures.boards[name], figures.boards[name].doubt
    if len(names) > 1:
        doubt = "the nodes have GPUs of several kinds"
    elif gpus != board.gpus:
        doubt = f"the figures of {name} are for {board.gpus} GPUs on each node"
    ring = board.nvlink * (board.ring_share or figures.nvlink_share)
    return replace(ratings, unknown="", doubt=doubt, board=name, link=board.link, nvlink=ring, nic_cap=board.nic_cap)


def _board(figures: Figures, product: str) -> str | None:
    name = product.lower().replace(" ", "-")  # as a label spells it
    return next((key for key, each in figures.boards.items() if any(fnmatchcase(name, g) for g in each.products)), None)
