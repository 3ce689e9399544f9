"""Plans the user's own workload. A WorkloadRun and a Job are first written out as a Workflow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

from ....checks.kinds import kind_for_own_workload
from ....documents.job import Job, JobSpec
from ....documents.model import validate
from ....documents.options import GangScheduler, Options, PodOptions
from ....documents.tailoring import Family
from ....documents.target import Target
from ....documents.workflow import Diagnose, JobTemplate, Orchestration, Override, Workflow, WorkflowSpec
from ....documents.workload_run import WorkloadRun, WorkloadRunSpec
from ....errors import ReadinessError, counted
from ....model.job import NCCL_ENV, Group, NicAccess, Workload
from ....model.plan import Check, Plan, Tuning
from ....model.stages import Search
from ....plan import grouping
from ....plan.measurements import with_measurements
from ....plan.sites import Inputs, Site
from ....units import parse_duration
from ..fleet import nics
from ..fleet.completing import PodTailoring
from ..fleet.health import own_health_rule
from ..fleet.nodes import as_kube_nodes
from ..fleet.placing import fills_node, onto_nodes, queued_labels
from ..objects.merging import merge
from ..objects.specifics import CONTAINER, specifics, with_specifics
from .conditions import Circumstances, Settled, settle
from .conversion import as_workflow
from .dependencies import Lookup, find_runtime, sort_dependencies
from .lowering import Lowered, gpus_in, lower, trainer_mpi_env

_CORDON_RULE = "node.spec.unschedulable==true"  # the built-in rule does the same, and knows who was cordoned before


@dataclass(frozen=True)
class _Written:
    """A document as a Workflow, on the nodes of one target."""

    site: Site
    spec: WorkflowSpec
    overrides: list[Override]
    run: WorkloadRunSpec | None = None  # only that kind gets the platform's overrides
    tailoring: PodTailoring | None = None

    @property
    def gang(self) -> GangScheduler | None:
        return self.site.inputs.request.placement.gang(self.spec.gang_scheduler)


def plan_workload(inputs: Inputs, document: WorkloadRun | Workflow | Job, source: str, lookup: Lookup | None) -> Plan:
    name = document.metadata.name or inputs.request.name
    written = _write(inputs, document, name, None, source)
    settled = settle(written.spec, written.overrides, _circumstances(written), source)
    if settled.orchestration.target != written.spec.orchestration.target:
        written = _write(inputs, document, name, settled.orchestration.target, source)
    site, job = written.site, settled.job.spec
    lowered = lower(job.workload.train_job, find_runtime(job, settled, site, source, lookup), source)
    workload = _workload(written, lowered, job, source)
    own, shared = sort_dependencies(settled, workload, site, source)
    check = _check(
        written, settled, lowered, with_specifics(workload, objects=specifics(workload).objects + own), source
    )
    check = replace(check, domain=document.kind.lower(), variant=name)
    check, notes, containers = with_measurements(
        check, job, inputs, source, job.stall_multiplier, job.startup_stall_timeout_seconds
    )
    check = replace(check, workload=_logging_from(check.workload, containers, source))
    if settled.orchestration.diagnose:
        check = _diagnosed(check, settled.orchestration.diagnose, site, source)
    site.screened.notes += [f"{check.entry}: {note}." for note in notes]
    if check.unpinned and site.screened.excluded and not site.fabric_faults:
        site.screened.notes += [
            f"Not offered to the scheduler: {e.node} {e.message}" for e in site.screened.excluded[:3]
        ]
        site.screened.excluded = []
    monitor = job.node_health_monitor.cel
    health = [monitor.expression] if monitor and monitor.expression.replace(" ", "") != _CORDON_RULE else []
    plan = replace(site.plan([check]), title=f"{document.kind} Report", specifics={"dependencies": shared})
    return replace(plan, health=list(map(own_health_rule, health)))


def _logging_from(workload: Workload, named: set[str], place: str) -> Workload:
    spec = specifics(workload).pod.get("spec", {})
    present = {CONTAINER, *(each["name"] for kind in ("containers", "initContainers") for each in spec.get(kind, []))}
    if len(named) > 1 or not named <= present:
        raise ReadinessError(
            f"{place}: its LogProfiles' containerName is {' and '.join(sorted(named))}. "
            f"Name one of the pod's containers: {', '.join(sorted(present))}."
        )
    return with_specifics(workload, log_container=next(iter(named), CONTAINER))


def _write(
    inputs: Inputs, document: WorkloadRun | Workflow | Job, name: str, target: Target | None, source: str
) -> _Written:
    if isinstance(document, WorkloadRun):
        return _write_run(inputs, document.spec, name, target, source)
    if isinstance(document, Job):
        template = JobTemplate.model_construct(spec=document.spec)
        unpinned = Orchestration.model_validate({"placement": "Unpinned"})
        spec = WorkflowSpec.model_construct(job_template=template, orchestration=unpinned)
    else:
        spec = document.spec
    labels = _topology_keys([spec.orchestration, *(each.orchestration for each in spec.overrides)])
    return _Written(Site.find(inputs, target or spec.orchestration.target, None, None, labels), spec, spec.overrides)


def _write_run(inputs: Inputs, run: WorkloadRunSpec, name: str, target: Target | None, source: str) -> _Written:
    stated = gpus_in(run.resources.dumped())
    asked = run.gpus_per_node if stated is None else stated
    labels = _topology_keys([each.orchestration for each in run.overrides])
    site = Site.find(inputs, target or run.target, asked or None, run.fabric, labels)
    options = Options.model_construct(**{field: getattr(run, field) for field in (*PodOptions.model_fields, "image")})
    site.require_fabric([options])
    gpus = site.gpus(asked, f"{source}: the number of GPUs for each node")
    spans_nodes = run.orchestration.test_scale == "intra-rack" or (
        run.num_nodes > 1 and run.orchestration.test_scale != "intra-node"
    )
    family: Family = "own-mpi" if run.framework.mpi else "own"
    tailoring = cast(PodTailoring, site.tailor(family, options, gpus, uses_nics=spans_nodes))
    base = inputs.catalog.workloads.env | NCCL_ENV | {"NCCL_MNNVL_ENABLE": site.mnnvl(options)}
    tailoring = replace(tailoring, env=base | tailoring.env)
    names = list(dict.fromkeys([*tailoring.env, *(variable.name for variable in run.env)]))
    processes, stall = run.gpus_per_node or gpus or 1, inputs.catalog.workloads.stall_multiplier
    spec = validate(WorkflowSpec, as_workflow(run, name, processes, [names, tailoring.mpi_args], stall), source)
    return _Written(site, spec, run.overrides, run, tailoring)


def _topology_keys(orchestrations: list[Orchestration | None]) -> list[str]:
    parts = [part for each in orchestrations if each for part in (each.topology, each.diagnose)]
    return [part.topology_key for part in parts if part and part.topology_key]


def _diagnosed(check: Check, diagnose: Diagnose, site: Site, source: str) -> Check:
    """Only then is the user's workload run on other numbers of nodes than they wrote."""
    if check.unpinned:
        raise ReadinessError(f"{source}: placement Unpinned names no nodes, and diagnose needs to. Remove one.")
    site.isolates(source, asked=True)
    key = diagnose.topology_key
    search = Search(
        True, diagnose.min_group_size, grouping.domains_of(site.screened.eligible, key, "diagnose") if key else {}
    )
    return replace(check, scale="diagnose", search=search, fewest_nodes=1, tolerance=site.inputs.request.tolerance)


