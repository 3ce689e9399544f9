"""The shape of the files in catalog/."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, Self

import jinja2
from pydantic import Field, model_validator

from ..errors import ReadinessError, suggest
from ..search.trials import SCREENING_ROUNDS
from ..vendors import Vendor
from .formats import FormatVersion
from .hardware import Fabrics, Figures, Gpus, Platforms
from .log_profile import LogProfile
from .model import Duration, Model, Positive
from .options import Options, VariableName
from .standards import Standards
from .tailoring import Overrides
from .templates import variables_of

INVENTORY = "preflight/inventory"
COMMAND_OPTIONS = frozenset(
    {"maxBytes", "numIterations", "numCycles", "dcgmHost", "exitDurationMins", "settings"}
)  # they act through an entry's command alone


Environment = dict[VariableName, str]


class Entry(Model):
    """One check. Its kind may add fields. The words of `command` are Jinja templates over the options."""

    format_version: FormatVersion
    description: str
    vendor: Vendor | None = None  # if it runs only on that maker's GPUs
    output: str  # whose it prints, and so its kind
    probe: str | None = None  # its kind, with the output `probe`
    command: Annotated[list[str], Field(min_length=1)]
    mpirun: list[str] = []  # without it, the command runs once on each node
    env: Environment = {}
    env_by_gpu: dict[str, Environment] = {}
    env_on_one_node: dict[str, Environment] = {}  # by GPU too
    host_network: bool = False
    capabilities: list[Annotated[str, Field(pattern=r"^[A-Z_]+$")]] = []
    through_nics: bool = False  # even on one node
    needs_nvlink_racks: bool = False  # it is for nodes that NVLink joins
    takes: Duration | None = None  # on a healthy node, if no time budget can shorten it
    defaults: Options

    @property
    def kind(self) -> str:
        return self.probe or self.output

    @cached_property
    def variables(self) -> set[str]:
        return {name for word in self.command for name in variables_of(word)}

    @model_validator(mode="after")
    def _can_be_rendered(self) -> Self:
        try:
            used = self.variables - {"gpusPerNode"}
        except jinja2.TemplateError as error:
            raise ValueError(f"command is not a valid template: {error}") from None
        for name in sorted(used - COMMAND_OPTIONS):
            raise ValueError(f"command uses '{name}'. {suggest(name, {*COMMAND_OPTIONS, 'gpusPerNode'})}")
        for name in sorted({*used, "image"} - self.defaults.given().keys()):
            raise ValueError(f"defaults.{name} is required")
        return self


class SuiteCheck(Model):
    entry: str = ""
    suite: str = ""  # instead: all of that suite's checks
    options: dict[str, Any] = {}
    time: Duration | None = None  # that its load is cut to; with a time budget, its share of that
    added: bool = False  # to a built-in suite since the first release; a run that began without it still resumes
    standby: bool = False  # it runs only on nodes to which no other load of the suite applies

    @model_validator(mode="after")
    def _entry_or_suite(self) -> Self:
        if bool(self.entry) == bool(self.suite):
            raise ValueError("needs either entry or suite")
        if self.suite and (self.options or self.time):
            raise ValueError("an included suite keeps its own options and times; remove them")
        return self


class Suite(Model):
    format_version: FormatVersion
    description: str
    screening_rounds: Annotated[int, Field(ge=1, le=50)] = SCREENING_ROUNDS  # more find rarer failures
    checks: list[SuiteCheck]


class Signature(Model):
    pattern: str
    cause: str
    fix: str


class Signatures(Model):
    format_version: FormatVersion
    setup_faults: list[Signature]


class Rule(Model):
    says: str
    expression: str
    after: Duration = "5s"
    only_under_load: bool = False
    departure: bool = False  # the node is being taken away, which is no fault


class Health(Model):
    format_version: FormatVersion
    rules: list[Rule]


class Workloads(Model):
    format_version: FormatVersion
    env: Environment
    stall_multiplier: Positive


class Images(Model):
    """catalog/images.yml, which explains each."""

    format_version: FormatVersion
    stock: str
    cuda: dict[str, int]
    drivers: dict[int, int]
    for_older_drivers: str


class Hosts(Model):
    """catalog/hosts.yml, which explains each."""

    format_version: FormatVersion
    defaults: Options
    simulated_sign: str


class AmdLabels(Model):
    device_id: str
    product: str
    driver: str
    partition: str
    presence: list[str]


class Layout(Model):
    pattern: str
    tests: str
    mpirun: str


class Amd(Model):
    """catalog/amd.yml, which explains each."""

    format_version: FormatVersion
    labels: AmdLabels
    taints: dict[str, str]
    image: str
    rccl_image: str
    layouts: list[Layout]
    env: Environment
    devices: list[str]
    health: list[Rule]


class Catalog(Standards):
    amd: Amd
    images: Images
    log_profiles: dict[str, LogProfile]
    workloads: Workloads
    checks: dict[str, Entry]
    suites: dict[str, Suite]
    gpus: Gpus
    platforms: Platforms
    fabrics: Fabrics
    figures: Figures
    overrides: dict[str, Overrides]
    signatures: Signatures
    health: Health
    hosts: Hosts
    scripts: dict[str, str] = Field(repr=False)
    host_scripts: dict[str, str] = Field(repr=False)

    def suite(self, name: str, within: tuple[str, ...] = ()) -> Suite:
        """With the checks of the suites that it includes, and their most screening rounds unless it sets its own."""
        if name in within:
            raise ReadinessError(f"Suite {name} includes itself: {' -> '.join([*within, name])}. Rename or remove one.")
        if name not in self.suites:
            asker = f"Suite {within[-1]}" if within else "certify_suite"
            raise ReadinessError(f"{asker}: there is no suite '{name}'. {suggest(name, self.suites)}")
        own = self.suites[name]
        included = {each.suite: self.suite(each.suite, (*within, name)) for each in own.checks if each.suite}
        checks = [check for each in own.checks for check in (included[each.suite].checks if each.suite else [each])]
        rounds = max([own.screening_rounds, *(each.screening_rounds for each in included.values())])
        stated = "screening_rounds" in own.model_fields_set
        return own.model_copy(update={"checks": checks} | ({} if stated else {"screening_rounds": rounds}))
