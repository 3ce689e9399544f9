"""Advances a run for a bounded time. Normal running and recovery from a crash are this one mechanism."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

from ..errors import some
from ..model.plan import Amendment
from ..plan.census import take_census
from ..reports.files import write_reports
from ..schedulers.kubernetes.api.refusals import ApiError
from ..schedulers.kubernetes.jobs import launchers, preflight
from ..schedulers.kubernetes.jobs.pulling import Pulling
from ..schedulers.kubernetes.objects.keys import new_keys
from ..schedulers.run import Context, SetupError
from .checking import Checking
from .monitoring import Monitoring

_SHORTEST_TURN = 0.1  # lets changes gather, so that one write of the journal serves many
_REST = 10  # times as long as a turn has computed, since each looks at every job
_CLEAN_UP_SECONDS = 60
_LAST_CHANCE_SECONDS = 3
_SAVE_SECONDS = 30  # of the logs' cursors and the clocks, if nothing else is written
Monitor = Callable[[], Monitoring]


def advance(context: Context, seconds: float) -> str:
    """Returns what the run is waiting for, or nothing once it is finished."""
    until = time.monotonic() + seconds
    stages = {"preflight": _prepare, "pulling": _pull, "checking": _check}
    monitoring = functools.cache(lambda: Monitoring(context))  # one watch of the nodes serves all stages
    try:
        while context.state.phase in stages:
            try:
                if status := stages[context.state.phase](context, monitoring, until):
                    context.journal.save()
                    return status
            except (SetupError, ApiError) as error:
                if isinstance(error, ApiError) and error.status == 401:
                    raise  # fresh credentials can still resume the run
                context.journal.enter("ending", stopped=str(error))
        if context.state.phase == "ending":
            _end(context)
        return ""
    finally:
        context.close()


def _prepare(context: Context, monitoring: Monitor, _until: float) -> str:
    plan, client = context.plan, context.client
    if not plan.runnable:
        context.journal.enter("ending")
        return ""
    preflight.require_free_names(client, context.manifests)
    owner = client.ensure(context.manifests.owner(context.catalog.scripts))
    logins = [context.manifests.copy_of(*each) for each in preflight.pull_secrets_elsewhere(client, plan).items()]
    launchers.create(client, context.manifests.values() + logins + context.manifests.dependencies(), owner)
    preflight.dry_run(client, context.manifests)
    holders = preflight.gpus_in_use(client, plan.gpus_reserved)
    if holders and holders.keys() >= set(plan.nodes):
        raise SetupError(preflight.describe_holders(holders))
    watching = monitoring()  # tries the user's expressions on the real nodes, before the long pull
    for node, pods in holders.items():
        watching.set_aside(node, "Busy", preflight.describe_holders({node: pods}))
    client.ensure(context.manifests.keys(new_keys()), owner)
    context.state.owner_uid = owner["metadata"]["uid"]
    context.journal.enter("pulling")
    return ""


def _pull(context: Context, monitoring: Monitor, until: float) -> str:
    pulling = Pulling(context, monitoring())
    if not _repeat(context, pulling.step, until, lambda: pulling.status):
        return pulling.status
    pulling.compare_drivers()
    if (census := take_census(context.plan, pulling.ports())) != Amendment():
        context.journal.amend(census)
    context.journal.enter("checking")
    context.say("The images are on every other node" if context.state.health else "The images are on every node")
    pulling.clear_away()
    return ""


def _check(context: Context, monitoring: Monitor, until: float) -> str:
    checking = Checking(context, monitoring())
    try:
        while not _repeat(
            context, checking.step, min(until, time.monotonic() + _SAVE_SECONDS), lambda: checking.status
        ):
            if time.monotonic() >= until:
                return checking.status
            checking.note_progress()
            context.journal.save()
    finally:
        checking.stop_following()
    context.journal.enter("ending", stopped=checking.setup_fault)
    return ""


def _end(context: Context) -> None:
    """The GPUs are freed first, so that a full disk cannot keep them. The run is finished only with its reports."""
    launchers.remove_workloads(context.client, context.plan.launcher, context.run)
    write_reports(context.journal.outcome(), context.output_dir)
    unhealthy = {finding.node for finding in context.state.health}  # such a node may never let go of its pod
    until = time.monotonic() + _CLEAN_UP_SECONDS
    _repeat(context, lambda: all(pod.node in unhealthy for pod in context.pods()), until, lambda: "Removing the pods")
    if unhealthy:
        _repeat(context, lambda: not context.pods(), time.monotonic() + _LAST_CHANCE_SECONDS)
    companions = [each for key in context.state.accompanied for each in context.manifests.companions(key)]
    launchers.delete_objects(context.client, companions + context.manifests.dependencies())
    if nodes := some(sorted({pod.node or "no node" for pod in context.pods()})):
        context.say(f"Pods on {nodes} are deleted but still terminating. They go when their kubelets have stopped them")
    context.journal.enter("finished")


def _repeat(context: Context, step: Callable[[], bool], until: float, status: Callable[[], str] = str) -> bool:
    """Runs `step` whenever the cluster changes, and each second for the clocks, until it is done or time is up."""
    while True:
        context.changed.clear()
        began = time.thread_time()
        if step():
            return True
        if time.monotonic() >= until:
            return False
        if context.pulse:
            context.pulse(status())
        time.sleep(max(_SHORTEST_TURN, min(1.0, _REST * (time.thread_time() - began))))
        context.changed.wait(min(1.0, max(0.0, until - time.monotonic())))
