"""evidence.tar.gz: a run's reports and logs, with their checksums. The same files give the same bytes."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from ..units import parse_time
from .category import Json

BUNDLE = "evidence.tar.gz"


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def pack(report: Json, folder: Path, paths: Iterable[str], into: BinaryIO) -> None:
    top, listed = f"{report['name']}-{report['runId']}", []
    # The quickest level: at thousands of nodes, the logs run to hundreds of megabytes.
    with gzip.GzipFile("", "wb", 1, into, mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as archive:

        def add(path: str, size: int, stream: BinaryIO) -> None:
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size, member.mtime = size, round(parse_time(report["endedAt"]))
            archive.addfile(member, stream)

        for path in paths:
            file = folder / path
            listed.append({"path": path, "sha256": digest_of(file), "bytes": (size := file.stat().st_size)})
            with file.open("rb") as stream:
                add(path, size, stream)
        manifest = {"formatVersion": 1, "simulated": report["simulated"], "fileCount": len(listed), "files": listed}
        sums = "".join(f"{each['sha256']}  {each['path']}\n" for each in listed)
        for path, text in (("SHA256SUMS", sums), ("manifest.json", json.dumps(manifest, indent=2) + "\n")):
            add(path, len(data := text.encode()), io.BytesIO(data))
