"""Reads where each node stands now: its marks, its latest failure, and what was signed for it."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..certificates.coverage import Covered, in_certificates, unsealed
from ..certificates.envelope import PrivateKey
from ..model.standing import Standing
from ..model.state import Failure
from ..schedulers.base import Marks


def read_standings(marks: Marks, failures: Mapping[str, Failure]) -> dict[str, Standing]:
    return {name: node.after(failures.get(name)) for name, node in marks.read().items()}


def with_coverage(
    nodes: Mapping[str, Standing], signing_key: PrivateKey, folder: Path
) -> tuple[dict[str, Standing], dict[str, Covered]]:
    """Also return what a new certificate may repeat of the released nodes."""
    key, covered = signing_key.public_key(), {}

    @functools.cache
    def in_folder() -> dict[tuple[str, str], Covered]:
        return {(each.node["name"], each.node["expiresAt"]): each for each in in_certificates(folder, key)}

    for name, node in nodes.items():
        found = node.released and (unsealed(node.sealed, key) or in_folder().get((name, node.until)))
        if found and found.is_of(name, node.identity, node.until):
            covered[name] = found
    return {name: replace(node, covered=name in covered) for name, node in nodes.items()}, covered
