"""Reads the output of `nvidia-smi nvlink --status`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..errors import ReadinessError

_GPU = re.compile(r"(?m)^GPU \d+: .*\(UUID: (\S+)\)")
_SPEED = re.compile(r"Link \d+: (\d+(?:\.\d+)?) GB/s")
_INACTIVE = re.compile(r"(?i)\binactive\b")
_ERROR = re.compile(r"(?im)^.*(?:error|\bERR\b).*$")


@dataclass(frozen=True)
class Links:
    active: int
    speed: float  # of them all, in GB/s


def read_links(text: str) -> dict[str, Links]:
    """By the GPU's UUID. One that has no NVLink is left out."""
    if error := _ERROR.search(text):
        raise ReadinessError(f"nvidia-smi nvlink says {error[0].strip()[:120]!r}.")
    parts, found = _GPU.split(text), {}
    for uuid, own in zip(parts[1::2], parts[2::2], strict=True):
        speeds = [speed for speed in map(float, _SPEED.findall(own)) if speed]
        if _SPEED.search(own) or _INACTIVE.search(own):
            found[uuid] = Links(len(speeds), sum(speeds))
    return found
