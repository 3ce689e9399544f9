"""Points image references at a mirror."""

from __future__ import annotations


def mirrored(image: str, mirror: str | None) -> str:
    """The mirror takes the place of the image's registry, and the path stays."""
    if not mirror or image.startswith(prefix := mirror.rstrip("/") + "/"):
        return image
    first, _, rest = image.partition("/")
    has_registry = rest and ("." in first or ":" in first or first == "localhost")
    repository = rest if has_registry else image
    official = "/" not in repository and (not has_registry or first == "docker.io")
    return prefix + "library/" * official + repository
