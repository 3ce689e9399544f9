"""Reads where each node stands now: its marks, its latest failure, and what was signed for it."""

from __future__ import annotations

import functools
import time
from dataclasses import replace

from ..certificates.coverage import Covered, in_certificates, unsealed
from ..commands.call import Call
from ..journal.failures import latest_failures
from ..schedulers.kubernetes.api.client import path
from ..schedulers.kubernetes.fleet.nodes import read_node
from ..schedulers.kubernetes.marks.node_marks import Standing
from ..schedulers.kubernetes.store import Store


def read_standings(call: Call, namespace: str) -> tuple[dict[str, Standing], dict[str, Covered]]:
    """With a signing key, also what a certificate may repeat of the released nodes."""
    failures, now = latest_failures(Store.within_reach(call.client, namespace)), time.time()
    listed = ((raw, read_node(raw, call.catalog)) for raw in call.client.items(path("nodes")))
    nodes = {node.name: Standing.of(raw, node, now, failures.get(node.name)) for raw, node in listed}
    if not call.signing_key:
        return nodes, {}
    key, covered = call.signing_key.public_key(), {}

    @functools.cache
    def in_folder() -> dict[tuple[str, str], Covered]:
        return {(each.node["name"], each.node["expiresAt"]): each for each in in_certificates(call.output_dir, key)}

    for name, node in nodes.items():
        found = node.released and (unsealed(node.sealed, key) or in_folder().get((name, node.until)))
        if found and found.is_of(name, node.identity, node.until):
            covered[name] = found
    return {name: replace(node, covered=name in covered) for name, node in nodes.items()}, covered
