import re

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.catalog import extend
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import read_request
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.plan.images import mirrored
from support import ROOT
from support.builders import CATALOG, category, document, manifests, nodes, plan_request

PATH = "checks/communication/small-all-reduce.yml"
ENTRY = (ROOT / "examples/catalog" / PATH).read_text()


def planned(files, definition=None, **params):
    catalog = extend(CATALOG, files)
    return plan_request(read_request({"definition": definition, **params}, catalog), nodes(2), catalog=catalog)


def test_an_entry_is_added_or_replaces_a_built_in_one():
    (added,) = planned({PATH: ENTRY}, document(category("small-all-reduce", numIterations=7))).checks
    assert (added.workload.command[-2:], added.details["max_bytes"]) == (["-n", "7"], None)
    (replaced,) = planned({"checks/communication/nccl-all-reduce.yaml": ENTRY}, document()).checks
    assert replaced.workload.env["NCCL_ALGO"] == "Ring"


def test_a_suite_is_added():
    suite = "formatVersion: 1\ndescription: M\nchecks: [{entry: communication/nccl-alltoall, options: {numCycles: 2}}]"
    (check,) = planned({"suites/mine.yml": suite}, suite="mine").checks
    assert (check.variant, check.details["cycles"]) == ("nccl-alltoall", 2)


def test_an_option_that_the_command_does_not_use_is_refused():
    with pytest.raises(ReadinessError, match="maxBytes has no effect"):
        planned({PATH: ENTRY}, document(category("small-all-reduce"), maxBytes="1G"))


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("small.yml", ENTRY, "should be checks/DOMAIN/VARIANT.yml"),
        (PATH, "", "holds 0 documents"),
        (PATH, ENTRY.replace("formatVersion: 1", "formatVersion: 2"), "reads format 1, not 2"),
        (PATH, ENTRY.replace("mpirun:", "mpirn:"), "Did you mean 'mpirun'?"),
        (PATH, ENTRY.replace("{{ numIterations }}", "{{ numIteration }}"), "Did you mean 'numIterations'?"),
        (PATH, ENTRY.replace("{{ numIterations }}", "{{ numIterations"), "not a valid template"),
        (PATH, ENTRY.replace("{{ numIterations }}", "{{ numIterations.__class__ }}"), "cannot be filled in"),
        (PATH, ENTRY.replace("  numIterations: 50\n", ""), "defaults.numIterations is required"),
        (PATH, ENTRY + "  maxSteps: 5\n", "defaults.maxSteps has no effect"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named(path, text, words):
    with pytest.raises(ReadinessError, match=re.escape(words)):
        planned({path: text}, document(category("small-all-reduce")))


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("registry.example/team/nccl:1", "team/nccl:1"),
        ("localhost:5000/nccl@sha256:00", "nccl@sha256:00"),
        ("team/nccl:1", "team/nccl:1"),
        ("ubuntu:24.04", "library/ubuntu:24.04"),
        ("mirror.example/cache/nccl", "nccl"),
    ],
)
def test_a_mirror_takes_the_registry_s_place(image, path):
    assert mirrored(image, "mirror.example/cache/") == f"mirror.example/cache/{path}"


def test_every_image_goes_to_the_mirror():
    made = manifests(document(category(), category(image="own.example/a/b:1")), nodes(2), image_mirror="m.example")
    assert {pull.image for pull in made.pulls()} == {"m.example/nvidia/pytorch:26.01-py3", "m.example/a/b:1"}
    assert {check.workload.image for check in made.plan.checks} == {pull.image for pull in made.pulls()}