def _circumstances(written: _Written) -> Circumstances:
    site, topology = written.site, written.spec.orchestration.topology
    fleet, catalog = site.screened, site.inputs.catalog
    offered = {
        fabric
        for kind in nics.offered(as_kube_nodes(fleet.eligible), catalog.fabrics).values()
        for fabric in kind.fabrics
    }
    fabric = (written.tailoring and written.tailoring.fabric) or site.fabric or (len(offered) == 1 and offered.pop())
    key = topology and topology.topology_key
    racks = {node.labels.get(key) if key else node.rack for node in fleet.eligible} - {None}
    config = written.spec.validation.performance.config
    return Circumstances(fleet.platform, fleet.architecture, fabric or "", len(racks) if topology else None, config)


def _workload(written: _Written, lowered: Lowered, job: JobSpec, source: str) -> Workload:
    site, run, tailoring, gang = written.site, written.run, written.tailoring, written.gang
    claims = "resourceClaims" in lowered.pod["spec"] and not run  # which may hold its GPUs
    asked = run.gpus_per_node if run and lowered.gpus is None else lowered.gpus
    gpus = site.gpus(asked, f"{source}: the number of GPUs for each node")
    processes = lowered.processes or gpus or 1
    env = (tailoring.env if tailoring else {}) | (trainer_mpi_env(processes) if lowered.start == "mpi" else {})
    if gang and lowered.pod["spec"].get("schedulerName", gang.scheduler_name) != gang.scheduler_name:
        raise ReadinessError(f"{source}: its runtime names another scheduler than gangScheduler does. Remove one.")
    queued_labels(lowered.pod.get("metadata", {}).get("labels", {}), gang)
    workload = Workload(
        image=lowered.image,
        start=lowered.start,
        command=lowered.command,
        # The user's come last, so that they can refer to the others.
        env={name: value for name, value in env.items() if name not in lowered.env} | lowered.env,
        gpus=gpus,
        processes=processes,
        nics=tailoring.nics if tailoring else NicAccess(),
        pull_secrets=[secret["name"] for secret in lowered.pod["spec"].get("imagePullSecrets", [])],
        own=True,
    )
    return with_specifics(
        workload,
        fills_node=fills_node(site.screened.eligible, gpus),
        labels=queued_labels(job.workload_metadata.labels, gang),
        gpus_by_claim=tailoring.gpus_by_claim if tailoring else claims and lowered.gpus is None,
        pod=merge({}, *(tailoring.pod if tailoring else []), lowered.pod),
        objects=tailoring.objects if tailoring else [],
    )


