"""Validates the catalog, each entry by its own kind, and adds the files of a user's folder."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..documents.catalog import Catalog, Entry, Suite
from ..documents.loading import load_documents
from ..documents.log_profile import LogProfile
from ..documents.model import Model, field_names, validate
from ..errors import ReadinessError, suggest
from .base import Kind
from .kinds import all_kinds

_NAME = r"[a-z0-9][-a-z0-9_]*"
_PLACE = re.compile(rf"(checks(?=/{_NAME}/)|suites|log_profiles)/((?:(?<=checks/){_NAME}/)?{_NAME})\.ya?ml")


_MODELS: dict[str, type[Model]] = {"suites": Suite, "log_profiles": LogProfile}
_FOR_SOME_KINDS = ("mpirun", "throughNics", "envOnOneNode")


def load_catalog(data: Mapping[str, Any]) -> Catalog:
    entries = {name: read_entry(entry, f"The catalog: {name}") for name, entry in data["checks"].items()}
    return validate(Catalog, {**data, "checks": entries}, "The catalog")


def read_entry(data: Any, source: str) -> Entry:
    if not isinstance(data, dict) or not isinstance(output := data.get("output"), str):
        return validate(Entry, data, source)  # which refuses it
    kind = _kind_of_entry(output, data.get("probe"), source)
    allowed = {*field_names(kind.entry_model).keys() - _FOR_SOME_KINDS, *kind.entry_fields}
    of_others = {name for other in all_kinds().values() for name in field_names(other.entry_model)} - allowed
    if idle := sorted(name for name in of_others if data.get(name)):
        raise ReadinessError(f"{source}: {idle[0]} has no effect with output {output}; remove it.")
    entry = validate(kind.entry_model, {k: v for k, v in data.items() if k not in of_others}, source)
    if entry.host_network and kind.spans_nodes(entry):
        raise ReadinessError(
            f"{source}: hostNetwork is for checks of one node, since several pods find each other by pod name."
        )
    return entry


def _kind_of_entry(output: str, probe: object, source: str) -> Kind:
    outputs = {kind.output for kind in all_kinds().values() if kind.in_catalog}
    if output not in outputs:
        raise ReadinessError(f"{source}: output: '{output}' is not known. {suggest(output, outputs)}")
    kinds = {name: kind for name, kind in all_kinds().items() if kind.output == output}
    if output in kinds:
        if probe:
            raise ReadinessError(f"{source}: probe has no effect with output {output}; remove it.")
        return kinds[output]
    if not probe:
        raise ReadinessError(f"{source}: probe is required with output {output}.")
    if str(probe) not in kinds:
        raise ReadinessError(f"{source}: probe: '{probe}' is not known. {suggest(str(probe), kinds)}")
    return kinds[str(probe)]


def extend(catalog: Catalog, files: Mapping[str, str]) -> Catalog:
    """`files` maps a path within the folder to its text. A file of a built-in name replaces the built-in."""
    added: dict[str, dict[str, Model]] = {folder: {} for folder in ("checks", *_MODELS)}
    for path, text in files.items():
        source = f"certify_catalog_dir: {path}"
        place = _PLACE.fullmatch(path)
        if not place:
            raise ReadinessError(
                f"{source} should be checks/DOMAIN/VARIANT.yml, suites/NAME.yml or log_profiles/NAME.yml, "
                "in lower case."
            )
        folder, name = place.groups()
        if name in added[folder]:
            raise ReadinessError(f"{source} is there as both .yml and .yaml. Remove one.")
        documents = load_documents(text, source)
        if len(documents) != 1:
            raise ReadinessError(f"{source} holds {len(documents)} documents, not one.")
        model = _MODELS.get(folder)
        added[folder][name] = validate(model, documents[0], source) if model else read_entry(documents[0], source)
    return catalog.model_copy(update={folder: getattr(catalog, folder) | own for folder, own in added.items()})
