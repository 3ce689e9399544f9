import json
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import compare_jobs
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.conclusion import conclude
from support import corpus
from support.builders import RDMA, category, document, manifests, nodes, plan
from support.results import judge, result

FIRST = JobKey(0, 0, 0)


def level(number, **options):
    return category(f"dcgm-level{number}", **options) | {"domain": "diagnostics"}


def judged(log, code=0, number=2, gpus=2, kind="exited"):
    return judge(plan(document(level(number)), nodes(1, gpus)), Ending(kind, exit_code=code), log)


def output(memory=("Pass", "Pass"), error=None, serial="1650000001"):
    """Level 2 on two GPUs. `error` goes with the second GPU's memory test."""
    statuses = {"software": ("Pass", "Pass"), "memory": memory, "pcie": ("Pass", "Pass")}
    tests = [
        {"name": name, "results": [{"entity_group": "GPU", "entity_id": n, "status": s} for n, s in enumerate(each)]}
        for name, each in statuses.items()
    ]
    if error:
        tests[1]["results"][1]["warnings"] = [{"error_id": error[0], "warning": error[1]}]
    root = {"test_categories": [{"category": "Hardware", "tests": tests}]}
    return json.dumps({"DCGM Diagnostic": root, "entity_groups": [{"entities": [{"serial_num": serial}]}]}, indent=1)


FAULTY = (52, "Found 3 faulty memory elements on GPU 1")


@pytest.mark.parametrize(
    ("log", "code", "status", "words"),
    [
        (output(), 0, "passed", ""),
        (output(("Pass", "Fail"), FAULTY), 205, "failed", "memory on GPU 1: Found 3 faulty"),
        (output(error=FAULTY), 0, "failed", "memory on GPU 1"),
        (output(("Pass", "Fail"), (29, "Persistence mode is disabled")), 226, "unproven", "of configuration"),
        (output(("Pass", "Fail"), (44, "There was an internal error")), 226, "unproven", "may or may not"),
        (output(error=(40, "Clocks are being throttled")), 0, "unproven", "may or may not"),
        (output(("Skip", "Skip")), 0, "unproven", "memory (0 of 2 GPUs)"),
        (output(("Pass", "Skip")), 0, "unproven", "memory (1 of 2 GPUs)"),
        (output(("Pass",)), 0, "unproven", "memory (1 of 2 GPUs)"),
        (output()[:-60], 0, "unproven", "cut"),
        (output(), 226, "unproven", "exited with code 226"),
        ("Error: Unable to connect to host engine. Connection invalid.", 235, "unproven", "dcgm.enabled=true"),
        ("", 0, "unproven", "no output of dcgmi"),
    ],
    ids=range(13),
)
def test_judgements(log, code, status, words):
    found = judged(log, code)
    assert found.status == status
    assert words in found.message


def advised(*ids, **more):
    """DCGM prints Fail for every GPU of the software test, though only the first has the warnings."""
    report = json.loads(output(**more))
    categories = report["DCGM Diagnostic"]["test_categories"]
    software = categories[0]["tests"].pop(0)
    software["results"] = [each | {"status": "Fail"} for each in software["results"]]
    software["results"][0]["warnings"] = [{"error_id": number, "warning": f"Warning {number}."} for number in ids]
    categories.insert(0, {"category": "Deployment", "tests": [software | {"test_summary": {"status": "Fail"}}]})
    return json.dumps(report, indent=1)


@pytest.mark.parametrize(
    ("log", "code", "status"),
    [
        (advised(29), 226, "passed"),
        (advised(25, 28, 29), 226, "passed"),
        (advised(29), 205, "unproven"),
        (advised(), 226, "unproven"),
        (advised(29, 22), 226, "unproven"),
        (advised(29, memory=("Pass", "Skip")), 226, "unproven"),
        (advised(29)[:-60], 226, "unproven"),
        (advised(29, 80), 226, "failed"),
        (advised(29, memory=("Pass", "Fail"), error=FAULTY), 226, "failed"),
    ],
    ids=range(9),
)
def test_advice_such_as_persistence_mode_voids_no_test_and_hides_none(log, code, status):
    assert judged(log, code).status == status


