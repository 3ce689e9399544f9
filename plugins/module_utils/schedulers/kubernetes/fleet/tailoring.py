"""Fits one check to a platform, its GPUs and its NICs, by the overrides in catalog/overrides/."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from ....documents.catalog import Catalog
from ....documents.hardware import Platform
from ....documents.tailoring import Override, Trait, in_order
from ....documents.templates import TEMPLATES
from ....errors import ReadinessError, some
from ....model.nodes import Node
from ....plan.fleet import Situation
from . import devices, nics
from .completing import PodTailoring
from .nodes import as_kube_nodes
from .survey import GPU_DRIVER, Survey

T = TypeVar("T")

_WITHOUT_NCCL = ("diagnostic", "compute")


def tailor(situation: Situation, catalog: Catalog, survey: Survey) -> PodTailoring:
    choice, nodes = _choose_nics(situation, catalog, survey), as_kube_nodes(situation.nodes)
    facts, traits = _facts(situation, choice, survey), _traits(situation, catalog, survey)
    # With no node to run on, the plan has a better reason to give than any refusal.
    overrides = [each for each in in_order(catalog.overrides) if situation.nodes and each.applies(facts, traits)]
    if refusal := next((each.refuse for each in overrides if each.refuse), None):
        raise ReadinessError(_filled(refusal, facts))

    by_claim = any(node.gpus_by_claim for node in situation.nodes)
    claims = {"gpus": devices.Wanted(GPU_DRIVER, situation.gpus)} if by_claim else {}
    claims |= {"nics": choice.claim} if choice.claim else {}
    version = survey.dra_version
    topology_key, topology_notes = _topology(overrides, situation.nodes)
    return PodTailoring(
        target=situation.target,
        gang=situation.gang,
        applied=[f"dra-{name}" for name in claims] + [each.name for each in overrides if not each.only_remarks],
        fabric=situation.fabric if situation.fabric not in (None, "rdma") else choice.fabric,
        nics=choice.access,
        unfit=list(nics.lacking(nodes, choice.access, promised=bool(situation.fabric), unrequested=choice.unrequested)),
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


def _choose_nics(situation: Situation, catalog: Catalog, survey: Survey) -> nics.Choice:
    if situation.family in _WITHOUT_NCCL:
        return nics.Choice("unused")
    platform = catalog.platforms.platforms.get(situation.platform, Platform())
    site = nics.Site(as_kube_nodes(situation.nodes), catalog.fabrics, platform, situation.fabric, survey)
    return nics.choose(situation.options, site, needed=situation.uses_nics)


def _facts(situation: Situation, choice: nics.Choice, survey: Survey) -> dict[str, str]:
    return {
        "platform": situation.platform,
        "architecture": situation.architecture,
        "family": situation.family,
        "nics": choice.kind,
        "gpus": str(situation.gpus),
        "tcpxo_plugin": " and ".join(survey.tcpxo_plugins or ["unknown"]),
        "hugepages": f"{_hugepages(situation.nodes) >> 20}Mi",
    }


def _traits(situation: Situation, catalog: Catalog, survey: Survey) -> set[Trait]:
    gpu, asked = catalog.gpus.architectures.get(situation.architecture), situation.options.enable_mnnvl
    traits: dict[Trait, bool] = {
        "mnnvl": bool(gpu and gpu.multi_node_nvlink) if asked is None else asked,
        "stated-platform": any(node.platform_stated for node in as_kube_nodes(situation.nodes)),
        "compute-domains": survey.compute_domains is not False,
        "hugepages": _hugepages(situation.nodes) > 0,
        "catalog-image": not situation.options.image and not situation.family.startswith("own"),
        "gib": bool(survey.gib_plugin),
    }
    return {trait for trait, present in traits.items() if present}


def _hugepages(nodes: Sequence[Node]) -> int:
    return min((node.hugepages for node in as_kube_nodes(nodes)), default=0)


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
