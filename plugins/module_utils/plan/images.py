"""Points image references at a mirror."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..model.plan import Workload
from ..schedulers.kubernetes.objects.merging import merge


def mirrored(image: str, mirror: str | None) -> str:
    """The mirror takes the place of the image's registry, and the path stays."""
    if not mirror or image.startswith(prefix := mirror.rstrip("/") + "/"):
        return image
    first, _, rest = image.partition("/")
    has_registry = rest and ("." in first or ":" in first or first == "localhost")
    repository = rest if has_registry else image
    official = "/" not in repository and (not has_registry or first == "docker.io")
    return prefix + "library/" * official + repository


def with_images(workload: Workload, change: Callable[[str], str]) -> Workload:
    """Changes the image of every container."""
    spec = workload.pod.get("spec", {})
    changed = {
        kind: [each | {"image": change(each["image"])} if "image" in each else each for each in spec[kind]]
        for kind in ("initContainers", "containers")
        if kind in spec
    }
    return replace(workload, image=change(workload.image), pod=merge(workload.pod, {"spec": changed}))
