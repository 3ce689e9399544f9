"""Fits a catalog entry, which is written for NVIDIA's stock image, to AMD's GPUs."""

from __future__ import annotations

import re
from dataclasses import replace

from ..documents.catalog import Catalog
from ..errors import ReadinessError
from .categories import Resolved

_NCCL_TEST = re.compile(r"/usr/local/bin/(\w+_perf)(?:_mpi)?")


def on_rocm(item: Resolved, catalog: Catalog, stock_image: str | None) -> Resolved:
    """`stock_image` is certify_image. An entry with an image of its own keeps that, and its paths."""
    if item.given.enable_mnnvl:
        raise ReadinessError(f"{item.category.entry}: enableMNNVL is for NVLink, which AMD's GPUs lack. Remove it.")
    entry, amd = item.entry, catalog.amd
    changes: dict[str, object] = {"env": amd.env | entry.env}
    if str(entry.defaults.image).startswith(f"{catalog.images.stock}:"):
        test = _NCCL_TEST.fullmatch(entry.command[0])
        image = stock_image or (amd.rccl_image if test else amd.image)
        changes["defaults"] = entry.defaults.model_copy(update={"image": image})
        if test:
            layout = next((each for each in amd.layouts if re.search(each.pattern, item.given.image or image)), None)
            changes["command"] = [f"{layout.tests}/{test[1]}" if layout else test[1], *entry.command[1:]]
            changes["mpirun"] = entry.mpirun and [layout.mpirun if layout else "mpirun", *entry.mpirun[1:]]
    return replace(item, entry=entry.model_copy(update=changes))
