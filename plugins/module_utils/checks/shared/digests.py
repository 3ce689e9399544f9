"""Finds the GPUs whose result differs in its bits from that of the others of their model."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...model.assessment import Assessment, Details, Symptom
from .probe_comparison import Assessed


def find_corrupting_gpus(jobs: Assessed) -> list[Assessment]:
    usual = _usual_digests(jobs)
    return [_bits(node, found, usual) for node, found in jobs]


def _usual_digests(jobs: Assessed) -> dict[str, str | None]:
    """None for a model whose GPUs have no majority."""
    digests: dict[str, list[str]] = defaultdict(list)
    for _, found in jobs:
        digests[found.model] += found.digests.values()
    return {model: _majority(own) for model, own in digests.items()}


def _bits(node: str, found: Assessment, usual: Mapping[str, str | None]) -> Assessment:
    if found.digests and usual[found.model] is None:
        failure = (
            "GPUs of one model gave different bits for the same product, and too few agree to say which are right."
        )
        return replace(found, failure=found.failure or failure, corrupt=True)
    says = "corrupts silently: its product differs from that of the other GPUs."
    odd = [gpu for gpu, digest in found.digests.items() if digest != usual[found.model]]
    return found.showing(
        Symptom(node, f"{found.gpu(gpu)} {says}", "replace", gpu, details=Details(found.uuids.get(gpu, "")))
        for gpu in odd
    )


def _majority(values: Iterable[str]) -> str | None:
    counts = Counter(values)
    return next((value for value, count in counts.items() if 2 * count > counts.total()), None)
