"""One call of a module: what it is given, and what it hands back."""

from __future__ import annotations

import secrets
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..certificates.coverage import Covered, coverage_of
from ..certificates.envelope import PrivateKey, private_key
from ..certificates.issuing import issue
from ..checks.catalog import extend, load_catalog
from ..credentials import without_credentials
from ..documents.catalog import Catalog
from ..documents.request import Request, Settings, read_request, read_settings
from ..documents.secrets import Secrets
from ..engine.loop import drive
from ..errors import ReadinessError
from ..history.adding import add_run, holds_run
from ..history.database import Database
from ..history.recall import recall
from ..journal.journal import Journal
from ..model.plan import Plan
from ..model.scope import Scope
from ..plan.planner import make_plan
from ..reports.files import CERTIFICATE, REPORT_JSON, write_reports
from ..reports.results_file import build_report
from ..reports.text import render_report
from ..schedulers.base import Access, Scheduler
from ..schedulers.choice import choose_scheduler
from ..schedulers.run import RunContext
from ..schedulers.transport import HostInventory
from ..text import printable
from ..units import parse_duration
from ..verdicts.outcome import Outcome

MOST_NAMES = 200


@dataclass
class Call:
    params: Mapping[str, Any]
    catalog_data: Mapping[str, Any]
    show: Callable[[str], None]  # prints a line of progress
    check_in: Callable[[], None] = lambda: None  # raises if the playbook has gone
    inventory: HostInventory | None = None
    holder: str = field(default_factory=lambda: secrets.token_hex(8))
    check_mode: bool = False
    file: str | None = None  # where params["definition"] came from
    nodes: str | None = None  # the text of params["nodes_file"]
    baseline: str | None = None  # the text of params["baseline"]
    certificate: str | None = None  # the text of params["certificate"]
    cancelling: bool = False  # on Ctrl-C
    user_catalog: Mapping[str, str] = field(default_factory=dict)  # the files of params["catalog_dir"]
    refusal: str | None = None  # what the action already found wrong
    driver: Mapping[str, str] = field(default_factory=dict)  # the playbook that holds the run's lock
    reported: bool = False  # the output folder holds this command's own report

    @cached_property
    def catalog(self) -> Catalog:
        return extend(load_catalog(self.catalog_data), self.user_catalog)

    @cached_property
    def request(self) -> Request:
        return read_request(self.params, self.catalog, self.file, self.baseline)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.params, self.catalog)

    @cached_property
    def scheduler(self) -> Scheduler:
        return choose_scheduler(Access(self.settings, self.params, self.catalog, self.say, self.inventory, self.nodes))

    def make_plan(self, scope: Scope | None = None) -> Plan:
        return make_plan(self.request, self.catalog, self.scheduler.fleet, scope)

    def drive(self, journal: Journal) -> None:
        """Take the run to its end."""
        given, scheduler = self.settings, self.scheduler
        context = RunContext(
            journal,
            self.catalog,
            given.timeouts,
            given.driver_check,
            self.output_dir,
            self.say,
            self.check_in,
            self.keep,
        )
        scheduler.wait_out_outages()
        drive(context, scheduler.jobs(context))

    @property
    def history_dir(self) -> Path | None:
        return Path(given).expanduser().absolute() if (given := self.params.get("history_dir")) else None

    def with_past(self, plan: Plan) -> Plan:
        if not self.history_dir:
            return plan
        database, load = Database(self.history_dir, plan.simulated), parse_duration(self.settings.repeat_offender_load)
        with database.writing():  # a folder that cannot be written shows now, and not after the checks
            pass
        return replace(plan, past=recall(database, plan, time.time(), load, self.request.node_tolerance))

    def keep(self, outcome: Outcome) -> bool:
        """Add a run that has ended to the history, and return whether it was new there."""
        if not (self.history_dir and outcome.ended) or self.check_mode:
            return False
        database, plan = Database(self.history_dir, outcome.plan.simulated), outcome.plan
        with database.reading() as db:
            if holds_run(db, outcome.run_id, plan.namespace, plan.name, outcome.started):
                return False
        return add_run(database, build_report(outcome))

    @cached_property
    def signing_key(self) -> PrivateKey | None:
        return private_key(self.params["signing_key"]) if self.params.get("signing_key") else None

    def valid_until(self, outcome: Outcome) -> float:
        return (outcome.ended or 0) + parse_duration(self.settings.valid_for)

    def sign(self, outcome: Outcome) -> dict[str, Any]:
        """What a certificate adds to the reply, if there is a key and a pass."""
        if not self.signing_key or outcome.conclusion.result != "PASSED" or self.check_mode:
            return {}
        passed = [node.name for node in outcome.conclusion.nodes if node.verdict == "passed"]
        return self.issue(outcome, coverage_of(outcome, passed, self.output_dir, self.valid_until(outcome)))

    def issue(self, outcome: Outcome, covered: Sequence[Covered]) -> dict[str, Any]:
        changed = self.signing_key and issue(outcome, covered, self.output_dir, self.signing_key)
        return {"certificate_path": str(self.output_dir / CERTIFICATE)} | ({"changed": True} if changed else {})

    def write_reports(self, outcome: Outcome) -> bool:
        changed = write_reports(outcome, self.output_dir)
        self.reported = True
        return changed

    @property
    def output_dir(self) -> Path:
        return Path(self.params["output_dir"]).expanduser().absolute()

    def say(self, line: str) -> None:
        self.show(printable(self.blanked(line)))

    def blanked(self, message: str) -> str:
        return without_credentials(self._secrets.blanked(message))

    @cached_property
    def _secrets(self) -> Secrets:
        """None from a document that is refused. Those refusals quote no value that may be one."""
        try:
            return self.request.secrets if self.params.get("definition") else Secrets()
        except ReadinessError:
            return Secrets()

    def reply(self, outcome: Outcome, *, changed: bool) -> dict[str, Any]:
        """A summary that stays small on any fleet. The details are in the report."""
        conclusion = outcome.conclusion

        def named(verdict: str) -> list[str]:
            return [node.name for node in conclusion.nodes if node.verdict == verdict][:MOST_NAMES]

        return {
            "changed": changed,
            "name": outcome.plan.name,
            "namespace": outcome.plan.namespace,
            "run_id": outcome.run_id,
            "result": conclusion.result,
            "reason": conclusion.reason,
            "simulated": outcome.plan.simulated,
            "failed_nodes": named("failed"),
            "suspect_nodes": named("suspect"),
            "untested_nodes": named("untested"),
            "metrics": _metrics(outcome),
            "report_path": str(self.output_dir / REPORT_JSON),
            "_text": render_report(build_report(outcome)),
        }


def _metrics(outcome: Outcome) -> dict[str, dict[str, float]]:
    values: dict[str, list[float]] = defaultdict(list)
    own = [result for result in outcome.results if not outcome.plan.checks[result.key.check].stage]
    for measurement in (each for result in own for each in result.judgement.measurements):
        values[measurement.metric].append(measurement.value)
    return {name: {"min": min(own), "mean": statistics.fmean(own), "max": max(own)} for name, own in values.items()}
