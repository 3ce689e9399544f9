"""What a certificate states, and signing it beside the reports."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import ReadinessError
from ..reports.archive import BUNDLE, digest_of
from ..reports.category import Json
from ..reports.files import CERTIFICATE, REPORTS, is_excerpt, logs_of, write
from ..verdicts.outcome import Outcome
from .coverage import RUN_FACTS, Covered
from .envelope import PrivateKey, seal, unseal

FORMAT_VERSION = 1
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:readiness.gpu:certificate"


def issue(outcome: Outcome, covered: Sequence[Covered], folder: Path, key: PrivateKey) -> bool:
    """Returns whether it wrote one. An ECDSA signature differs each time, so one that holds is kept."""
    logs = logs_of(outcome)
    digests = {name: digest_of(folder / name) for name in (*REPORTS, BUNDLE, *logs)}
    for name, log in logs.items():
        if digests[name] != log.sha256 and not is_excerpt(folder / name, log):
            raise ReadinessError(
                f"{folder / name} has changed since the run, so no certificate is signed. "
                "Remove it, and run readiness.gpu.report."
            )
    if strays := unlisted_evidence(folder, logs):
        raise ReadinessError(f"{folder / strays[0]} is no log of the run, so no certificate is signed. Move it away.")
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in digests.items()],
        "predicateType": PREDICATE_TYPE,
        "predicate": _predicate(outcome, covered),
    }
    payload, file = json.dumps(statement, separators=(",", ":")).encode(), folder / CERTIFICATE
    with contextlib.suppress(OSError, ValueError, ReadinessError):
        if unseal(file.read_text(), key.public_key()) == payload:
            return False
    return write(file, seal(payload, key))


def unlisted_evidence(folder: Path, listed: Collection[str]) -> list[str]:
    """Files that would pass for this run's logs. Other runs' logs have folders of their own."""
    own = {folder.joinpath(*Path(name).parts[:2]) for name in listed if "/" in name}
    files = [*folder.glob("evidence/*"), *(file for each in own for file in each.rglob("*"))]
    names = {file.relative_to(folder).as_posix() for file in files if file.is_file() and not file.name.startswith(".")}
    return sorted(names.difference(listed))


def _predicate(outcome: Outcome, covered: Sequence[Covered]) -> Json:
    """Its top level is of the latest run. Every node that it lists has passed, even if its run failed."""
    plan, runs = outcome.plan, {each.run["runId"]: each.run for each in covered}
    nodes = sorted((each.node for each in covered), key=lambda node: node["name"])
    known = {*plan.nodes, *plan.other_nodes, *(each.node for each in plan.excluded)}
    return {
        "formatVersion": FORMAT_VERSION,
        **{name: runs[outcome.run_id][name] for name in (*RUN_FACTS, "checks")},
        "result": "PASSED",
        "simulated": any(run["simulated"] for run in runs.values()),
        "expiresAt": min(node["expiresAt"] for node in nodes),
        "nodes": nodes,
        "runs": sorted(runs.values(), key=lambda run: run["endedAt"]),
        "otherNodes": sorted(known - {node["name"] for node in nodes}),
    }
