"""Reads the JSON of amd-smi. A reading that it does not give is None, and never zero."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import ReadinessError
from .addresses import pci_address

_OPENING = re.compile(r"^(?:\{|\[\s*(?:[\[\]{]|\Z))", re.MULTILINE)  # a warning may come before it
_LISTS = ("gpu_data", "link_status")  # ROCm 7 puts its lists under these keys
_NO_BAD_PAGES = "No bad pages found."
_COUNTING_BLOCKS = ("GFX", "SDMA", "MMHUB", "XGMI_WAFL")  # each is listed if its ECC is on
_BRAKES = ("prochot", "socket_thermal", "vr_thermal", "hbm_thermal")  # the power limit, `ppt`, is normal under load

Listing = Mapping[int, Mapping[str, Any]]  # the answer to one command, by amd-smi's number for each GPU


@dataclass(frozen=True)
class Ecc:
    """Errors since the driver was loaded."""

    corrected: int
    uncorrected: int
    deferred: int  # uncorrectable, in data that nothing has read yet
    blocks: tuple[str, ...]  # that have had either of the last two


@dataclass(frozen=True)
class BadPages:
    retired: int
    pending: int
    unreservable: int


@dataclass(frozen=True)
class Xgmi:
    up: int
    down: int
    unknown: int


@dataclass(frozen=True, kw_only=True)
class AmdGpu:
    name: str
    device_id: str  # four hexadecimal digits
    pci: str
    uuid: str  # from the ASIC's serial
    serial: str  # the board's, or else the ASIC's
    vbios: str
    driver: str
    partition: str | None  # SPX is the whole GPU
    ecc: Ecc | None
    bad_pages: BadPages | None
    bad_page_limit: int | None
    pcie_width: int | None
    pcie_max_width: int | None
    pcie_generation: int | None
    pcie_replays: int | None
    xgmi: Xgmi | None
    brakes: tuple[str, ...] | None  # that are on now; `unnamed` where the GPU gives no cause
    prochot_count: int | None


def read_listing(text: str) -> Listing:
    """Refuse output that is cut off or names no GPU, as amd-smi's errors do."""
    found: dict[int, dict[str, Any]] = {}
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            document, position = json.JSONDecoder().raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            raise ReadinessError("its JSON is cut off or damaged") from None
        for entry in _entries(document):
            found.setdefault(entry["gpu"], {}).update(entry)
    if not found:
        raise ReadinessError(f"it lists no GPU, and says {' '.join(text.split())[:200]!r}")
    return found


def read_gpus(listings: Mapping[str, Listing]) -> list[AmdGpu]:
    """Return the GPUs that `static` lists, in the order of their PCI addresses, with what the other commands add."""
    gpus = [
        _gpu({command: listing.get(number) for command, listing in listings.items()})
        for number in listings.get("static", {})
    ]
    return sorted(gpus, key=lambda gpu: gpu.pci)


def _entries(document: Any) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        for item in document:
            yield from _entries(item)
    elif isinstance(document, dict):
        if _number(document, "gpu") is not None:
            yield document
        else:
            yield from _entries([document.get(key) for key in _LISTS])


