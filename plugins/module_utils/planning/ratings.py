"""What is known of the hardware under a check. judging/expected.py turns it into a figure for each job."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..documents.expectation import Expectation
from ..documents.hardware import Figures
from ..units import parse_size


@dataclass(frozen=True)
class Nics:
    count: int
    gbps: float
    source: str


@dataclass(frozen=True)
class Ratings:
    unknown: str = ""  # why no figure can be derived
    board: str = ""
    nvlink: float = 0  # GB/s of a ring
    nvlink_in_racks: bool = False  # it also joins the nodes of a rack
    nics: Nics | None = None
    most_nics: int | None = None  # that a pod is given
    picks_nics: bool = False  # the user does, so that those of the node say nothing
    nic_cap: float = 0
    nic_share: float = 0
    oversubscription: float = 1
    alltoall_share: float = 0
    step_seconds: float = 0
    smallest_message: int = 0
    pass_share: float = 0

    def having(self, found: Nics) -> Ratings:
        """What the user stated comes first."""
        return self if self.nics or self.picks_nics else replace(self, nics=found)


def stated_nics(expect: Expectation) -> Nics | None:
    return Nics(expect.nics, expect.nic_gbps, "certify_expect") if expect.nics and expect.nic_gbps else None


def rate(
    figures: Figures, expect: Expectation, products: Iterable[str | None], gpus: int, variables: Sequence[str]
) -> Ratings:
    """`products` are the GPUs' models, and `variables` those that the user or the entry sets."""
    if tuned := [name for name in variables if any(fnmatchcase(name, glob) for glob in figures.voided_by)]:
        return Ratings(f"{tuned[0]} is set")
    names = {_board(figures, product) for product in set(products)}
    if len(names) != 1 or not (name := names.pop()):
        return Ratings("the catalog has no figure for these GPUs")
    board = figures.boards[name]
    if gpus != board.gpus:
        return Ratings(f"the figures of {name} are for {board.gpus} GPUs on each node")
    return Ratings(
        board=name,
        nvlink=board.nvlink * figures.nvlink_share,
        nics=stated_nics(expect),
        picks_nics="NCCL_IB_HCA" in variables,
        nic_cap=board.nic_cap,
        nic_share=figures.nic_share,
        oversubscription=expect.oversubscription or 1,
        alltoall_share=figures.alltoall_share,
        step_seconds=figures.step_microseconds / 1e6,
        smallest_message=parse_size(figures.smallest_message),
        pass_share=figures.pass_share,
    )


def _board(figures: Figures, product: str | None) -> str | None:
    name = (product or "").lower()
    return next((key for key, each in figures.boards.items() if any(fnmatchcase(name, g) for g in each.products)), None)
