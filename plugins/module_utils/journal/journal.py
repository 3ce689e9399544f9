"""A run's record. Whatever changes the cluster is written here first."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

from ..checks.judging import compare_jobs
from ..credentials import without_credentials
from ..documents.secrets import Secrets
from ..model.job import RunIdentity
from ..model.plan import Amendment, Plan
from ..model.results import JobResult
from ..model.state import Phase, RunState
from ..verdicts.outcome import Outcome
from .format import AMENDMENT, FORMAT_VERSION, PLAN, RESULTS, STATE, version_of
from .store import DisplacedError, StoredRun

RESULTS_PER_SHARD = 256
_NO_SECRETS = Secrets()


def read_state(store: StoredRun) -> RunState:
    return STATE.decode(store.read_state(), version_of(store))


@dataclass
class Journal:
    store: StoredRun
    plan: Plan
    state: RunState
    results: list[JobResult]
    shards: dict[str, Any]  # "plan": names; "results" and "amendments": a list of names for each. Empty: to be written
    holder: str
    secrets: Secrets

    @classmethod
    def begin(cls, store: StoredRun, plan: Plan, state: RunState, secrets: Secrets) -> Journal:
        journal = cls(store, plan, state, [], {}, store.holder, secrets)
        journal.save()
        return journal

    @classmethod
    def read(cls, store: StoredRun, secrets: Secrets = _NO_SECRETS) -> Journal | None:
        """None if the process that began it died before it stored the plan. Only starting jobs takes `secrets`."""
        shards = store.note("shards")
        if not shards:
            return None
        state, version = read_state(store), version_of(store)
        results = [each for names in shards["results"] for each in RESULTS.decode(store.read_shards(names), version)]
        plan = PLAN.decode(store.read_shards(shards["plan"]), version, secrets)
        for names in shards["amendments"]:
            plan.amend(AMENDMENT.decode(store.read_shards(names), version, secrets))
        current = shards if version == FORMAT_VERSION else {}  # an older one is written anew by the next save
        return cls(store, plan, state, results + state.recent, current, store.holder, secrets)

    @property
    def run(self) -> RunIdentity:
        return self.store.run

    def take_over(self, holder: str) -> Journal:
        """A holder that still lives stops at its next write."""
        journal = self
        for _attempt in range(10):
            journal.holder = holder
            try:
                journal.save()
                return journal
            except DisplacedError:  # the old holder wrote meanwhile
                store = self.store.reopen()
                journal = (store and store.run == self.run and Journal.read(store, self.secrets)) or self
        raise DisplacedError(self.run)

    def record(self, result: JobResult) -> None:
        self.results.append(result)
        self.state.recent.append(result)

    def amend(self, amendment: Amendment) -> None:
        """It counts from the next save, together with whatever else that writes."""
        if self.shards:
            self.shards["amendments"].append(self.store.write_shards(AMENDMENT.encode(amendment, self.secrets)))
        self.plan.amend(amendment)

    def enter(self, phase: Phase, stopped: str | None = None) -> None:
        self.state.phase, self.state.phase_started = phase, time.time()
        if phase == "ending":
            stopped = stopped and without_credentials(self.secrets.blanked(stopped))
            self.state.ended, self.state.stopped, self.state.active = time.time(), stopped, []
        self.save()

    def save(self) -> None:
        if not self.shards:
            plan = self.store.write_shards(PLAN.encode(self.plan, self.secrets))
            self.shards, self.state.recent = {"plan": plan, "results": [], "amendments": []}, list(self.results)
        if len(self.state.recent) >= RESULTS_PER_SHARD:
            self.shards["results"].append(self.store.write_shards(RESULTS.encode(self.state.recent)))
            self.state.recent = []
        summary = {
            "result": self.outcome().conclusion.result if self.state.phase == "finished" else "RUNNING",
            "started": self.state.started,
            "updated": time.time(),
            "jobs": sum(check.jobs for check in self.plan.checks),
            "jobsDone": len(self.results),
        }
        notes = {"formatVersion": FORMAT_VERSION, "summary": summary, "shards": self.shards}
        self.store.commit(self.holder, notes, STATE.encode(self.state))

    def outcome(self) -> Outcome:
        state = self.state
        return Outcome(
            plan=self.plan,
            results=compare_jobs(self.plan, self.results),
            run_id=self.run.id,
            started=state.started,
            ended=state.ended,
            stopped=state.stopped,
            health=state.health,
            running={job.key.check for job in state.active},
        )
