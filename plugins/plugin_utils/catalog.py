"""Reads catalog/ as plain data."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING:
    from ..module_utils.documents.standards import Standards

CATALOG = Path(__file__).resolve().parents[2] / "catalog"


def load(file: Path) -> Any:
    """Read one of the collection's own files, with libyaml if it is there, which is ten times as fast."""
    return yaml.load(file.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def read_standards() -> Standards:
    from ..module_utils.documents.standards import Standards  # here, so that ansible-doc works without pydantic

    return Standards.model_validate({name: load(CATALOG / f"{name}.yml") for name in ("cards", "xids", "amdgpu")})


def read_catalog() -> dict[str, Any]:
    scripts = sorted([*CATALOG.glob("scripts/*.sh"), *CATALOG.glob("scripts/*.py"), *CATALOG.glob("probes/*.py")])
    return {
        "checks": {f"{file.parent.name}/{file.stem}": load(file) for file in sorted(CATALOG.glob("checks/*/*.yml"))},
        "suites": {file.stem: load(file) for file in sorted(CATALOG.glob("suites/*.yml"))},
        "overrides": {file.stem: load(file) for file in sorted(CATALOG.glob("overrides/*.yml"))},
        "logProfiles": {file.stem: load(file) for file in sorted(CATALOG.glob("log_profiles/*.yml"))},
        "hostScripts": {file.name: file.read_text(encoding="utf-8") for file in sorted(CATALOG.glob("hosts/*.*"))},
        "scripts": {file.name: file.read_text(encoding="utf-8") for file in scripts},
    } | {file.stem: load(file) for file in CATALOG.glob("*.yml")}
