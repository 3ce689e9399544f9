"""Joins each category to its catalog entry and settles its options. Needs no cluster, so mistakes show first."""

from __future__ import annotations

from dataclasses import dataclass

from ..checks.base import Kind
from ..checks.kinds import kind_of
from ..documents.catalog import Catalog, Entry
from ..documents.certification import Category, CertificationSpec
from ..documents.model import validate
from ..documents.options import CHECKPOINT_OPTIONS, Options
from ..errors import ReadinessError, suggest
from ..units import parse_size

_FOR_ANY_CHECK = (
    "nodesPerJob gpusPerNode image imagePullSecrets env workloadMetadata testScale repeatCount maxConcurrent "
    "timeoutPerJob measurementTimeout thresholds"
).split()
_TURNED_OFF = (False, 0, "devicePlugin")  # any check honours these
_SMALLEST_MESSAGE = 8
_UNDER_DIAGNOSE = {"numIterations": 5, "numCycles": 1}


@dataclass(frozen=True)
class Resolved:
    category: Category
    entry: Entry
    given: Options  # by the user

    @property
    def kind(self) -> Kind:
        return kind_of(self.entry)

    @property
    def options(self) -> Options:
        return self.given.over(self.defaults)

    @property
    def defaults(self) -> Options:
        own = self.entry.defaults
        if self.scale != "diagnose":
            return own
        short = {name: value for name, value in _UNDER_DIAGNOSE.items() if _honours(self.entry, name)}
        return Options.model_validate(short | {"timeoutPerJob": own.timeout_per_job or "15m"}).over(own)

    @property
    def scale(self) -> str:
        asked = self.given.test_scale or self.entry.defaults.test_scale
        return (asked or "full-scale") if self.kind.spans_nodes(self.entry) else "intra-node"

    @property
    def uses_nics(self) -> bool:
        return self.entry.through_nics or self.scale != "intra-node"


def resolve(spec: CertificationSpec, source: str, catalog: Catalog) -> list[Resolved]:
    resolved = []
    for index, category in enumerate(spec.categories):
        path = f"{source}: spec.categories[{index}]"
        entry = catalog.checks.get(category.entry)
        if not entry:
            name = category.entry.lstrip("/")
            raise ReadinessError(f"{path}: the catalog has no '{name}'. {suggest(name, catalog.checks)}")
        _refuse_unhonoured(entry.defaults, [entry], f"{category.entry}: defaults", category.entry)
        _refuse_unhonoured(category.options, [entry], f"{path}.options", category.entry)
        merged = category.options.over(spec).given()
        settings = merged.get("settings", {})  # those under `spec` may be another entry's
        merged["settings"] = {name: value for name, value in settings.items() if name in entry.defaults.settings}
        own = Options.model_construct(**{name: value for name, value in merged.items() if _honours(entry, name)})
        resolved.append(Resolved(category, entry, own))
        if model := kind_of(entry).settings_model:
            validate(model, resolved[-1].options.settings, f"{source}: the settings of {category.entry}")
    _refuse_unhonoured(spec, [item.entry for item in resolved], f"{source}: spec", "the listed categories")
    _refuse_idle_checkpoint_options(resolved, source)
    return resolved


def _honours(entry: Entry, option: str) -> bool:
    if option == "settings":
        return bool(entry.defaults.settings)
    if option == "minGroupSize":
        return kind_of(entry).spans_nodes(entry)
    return option in _FOR_ANY_CHECK or option in entry.variables or option in kind_of(entry).options


def _refuse_unhonoured(options: Options, entries: list[Entry], path: str, scope: str) -> None:
    for name, value in options.given().items():
        if value not in _TURNED_OFF and not any(_honours(entry, name) for entry in entries):
            raise ReadinessError(f"{path}.{name} has no effect on {scope}. Remove it.")
    measured = sorted({metric for entry in entries for metric in kind_of(entry).thresholds_of(entry)})
    for key in options.thresholds:
        if key not in measured:
            fix = f"Use {' or '.join(measured)}." if measured else "Remove it."
            raise ReadinessError(f"{path}.thresholds.{key} is not measured by {scope}. {fix}")
    known = {name for entry in entries for name in entry.defaults.settings}
    for name in sorted(options.settings.keys() - known):
        raise ReadinessError(f"{path}.settings.{name} has no effect on {scope}. {suggest(name, known)}")
    if options.max_bytes and parse_size(options.max_bytes) < _SMALLEST_MESSAGE:
        raise ReadinessError(f"{path}.maxBytes is below the sweep's first size. Give at least {_SMALLEST_MESSAGE}.")


def _refuse_idle_checkpoint_options(resolved: list[Resolved], source: str) -> None:
    """Whoever writes enableCheckpoint: false knows that the rest lies idle."""
    if all(item.options.enable_checkpoint is None for item in resolved):
        for name in CHECKPOINT_OPTIONS:
            if any(item.given.given().get(name) for item in resolved):
                raise ReadinessError(f"{source}: {name} has no effect without enableCheckpoint: true. Add that.")
