"""Checks a certificate: by itself, against its evidence, and against what the cluster is now."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import ConfigDict

from ..documents.formats import FormatVersion
from ..documents.model import Model, validate
from ..errors import ReadinessError, some
from ..model import drift
from ..model.standing import Standing
from ..reports.archive import BUNDLE, digest_of
from ..units import parse_time
from ..verdicts.conclusion import NodeVerdict
from .envelope import PublicKey, unseal
from .issuing import PREDICATE_TYPE, STATEMENT_TYPE, unlisted_evidence


class _Part(Model):
    model_config = ConfigDict(extra="ignore")


class CertifiedNode(_Part):
    name: str
    identity: dict[str, str] = {}  # noqa: RUF012
    driver: str | None = None
    gpus: list[dict[str, int | str]]


class Check(_Part):
    entry: str
    images: list[str]


class Predicate(_Part):
    format_version: FormatVersion
    name: str
    run_id: str
    result: str
    simulated: bool
    expires_at: str
    checks: list[Check]
    nodes: list[CertifiedNode]
    other_nodes: list[str]


class Subject(_Part):
    name: str
    digest: dict[str, str]


class Statement(_Part):
    subject: list[Subject]
    predicate: Predicate


def opened(text: str, key: PublicKey) -> Statement:
    """Nothing in it is read before its signature is known to hold."""
    payload = unseal(text, key)
    try:
        statement = json.loads(payload)
        ours = (statement["_type"], statement["predicateType"]) == (STATEMENT_TYPE, PREDICATE_TYPE)
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise ReadinessError("The key signed it, but it is not a certificate of readiness.gpu.")
    return validate(Statement, statement, "The certificate")


def problems(statement: Statement, folder: Path, now: float, *, allow_simulated: bool) -> Iterator[str]:
    said = statement.predicate
    if said.result != "PASSED":
        yield f"Its result is {said.result}."
    if said.simulated and not allow_simulated:
        yield "It is of simulated nodes. To accept that, set verify_allow_simulated=true."
    if parse_time(said.expires_at) <= now:
        yield f"It expired at {said.expires_at}."
    yield from _of_evidence({each.name: each.digest.get("sha256") for each in statement.subject}, folder)


def _of_evidence(digests: Mapping[str, str | None], folder: Path) -> Iterator[str]:
    """The bundle holds all the other files, so either it or all of those will do. Whatever is there must match."""
    present = {name for name in digests if (folder / name).is_file()}
    try:
        changed = [name for name in sorted(present) if digest_of(folder / name) != digests[name]]
    except OSError as error:
        raise ReadinessError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if changed:
        yield f"Evidence has changed since it was signed: {some(changed)}."
    if strays := unlisted_evidence(folder, digests):
        yield f"Evidence was added since it was signed: {some(strays)}."
    missing = [name for name in digests if name not in present and name != BUNDLE]
    if BUNDLE in present:  # but logs that are laid out must be whole
        missing = [name for name in missing if "/" in name and folder.joinpath(*Path(name).parts[:2]).exists()]
    if missing:
        yield f"Evidence is missing from {folder}: {some(missing)}. It needs {BUNDLE}, or all that is in it."


def node_drift(said: Predicate, nodes: Mapping[str, Standing]) -> Iterator[tuple[str, str]]:
    """Each is a node, and what reads on from its name."""
    for old in said.nodes:
        now = nodes.get(old.name)
        yield from ((old.name, each) for each in drift.of_node(old.identity, now.identity if now else None))
        if now and (now.quarantined or not now.ready):
            yield old.name, "is in quarantine" if now.quarantined else "is not Ready"
    covered, others = {old.name for old in said.nodes}, set(said.other_nodes)
    for name, node in nodes.items():
        if node.has_gpu and name not in covered:
            yield name, "is not covered" if name in others else "was added"


def gpu_drift(old: CertifiedNode, now: Standing, seen: NodeVerdict | None) -> Iterator[str]:
    """`seen` is from a new inventory. Without one, a node that has not been rebooted has the same GPUs."""
    if not seen or not (inventory := seen.signals.inventory):
        if drift.rebooted(old.identity, now.identity):
            yield f"was rebooted, and its GPUs cannot be read now ({seen.reason if seen else 'untested'})"
        elif seen and seen.reason not in ("Busy", "Cordoned"):
            yield f"gave no inventory ({seen.reason})"
        return
    yield from drift.of_gpus(old.gpus, [{"uuid": gpu.uuid, "index": gpu.index} for gpu in inventory.gpus])
    if inventory.driver != old.driver:
        yield f"has driver {inventory.driver}, and had {old.driver}"
    if seen.verdict in ("failed", "suspect"):
        yield f"fails its inventory: {seen.message.rstrip('.')}"