def _gpu(said: Mapping[str, Any]) -> AmdGpu:
    static, metric = said["static"], said.get("metric")
    modes = _at(said, "partition", "partition") or _at(static, "partition")
    generation = re.fullmatch(r"Gen (\d+)", _text(static, "bus", "pcie_interface_version"))
    asic_serial = _text(static, "asic", "asic_serial").lower().removeprefix("0x")
    unique = asic_serial.zfill(16) if re.fullmatch(r"0*[1-9a-f][0-9a-f]*", asic_serial) else ""
    board_serial = _text(static, "board", "product_serial")
    firmware = static.get("ifwi") or static.get("vbios")  # ROCm 7.1 renamed it
    driver = _text(static, "driver", "version")
    return AmdGpu(
        name=_text(static, "asic", "market_name"),
        device_id=_text(static, "asic", "device_id").lower().removeprefix("0x"),
        pci=pci_address(_text(static, "bus", "bdf")),
        uuid=unique and f"GPU-{unique}",
        serial=board_serial if board_serial.strip("0") else unique,
        vbios=_text(firmware, "part_number") or _text(firmware, "version"),
        driver=re.sub(r"^Linuxversion([^(]*).*", r"\1", driver),  # the kernel's own driver gives the kernel's banner
        partition=_text(modes, "accelerator_partition") or _text(modes, "compute_partition") or None,
        ecc=_ecc(metric),
        bad_pages=_bad_pages(said.get("bad-pages")),
        bad_page_limit=_number(static, "ras", "bad_page_threshold"),
        pcie_width=_number(metric, "pcie", "width") or None,
        pcie_max_width=_number(static, "bus", "max_pcie_width"),
        pcie_generation=int(generation[1]) if generation else None,
        pcie_replays=_number(metric, "pcie", "replay_count"),
        xgmi=_xgmi(_at(said, "xgmi", "link_status")),
        brakes=_brakes(metric),
        prochot_count=_number(metric, "throttle", "prochot_accumulated"),
    )


def _ecc(metric: Any) -> Ecc | None:
    """The totals are 0 also where no counter could be read, so they count only beside the blocks' own."""
    blocks = _at(metric, "ecc_blocks")
    needed = ["UMC", *(name for name in _COUNTING_BLOCKS if _at(blocks, name))]  # UMC is the memory's controller
    if any(_number(blocks, name, "uncorrectable_count") is None for name in needed):
        return None

    def total(kind: str) -> int:
        summed = sum(_number(block, f"{kind}_count") or 0 for block in blocks.values())
        return max(summed, _number(metric, "ecc", f"total_{kind}_count") or 0)

    hit = [
        name for name, own in blocks.items() if _number(own, "uncorrectable_count") or _number(own, "deferred_count")
    ]
    return Ecc(total("correctable"), total("uncorrectable"), total("deferred"), tuple(hit))


def _bad_pages(said: Any) -> BadPages | None:
    counts = []
    for pages in (_at(said, state) for state in ("retired", "pending", "un_res")):
        if isinstance(pages, dict):  # a lone page is in no list
            counts.append(1)
        elif isinstance(pages, list):
            counts.append(len(pages))
        elif pages == _NO_BAD_PAGES:
            counts.append(0)
        else:
            return None
    return BadPages(*counts)


def _xgmi(cells: Any) -> Xgmi | None:
    """The cells are the GPU's ports or its peers. X is a port that is not in use, and U/U are two links to one peer."""
    states = [state for cell in cells for state in str(cell).split("/")] if isinstance(cells, list) else []
    if not {"U", "D"}.intersection(states):
        return None
    unknown = [cell for cell in cells if not re.fullmatch(r"SELF|[UDX](/[UDX])*", str(cell))]
    return Xgmi(states.count("U"), states.count("D"), len(unknown))


def _brakes(metric: Any) -> tuple[str, ...] | None:
    states = {name: _text(metric, "throttle", f"{name}_violation_status") for name in _BRAKES}
    if set(states.values()) <= {"ACTIVE", "NOT ACTIVE"}:
        return tuple(name for name, state in states.items() if state == "ACTIVE")
    if active := tuple(name for name, state in states.items() if state == "ACTIVE"):
        return active
    return {"THROTTLED": ("unnamed",), "UNTHROTTLED": ()}.get(_text(metric, "power", "throttle_status"))


def _at(tree: Any, *keys: str) -> Any:
    """A whole section reads N/A where the driver refuses it."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _text(tree: Any, *keys: str) -> str:
    value = _at(tree, *keys)
    return value.strip() if isinstance(value, str) and value != "N/A" else ""


def _number(tree: Any, *keys: str) -> int | None:
    value = _at(tree, *keys)
    return value if type(value) is int and value >= 0 else None
