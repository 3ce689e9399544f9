"""Reads the output of `dcgmi diag` line by line."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass, field

from ..text import without_colour
from .dcgm_json import ROOT_KEY, JsonScan
from .dcgm_results import Run
from .dcgm_table import TableScan

_ITERATION = re.compile(r"Running iteration \d+ of (\d{1,9})")
_NO_CONNECTION = re.compile(r"Error: (?i:unable to (?:establish a connection to the spec|connect to host ?engine)).*")
_ERROR = re.compile(
    r"Error: .*(?i:diagnostic|host ?engine|nvvs|\bdcgm\b|unsupported entities).*|Aborting the iterative runs.*"
)
_MOST_ERRORS = 20
_LONGEST_LINE = 4096  # JSON may be longer


@dataclass
class DcgmScan:
    """What a log has shown so far. Plain data, so that the journal can hold it in mid-log."""

    table: TableScan = field(default_factory=TableScan)
    json: JsonScan = field(default_factory=JsonScan)
    iterations: int = 0
    errors: list[str] = field(default_factory=list)
    no_connection: str | None = None
    own_engine: bool = False  # no host engine answered, and dcgmi went on with one of its own

    def feed(self, line: str) -> None:
        line = without_colour(line).rstrip()
        if ROOT_KEY.search(line) or "Successfully ran diagnostic" in line:
            self.own_engine, self.no_connection = self.own_engine or bool(self.no_connection), None
        head = line[:_LONGEST_LINE]
        if ('":' not in head.replace('" :', '":') or self.table.inside) and self.table.feed(head):
            return
        if self.json.feed(line):
            return
        if match := _ITERATION.search(head):
            self.iterations = int(match[1])
        elif match := _NO_CONNECTION.search(head):
            self.no_connection = match[0]
        elif (match := _ERROR.search(head)) and len(self.errors) < _MOST_ERRORS:
            self.errors.append(match[0])

    def read(self) -> tuple[list[Run], list[str]]:
        """The runs so far, and the errors that belong to no test. The scan can be fed further."""
        table = copy.deepcopy(self.table)
        table.flush()
        runs, errors = self.json.read()
        runs = table.runs + runs
        if len(runs) < self.iterations:
            runs.append(Run())
        return runs, list(dict.fromkeys(filter(None, [self.no_connection, *self.errors, *errors])))
