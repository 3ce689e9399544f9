"""What a certificate says of each node. A released node keeps a signed copy, so that a later one can cover it too."""

from __future__ import annotations

import contextlib
import json
import zlib
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import ReadinessError
from ..model import drift
from ..model.nodes import Identity
from ..reports.archive import BUNDLE, digest_of
from ..reports.category import Json
from ..reports.files import CERTIFICATE
from ..reports.reading import entry_names, limits_of
from ..reports.results_file import build_report
from ..units import format_time
from ..verdicts.outcome import Outcome
from .envelope import PrivateKey, PublicKey, seal, unseal

RUN_FACTS = ("name", "namespace", "runId", "result", "simulated", "platform", "gpu", "startedAt", "endedAt", "notes")
_SEALED_TYPE = "application/vnd.readiness.gpu.node+json+zlib"


@dataclass(frozen=True)
class Covered:
    node: Json
    run: Json  # that proved it

    def is_of(self, name: str, identity: Identity, until: str) -> bool:
        """Whether it is of this very machine, and of the release that it has now."""
        same = self.node["name"] == name and not drift.replaced(self.node.get("identity", {}), identity)
        return bool(same and self.node["expiresAt"] == until)

    def sealed(self, key: PrivateKey) -> str:
        return seal(zlib.compress(json.dumps(asdict(self)).encode()), key, _SEALED_TYPE)


def coverage_of(outcome: Outcome, names: Collection[str], folder: Path, expiry: float) -> list[Covered]:
    report, wanted = build_report(outcome), set(names)
    checks = [
        {"entry": entry, "images": category.get("images", []), "limits": limits_of(category)}
        for entry, category in zip(entry_names(report), report["categories"], strict=True)
    ]
    run = {name: report[name] for name in RUN_FACTS} | {"checks": checks, "evidenceSha256": digest_of(folder / BUNDLE)}
    dates = {"runId": run["runId"], "certifiedAt": run["endedAt"], "expiresAt": format_time(expiry)}
    return [
        Covered({name: node[name] for name in ("name", "identity", "driver", "gpus") if name in node} | dates, run)
        for node in report["nodes"]
        if node["name"] in wanted
    ]


def unsealed(text: str, key: PublicKey) -> Covered | None:
    """None unless this key signed it: whoever can edit a Node can edit its annotations."""
    try:
        return Covered(**json.loads(zlib.decompress(unseal(text, key, _SEALED_TYPE))))
    except ReadinessError:
        return None


def in_certificates(folder: Path, key: PublicKey) -> Iterator[Covered]:
    """Of the certificates that this key signed into the output folder, now or earlier."""
    for file in [*sorted(folder.glob(f"earlier/*/{CERTIFICATE}")), folder / CERTIFICATE]:
        with contextlib.suppress(OSError, ValueError, ReadinessError):
            statement = json.loads(unseal(file.read_text(), key))
            said, digests = statement["predicate"], {each["name"]: each["digest"] for each in statement["subject"]}
            own = {name: said[name] for name in (*RUN_FACTS, "checks")} | {"evidenceSha256": digests[BUNDLE]["sha256"]}
            runs = {run["runId"]: run for run in (own, *said.get("runs", []))}
            dates = {"runId": said["runId"], "certifiedAt": said["endedAt"], "expiresAt": said["expiresAt"]}
            yield from (Covered(dates | node, runs[(dates | node)["runId"]]) for node in said["nodes"])
