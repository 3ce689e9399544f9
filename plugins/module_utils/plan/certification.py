"""Turns a Certification's categories into checks: their groups of nodes, and the pod that each node runs."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import jinja2

from ..checks.megatron.arguments import Megatron
from ..checks.shared.probe_kind import Probing, lasting, load_seconds
from ..documents.certification import CertificationSpec
from ..documents.options import GangScheduler, Options
from ..documents.tailoring import Family
from ..documents.templates import TEMPLATES
from ..errors import ReadinessError, counted, some
from ..limits.rating import Ratings, nics_by_instance_type, rate
from ..limits.thresholds import can_fail
from ..model.plan import Check, Group, Plan, Start, Workload
from ..model.stages import Search
from ..schedulers.kubernetes.fleet import nics
from ..schedulers.kubernetes.fleet.tailoring import Tailoring
from ..schedulers.kubernetes.objects import storage
from ..schedulers.kubernetes.objects.merging import merge
from ..schedulers.mpirun import NCCL_ENV, mpirun_flags
from ..units import parse_duration, parse_size
from . import drivers, grouping
from .budget import allow
from .categories import Resolved, resolve
from .screening import Exclusion, Fleet
from .sites import Inputs, Site, queued_labels

_FAMILIES: dict[str, Family] = {"dcgmi": "diagnostic", "gemm": "compute", "probe": "compute"}
_ALONE = (
    "is the only node of its GPU model that can be tested, so nothing tests its network. "
    "To pass it without that, certify it by itself, with certify_nodes."
)
_MEGATRON_SOURCE = "https://github.com/NVIDIA/Megatron-LM.git"  # as in catalog/scripts/megatron.sh
_HOST_NETWORK = {"spec": {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}}


def plan_certification(inputs: Inputs, spec: CertificationSpec, source: str) -> list[Plan]:
    """One for each GPU model."""
    items = resolve(spec, source, inputs.catalog)
    asked = [item.options.gpus_per_node or 0 for item in items]
    sites = Site.for_each_model(inputs, spec.target, max(asked) if all(asked) else None, spec.fabric)
    return [_plan_site(site, items, inputs.request.placement.gang(spec.gang_scheduler)) for site in sites]


def _plan_site(site: Site, items: list[Resolved], gang: GangScheduler | None) -> Plan:
    site.require_fabric(own_access=any(item.uses_nics and nics.states_own_access(item.options) for item in items))
    # All are tailored first, because each may leave nodes out.
    drafts = [_Draft.tailored(item, site, gang) for item in items]
    for draft in drafts:
        site.fleet.exclude(draft.old_drivers())
    checks = [draft.check() for draft in drafts]
    if suite := site.inputs.request.suite:
        times = [each.time for each in site.inputs.catalog.suite(suite).checks]
        times = [None] * (len(checks) - len(times)) + times  # a handoff may have put the inventory first
        checks = [allow(c, parse_duration(time)) if time else c for c, time in zip(checks, times, strict=True)]
        checks = _applicable(checks, site.fleet)
    plan = site.plan(checks)
    if site.model and len(plan.nodes) == 1 and any(item.scale != "intra-node" for item in items):
        # It runs its checks all the same, since they may find a fault.
        return replace(plan, excluded=[*plan.excluded, Exclusion(plan.nodes[0], "untested", "NoPartner", _ALONE)])
    return plan


@dataclass(frozen=True)
class _Draft:
    item: Resolved
    site: Site
    gang: GangScheduler | None
    gpus: int
    tailoring: Tailoring

    @classmethod
    def tailored(cls, item: Resolved, site: Site, gang: GangScheduler | None) -> _Draft:
        gpus = site.gpus(item.options.gpus_per_node, f"{item.category.entry}: gpusPerNode")
        entry, options = item.entry, item.options.model_copy(update={"image": item.given.image})
        family = (
            "training" if entry.under_torchrun else _FAMILIES.get(entry.output, "mpi" if entry.mpirun else "loopback")
        )
        if entry.probe == "per_rail":  # NVLink would go round the NICs
            options = options.model_copy(update={"enable_mnnvl": False})
        return cls(item, site, gang, gpus, site.tailor(family, options, gpus, uses_nics=item.uses_nics))

    def check(self) -> Check:
        item, options, entry = self.item, self._options, self.item.entry
        groups, domains = self._groups()
        env = self._env(one_node=all(group.size == 1 for group in groups))
        names = [node.name for node in self.site.fleet.eligible]
        left_out = sorted(set(names).difference(*(group.nodes for group in groups)))
        workload, probing = self._workload(env), self._probing
        training = self._megatron.training(self.site.inputs.catalog) if self._megatron else None
        check = Check(
            domain=item.category.domain,
            variant=item.category.variant,
            output=entry.output,
            workload=workload,
            groups=groups,
            scope=names,
            scale=item.scale,
            timeout=parse_duration(options.timeout_per_job or "1h"),
            measurement_timeout=parse_duration(options.measurement_timeout or "5m"),
            thresholds={key: value for key, value in options.thresholds.items() if key in entry.metrics},
            repeats=options.repeat_count or 1,
            max_restarts=storage.max_restarts(options),
            max_concurrent=options.max_concurrent or 0,
            fabric=self.site.fabric,
            mnnvl=options.enable_mnnvl,
            user_env=[variable.name for variable in options.env],
            overrides=self.tailoring.applied,
            domains=domains,
            gap=self._too_small(left_out) if left_out else None,
            collective="all_reduce" if entry.probe == "collectives" else entry.collective,
            through_nics=entry.through_nics,
            max_bytes=parse_size(options.max_bytes) if options.max_bytes else None,
            cycles=options.num_cycles or 1,
            required_tests=entry.required_tests,
            needs_host_engine=bool(item.given.dcgm_host),
            floor_tflops=_gemm_floor(env) if entry.output == "gemm" else None,
            floor_origin="threshold" if options.gemm_floor_tflops else "catalog",
            training=probing.training(workload.command) if probing else training,
            probe=probing.probe(self.gpus) if probing else None,
            fewest_nodes=next((size for size in range(1, len(names) + 1) if self._fit(size)), 1),
            node_step=self._megatron.replica_gpus // math.gcd(self._megatron.replica_gpus, self.gpus)
            if self._megatron
            else 1,
            ratings=self._ratings(env),
            tolerance=self.site.inputs.request.tolerance,
            seconds=self._seconds(env),
            search=self._search(env),
        )
        check = lasting(check, load_seconds(workload.command) or 0)
        self.site.fleet.notes += [f"{check.entry}: {note}." for note in self._notes(check)]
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

    def old_drivers(self) -> list[Exclusion]:
        """By the nodes' labels. Once the image is pulled, the nodes themselves are asked."""
        inputs, image = self.site.inputs, str(self._options.image)
        if not inputs.request.placement.driver_check or self.item.entry.probe == "inventory":
            return []
        cuda = drivers.cuda_of(image, inputs.catalog.images)
        return [
            Exclusion(node.name, "untested", drivers.DRIVER_TOO_OLD, why)
            for node in self.site.fleet.eligible
            if (why := drivers.why_too_old(node.identity.get("driverLabel", ""), image, cuda, inputs.catalog.images))
        ]

    @cached_property
    def _megatron(self) -> Megatron | None:
        return Megatron(self._options, self._env(one_node=False)) if self.item.entry.output == "megatron" else None

    @cached_property
    def _probing(self) -> Probing | None:
        return Probing(self.item.entry, self._options, self.site) if self.item.entry.probe else None

    def _env(self, *, one_node: bool) -> dict[str, str]:
        entry, options, gpu = self.item.entry, self._options, self.site.fleet.architecture
        mnnvl = "0" if entry.probe == "per_rail" else self.site.mnnvl(options)
        env = NCCL_ENV | {"NCCL_MNNVL_ENABLE": mnnvl} if entry.runs_nccl else {}
        env |= entry.env | entry.env_by_gpu.get(gpu, {}) | (entry.env_on_one_node.get(gpu, {}) if one_node else {})
        card = self.site.inputs.catalog.cards.shared_by(node.product for node in self.site.fleet.eligible)
        env |= entry.env_by_gpu.get(card, {}) | self.tailoring.env
        env |= {"NVCRE_GEMM_FLOOR_TFLOPS": str(options.gemm_floor_tflops)} if options.gemm_floor_tflops else {}
        return env | {variable.name: variable.value for variable in options.env}

    def _ratings(self, env: dict[str, str]) -> Ratings | None:
        entry, inputs = self.item.entry, self.site.inputs
        if entry.output != "nccl-tests" and entry.probe not in ("collectives", "per_rail"):
            return None
        options = self._options
        given = options.mlnx_per_node or len(options.network_attachments) or None
        variables = [*entry.env, *(variable.name for variable in options.env)]
        products = (node.product for node in self.site.fleet.eligible)
        found = rate(inputs.catalog.figures, inputs.request.expect, products, self.gpus, variables)
        rates = (node.nic_gbps for node in self.site.fleet.eligible)
        found = found.having(usual) if (usual := nics_by_instance_type(rates, self.tailoring.nics.count)) else found
        found = replace(found, network_doubt=self.tailoring.network_doubt)
        return replace(found, most_nics=given, nvlink_in_racks=self._nvlink_in_racks(env))

    def _nvlink_in_racks(self, env: dict[str, str]) -> bool:
        return env.get("NCCL_MNNVL_ENABLE") == "1" and self.site.racks_are_nvlink_domains

    def _seconds(self, env: dict[str, str]) -> float | None:
        soak = env.get("NVCRE_GEMM_DURATION_SECONDS", "")
        if self.item.entry.output == "gemm" and soak.isdecimal():
            return float(soak)
        return parse_duration(self.item.entry.takes) if self.item.entry.takes else None

    def _search(self, env: dict[str, str]) -> Search | None:
        """A diagnostic names its own culprit."""
        options, diagnose = self._options, self.item.scale == "diagnose"
        if not self.site.isolates(self.item.category.entry, asked=diagnose or bool(options.min_group_size)):
            return None
        request, catalog = self.site.inputs.request, self.site.inputs.catalog
        search = Search(diagnose, options.min_group_size or 2, nvlink_domains=self._nvlink_in_racks(env))
        search = replace(search, node_tolerance=request.node_tolerance)
        search = replace(search, rounds=catalog.suite(request.suite).screening_rounds) if request.suite else search
        return search if self.item.entry.runs_nccl or self.item.entry.probe in ("matmul", "bandwidth") else None

    @cached_property
    def _lacks_nvlink_racks(self) -> bool:
        return self.item.entry.needs_nvlink_racks and not self._nvlink_in_racks(self._env(one_node=False))

    def _fit(self, nodes: int) -> int:
        if self._megatron:
            return self._megatron.fit(nodes, self.gpus, self.item.entry.min_gpus or 1)
        if self.item.entry.probe == "per_rail":
            return nodes if nodes > 1 else 0
        # One rank exchanges nothing, and nccl-tests would still print OK.
        return nodes if nodes * self.gpus >= 1 + (self.item.entry.runs_nccl and not self.item.entry.trains) else 0

    def _too_small(self, nodes: list[str]) -> str:
        if self._lacks_nvlink_racks:
            return "it needs racks whose nodes NVLink joins, with MNNVL on"
        if self.item.entry.probe == "per_rail":
            return f"a rail needs two nodes or more, and a job on {some(nodes)} would have one"
        if not self._megatron:
            return f"a collective needs two GPUs or more, and a job on {some(nodes)} would have one"
        return (
            f"a job needs {self.item.entry.min_gpus or 1} GPUs or more, in a multiple of "
            f"{self._megatron.replica_gpus}, and none such fits {some(nodes)}"
        )

    def _groups(self) -> tuple[list[Group], dict[str, str]]:
        nodes, scale = self.site.fleet.eligible, self.item.scale
        if self._lacks_nvlink_racks:
            return [], {}
        if scale == "intra-rack":
            domains = grouping.domains_of(nodes, None, "testScale intra-rack")
            return grouping.by_rack(domains, self._fit), domains
        size = self._fit(min(len(nodes), 1 if scale == "intra-node" else self._options.nodes_per_job or len(nodes)))
        return grouping.by_preference(nodes, size, self.site.packing_label(self.tailoring))

    def _workload(self, env: dict[str, str]) -> Workload:
        entry, options, tailoring = self.item.entry, self._options, self.tailoring
        command, mpirun = self._command(), list(entry.mpirun)
        if not self.item.given.image:  # the platform's image has its own paths
            command[0] = tailoring.program(command[0])
            mpirun[:1] = [tailoring.mpirun or path for path in mpirun[:1]]
        mpirun[1:] = mpirun_flags(self.gpus, env, mpirun[1:], tailoring.mpi_args, []) if mpirun else []
        start: Start = "mpi" if mpirun else "each" if entry.under_torchrun else "alone"
        parts = [self.site.placement(self.gang), *[_HOST_NETWORK] * entry.host_network, *tailoring.pod]
        if self._megatron:
            command += replace(self._megatron, env=env).arguments()
            parts += self._megatron.pod(self.site.fleet.eligible)
        if self._probing:
            command += self._probing.arguments()
            parts += self._probing.pod()
        return Workload(
            image=str(options.image),
            start=start,
            command=command,
            mpirun=mpirun,
            env=env,
            gpus=self.gpus,
            processes=self.gpus,
            fills_node=self.site.fills_node(self.gpus),
            nics=tailoring.nics,
            pull_secrets=[secret.name for secret in options.image_pull_secrets],
            labels=queued_labels(options.workload_metadata.labels if options.workload_metadata else {}, self.gang),
            gpus_by_claim=tailoring.gpus_by_claim,
            pod=merge({}, *parts),
            objects=[*tailoring.objects, *storage.claims(options)],
            capabilities=entry.capabilities,
            source=(options.source_repo or _MEGATRON_SOURCE) if self._megatron else "",
        )

    def _command(self) -> list[str]:
        values = self._options.given() | {"gpusPerNode": self.gpus}
        if str(values.get("maxBytes")).endswith("T"):  # nccl-tests knows K, M and G only
            values["maxBytes"] = parse_size(str(values["maxBytes"]))
        try:
            return [TEMPLATES.from_string(word).render(values) for word in self.item.entry.command]
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise ReadinessError(f"{self.item.category.entry}: its command cannot be filled in: {error}.") from None

    def _notes(self, check: Check) -> list[str]:
        """Where the check is not quite what its options say, or covers less than the nodes have."""
        notes, options, nodes = [], self._options, self.site.fleet.eligible
        asked, size = options.nodes_per_job, check.job_size
        if asked and check.scale not in ("full-scale", "diagnose") and (asked, check.scale) != (1, "intra-node"):
            notes.append(f"its scale is {check.scale}, which overrides nodesPerJob")
        elif asked and 0 < len(nodes) < asked:
            notes.append(f"nodesPerJob is {asked}, but only {counted(len(nodes), 'node')} can be tested")
        if check.scale == "full-scale" and 0 < size < min(asked or len(nodes), len(nodes)):
            notes.append(f"a job has {counted(size, 'node')}, the most that the model's parallelism divides")
        if options.test_scale not in (None, check.scale):
            notes.append(f"it always runs inside one node, whatever testScale says ({options.test_scale})")
        most = max((node.gpus for node in nodes), default=0)
        if most > self.gpus:
            unless = " unless a host engine answers" if check.output == "dcgmi" else ""
            notes.append(f"gpusPerNode is {self.gpus}, so the rest of a node's {most} GPUs go untested{unless}")
        if check.probe and check.timeout <= (load_seconds(check.workload.command) or 0):
            notes.append("timeoutPerJob is shorter than its load; raise it, or lower exitDurationMins")
        notes += [
            f"its threshold '{limit}' cannot fail, and so counts as no limit"
            for metric, limit in check.thresholds.items()
            if not can_fail(metric, limit)
        ]
        if check.workload.source == _MEGATRON_SOURCE:
            notes.append(
                f"its pods clone {_MEGATRON_SOURCE}, unless the image has /opt/megatron-lm; "
                "without a route there, set certify_source_repo to a mirror"
            )
        if check.output == "gemm" and not check.floor_tflops:
            notes.append(
                f"no floor is known for this {self.site.fleet.architecture}; set gemmFloorTFLOPS to judge its speed"
            )
        return notes


def _gemm_floor(env: dict[str, str]) -> float | None:
    """As the harness works it out."""
    names = ("FLOOR_TFLOPS", "TARGET_GFLOPS", "MIN_RATIO_PERCENT")
    values = [env.get(f"NVCRE_GEMM_{name}") or "0" for name in names]
    if not all(value.isdecimal() for value in values):
        raise ReadinessError(f"env: NVCRE_GEMM_{', '.join(names)} should be whole numbers.")
    floor, target, percent = map(int, values)
    return floor or target * percent // 100 / 1000 or None


def _applicable(checks: list[Check], fleet: Fleet) -> list[Check]:
    """A suite leaves out what the hardware has no use for, such as an in-node test on nodes with one GPU."""
    applicable = [check for check in checks if check.groups]
    if all(check.probe and check.probe.name == "inventory" for check in applicable):  # which alone is no load
        return checks
    fleet.notes += [f"{check.entry} is left out: {check.gap}." for check in checks if not check.groups]
    return applicable
