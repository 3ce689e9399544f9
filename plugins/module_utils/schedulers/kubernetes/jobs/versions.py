"""A node's NVIDIA driver and an image's CUDA, as a pod without a GPU can see them."""

from __future__ import annotations

import re

LIST_VERSIONS = 'echo "driver=$(cat /sys/module/nvidia/version) cuda=$CUDA_VERSION"'
_VERSIONS = re.compile(r"^driver=([\d.]*) cuda=(\d*)", re.MULTILINE)


def read_versions(text: str) -> tuple[str, int | None]:
    """The driver and CUDA's major version, from the output of LIST_VERSIONS. Either may be unknown."""
    found = _VERSIONS.search(text)
    return (found[1], int(found[2]) if found[2] else None) if found else ("", None)
