"""Turns a Certification's categories into checks: their groups of nodes, and the job that each group runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import jinja2

from ..checks.base import Draft
from ..documents.catalog import INVENTORY, SuiteCheck
from ..documents.certification import CertificationSpec
from ..documents.options import GangScheduler, Options
from ..documents.templates import TEMPLATES
from ..errors import ReadinessError, counted, some
from ..limits.rating import nics_by_instance_type, rate
from ..limits.thresholds import can_fail
from ..model.job import NCCL_ENV, Group, Workload
from ..model.nodes import Exclusion
from ..model.plan import Check, Plan, Tuning
from ..model.ratings import Ratings
from ..model.stages import Search
from ..reasons import HARDWARE
from ..units import parse_duration, parse_size
from . import amd, drivers, grouping
from .budget import allow
from .categories import Resolved, resolve
from .fleet import Tailoring
from .sites import Inputs, Site

_MAKERS = {"nvidia": "NVIDIA", "amd": "AMD"}
_ALONE = (
    "is the only node of its GPU model that can be tested, so nothing tests its network. "
    "To pass it without that, certify it by itself, with certify_nodes."
)


def plan_certification(inputs: Inputs, spec: CertificationSpec, source: str) -> list[Plan]:
    """One for each GPU model."""
    items = resolve(spec, source, inputs.catalog)
    asked = [item.options.gpus_per_node or 0 for item in items]
    sites = Site.for_each_model(inputs, spec.target, max(asked) if all(asked) else None, spec.fabric)
    if inputs.request.placement.image and len({site.vendor for site in sites}) > 1:
        raise ReadinessError(
            "certify_image cannot suit both NVIDIA's and AMD's GPUs. Remove it, or certify them in separate runs."
        )
    return [_plan_site(site, items, spec.gang_scheduler) for site in sites]


def _plan_site(site: Site, items: list[Resolved], gang: GangScheduler | None) -> Plan:
    suite = site.inputs.request.suite
    listed = site.inputs.catalog.suite(suite).checks if suite else []
    listed = [SuiteCheck(entry=INVENTORY)] * (len(items) - len(listed)) + listed  # a handoff may add one
    kept = _for_this_vendor(site, items)
    items, listed = [items[index] for index in kept], [listed[index] for index in kept]
    if site.vendor == "amd":
        items = [amd.on_rocm(item, site.inputs.catalog, site.inputs.request.placement.image) for item in items]
    site.require_fabric([item.options for item in items if item.uses_nics])
    # All are tailored first, because each may leave nodes out.
    builders = [_Builder.tailored(item, site, gang) for item in items]
    for builder in builders:
        site.screened.exclude(builder.old_drivers())
    plan = site.plan(_checks_of_suite(builders, site, listed) if suite else [each.check() for each in builders])
    if site.model and len(plan.nodes) == 1 and any(item.scale != "intra-node" for item in items):
        # It runs its checks all the same, since they may find a fault.
        return replace(plan, excluded=[*plan.excluded, Exclusion(plan.nodes[0], "untested", "NoPartner", _ALONE)])
    return plan


def _for_this_vendor(site: Site, items: list[Resolved]) -> list[int]:
    """Return the positions of the checks that run on these GPUs. A suite leaves the others out, unless they are all."""
    kept = [index for index, item in enumerate(items) if item.entry.vendor in (None, site.vendor)]
    optional = site.inputs.request.suite and not all(items[index].kind.takes_inventory for index in kept)
    for item in (item for index, item in enumerate(items) if index not in kept):
        why = f"runs only on {_MAKERS[str(item.entry.vendor)]}'s GPUs"
        if not optional:
            nodes = some(node.name for node in site.found.gpu_nodes)
            raise ReadinessError(
                f"{item.category.entry} {why}, and those of {nodes} are {_MAKERS[site.vendor]}'s. "
                "Remove it, or choose other nodes."
            )
        site.screened.notes.append(f"{item.category.entry} is left out: it {why}.")
    return kept


def _checks_of_suite(builders: list[_Builder], site: Site, listed: list[SuiteCheck]) -> list[Check]:
    """A suite leaves out what the hardware has no use for, such as an in-node test on nodes with one GPU."""
    pairs = list(zip(builders, listed, strict=True))
    has_load = any(builder.is_a_load for builder, each in pairs if not each.standby)
    checks = [
        allow(builder.check(), parse_duration(each.time)) if each.time else builder.check()
        for builder, each in pairs
        if not each.standby or (builder.is_a_load and not has_load)
    ]
    if not any(builder.is_a_load for builder in builders):
        return checks
    site.screened.notes += [f"{check.entry} is left out: {check.gap}." for check in checks if not check.groups]
    return [check for check in checks if check.groups]


@dataclass(frozen=True)
class _Builder:
    item: Resolved
    site: Site
    gpus: int
    tailoring: Tailoring

    @classmethod
    def tailored(cls, item: Resolved, site: Site, gang: GangScheduler | None) -> _Builder:
        gpus = site.gpus(item.options.gpus_per_node, f"{item.category.entry}: gpusPerNode")
        kind, options = item.kind, item.options.model_copy(update={"image": item.given.image})
        family = kind.family
        if kind.runs_nccl:
            family = "training" if kind.start == "each" else "mpi" if item.entry.mpirun else "loopback"
        if not kind.uses_nvlink:
            options = options.model_copy(update={"enable_mnnvl": False})
        return cls(item, site, gpus, site.tailor(family, options, gpus, uses_nics=item.uses_nics, gang=gang))

    @property
    def is_a_load(self) -> bool:
        return bool(self._grouping[0]) and not self.item.kind.takes_inventory

    def old_drivers(self) -> list[Exclusion]:
        """By what is known before the run. Once the image is pulled, the nodes themselves are asked."""
        inputs, image = self.site.inputs, str(self._options.image)
        if not (inputs.request.placement.driver_check and self.item.kind.needs_cuda and self.tailoring.uses_images):
            return []
        cuda = drivers.cuda_of(image, inputs.catalog.images) if self.site.vendor == "nvidia" else None
        return [
            Exclusion(node.name, "untested", drivers.DRIVER_TOO_OLD, why)
            for node in self.site.screened.eligible
            if (why := drivers.why_too_old(node.driver, image, cuda, inputs.catalog.images))
        ]

    def check(self) -> Check:
        item, options, kind, draft = self.item, self._options, self.item.kind, self._draft
        groups, domains = self._grouping
        env = self._env(one_node=all(group.size == 1 for group in groups))
        names = [node.name for node in draft.nodes]
        left_out = sorted(set(names).difference(*(group.nodes for group in groups)))
        check = Check(
            domain=item.category.domain,
            variant=item.category.variant,
            kind=kind.name,
            workload=self._workload(env),
            groups=groups,
            scope=names,
            scale=item.scale,
            timeout=parse_duration(options.timeout_per_job or "1h"),
            tuning=Tuning(options.enable_mnnvl, [variable.name for variable in options.env], self.tailoring.applied),
            domains=domains,
            gap=self._explain_misfit(left_out) if left_out else None,
            fewest_nodes=next((size for size in range(1, len(names) + 1) if kind.fit(draft, size)), 1),
            repeats=options.repeat_count or 1,
            max_restarts=(3 if options.max_restarts is None else options.max_restarts)
            if options.enable_checkpoint
            else 0,
            max_concurrent=options.max_concurrent or 0,
            measurement_timeout=parse_duration(options.measurement_timeout or "5m"),
            seconds=parse_duration(item.entry.takes) if item.entry.takes else None,
            thresholds={
                key: value for key, value in options.thresholds.items() if key in kind.thresholds_of(item.entry)
            },
            fabric=self.site.fabric,
            ratings=self._ratings(env) if kind.rated else None,
            tolerance=self.site.inputs.request.tolerance,
            search=self._search(env),
        )
        check = kind.complete(check, draft)
        check = replace(check, workload=self.tailoring.complete(check.workload, draft))
        notes = self._notes(check) + kind.notes(check, draft)
        self.site.screened.notes += [f"{check.entry}: {note}." for note in notes]
        return check

    @cached_property
    def _options(self) -> Options:
        """The user's, over the platform's, over the entry's."""
        platform = Options.model_validate(self.tailoring.defaults | {"image": self.tailoring.image})
        options, catalog = self.item.given.over(platform.over(self.item.defaults)), self.site.inputs.catalog
        variables = self.site.inputs.request.placement
        if variables.image and not self.item.given.image and str(options.image).startswith(f"{catalog.images.stock}:"):
            options = options.model_copy(update={"image": variables.image})
        return options.model_copy(update={"source_repo": options.source_repo or variables.source_repo})

    @cached_property
    def _draft(self) -> Draft:
        """It is first asked for once every node that cannot be tested has been left out."""
        site, screened = self.site, self.site.screened
        faulty = {each.node for each in screened.excluded if each.reason == HARDWARE}
        return Draft(
            entry=self.item.entry,
            options=self._options,
            given=self.item.given,
            env=self._env(one_node=False),
            gpus=self.gpus,
            nodes=screened.eligible,
            faulty=[node for node in site.found.gpu_nodes if node.name in faulty],
            architecture=screened.architecture,
            request=site.inputs.request,
            catalog=site.inputs.catalog,
            uses_images=self.tailoring.uses_images,
        )

    def _env(self, *, one_node: bool) -> dict[str, str]:
        entry, kind, options, gpu = self.item.entry, self.item.kind, self._options, self.site.screened.architecture
        mnnvl = self.site.mnnvl(options) if kind.uses_nvlink else "0"
        env = NCCL_ENV | {"NCCL_MNNVL_ENABLE": mnnvl} if kind.runs_nccl else {}
        env |= entry.env | entry.env_by_gpu.get(gpu, {}) | (entry.env_on_one_node.get(gpu, {}) if one_node else {})
        card = self.site.inputs.catalog.cards.shared_by(node.product for node in self.site.screened.eligible)
        env |= entry.env_by_gpu.get(card, {}) | self.tailoring.env | kind.environment(options)
        return env | {variable.name: variable.value for variable in options.env}

    def _ratings(self, env: dict[str, str]) -> Ratings:
        inputs, options, nodes = self.site.inputs, self._options, self.site.screened.eligible
        given = options.mlnx_per_node or len(options.network_attachments) or None
        variables = [*self.item.entry.env, *(variable.name for variable in options.env)]
        found = rate(inputs.catalog.figures, inputs.request.expect, (n.product for n in nodes), self.gpus, variables)
        if usual := nics_by_instance_type((node.nic_gbps for node in nodes), self.tailoring.nics.count):
            found = found.having(usual)
        found = replace(found, network_doubt=self.tailoring.network_doubt)
        return replace(found, most_nics=given, nvlink_in_racks=self._nvlink_in_racks(env))

    def _nvlink_in_racks(self, env: Mapping[str, str]) -> bool:
        return env.get("NCCL_MNNVL_ENABLE") == "1" and self.site.racks_are_nvlink_domains

    def _search(self, env: dict[str, str]) -> Search | None:
        options, diagnose = self._options, self.item.scale == "diagnose"
        if not self.site.isolates(self.item.category.entry, asked=diagnose or bool(options.min_group_size)):
            return None
        request, catalog = self.site.inputs.request, self.site.inputs.catalog
        search = Search(diagnose, options.min_group_size or 2, nvlink_domains=self._nvlink_in_racks(env))
        search = replace(search, node_tolerance=request.node_tolerance)
        search = replace(search, rounds=catalog.suite(request.suite).screening_rounds) if request.suite else search
        return search if self.item.kind.searched else None

    @property
    def _lacks_nvlink_racks(self) -> bool:
        return self.item.entry.needs_nvlink_racks and not self._nvlink_in_racks(self._draft.env)

    def _explain_misfit(self, nodes: list[str]) -> str:
        if self._lacks_nvlink_racks:
            return "it needs racks whose nodes NVLink joins, with MNNVL on"
        return self.item.kind.explain_misfit(self._draft, some(nodes))

    @cached_property
    def _grouping(self) -> tuple[list[Group], dict[str, str]]:
        nodes, scale, fit = self._draft.nodes, self.item.scale, partial(self.item.kind.fit, self._draft)
        if self._lacks_nvlink_racks:
            return [], {}
        if scale == "intra-rack":
            domains = grouping.domains_of(nodes, None, "testScale intra-rack")
            return grouping.by_rack(domains, fit), domains
        size = fit(min(len(nodes), 1 if scale == "intra-node" else self._options.nodes_per_job or len(nodes)))
        return grouping.by_preference(nodes, size, self.site.packing_label(self.tailoring))

    def _workload(self, env: dict[str, str]) -> Workload:
        entry, options = self.item.entry, self._options
        return Workload(
            image=str(options.image),
            start="mpi" if entry.mpirun else self.item.kind.start,
            command=self._command(),
            env=env,
            gpus=self.gpus,
            processes=self.gpus,
            nics=self.tailoring.nics,
            through_nics=entry.through_nics,
            mpirun=list(entry.mpirun),
            pull_secrets=[secret.name for secret in options.image_pull_secrets],
            capabilities=entry.capabilities,
            checkpoints=bool(options.enable_checkpoint),
            vendor=self.site.vendor,
        )

    def _command(self) -> list[str]:
        values = self._options.given() | {"gpusPerNode": self.gpus}
        if str(values.get("maxBytes")).endswith("T"):  # the tools know K, M and G only
            values["maxBytes"] = parse_size(str(values["maxBytes"]))
        try:
            return [TEMPLATES.from_string(word).render(values) for word in self.item.entry.command]
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise ReadinessError(f"{self.item.category.entry}: its command cannot be filled in: {error}.") from None

    def _notes(self, check: Check) -> list[str]:
        """Where the check is not quite what its options say, or covers less than the nodes have."""
        notes, options, nodes = [], self._options, self._draft.nodes
        asked, size = options.nodes_per_job, check.job_size
        if asked and check.scale not in ("full-scale", "diagnose") and (asked, check.scale) != (1, "intra-node"):
            notes.append(f"its scale is {check.scale}, which overrides nodesPerJob")
        elif asked and 0 < len(nodes) < asked:
            notes.append(f"nodesPerJob is {asked}, but only {counted(len(nodes), 'node')} can be tested")
        if check.scale == "full-scale" and 0 < size < min(asked or len(nodes), len(nodes)):
            notes.append(f"a job has {counted(size, 'node')}, the most that the model's parallelism divides")
        if options.test_scale not in (None, check.scale):
            notes.append(f"it always runs inside one node, whatever testScale says ({options.test_scale})")
        if (most := max((node.gpus for node in nodes), default=0)) > self.gpus:
            notes.append(f"gpusPerNode is {self.gpus}, so the rest of a node's {most} GPUs go untested")
        return notes + [
            f"its threshold '{limit}' cannot fail, and so counts as no limit"
            for metric, limit in check.thresholds.items()
            if not can_fail(metric, limit)
        ]
