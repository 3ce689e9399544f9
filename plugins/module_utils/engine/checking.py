"""Starts the jobs, watches them, and records their results."""

from __future__ import annotations

import threading
import time
from collections import Counter
from dataclasses import replace

from ..checks.judging import judge_ending
from ..errors import some
from ..model.job import JobKey
from ..model.plan import Amendment, Check
from ..model.results import Ending, JobResult
from ..model.state import ActiveJob
from ..parallel import in_parallel
from ..reasons import SETUP_FAILED
from ..reports.progress import describe_amendment, describe_result, describe_reversals
from ..schedulers.base import Jobs, Sighting, Waiting
from ..schedulers.run import RunContext
from ..units import format_duration
from .collecting import Collecting
from .monitoring import Monitoring
from .next_move import next_move, startable
from .triage import Triage

_BATCH = 64  # of jobs started or collected between two writes of the journal
_MOST_ANNOUNCED = 8  # in a check with more jobs, passes are only counted
_PATIENCE_WITH_OLD_JOBS = 60
_PATIENCE_WITH_SIBLINGS = 20
_BY_THE_CLOCK = ("timeout", "stalled", "setup")


class Checking:
    def __init__(self, context: RunContext, jobs: Jobs, monitoring: Monitoring) -> None:
        self._context, self._jobs = context, jobs
        self._done = {result.key for result in context.journal.results}
        self._collecting, self._monitoring = Collecting(context, jobs), monitoring
        self._sort_setup_faults()
        self._left = self._next_round()
        self._waits: dict[JobKey, str] = {}
        self._setting_aside = threading.Lock()  # jobs are collected side by side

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
            context.set_aside(node, SETUP_FAILED, trouble)

    def step(self) -> str:
        """Return what is awaited, or nothing once every job has a result or one has met a set-up fault."""
        self._watch()
        self._skip_unhealthy()
        if self.setup_fault or not self._left:
            return ""
        self._launch(self._stop_finished())
        return self._describe()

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

    def _watch(self) -> None:
        active, ended = self._context.state.active, []
        sightings = self._jobs.poll(active)
        self._monitoring.step({node for job in active for node in self._nodes(job)})
        self._waits = {}
        for job, sighting in zip(active, sightings, strict=True):
            stall = self._collecting.stall(job, sighting) if isinstance(sighting.state, Waiting) else None
            seen = self._monitoring.overrule(replace(sighting, state=stall) if stall else sighting, self._nodes(job))
            if isinstance(seen, Ending):
                ended.append((job, seen, sighting))
                if seen.kind == "exited":  # measurementTimeout runs from here, also for a job beyond this batch
                    job.ended = job.ended or time.time()
            else:
                self._waits[job.key] = seen.reason
                self._collecting.logs.follow(job, sighting.tasks)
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
            context.journal.save()  # before the failed attempt is stopped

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

    def _collect(self, job: ActiveJob, seen: Ending, sighting: Sighting) -> JobResult | ActiveJob | None:
        """None while there is more to wait for."""
        ending: Ending | None = seen
        if seen.kind in _BY_THE_CLOCK and self._jobs.recovering:
            self._waits[job.key] = "the cluster to catch up after its outage"
            return None
        if seen.kind not in ("exited", "unhealthy"):
            sighting = self._jobs.look_again(job, sighting)
            ending = sighting.state if isinstance(sighting.state, Ending) else None
        if ending and ending.kind == "setup":
            ending = self._narrowed(job, ending, sighting)
        if not ending and seen.kind == "stalled":
            ending = self._collecting.confirm_stall(job, sighting)
        outcome = self._collecting.collect(job, ending, sighting) if ending else None
        if isinstance(outcome, Waiting):
            self._waits[job.key] = outcome.reason
            return None
        return outcome

    def _narrowed(self, job: ActiveJob, ending: Ending, sighting: Sighting) -> Ending | None:
        """Sets aside the nodes that alone could not be set up. None while that cannot be told."""
        context = self._context
        check, index = context.plan.checks[job.key.check], context.plan.parent(job.key.check)
        own = (result for result in context.journal.results if context.plan.parent(result.key.check) == index)
        if check.unpinned or (check.stage and any(result.judgement.status == "failed" for result in own)):
            return ending  # a node that breaks a job and then cannot start one is the search's to judge
        job.troubled_since = job.troubled_since or time.time()
        if sighting.unclear and time.time() - job.troubled_since < _PATIENCE_WITH_SIBLINGS:
            self._waits[job.key] = "its other nodes to start, since one could not"
            return None
        troubled = sighting.troubled
        with self._setting_aside:
            for node in troubled:
                context.set_aside(node, SETUP_FAILED, ending.message)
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

    def _stop_finished(self) -> set[str]:
        """Return the nodes that jobs which are over still occupy, unless those have had long enough to go."""
        context, occupied = self._context, self._jobs.stop_finished()
        restarts = [job.launched for job in context.state.active if not job.created]
        last = max([0, *restarts, *(result.finished for result in context.journal.results[-1:])])
        return set() if time.time() - last > _PATIENCE_WITH_OLD_JOBS else occupied  # a dead node never lets go

    def _launch(self, occupied: set[str]) -> None:
        context, state = self._context, self._context.state
        busy = occupied.union(state.unwell_since)
        room = 0 if self._triage.holds_jobs_back else _BATCH
        keys = startable(context.plan, self._left, [job.key for job in state.active], busy)[:room]
        state.active += [ActiveJob(key, time.time()) for key in keys]
        if due := [job for job in state.active if not job.created and self._has_room(job, occupied)]:
            context.journal.save()
            self._jobs.start(due)
            if any(job.created for job in due):
                context.changed.set()

    def _has_room(self, job: ActiveJob, occupied: set[str]) -> bool:
        check, group = self._context.plan.locate(job.key)
        return not occupied or occupied.isdisjoint(group.nodes or check.scope)

    def _describe(self) -> str:
        plan, index = self._context.plan, self._left[0].check
        check, active = plan.checks[index], self._context.state.active
        jobs = check.jobs if not check.stage else sum(c.jobs for c in plan.checks if _same_round(c, check))
        done = sum(key.check == index for key in self._done) if not check.stage else jobs - len(self._left)
        stage = f", {f'round {check.stage.round}' if check.stage.round else 'pilot'}" if check.stage else ""
        head = f"{check.title} ({plan.parent(index) + 1} of {len(plan.asked)}){stage}: {done} of {jobs} jobs done"
        if not self._waits:
            return f"{head}; waiting for {'its jobs to be created' if active else 'its nodes to be free and healthy'}"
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
