"""Starts the jobs, watches them, and records their results."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..checks.judging import judge_ending
from ..errors import some
from ..model.plan import Amendment, Check
from ..model.results import Ending, JobResult
from ..model.state import ActiveJob
from ..reasons import SETUP_FAILED
from ..reports.progress import describe_amendment, describe_result, describe_reversals
from ..schedulers.kubernetes.api.client import in_parallel
from ..schedulers.kubernetes.api.views import Pod, read_pod
from ..schedulers.kubernetes.fleet.nodes import GPU
from ..schedulers.kubernetes.jobs import launchers
from ..schedulers.kubernetes.jobs.observing import Events, Sighting, Waiting, observe
from ..schedulers.kubernetes.jobs.preflight import describe_holders, gpus_in_use
from ..schedulers.kubernetes.jobs.setup_faults import Triage, may_become_clear, troubled_nodes
from ..schedulers.kubernetes.objects.naming import JOB_LABEL, JobKey
from ..schedulers.run import Context
from ..units import format_duration
from .collecting import Collecting
from .monitoring import Monitoring
from .next_move import next_move, startable

_BATCH = 64  # of jobs started or collected between two writes of the journal
_MOST_ANNOUNCED = 8  # in a check with more jobs, passes are only counted
_PATIENCE_WITH_OLD_PODS = 60
_PATIENCE_WITH_SIBLINGS = 20
_BY_THE_CLOCK = ("timeout", "stalled", "setup")


class Checking:
    def __init__(self, context: Context, monitoring: Monitoring) -> None:
        self._context = context
        self._done = {result.key for result in context.journal.results}
        self._collecting, self._monitoring = Collecting(context), monitoring
        self._sort_setup_faults()
        self._left = self._next_round()
        self._deleted: set[str] = set()
        self._waits: dict[JobKey, str] = {}
        self._setting_aside = threading.Lock()  # jobs are collected side by side
        self.status = "Starting the checks"

    @property
    def setup_fault(self) -> str | None:
        """The one that ends the run."""
        triage = self._triage
        hopeless = not self._context.state.active and (triage.holds_jobs_back or not self._left)
        return next(iter(triage.common or (triage.undecided if hopeless else [])), None)

    def _sort_setup_faults(self) -> None:
        context = self._context
        self._triage = Triage(context.plan, context.journal.results, {each.node for each in context.state.health})
        for node, trouble in self._triage.local.items():
            self._monitoring.set_aside(node, SETUP_FAILED, trouble)

    def step(self) -> bool:
        """True once every job has a result, or one has met a set-up fault."""
        context = self._context
        pods: dict[str, list[Pod]] = defaultdict(list)
        for pod in context.pods():
            if pod.job:
                pods[pod.job].append(pod)
        self._watch(pods, context.events())
        self._skip_unhealthy()
        if self.setup_fault or not self._left:
            return True
        occupied = self._clear_old_pods(pods)
        self._release_companions(pods)
        self._launch(occupied)
        self.status = self._describe()
        return False

    def stop_following(self) -> None:
        for job in self._context.state.active:
            self._collecting.logs.stop(job)

    def note_progress(self) -> None:
        for job in self._context.state.active:
            self._collecting.logs.note_progress(job)

    def _next_round(self) -> list[JobKey]:
        context = self._context
        while not self._triage.common:
            move = next_move(so_far := context.journal.outcome())
            if self._triage.undecided and not self._is_due_for_a_doubted_check(move):
                break
            if not isinstance(move, Amendment):
                return move
            for line in describe_amendment(so_far, move):
                context.say(line)
            context.journal.amend(move)
        return []

    def _is_due_for_a_doubted_check(self, move: list[JobKey] | Amendment) -> bool:
        """After a resume, the other jobs of a check may still show whose trouble a set-up fault was."""
        doubted = {result.key.check for result in self._context.journal.results if result.judgement.status == "setup"}
        return not isinstance(move, Amendment) and any(key.check in doubted for key in move)

    def _nodes(self, job: ActiveJob) -> list[str]:
        return self._context.plan.locate(job.key)[1].nodes or job.placed

    def _watch(self, pods: dict[str, list[Pod]], events: Events) -> None:
        context, ended = self._context, []
        self._monitoring.step({node for job in context.state.active for node in self._nodes(job)})
        self._waits = {}
        for job in context.state.active:
            sighting = self._sight(job, pods.get(context.run.job_name(job.key), []), events)
            seen = self._observe(job, sighting) if job.created else Waiting("its Job to be created")
            if isinstance(seen, Waiting):
                seen = self._collecting.stall(job, sighting.pods) or seen
            seen = self._monitoring.overrule(seen, self._nodes(job), sighting)
            if isinstance(seen, Ending):
                ended.append((job, seen, sighting))
                if seen.kind == "exited":  # measurementTimeout runs from here, also for a job beyond this batch
                    job.ended = job.ended or time.time()
            else:
                self._waits[job.key] = seen.reason
                self._collecting.logs.follow(job, sighting.pods)
        outcomes = in_parallel(lambda end: self._collect(*end), ended[:_BATCH])
        self._start_again([outcome for outcome in outcomes if isinstance(outcome, ActiveJob)])
        self._record([outcome for outcome in outcomes if isinstance(outcome, JobResult)])

    def _start_again(self, attempts: list[ActiveJob]) -> None:
        context = self._context
        for attempt in attempts:
            context.state.active = [attempt if job.key == attempt.key else job for job in context.state.active]
            last, entry = attempt.interruptions[-1], context.plan.checks[attempt.key.check].entry
            how = "from its checkpoint" if last.remedy == "restart" else "afresh"
            context.say(f"{entry}: starting a job again, {how}. {last.message}")
        if attempts:
            context.journal.save()  # before the failed attempt's pods go

    def _record(self, results: list[JobResult]) -> None:
        if not results:
            return
        context = self._context
        for result in results:
            context.journal.record(result)
            self._done.add(result.key)
            if result.judgement.status != "passed" or context.plan.checks[result.key.check].jobs <= _MOST_ANNOUNCED:
                context.say(describe_result(context.plan, result))
        context.state.active = [job for job in context.state.active if job.key not in self._done]
        self._sort_setup_faults()
        context.journal.save()
        self._left = [key for key in self._left if key not in self._done]
        if not self._left:
            for line in describe_reversals(context.journal.outcome(), context.journal.results, results[-1].key):
                context.say(line)
            self._left = self._next_round()
        context.changed.set()

    def _sight(self, job: ActiveJob, pods: Sequence[Pod], events: Events) -> Sighting:
        plan, name = self._context.plan, self._context.run.job_name(job.key)
        check, group = plan.locate(job.key)
        if group.unpinned:
            job.placed = sorted({*job.placed, *(pod.node for pod in pods if pod.node)})
        nodes, workload = group.nodes or check.scope, check.workload
        return Sighting(
            name, group.size, nodes, workload.image, pods, events, plan.batch_job(name), workload.start == "each"
        )

    def _observe(self, job: ActiveJob, sighting: Sighting) -> Ending | Waiting:
        check = self._context.plan.checks[job.key.check]
        return observe(job, sighting, check.timeout, check.timeouts(self._context.timeouts), time.time())

    def _collect(self, job: ActiveJob, seen: Ending, sighting: Sighting) -> JobResult | ActiveJob | None:
        """None while there is more to wait for."""
        ending: Ending | None = seen
        if seen.kind in _BY_THE_CLOCK and self._context.client.recovering:
            self._waits[job.key] = "the cluster to catch up after the API server's outage"
            return None
        if seen.kind not in ("exited", "unhealthy"):
            sighting = self._look_again(job, sighting)
            ending = self._confirm(job, sighting)
        if ending and ending.kind == "setup":
            ending = self._narrowed(job, ending, sighting)
        if not ending and seen.kind == "stalled":
            ending = self._collecting.confirm_stall(job, sighting.pods)
        outcome = self._collecting.collect(job, ending, sighting.pods) if ending else None
        if isinstance(outcome, Waiting):
            self._waits[job.key] = outcome.reason
            return None
        return outcome

    def _narrowed(self, job: ActiveJob, ending: Ending, sighting: Sighting) -> Ending | None:
        """Sets aside the nodes whose pods alone could not be set up. None while that cannot be told."""
        context = self._context
        check, index = context.plan.checks[job.key.check], context.plan.parent(job.key.check)
        own = (result for result in context.journal.results if context.plan.parent(result.key.check) == index)
        if check.unpinned or (check.stage and any(result.judgement.status == "failed" for result in own)):
            return ending  # a node that breaks a job and then cannot start one is the search's to judge
        job.troubled_since = job.troubled_since or time.time()
        if may_become_clear(sighting) and time.time() - job.troubled_since < _PATIENCE_WITH_SIBLINGS:
            self._waits[job.key] = "its other pods to start, since one could not"
            return None
        troubled = troubled_nodes(sighting)
        with self._setting_aside:
            for node in troubled:
                self._monitoring.set_aside(node, SETUP_FAILED, ending.message)
        return replace(ending, kind="unhealthy") if troubled else ending

    def _skip_unhealthy(self) -> None:
        """A job that needs an unhealthy node is not started."""
        active, now = {job.key for job in self._context.state.active}, time.time()
        self._record(
            [
                JobResult(key, ending, judgement, now, now, None)
                for key in self._left
                if key not in active
                and (ending := self._monitoring.ending(self._context.plan.locate(key)[1].nodes, None))
                if (judgement := judge_ending(ending))
            ]
        )

    def _look_again(self, job: ActiveJob, sighting: Sighting) -> Sighting:
        """Past the watch: a view that lags must not time a job out or call its pods lost."""
        listed = self._context.client.items(
            self._context.path("pods"), {"labelSelector": f"{JOB_LABEL}={sighting.name}"}
        )
        return self._sight(job, [read_pod(raw) for raw in listed], sighting.events)

    def _confirm(self, job: ActiveJob, sighting: Sighting) -> Ending | None:
        context, check, pods = self._context, self._context.plan.checks[job.key.check], sighting.pods
        seen = self._observe(job, sighting)
        if isinstance(seen, Waiting):
            return None
        if seen.kind == "setup" and any(GPU in pod.unschedulable + pod.message for pod in pods):
            free = set(sighting.nodes) - {pod.node for pod in pods if not pod.over}
            holders = gpus_in_use(context.client, dict.fromkeys(free, check.workload.gpus))
            return replace(seen, message=describe_holders(holders)) if holders else seen
        return seen

    def _clear_old_pods(self, pods: dict[str, list[Pod]]) -> set[str]:
        """Deletes the jobs that have their results, and returns the nodes whose GPUs their pods still hold."""
        context = self._context
        old = pods.keys() - {context.run.job_name(job.key) for job in context.state.active}
        in_parallel(
            partial(launchers.delete, context.client, context.plan.launcher, context.run.namespace), old - self._deleted
        )
        self._deleted |= old
        restarts = [job.launched for job in context.state.active if not job.created]
        last = max([0, *restarts, *(result.finished for result in context.journal.results[-1:])])
        if time.time() - last > _PATIENCE_WITH_OLD_PODS:  # a dead node's pod never goes; the scheduler will say so
            return set()
        return {pod.node for name in old for pod in pods[name] if pod.node and not pod.over}

    def _release_companions(self, pods: dict[str, list[Pod]]) -> None:
        """Only once a job's pods are gone: CUDA fails in a pod whose ComputeDomain is taken away."""
        context = self._context
        in_use = {name.rpartition("-a")[0] for name in pods} | pods.keys()
        free = [
            key for key in context.state.accompanied if key in self._done and context.run.job_name(key) not in in_use
        ]
        launchers.delete_objects(context.client, [each for key in free for each in context.manifests.companions(key)])
        context.state.accompanied = [key for key in context.state.accompanied if key not in free]

    def _launch(self, occupied: set[str]) -> None:
        """`occupied` nodes still hold the pods of a job or attempt that is over."""
        context, state = self._context, self._context.state
        busy = occupied.union(state.unwell_since)
        room = 0 if self._triage.holds_jobs_back else _BATCH
        keys = startable(context.plan, self._left, [job.key for job in state.active], busy)[:room]
        state.active += [ActiveJob(key, time.time()) for key in keys]
        state.accompanied += [key for key in keys if context.manifests.companions(key)]
        if due := [job for job in state.active if not job.created and self._has_room(job, occupied)]:
            context.journal.save()
            in_parallel(self._create, due)
            context.changed.set()

    def _has_room(self, job: ActiveJob, occupied: set[str]) -> bool:
        check, group = self._context.plan.locate(job.key)
        return not occupied or occupied.isdisjoint(group.nodes or check.scope)

    def _create(self, job: ActiveJob) -> None:
        context, manifests = self._context, self._context.manifests
        launchers.create(context.client, manifests.companions(job.key) + manifests.job_objects(job.key), context.owner)
        job.created, job.launched = True, time.time()

    def _describe(self) -> str:
        plan, index = self._context.plan, self._left[0].check
        check, active = plan.checks[index], self._context.state.active
        jobs = check.jobs if not check.stage else sum(c.jobs for c in plan.checks if _same_round(c, check))
        done = sum(key.check == index for key in self._done) if not check.stage else jobs - len(self._left)
        stage = f", {f'round {check.stage.round}' if check.stage.round else 'pilot'}" if check.stage else ""
        head = f"{check.title} ({plan.parent(index) + 1} of {len(plan.asked)}){stage}: {done} of {jobs} jobs done"
        if not self._waits:
            return f"{head}; waiting for {'its pods to be created' if active else 'its nodes to be free and healthy'}"
        reason, alike = Counter(self._waits.values()).most_common(1)[0]
        job = next(job for job in active if self._waits.get(job.key) == reason)
        detail = f"on {some(self._nodes(job)) or 'any nodes'}"
        if job.running_since:
            detail += (
                f": {format_duration(time.time() - job.running_since)} of at most {format_duration(check.timeout)}"
            )
        detail += self._collecting.progress(job) + (f"; {alike - 1} more alike" if alike > 1 else "")
        return f"{head}, {len(active)} active; waiting for {reason} ({detail})"


def _same_round(one: Check, other: Check) -> bool:
    return bool(
        one.stage and other.stage and (one.stage.parent, one.stage.round) == (other.stage.parent, other.stage.round)
    )
