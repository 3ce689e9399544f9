"""Writes a stored run's reports again."""

from __future__ import annotations

from typing import Any

from ..errors import ReadinessError
from ..journal.journal import Journal
from ..verdicts.outcome import Outcome
from .call import Call
from .stored_runs import locate_run


def report(call: Call) -> dict[str, Any]:
    store = locate_run(call, any_if_alone=True)
    journal = Journal.read(store)
    if not journal:
        raise ReadinessError(f"Run {store.run.namespace}/{store.run.name} died before it had a plan. Start it again.")
    outcome = journal.outcome()
    return rewrite(call, outcome) | call.sign(outcome)


def rewrite(call: Call, outcome: Outcome) -> dict[str, Any]:
    changed = call.check_mode or call.write_reports(outcome) | call.keep(outcome)
    return call.reply(outcome, changed=changed)
