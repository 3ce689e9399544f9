"""Reads PCI addresses and GUIDs, and writes them as lspci and ibstat do."""

from __future__ import annotations

import re

_PCI = re.compile(r"(?:0000)?([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}(?:\.[0-7])?)")
_GUID = re.compile(r"[0-9a-f]{4}(?::[0-9a-f]{4}){3}")


def pci_address(text: str | None) -> str:
    """Empty for anything else, such as the name of a software device. nvidia-smi gives the domain eight digits."""
    found = _PCI.fullmatch((text or "").lower())
    return found[1] if found else ""


def guid(text: str) -> str:
    """Empty for anything else. EFA and unconfigured virtual functions give zeros, which name no card."""
    digits = text.lower().replace(":", "")
    return f"0x{digits}" if _GUID.fullmatch(text.lower()) and int(digits, 16) else ""
