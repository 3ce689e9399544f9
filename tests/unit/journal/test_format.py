"""The stored format changes only with its version, and what the first release stored is still recognised."""

import json

import jsonschema
import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.journal.format import (
    AMENDMENT,
    FORMAT_VERSION,
    PLAN,
    RESULTS,
    STATE,
)
from ansible_collections.readiness.gpu.plugins.module_utils.journal.migrations import MIGRATIONS
from support import ROOT
from support.builders import request
from support.released import RELEASED, stored_sections

SCHEMA = json.loads((ROOT / "schemas/journal.json").read_text())
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)
SECTIONS = {section.name: section for section in (PLAN, AMENDMENT, RESULTS, STATE)}
DIGESTS_OF_THE_RELEASE = {
    ("smoke", False): "c2f9000fdf33d9d8",
    ("smoke", True): "53cd7ac475c84cca",
    ("acceptance", False): "b973064a0fcccc66",
    ("acceptance", True): "38e914b2d95e1d89",
    ("burn_in", False): "15aa72655132a5c4",
    ("burn_in", True): "dca0c24ef860740e",
}


def shape_of(schema, definitions):
    """Without the names of classes and their prose, which are no part of the format."""
    if isinstance(schema, list):
        return [shape_of(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return shape_of(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    fields = {name: shape_of(each, definitions) for name, each in schema.get("properties", {}).items()}
    idle = ("title", "description", "$defs", "properties", "required", "default")
    return {key: shape_of(value, definitions) for key, value in schema.items() if key not in idle} | {"fields": fields}


def test_the_schema_is_a_valid_one():
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize("name", SECTIONS)
def test_the_engine_writes_the_schema_of_its_format(name):
    """A new field with a default goes into schemas/journal.json. Other changes take a new format and a migration."""
    written = SECTIONS[name].adapter.json_schema(mode="serialization")
    assert SCHEMA["properties"]["formatVersion"]["const"] == FORMAT_VERSION
    assert shape_of(written, written["$defs"]) == shape_of(SCHEMA["properties"][name], SCHEMA["$defs"])


@pytest.mark.parametrize("run", sorted(file.parent.name for file in RELEASED.glob("*/journal.json")))
def test_a_released_journal_is_migrated_whole(run):
    for name, stored in stored_sections(run):
        migrated = MIGRATIONS[1][name](json.loads(stored))
        written = json.loads(SECTIONS[name].encode(SECTIONS[name].decode(stored, 1)))
        VALIDATOR.validate({name: written})
        assert holds(written, migrated)


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.mark.parametrize(("suite", "handoff"), DIGESTS_OF_THE_RELEASE)
def test_an_unfinished_run_of_a_built_in_suite_is_still_recognised(suite, handoff):
    asked = request(suite=suite, **{"_handoff": {"step": "round"}} if handoff else {})
    assert asked.digest().startswith(DIGESTS_OF_THE_RELEASE[suite, handoff])
