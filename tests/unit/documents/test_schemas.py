"""schemas/ is made from the models. READINESS_UPDATE=1 rewrites it."""

import json

import jsonschema
import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import all_kinds
from ansible_collections.readiness.gpu.plugins.module_utils.documents.bundle import RUNNABLE
from ansible_collections.readiness.gpu.plugins.module_utils.documents.catalog import Entry, Suite
from ansible_collections.readiness.gpu.plugins.module_utils.documents.log_profile import LogProfile
from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema
from support import ROOT, corpus, corpus_names
from support.builders import category, document, workload_run
from support.rendering import assert_is_kept

_OF_KINDS = {kind.entry_model.__name__: kind.entry_model for kind in all_kinds().values()}
ANY_ENTRY = create_model(
    "Entry", __base__=tuple(m for m in _OF_KINDS.values() if m is not Entry), __doc__=Entry.__doc__
)
MODELS = RUNNABLE | {"LogProfile": LogProfile, "Check": ANY_ENTRY, "Suite": Suite}


class ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        return (
            self.generate_inner(schema["schema"]) if schema.get("default") is None else super().default_schema(schema)
        )


def problems(kind, data):
    schema = json.loads((ROOT / f"schemas/{kind.lower()}.json").read_text())
    return [error.json_path for error in jsonschema.Draft202012Validator(schema).iter_errors(data)]


@pytest.mark.parametrize("kind", MODELS)
def test_a_schema_follows_its_model(kind):
    schema = {"$schema": ForEditors.schema_dialect} | MODELS[kind].model_json_schema(schema_generator=ForEditors)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert_is_kept(ROOT / f"schemas/{kind.lower()}.json", json.dumps(schema, indent=1) + "\n")


def test_the_catalog_and_the_examples_fit():
    for file in [*ROOT.glob("examples/*.yml"), *ROOT.glob("catalog/log_profiles/*.yml")]:
        for each in yaml.safe_load_all(file.read_text()):
            assert problems(each["kind"], each) == [], file
    for kind, pattern in (("Check", "checks/*/*.yml"), ("Suite", "suites/*.yml")):
        for file in (ROOT / "catalog").glob(pattern):
            assert problems(kind, yaml.safe_load(file.read_text())) == [], file


@pytest.mark.parametrize("name", [name for name in corpus_names("documents/*.yaml") if "pasted" not in name])
def test_nvcre_s_documents_fit_unless_invalid(name):
    data = yaml.safe_load(corpus(name).read_text())
    assert bool(problems(data["kind"], data)) == ("invalid" in name)


def test_an_editor_would_mark_mistakes():
    assert problems("Certification", document(category(maxByte="1G"), testScale="all")) == [
        "$.spec.testScale",
        "$.spec.categories[0].options",
    ]
    assert problems("WorkloadRun", workload_run(numNodes=0)) == ["$.spec.numNodes"]
