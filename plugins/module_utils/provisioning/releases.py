"""Helm's own records of its releases, which it keeps in Secrets."""

from __future__ import annotations

import base64
import contextlib
import gzip
import json
import zlib
from dataclasses import dataclass, field

import yaml

from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..schedulers.kubernetes.api.editing import update
from ..units import parse_time
from .objects import every, secret_text

_RECORD = "helm.sh/release.v1"
_ORIGIN = "readiness.gpu/chart"


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str
    revision: int
    status: str
    description: str
    chart: str
    version: str
    began: float
    values: Object = field(repr=False)  # may hold keys and passwords
    origin: str = ""  # where its chart came from, if we noted that

    @property
    def in_progress(self) -> bool:
        return self.status.startswith("pending") or self.status == "uninstalling"

    def __str__(self) -> str:
        return f"release {self.namespace}/{self.name}"


def _record(secret: Object) -> Object:
    record: Object = json.loads(gzip.decompress(base64.b64decode(secret_text(secret, "release"))))
    return record


def _release(secret: Object) -> Release:
    record = _record(secret)
    info, chart = record["info"], record["chart"]["metadata"]
    return Release(
        name=record["name"],
        namespace=secret["metadata"]["namespace"],
        revision=record["version"],
        status=info["status"],
        description=info.get("description", ""),
        chart=chart["name"],
        version=chart["version"],
        began=parse_time(info.get("deleted") or info["last_deployed"]),
        values=record.get("config") or {},
        origin=(secret["metadata"].get("annotations") or {}).get(_ORIGIN, ""),
    )


def installed(client: Client, namespace: str | None = None, name: str | None = None) -> list[Release]:
    """The newest revision of each."""
    selector = "owner=helm,status!=superseded" + (f",name={name}" if name else "")
    found = []
    for secret in every(client, url("secrets", namespace), selector):
        # As in Helm, one damaged record, perhaps a stranger's, does not hide the others.
        with contextlib.suppress(ValueError, KeyError, TypeError, OSError, EOFError, zlib.error):
            found += [_release(secret)] if secret["type"] == _RECORD else []
    newest = {(each.namespace, each.name): each for each in sorted(found, key=lambda each: each.revision)}
    return [release for release in newest.values() if release.status != "uninstalled"]


def find(client: Client, namespace: str, name: str) -> Release | None:
    return next(iter(installed(client, namespace, name)), None)


def removal_jobs(client: Client, release: Release) -> list[Object]:
    """The hooks that Helm runs, and waits for, when it uninstalls the release."""
    return [
        yaml.safe_load(hook["manifest"])
        for hook in _record(client.get(_address(release))).get("hooks") or []
        if hook["kind"] == "Job" and {"pre-delete", "post-delete"} & set(hook["events"])
    ]


def mark_failed(client: Client, release: Release) -> None:
    """What Helm would have written had it not been killed. It upgrades or removes a failed release as usual."""

    def edit(secret: Object) -> None:
        record = _record(secret)
        record["info"] |= {"status": "failed", "description": f"Abandoned while {release.status}"}
        packed = base64.b64encode(gzip.compress(json.dumps(record).encode()))
        secret["data"]["release"] = base64.b64encode(packed).decode()
        secret["metadata"]["labels"]["status"] = "failed"

    update(client, _address(release), edit)


def note_origin(client: Client, release: Release, origin: str) -> None:
    """Helm records a chart's name and version, and not where it came from."""
    update(
        client,
        _address(release),
        lambda secret: secret["metadata"].setdefault("annotations", {}).update({_ORIGIN: origin}),
    )


def _address(release: Release) -> str:
    return url("secrets", release.namespace, f"sh.helm.release.v1.{release.name}.v{release.revision}")
