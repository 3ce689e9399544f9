"""Drives a run to its end. Normal running and recovery from a crash are this one mechanism."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..errors import SetupError, some
from ..model.plan import Amendment
from ..plan.census import take_census
from ..reports.files import write_reports
from ..schedulers.base import Jobs
from ..schedulers.run import RunContext
from .checking import Checking
from .heartbeat import Heartbeat
from .monitoring import Monitoring

_SHORTEST_TURN = 0.1  # lets changes gather, so that one write of the journal serves many
_REST = 10  # times as long as a turn has computed, since each looks at every job
_CLEAN_UP_SECONDS = 60
_LAST_CHANCE_SECONDS = 3
_SAVE_SECONDS = 30  # of the logs' cursors and the clocks, if nothing else is written


def drive(context: RunContext, jobs: Jobs) -> None:
    try:
        _Loop(context, jobs).run()
    finally:
        jobs.close()


class _Loop:
    def __init__(self, context: RunContext, jobs: Jobs) -> None:
        self._context, self._jobs, self._monitoring = context, jobs, Monitoring(context, jobs)
        self._heartbeat = Heartbeat(context.say, context.check_in, context.state.started)

    def run(self) -> None:
        state, phases = (
            self._context.state,
            {"preflight": self._prepare, "pulling": self._pull, "checking": self._check},
        )
        while state.phase in phases:
            try:
                phases[state.phase]()
            except SetupError as error:
                if not error.ends_the_run:
                    raise
                self._context.journal.enter("ending", stopped=str(error))
        if state.phase == "ending":
            self._end()

    def _prepare(self) -> None:
        if self._context.plan.runnable:
            self._jobs.prepare()
        self._context.journal.enter("pulling" if self._context.plan.runnable else "ending")

    def _pull(self) -> None:
        def step() -> str:
            self._monitoring.step(set())
            return self._jobs.fetch_images()

        while not self._repeat(step, _SAVE_SECONDS):
            self._context.journal.save()
        if (census := take_census(self._context.plan, self._jobs.read_ports())) != Amendment():
            self._context.journal.amend(census)
        self._context.journal.enter("checking")

    def _check(self) -> None:
        checking = Checking(self._context, self._jobs, self._monitoring)
        try:
            while not self._repeat(checking.step, _SAVE_SECONDS):
                checking.note_progress()
                self._context.journal.save()
        finally:
            checking.stop_following()
        self._context.journal.enter("ending", stopped=checking.setup_fault)

    def _end(self) -> None:
        """The GPUs are freed first, so that a full disk cannot keep them. The run is finished only with its reports."""
        context, jobs = self._context, self._jobs
        jobs.stop_all()
        write_reports(context.journal.outcome(), context.output_dir)
        unhealthy = {finding.node for finding in context.state.health}  # such a node may never let go of its job
        self._repeat(lambda: "Stopping the jobs" if jobs.occupied_nodes() - unhealthy else "", _CLEAN_UP_SECONDS)
        if unhealthy:
            self._repeat(lambda: "Stopping the jobs" if jobs.occupied_nodes() else "", _LAST_CHANCE_SECONDS)
        if nodes := some(sorted(jobs.occupied_nodes())):
            context.say(f"The jobs on {nodes} are told to stop, but are still terminating")
        jobs.clean_up()
        context.keep(context.journal.outcome())  # before it is finished, so that a kill cannot lose it
        context.journal.enter("finished")

    def _repeat(self, step: Callable[[], str], seconds: float) -> bool:
        """Run `step` at every change and each second, until it has nothing to wait for. False if time is up first."""
        changed, until = self._context.changed, time.monotonic() + seconds
        while True:
            changed.clear()
            began = time.thread_time()
            if not (status := step()):
                return True
            if time.monotonic() >= until:
                return False
            self._heartbeat(status)
            time.sleep(max(_SHORTEST_TURN, min(1.0, _REST * (time.thread_time() - began))))
            changed.wait(min(1.0, max(0.0, until - time.monotonic())))