NO_ENGINE = "Error: unable to establish a connection to the specified host: engine:5555\n"


def test_dcgmi_s_own_engine_does_not_stand_in_for_one_that_the_user_named():
    made = plan(document(level(2, dcgmHost="engine:5555")), nodes(1, 2))
    assert judge(made, Ending("exited", exit_code=0), NO_ENGINE + output()).reason == "HostEngineMissing"
    assert judge(made, Ending("exited", exit_code=0), output()).status == "passed"


def test_dcgmi_s_own_engine_is_told_of():
    assert "dcgm.enabled=true" in judged(NO_ENGINE + output(("Skip", "Skip"))).message
    own = judged(NO_ENGINE + output())
    assert (own.status, "without privileges" in own.notes[0], judged(output()).notes) == ("passed", True, [])


def test_a_diagnostic_that_never_ends_fails():
    assert (judged("", None, kind="timeout").status, judged("", None, kind="disrupted").status) == (
        "failed",
        "unproven",
    )


def test_a_lower_level_s_output_does_not_pass_for_a_higher_one():
    assert "diagnostic (0 of 2 GPUs)" in judged(output(), number=4).message


@pytest.mark.parametrize(
    ("name", "number", "reason"),
    [
        ("v4.4-level2-pass.txt", 2, ""),
        ("v3.3-level3-pass-with-skip.txt", 2, ""),
        ("v4.2-fail-and-skip.json", 2, "ResultUnproven"),
    ],
)
def test_public_output(name, number, reason):
    assert judged(corpus(f"dcgm/{name}").read_text(), number=number, gpus=1).reason == reason


@pytest.mark.parametrize(
    ("serials", "status"),
    [(("1650000001", "1650000002"), "passed"), (("1650000001",) * 2, "unproven"), (("0000000000",) * 2, "passed")],
)
def test_two_nodes_cannot_pass_on_one_host_engine(serials, status):
    results = [replace(result(n), judgement=judged(output(serial=serial))) for n, serial in enumerate(serials)]
    assert {each.judgement.status for each in compare_jobs(plan(document(level(2)), nodes(2)), results)} == {status}


@pytest.mark.parametrize(("count", "verdict"), [(1, "failed"), (2, "failed"), (3, "suspect")])
def test_a_hardware_error_convicts_its_node_unless_every_node_has_it(count, verdict):
    faulty = judged(output(("Pass", "Fail"), FAULTY), 205)
    results = [replace(result(n), judgement=faulty) for n in range(count)]
    found = conclude(plan(document(level(2)), nodes(3)), results, ended=True, stopped=None)
    assert [each.verdict for each in found.nodes[:count]] == [verdict] * count


def test_the_pod_gets_its_own_options_and_none_of_nccl_s():
    definition = document(level(4, dcgmHost="localhost:5556"), category(), nicResourceName=RDMA, maxBytes="1G")
    made = manifests(definition, nodes(2, devices={RDMA: "63"}))
    spec = made.job(FIRST)["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert "dcgmi diag --host localhost:5556 --run 4 --json" in " ".join(container["command"])
    assert (spec["hostNetwork"], container["resources"]["limits"]) == (True, {"nvidia.com/gpu": "8"})
    assert not [variable for variable in container["env"] if variable["name"].startswith("NCCL")]
    assert made.plan.checks[0].timeout == 3 * 3600


@pytest.mark.parametrize(
    "definition", [document(level(1, maxBytes="1G")), document(level(1), enableMNNVL=True), document(dcgmHost="a")]
)
def test_an_option_of_another_tool_is_refused(definition):
    with pytest.raises(ReadinessError, match="has no effect"):
        plan(definition, nodes(2))
