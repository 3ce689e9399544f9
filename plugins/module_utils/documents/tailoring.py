"""The shape of the files in catalog/overrides/."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import Field

from .formats import FormatVersion
from .model import LabelKey, Model
from .options import Options, VariableName

Family = Literal["mpi", "loopback", "training", "diagnostic", "compute", "own-mpi", "own"]
Trait = Literal["mnnvl", "stated-platform", "compute-domains", "hugepages", "catalog-image", "gib"]


class Condition(Model):
    """Holds when every term that is given matches. A term lists alternatives, as globs."""

    platform: list[str] = []
    architecture: list[str] = []
    family: list[Family] = []
    nics: list[str] = []  # a kind of fabrics.yml; or absent, declined or unused
    gpus: list[str] = []  # per node in the job
    tcpxo_plugin: list[str] = []
    has: list[Trait] = []  # all of them

    def holds(self, facts: Mapping[str, str], traits: set[Trait]) -> bool:
        terms = {name: globs for name, globs in self if globs and name != "has"}
        return traits.issuperset(self.has) and all(
            any(fnmatchcase(facts[name], glob) for glob in globs) for name, globs in terms.items()
        )


class Override(Model):
    """Strings in `pod`, `objects`, `note` and `refuse` are Jinja templates over the facts that the conditions match."""

    name: Annotated[str, Field(pattern=r"^[a-z0-9][-a-z0-9.]*$")]
    when: Condition
    unless: Condition | None = None
    env: dict[VariableName, str] = {}
    image: str | None = None
    mpirun: str | None = None
    nccl_tests: str | None = None  # where the image keeps them, with {test} for a name such as all_reduce
    mpi_args: list[str] = []
    defaults: Options | None = None
    pod: dict[str, Any] = {}
    objects: list[dict[str, Any]] = []
    topology_key: LabelKey | None = None
    network_doubt: str | None = None  # why a healthy network may miss its expected figure with these settings
    note: str | None = None
    refuse: str | None = None

    def applies(self, facts: Mapping[str, str], traits: set[Trait]) -> bool:
        return self.when.holds(facts, traits) and not (self.unless and self.unless.holds(facts, traits))

    @property
    def only_remarks(self) -> bool:
        return self.model_fields_set <= {"name", "when", "unless", "note"}


class Overrides(Model):
    format_version: FormatVersion
    overrides: list[Override]


def in_order(files: Mapping[str, Overrides]) -> list[Override]:
    """common.yml comes first, so that a platform's own settings win."""
    names = sorted(files, key=lambda name: (name != "common", name))
    return [override for name in names for override in files[name].overrides]
