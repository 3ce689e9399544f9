"""Asks about the GPUs, whoever made them. Needs the standard library alone."""

from __future__ import annotations

import amd
import machine
from records import ON_AMD


def query(*fields: str) -> list[list[str]]:
    """Return a row for each GPU, in the order of their PCI addresses. The fields have nvidia-smi's names."""
    return amd.query(*fields) if ON_AMD else machine.query(*fields)
