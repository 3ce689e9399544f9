"""Takes a plan to its end without a cluster, by making up each job's result."""

from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.checks.ended import Ended
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import compare_jobs
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import kind_of
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.bus_bandwidth import judge_bandwidth
from ansible_collections.readiness.gpu.plugins.module_utils.engine.next_move import next_move
from ansible_collections.readiness.gpu.plugins.module_utils.logs.nccl import Bandwidth
from ansible_collections.readiness.gpu.plugins.module_utils.model.plan import Amendment
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending, Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome

from .results import result

CRASH = Judgement("failed", "WorkloadFailed", "It broke.")


def measured(plan, check, nodes, busbw, size=None, network="IB"):
    """The product's own judgement of a job that reached this bandwidth."""
    log = kind_of(check).new_scans(check)
    log.nccl.networks.append(network)
    job = Ended(check, nodes, Ending("exited"), {0: log}, (), plan.racks_spanned(nodes))
    largest = Bandwidth(size or check.details.get("max_bytes") or 1 << 34, busbw / 2, busbw, busbw, 1)
    return replace(judge_bandwidth(job, largest), transports=job.transports)


def judged(plan, check, nodes, faults=None, busbw=370.0, network="IB"):
    """A fault is a share of the speed, a Judgement, or a function of the check and nodes that gives one of those."""
    racks = {plan.racks.get(node) for node in nodes}
    met = [(faults or {}).get(target, 1) for target in (*nodes, *(racks if len(racks) > 1 else ()), "all")]
    met = [fault(check, nodes) if callable(fault) else fault for fault in met]
    given = next((fault for fault in met if isinstance(fault, Judgement)), None)
    if given or check.kind != "nccl-tests":
        return given or Judgement("passed")
    return measured(plan, check, nodes, busbw * min(met) if len(nodes) > 1 else 400.0, network=network)


def carried_out(plan, faults=None, *, busbw=370.0, network="IB", health=(), most_rounds=99):
    results = []
    while move := next_move(so_far := Outcome(plan, compare_jobs(plan, results), "id", 0, None, None, health=health)):
        if isinstance(move, Amendment):
            plan.amend(move)
            continue
        if (most_rounds := most_rounds - 1) < 0:
            return replace(so_far, ended=500, stopped="The run was cancelled.")
        for key in move:
            check, group = plan.locate(key)
            results.append(
                replace(result(), key=key, judgement=judged(plan, check, group.nodes, faults, busbw, network))
            )
    return replace(so_far, ended=500)
