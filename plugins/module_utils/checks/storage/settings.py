"""The settings of the storage checks."""

from __future__ import annotations

import posixpath
import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from ...documents.model import Model, accepted_by, matching
from ...units import parse_size

_BLOCK = 1 << 20


def _check_path(path: str) -> None:
    if path and not re.fullmatch(r"/[^\x00-\x1f,:]*", path):  # container runtimes split their mounts at these
        raise ValueError(f"'{path}' should be a folder's absolute path, with no comma or colon")
    if re.match(r"/+(dev|proc|sys)(/|$)", posixpath.normpath(path)):
        raise ValueError(f"'{path}' is no folder on a disk. Give the folder where the file system is mounted")


def _check_size(size: str) -> None:
    if parse_size(size) < _BLOCK:
        raise ValueError(f"'{size}' is smaller than one block. Give 1M or more")


Size = Annotated[str, accepted_by(_check_size)]
Speed = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class StorageSettings(Model):
    path: Annotated[str, accepted_by(_check_path)] = ""
    claim: Annotated[str, matching(r"([a-z0-9][-a-z0-9.]{0,252})?", "the name of a PersistentVolumeClaim")] = ""
    files: Annotated[int, Field(ge=1, le=256)]
    file_size: Size
    checkpoint_size: Size
    seconds: Annotated[float, Field(gt=0, le=86400)]
    read_bandwidth: Speed = 0
    write_bandwidth: Speed = 0
    read_iops: Speed = 0
    write_iops: Speed = 0
    checkpoint_bandwidth: Speed = 0

    @model_validator(mode="after")
    def _one_folder(self) -> Self:
        if self.path and self.claim:
            raise ValueError("path and claim exclude each other; remove one")
        if not (self.path or self.claim):
            raise ValueError("name the folder to test, as in options: {settings: {path: /scratch}}")
        return self

    @property
    def place(self) -> str:
        return self.path or f"claim {self.claim}"