def _check(written: _Written, settled: Settled, lowered: Lowered, workload: Workload, source: str) -> Check:
    site, job, orchestration = written.site, settled.job.spec, settled.orchestration
    performance, execution = written.spec.validation.performance, orchestration.execution
    groups, domains = _groups(written, orchestration, lowered.nodes, source)
    pinned, given = orchestration.placement == "Pinned", site.inputs.request.placement
    placement = onto_nodes(site.screened.eligible, site.target, given, written.gang, pinned=pinned)
    strict = orchestration.topology and orchestration.topology.strict_domain
    in_node = written.run and written.run.orchestration.test_scale == "intra-node"
    deadline = job.workload.train_job.active_deadline_seconds
    timeout = parse_duration(execution.timeout_per_job or "24h")
    return Check(
        domain="",
        variant="",
        kind=kind_for_own_workload("componentResults" if job.component_results else "exit code").name,
        workload=with_specifics(workload, pod=merge(placement, specifics(workload).pod)),
        groups=groups,
        scope=[node.name for node in site.screened.eligible],
        scale="intra-rack" if strict else "intra-node" if in_node else "full-scale",
        timeout=min(timeout, deadline or timeout),
        measurement_timeout=parse_duration(job.measurement_timeout or performance.measurement_timeout or "5m"),
        thresholds=job.thresholds | performance.thresholds.thresholds,
        repeats=orchestration.iterations,
        retries=execution.retry_failed_groups,
        max_restarts=job.checkpoint.max_restarts if job.checkpoint else 0,
        max_concurrent=execution.max_concurrent,
        schedule_timeout=job.scheduling_stall_grace_seconds,
        fabric=site.fabric,
        tuning=Tuning(
            mnnvl=written.run.enable_mnnvl if written.run else None,
            user_env=list(lowered.env),
            overrides=(written.tailoring.applied if written.tailoring else []) + settled.applied,
        ),
        domains=domains,
    )


def _groups(written: _Written, plan: Orchestration, size: int, source: str) -> tuple[list[Group], dict[str, str]]:
    site, topology = written.site, plan.topology
    nodes, strict = site.screened.eligible, bool(topology and topology.strict_domain)
    if strict and plan.placement == "Unpinned":
        raise ReadinessError(f"{source}: placement Unpinned runs one job, and strictDomain several. Remove one.")
    if site.fabric_faults:
        return [], {}
    if len(nodes) < size and not strict:
        left_out = "".join(f" {each.node} {each.message}" for each in site.screened.excluded[:2])
        raise ReadinessError(
            f"{source}: numNodes is {size}, but only {counted(len(nodes), 'node')} can be used.{left_out} "
            "Lower numNodes, or widen the target."
        )
    if plan.placement == "Unpinned":
        return [Group("group-0", [], unpinned=size)], {}
    if topology:
        domains = grouping.domains_of(nodes, topology.topology_key, "Grouping by topology")
        return grouping.by_rack(domains, lambda count: count) if strict else grouping.packed(domains, size), domains
    return grouping.by_preference(nodes, size, site.packing_label(written.tailoring))
