"""Holds the nodes' NVIDIA drivers against the CUDA in the checks' images."""

from __future__ import annotations

import re

from ..documents.catalog import Images

DRIVER_TOO_OLD = "DriverTooOld"


def cuda_of(image: str, images: Images) -> int | None:
    return next((major for pattern, major in images.cuda.items() if re.search(pattern, image)), None)


def why_too_old(driver: str, image: str, cuda: int | None, images: Images) -> str | None:
    """It reads on from the node's name. A version that is not known is no objection."""
    branch, needed = driver.partition(".")[0], images.drivers.get(cuda or 0)
    if not needed or not branch.isdecimal() or int(branch) >= needed:
        return None
    other = images.for_older_drivers
    suits = int(branch) >= images.drivers[cuda_of(other, images) or 0]
    return (
        f"has NVIDIA driver {driver}, and image {image} has CUDA {cuda}, which needs driver {needed} or later. "
        f"Upgrade the driver, or set certify_image to one for an older CUDA{f', such as {other}' if suits else ''}."
    )
