"""A run's record in the cluster. Whatever changes the cluster is written here first."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from ..checks.judging import credible
from ..checks.shared.probe_comparison import across_jobs
from ..credentials import without_credentials
from ..documents.secrets import Secrets
from ..limits.comparisons import compared
from ..model.plan import Amendment, Plan
from ..model.results import JobResult
from ..model.state import Phase, RunState
from ..schedulers.kubernetes.objects.naming import RunIdentity
from ..schedulers.kubernetes.store import DisplacedError, Store
from ..verdicts.outcome import Outcome

RESULTS_PER_SHARD = 256
_PLAN = TypeAdapter(Plan)
_AMENDMENT = TypeAdapter(Amendment)
_STATE = TypeAdapter(RunState)
_RESULTS = TypeAdapter(list[JobResult])
_NO_SECRETS = Secrets()


def _through(change: Callable[[Any], Any], secrets: Secrets, data: bytes) -> bytes:
    return json.dumps(change(json.loads(data))).encode() if secrets.values else data


def read_state(store: Store) -> RunState:
    return _STATE.validate_json(store.read_state())


@dataclass
class Journal:
    store: Store
    plan: Plan
    state: RunState
    results: list[JobResult]
    shards: dict[str, Any]  # "plan": names; "results" and "amendments": a list of names for each
    holder: str
    secrets: Secrets

    @classmethod
    def begin(cls, store: Store, plan: Plan, state: RunState, secrets: Secrets) -> Journal:
        stored = _through(secrets.hidden, secrets, _PLAN.dump_json(plan))
        shards = {"plan": store.write_shards(stored), "results": [], "amendments": []}
        journal = cls(store, plan, state, [], shards, store.holder, secrets)
        journal.save()
        return journal

    @classmethod
    def read(cls, store: Store, secrets: Secrets = _NO_SECRETS) -> Journal | None:
        """None if the process that began it died before it stored the plan. Only starting jobs takes `secrets`."""
        shards = store.note("shards")
        if not shards:
            return None
        state = read_state(store)
        results = [result for names in shards["results"] for result in _RESULTS.validate_json(store.read_shards(names))]
        plan = _PLAN.validate_json(_through(secrets.restored, secrets, store.read_shards(shards["plan"])))
        for names in shards["amendments"]:
            plan.amend(_AMENDMENT.validate_json(_through(secrets.restored, secrets, store.read_shards(names))))
        return cls(store, plan, state, results + state.recent, shards, store.holder, secrets)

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
                store = Store.find(self.store.client, self.run.namespace, self.run.name)
                journal = (store and store.run == self.run and Journal.read(store, self.secrets)) or self
        raise DisplacedError(self.run)

    def record(self, result: JobResult) -> None:
        self.results.append(result)
        self.state.recent.append(result)

    def amend(self, amendment: Amendment) -> None:
        """It counts from the next save, together with whatever else that writes."""
        stored = _through(self.secrets.hidden, self.secrets, _AMENDMENT.dump_json(amendment))
        self.shards["amendments"].append(self.store.write_shards(stored))
        self.plan.amend(amendment)

    def enter(self, phase: Phase, stopped: str | None = None) -> None:
        self.state.phase, self.state.phase_started = phase, time.time()
        if phase == "ending":
            stopped = stopped and without_credentials(self.secrets.blanked(stopped))
            self.state.ended, self.state.stopped, self.state.active = time.time(), stopped, []
        self.save()

    def save(self) -> None:
        if len(self.state.recent) >= RESULTS_PER_SHARD:
            self.shards["results"].append(self.store.write_shards(_RESULTS.dump_json(self.state.recent)))
            self.state.recent = []
        summary = {
            "result": self.outcome().conclusion.result if self.state.phase == "finished" else "RUNNING",
            "started": self.state.started,
            "updated": time.time(),
            "jobs": sum(check.jobs for check in self.plan.checks),
            "jobsDone": len(self.results),
        }
        self.store.commit(self.holder, {"summary": summary, "shards": self.shards}, _STATE.dump_json(self.state))

    def outcome(self) -> Outcome:
        state = self.state
        return Outcome(
            plan=self.plan,
            results=compared(self.plan, across_jobs(self.plan, credible(self.plan, self.results))),
            run_id=self.run.id,
            started=state.started,
            ended=state.ended,
            stopped=state.stopped,
            health=state.health,
            running={job.key.check for job in state.active},
        )
