"""Fits one check to a platform, its GPUs and its NICs, by the overrides in catalog/overrides/."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ....documents.catalog import Catalog
from ....documents.hardware import Platform
from ....documents.options import Options
from ....documents.tailoring import Family, Override, Trait, in_order
from ....documents.templates import TEMPLATES
from ....errors import ReadinessError, some
from ....model.plan import NicAccess
from . import devices, nics
from .devices import Object
from .nodes import Node
from .survey import GPU_DRIVER, Survey

__all__ = ["Family", "Situation", "Tailoring", "tailor"]

T = TypeVar("T")

_WITHOUT_NCCL = ("diagnostic", "compute")
_NCCL_TEST = re.compile(r"/usr/local/bin/(\w+)_perf(?:_mpi)?")


@dataclass(frozen=True)
class Situation:
    family: Family
    platform: str
    architecture: str
    fabric: str | None  # as stated by the user
    nodes: Sequence[Node]  # the eligible ones
    gpus: int  # per node in the job
    options: Options
    uses_nics: bool
    survey: Survey = field(default_factory=Survey)


@dataclass(frozen=True)
class Tailoring:
    applied: list[str] = field(default_factory=list)
    fabric: str | None = None  # stated, or else detected
    nics: NicAccess = field(default_factory=NicAccess)
    unrequested_nics: dict[str, int] = field(default_factory=dict)  # each node needs them, though no limit says so
    env: dict[str, str] = field(default_factory=dict)
    image: str | None = None
    mpirun: str | None = None
    nccl_tests: str | None = None
    mpi_args: list[str] = field(default_factory=list)
    gpus_by_claim: bool = False
    defaults: dict[str, Any] = field(default_factory=dict)
    pod: list[Object] = field(default_factory=list)  # parts of a pod template, to merge in order
    objects: list[Object] = field(default_factory=list)  # each job gets its own copy
    topology_key: str | None = None
    network_doubt: str = ""  # why a healthy network may miss its figure
    notes: list[str] = field(default_factory=list)

    def program(self, path: str) -> str:
        """Where `image` has the program that the catalog's usual image has at `path`."""
        test = _NCCL_TEST.fullmatch(path)
        return self.nccl_tests.format(test=test[1]) if test and self.nccl_tests else path


def tailor(situation: Situation, catalog: Catalog) -> Tailoring:
    choice = _choose_nics(situation, catalog)
    facts, traits = _facts(situation, choice), _traits(situation, catalog)
    # With no node to run on, the plan has a better reason to give than any refusal.
    overrides = [each for each in in_order(catalog.overrides) if situation.nodes and each.applies(facts, traits)]
    if refusal := next((each.refuse for each in overrides if each.refuse), None):
        raise ReadinessError(_filled(refusal, facts))

    by_claim = any(node.gpus_by_claim for node in situation.nodes)
    claims = {"gpus": devices.Wanted(GPU_DRIVER, situation.gpus)} if by_claim else {}
    claims |= {"nics": choice.claim} if choice.claim else {}
    version = situation.survey.dra_version
    topology_key, topology_notes = _topology(overrides, situation.nodes)
    return Tailoring(
        applied=[f"dra-{name}" for name in claims] + [each.name for each in overrides if not each.only_remarks],
        fabric=situation.fabric if situation.fabric not in (None, "rdma") else choice.fabric,
        nics=choice.access,
        unrequested_nics=choice.unrequested,
        env={name: value for each in overrides for name, value in each.env.items()},
        image=_last([each.image for each in overrides]),
        mpirun=_last([each.mpirun for each in overrides]),
        nccl_tests=_last([each.nccl_tests for each in overrides]),
        mpi_args=[word for each in overrides for word in each.mpi_args],
        gpus_by_claim=by_claim,
        defaults={key: value for each in overrides if each.defaults for key, value in each.defaults.given().items()},
        pod=[
            *map(devices.claiming, claims),
            *([devices.attaching(choice.interfaces)] if choice.interfaces else []),
            *(_filled(each.pod, facts) for each in overrides if each.pod),
        ],
        objects=[
            *(devices.claim_template(name, claim, version) for name, claim in claims.items()),
            *(_filled(manifest, facts) for each in overrides for manifest in each.objects),
        ],
        topology_key=topology_key,
        network_doubt=_last([each.network_doubt for each in overrides]) or "",
        notes=[*choice.notes, *(_filled(each.note, facts) for each in overrides if each.note), *topology_notes],
    )


def _choose_nics(situation: Situation, catalog: Catalog) -> nics.Choice:
    if situation.family in _WITHOUT_NCCL:
        return nics.Choice("unused")
    platform = catalog.platforms.platforms.get(situation.platform, Platform())
    site = nics.Site(situation.nodes, catalog.fabrics, platform, situation.fabric, situation.survey)
    return nics.choose(situation.options, site, needed=situation.uses_nics)


def _facts(situation: Situation, choice: nics.Choice) -> dict[str, str]:
    return {
        "platform": situation.platform,
        "architecture": situation.architecture,
        "family": situation.family,
        "nics": choice.kind,
        "gpus": str(situation.gpus),
        "tcpxo_plugin": " and ".join(situation.survey.tcpxo_plugins or ["unknown"]),
        "hugepages": f"{_hugepages(situation.nodes) >> 20}Mi",
    }


def _traits(situation: Situation, catalog: Catalog) -> set[Trait]:
    gpu, asked = catalog.gpus.architectures.get(situation.architecture), situation.options.enable_mnnvl
    traits: dict[Trait, bool] = {
        "mnnvl": bool(gpu and gpu.multi_node_nvlink) if asked is None else asked,
        "stated-platform": any(node.platform_stated for node in situation.nodes),
        "compute-domains": situation.survey.compute_domains is not False,
        "hugepages": _hugepages(situation.nodes) > 0,
        "catalog-image": not situation.options.image and not situation.family.startswith("own"),
        "gib": bool(situation.survey.gib_plugin),
    }
    return {trait for trait, present in traits.items() if present}


def _hugepages(nodes: Sequence[Node]) -> int:
    return min((node.hugepages for node in nodes), default=0)


def _topology(overrides: Sequence[Override], nodes: Sequence[Node]) -> tuple[str | None, list[str]]:
    """Several labels may name the NVLink domain, and the one that most nodes have is taken."""
    keys = [each.topology_key for each in overrides if each.topology_key]
    unlabelled = {key: [node.name for node in nodes if not node.labels.get(key)] for key in keys}
    key = min(keys, key=lambda each: len(unlabelled[each]), default=None)
    if key and unlabelled[key]:
        return None, [f"Groups are not packed by NVLink domain, since {key} is missing on {some(unlabelled[key])}."]
    return key, []


def _last(values: Sequence[str | None]) -> str | None:
    return next(filter(None, reversed(values)), None)


def _filled(value: T, facts: Mapping[str, str]) -> T:
    """A copy, with the templates in its strings rendered."""
    filled: Any = value
    if isinstance(value, dict):
        filled = {key: _filled(item, facts) for key, item in value.items()}
    elif isinstance(value, list):
        filled = [_filled(item, facts) for item in value]
    elif isinstance(value, str) and "{{" in value:
        filled = TEMPLATES.from_string(value).render(facts)
    return cast(T, filled)
