"""Everything the user asked for, from whichever way they asked."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ..credentials import credentials_in
from ..errors import ReadinessError, suggest
from ..search.trials import TOLERANCE
from ..units import parse_duration
from .baseline import Baseline, read_baseline
from .bundle import Bundle, read_bundle
from .catalog import INVENTORY, Catalog
from .certification import Category, Certification
from .envelope import API_VERSION
from .expectation import Expectation
from .host_settings import HostSettings
from .loading import load_inline
from .model import Duration, LabelKey, Namespace, RunName, matching, validate
from .options import HealthExpression
from .placement import Placement
from .secrets import Secrets
from .workflow import Workflow

DEFAULT_NAME = "certification"
DEFAULT_NAMESPACE = "gpu-readiness"
DEFAULT_SUITE, HANDOFF_SUITE = "smoke", "acceptance"
RECHECK = "recheck"  # the step, its suite and its run's name
_MIRROR = r"[A-Za-z0-9][-A-Za-z0-9.]*(:\d+)?(/[a-z0-9][-a-z0-9._]*)*/?"
SOURCES = ("definition", "categories", "suite")


@dataclass(frozen=True)
class Timeouts:
    pull: float
    start: float
    schedule: float
    queue: float = 0  # 0: the job is in no queue


class Settings(Placement, HostSettings):
    """What NVCRE's documents have no field for."""

    name: RunName | None = None
    namespace: Namespace | None = None
    launcher: Literal["auto", "job", "trainjob"] = "auto"
    platform: str | None = None
    rack_label: LabelKey | None = None
    expect: Expectation | None = None
    image_mirror: (
        Annotated[str, matching(_MIRROR, "a registry with an optional path, such as host:5000/cache")] | None
    ) = None
    node_health: list[HealthExpression] = []
    isolate: bool = True
    time_budget: Duration | None = None
    tolerance: Annotated[float, Field(gt=0, le=1)] = TOLERANCE
    pull_timeout: Duration = "45m"
    start_timeout: Duration = "10m"
    schedule_timeout: Duration = "20s"
    queue_timeout: Duration = "2h"
    valid_for: Duration = "30d"
    repeat_offender_load: Duration = "1h"

    @property
    def timeouts(self) -> Timeouts:
        given = self.pull_timeout, self.start_timeout, self.schedule_timeout, self.queue_timeout
        return Timeouts(*map(parse_duration, given))

    @property
    def node_tolerance(self) -> float | None:
        """A tolerance that the user sets holds for nodes too, in place of the search's stricter one."""
        return self.tolerance if "tolerance" in self.model_fields_set else None

    @field_validator("node_health", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Request:
    name: str
    namespace: str
    bundle: Bundle
    suite: str | None
    expect: Expectation
    launcher: str
    platform: str | None
    rack_label: str | None
    image_mirror: str | None
    node_health: list[str]
    timeouts: Timeouts
    isolate: bool
    time_budget: float | None
    tolerance: float
    node_tolerance: float | None  # the same, if the user has set it
    baseline: Baseline | None
    placement: Settings
    handoff: bool = False
    known_by: Bundle | None = None  # of a suite: the checks by which a stored run of it is recognised

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets.within(self.bundle.facts()).including(credentials_in(self.placement.setup))

    def digest(self) -> str:
        """Equal for requests that would run the same checks. Timeouts may differ when a run is resumed."""
        spec, expect = (
            (self.known_by or self.bundle).facts(),
            self.expect.model_dump(mode="json", exclude_defaults=True),
        )
        settings = [self.launcher, self.platform, self.rack_label, self.image_mirror, self.node_health]
        judging = [self.isolate, self.time_budget, self.tolerance, self.baseline and self.baseline.figures]
        placed = filter(
            None, [self.placement.facts() | self.placement.host_facts()]
        )  # a stored run without any keeps its digest
        facts = json.dumps([spec, expect, *settings, *judging, self.handoff, *placed], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()


def read_settings(params: Mapping[str, Any], catalog: Catalog) -> Settings:
    given = {name: params[name] for name in Settings.model_fields if params.get(name) is not None}
    settings = validate(Settings, given, "The certify settings")
    if settings.platform and settings.platform not in catalog.platforms.platforms:
        choices = suggest(settings.platform, catalog.platforms.platforms)
        raise ReadinessError(f"certify_platform: '{settings.platform}' is not a known platform. {choices}")
    return settings


def read_request(
    params: Mapping[str, Any], catalog: Catalog, file: str | None = None, baseline: str | None = None
) -> Request:
    """`file` is where the text in params["definition"] came from, and `baseline` the text of params["baseline"]."""
    settings = read_settings(params, catalog)
    given = [name for name in SOURCES if params.get(name) is not None]
    if len(given) > 1:
        raise ReadinessError("Give only one of certify_file, certify_definition, certify_categories and certify_suite.")
    suite, known_by, handoff = None, None, bool(params.get("_handoff"))
    rechecks = handoff and params["_handoff"].get("step") == RECHECK
    if given == ["definition"]:
        source = file or "certify_definition"
        documents = load_inline(params["definition"], source)
    elif given == ["categories"]:
        source = "certify_categories"
        documents = _certification([_category(name.strip(), {}) for name in params["categories"] if name.strip()])
    else:
        usual = RECHECK if rechecks else HANDOFF_SUITE if handoff else DEFAULT_SUITE
        source, suite = "certify_suite", params.get("suite") or usual
        listed = [(check, _category(check.entry, check.options)) for check in catalog.suite(suite).checks]
        documents = _certification([category for _, category in listed])
        if any(check.added for check, _ in listed):
            known_by = read_bundle(_certification([category for check, category in listed if not check.added]), source)
    bundle = read_bundle(documents, source)
    if handoff:
        image = settings.image or catalog.checks[INVENTORY].defaults.image
        _add_inventory(bundle, image if settings.uses_images else None, source)
    # A recheck must not replace the journal of a certification from the same document.
    names = [RECHECK] if rechecks else [part.document.metadata.name for part in bundle.parts]
    return Request(
        name=settings.name or next(filter(None, names), DEFAULT_NAME),
        namespace=settings.namespace or _namespace(bundle, source),
        bundle=bundle,
        suite=suite,
        expect=(settings.expect or Expectation()).including((params.get("_handoff") or {}).get("hosts") or []),
        launcher=settings.launcher,
        platform=settings.platform,
        rack_label=settings.rack_label,
        image_mirror=settings.image_mirror,
        node_health=settings.node_health,
        timeouts=settings.timeouts,
        isolate=settings.isolate,
        time_budget=parse_duration(settings.time_budget) if settings.time_budget else None,
        tolerance=settings.tolerance,
        node_tolerance=settings.node_tolerance,
        baseline=None if baseline is None else read_baseline(baseline),
        placement=settings,
        handoff=handoff,
        known_by=known_by,
    )


def _add_inventory(bundle: Bundle, image: str | None, source: str) -> None:
    """In its own image, since the document's need have no Python."""
    if not any(isinstance(part.document, Certification) for part in bundle.parts):
        raise ReadinessError(f"{source}: a handoff needs a Certification among the documents. Add one.")
    inventory = Category.model_validate(_category(INVENTORY, {"image": image}))
    for index, part in enumerate(bundle.parts):
        own = part.document
        if isinstance(own, Certification) and all(each.entry != INVENTORY for each in own.spec.categories):
            spec = own.spec.model_copy(update={"categories": [inventory, *own.spec.categories]})
            bundle.parts[index] = replace(part, document=own.model_copy(update={"spec": spec}))


def _category(name: str, options: dict[str, Any]) -> dict[str, Any]:
    domain, _, variant = name.rpartition("/")
    return {"domain": domain, "variant": variant, "options": options}


def _certification(categories: list[dict[str, Any]]) -> list[Any]:
    return [{"apiVersion": API_VERSION, "kind": "Certification", "spec": {"target": {}, "categories": categories}}]


def _namespace(bundle: Bundle, source: str) -> str:
    documents = [part.document for part in bundle.parts]
    stated = [(isinstance(each, Workflow) and each.spec.namespace) or each.metadata.namespace for each in documents]
    if len(named := sorted(set(filter(None, stated)))) > 1:
        raise ReadinessError(
            f"{source}: its documents make one run, but name the namespaces {' and '.join(named)}. "
            "Choose one with certify_namespace."
        )
    return named[0] if named else DEFAULT_NAMESPACE
