"""The shape of catalog/cards.yml, xids.yml and amdgpu.yml: what the probes' readings are held against."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from .formats import FormatVersion
from .model import Duration, Model

Action = Literal["fix configuration", "reset", "reboot", "replace"]  # from the mildest


class Card(Model):
    pattern: str = ""
    tflops: float | None = None
    memory: float | None = None
    nvlinks: int | None = None
    nvlink_speed: float = 0
    hpl: float = 0
    bridged: bool = False
    lanes: int | None = None
    ecc_optional: bool = False
    matmul_share: float | None = None
    memory_share: float | None = None
    device_ids: list[str] = []
    xgmi_links: int = 0
    xgmi_speed: float = 0
    partitions: bool = False

    def matches(self, product: str) -> bool:
        """A probe adds the PCI ID to the name of an AMD GPU that its libraries do not know."""
        return bool(re.search(self.pattern, product)) or any(f"[1002:{each}]" in product for each in self.device_ids)


class Limits(Model):
    peer_gap: float
    matmul_share: float
    matmul_decay: float
    memory_share: float
    host_share: float
    host_gap: float
    step_gap_on_cpus: float
    loss_share: float
    rail_gap: float
    rail_share: float
    sram_errors: int
    remapped_rows: int
    # A run that began before the catalog had these has no use for them.
    copy_share: float = 0
    storage_gap: float = 0
    hpl_share: float = 0
    xgmi_share: float = 0


class Cards(Model):
    format_version: FormatVersion
    cards: dict[str, Card]
    pcie: dict[int, float]
    limits: Limits

    def of(self, product: str | None) -> Card:
        return next((card for card in self.cards.values() if card.matches(product or "")), Card())

    def amd_product(self, device_id: str) -> str | None:
        """AMD's tools differ in what they call a GPU, so its PCI ID names it."""
        return next((f"AMD Instinct {name}" for name, card in self.cards.items() if device_id in card.device_ids), None)

    def shared_by(self, products: Iterable[str | None]) -> str:
        """The name of the card that all these products are, or nothing if they differ. Unknown ones do not count."""
        names = {
            next((name for name, card in self.cards.items() if card.matches(product)), "")
            for product in set(products)
            if product
        }
        return names.pop() if len(names) == 1 else ""

    def link(self, generation: int | None, lanes: int | None) -> float:
        """GB/s of a PCIe link in one direction, or 0 if that is not known."""
        return self.pcie.get(generation or 0, 0.0) * (lanes or 0) / 16


class XidKind(Model):
    codes: list[int] = []
    text: str = ""
    severity: Literal["hardware", "warning", "application", "unknown"] = "unknown"
    action: Action | None = None
    meaning: str = "a code that the catalog does not list"
    check: str = ""  # what to look at first


class Xids(Model):
    format_version: FormatVersion
    recent: Duration
    xids: list[XidKind]
    sxids: list[XidKind] = []  # of an NVSwitch; their lines say themselves whether they are fatal

    def of(self, kind: str, code: int, message: str) -> XidKind:
        kinds = self.sxids if kind == "SXid" else [each for each in self.xids if code in each.codes]
        return next((each for each in kinds if re.search(each.text, message)), XidKind())


class Amdgpu(Model):
    format_version: FormatVersion
    messages: list[XidKind]

    def of(self, line: str) -> XidKind | None:
        return next((each for each in self.messages if re.search(each.text, line)), None)


class Stated(Model):
    """What the user says that healthy hardware reaches. It takes the place of the catalog's figure."""

    tflops: float | None = None
    host_bandwidth: float | None = None
    network_bandwidth: float | None = None
    share: float = 1  # of those, to pass


class Standards(Model):
    cards: Cards
    xids: Xids
    amdgpu: Amdgpu | None = None  # only a check on AMD's GPUs carries it
    stated: Stated = Stated()
