"""What amd-smi's readings say against one GPU, and which of them a pass needs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...documents.standards import Action, Card
from ...errors import counted
from ...logs.amd_smi import AmdGpu
from ..shared.symptoms import LINK

_MEMORY = "Check `amd-smi metric --ecc-blocks` and `amd-smi bad-pages` first."
_XGMI = "Check `amd-smi xgmi`, and the seating of the GPUs at both ends, first."
_COOLING = "Check cooling and power."


class Remark(NamedTuple):
    predicate: str  # it reads on from the GPU's name
    action: Action | None = None  # None: a warning
    advice: str = ""


def remarks(gpu: AmdGpu, card: Card, links_due: int) -> list[Remark]:
    return [*_ecc(gpu), *_pages(gpu), *_throttling(gpu), *_links(gpu, card, links_due)]


def unread(gpu: AmdGpu, card: Card, links_due: int) -> list[str]:
    """Return the readings that are missing, each of which leaves the node untested."""
    known = {
        "serial number": bool(gpu.uuid),
        "PCI address": bool(gpu.pci),
        "ECC counters": gpu.ecc is not None,
        "bad pages": gpu.bad_pages is not None,
        "PCIe width": gpu.pcie_width is not None,
        "throttling state": gpu.brakes is not None,
        "partition mode": gpu.partition is not None or not card.partitions,
        "XGMI link state": not links_due or bool(gpu.xgmi and (gpu.xgmi.up >= links_due or not gpu.xgmi.unknown)),
    }
    return [name for name, is_known in known.items() if not is_known]


def _ecc(gpu: AmdGpu) -> Iterator[Remark]:
    if gpu.ecc and (lost := gpu.ecc.uncorrected + gpu.ecc.deferred):
        where = f" in {', '.join(gpu.ecc.blocks)}" if gpu.ecc.blocks else ""
        errors = counted(lost, "uncorrectable ECC error")
        yield Remark(f"has had {errors}{where} since the driver was loaded.", "reboot", _MEMORY)


def _pages(gpu: AmdGpu) -> Iterator[Remark]:
    if not (pages := gpu.bad_pages):
        return
    retired = f"has retired {counted(pages.retired, 'page')} of memory"
    if gpu.bad_page_limit and pages.retired >= gpu.bad_page_limit:
        yield Remark(f"{retired}, and the driver allows {gpu.bad_page_limit}.", "replace", _MEMORY)
    elif pages.retired:
        yield Remark(f"{retired}.")
    if pages.pending:
        yield Remark(f"has {counted(pages.pending, 'bad page')} of memory not yet retired.", "reset", _MEMORY)
    if pages.unreservable:
        yield Remark(f"could not retire {counted(pages.unreservable, 'bad page')} of memory.", "reboot", _MEMORY)


def _throttling(gpu: AmdGpu) -> Iterator[Remark]:
    """The firmware's own slowdowns come and go on sound GPUs. The matmul soak shows whether they cost anything."""
    if "prochot" in (gpu.brakes or ()):
        yield Remark(f"is slowed by its hardware (PROCHOT). {_COOLING}", "replace", _COOLING)
    elif gpu.brakes:
        cause = "" if gpu.brakes == ("unnamed",) else " because it is too hot"
        yield Remark(f"is slowed by its firmware{cause}. {_COOLING}")


def _links(gpu: AmdGpu, card: Card, links_due: int) -> Iterator[Remark]:
    if gpu.pcie_width and gpu.pcie_width < (most := card.lanes or gpu.pcie_max_width or 0):
        yield Remark(f"has a PCIe link of {gpu.pcie_width}x, not {most}x.", "reboot" if card.lanes else None, LINK)
    if gpu.pcie_replays:
        yield Remark(f"has replayed {counted(gpu.pcie_replays, 'PCIe packet')}.")
    if (links := gpu.xgmi) and links.up < links_due and (links.down or not links.unknown):
        yield Remark(f"has {links.up} of {links_due} XGMI links up.", "reboot", _XGMI)
