import json

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.readiness.gpu.plugins.filter.parse_dcgm import parse_dcgm
from ansible_collections.readiness.gpu.plugins.module_utils.logs.dcgm import DcgmScan
from ansible_collections.readiness.gpu.plugins.module_utils.logs.dcgm_causes import cause_of
from ansible_collections.readiness.gpu.plugins.module_utils.logs.dcgm_results import Message
from ansible_collections.readiness.gpu.plugins.module_utils.logs.dcgm_summary import summarise_runs
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support import DATA, corpus, corpus_names

PASSING = (DATA / "dcgm/v3-pass.txt").read_text()
FAILING = (DATA / "dcgm/v4-two-faults.txt").read_text()
NO_ENGINE = "Error: unable to establish a connection to the specified host: localhost\n"


def row(name, value):
    return f"| {name:<25} | {value:<45}  |\n"


def with_memory(*rows):
    return PASSING.replace(row("GPU Memory", "Pass - All"), "".join(row(*each) for each in rows))


def document(*results, root="DCGM Diagnostic", **test):
    tests = [{"name": "memory", "results": list(results)} | test]
    return {root: {"test_categories": [{"category": "Hardware", "tests": tests}]}}


def gpu(number, status, **more):
    return {"entity_group": "GPU", "entity_id": number, "status": status} | more


def parsed(value):
    return parse_dcgm(json.dumps(value))


def overall(text):
    try:
        return parse_dcgm(text)["overall"]
    except AnsibleFilterError:
        return "refused"


PASSING_JSON = json.dumps(document(gpu(0, "Pass"), gpu(1, "Pass")), indent=3, separators=(",", " : ")) + "\n"
FAILING_JSON = json.dumps(document(gpu(12, "Fail", warnings=[{"error_id": 52}]), gpu(1, "Pass")), indent=3) + "\n"
SAMPLES = [PASSING, FAILING, PASSING_JSON, FAILING_JSON]
NAMES = ["table-pass", "table-fail", "json-pass", "json-fail"]


@pytest.mark.parametrize("name", corpus_names("dcgm/v*"))
def test_the_public_corpus(name):
    expected = json.loads(corpus("dcgm/expected.json").read_text())[name.removeprefix("dcgm/")]
    found = parse_dcgm(corpus(name).read_bytes())
    keys = expected.keys() - {"source", "licence", "origin", "note"}
    assert {key: found[key] for key in keys} == {key: expected[key] for key in keys}
    stamped = "".join(f"2026-03-01T10:00:00.5Z {line}\r\n" for line in corpus(name).read_text().splitlines())
    assert parse_dcgm(stamped) == found


def test_a_table_gives_each_gpu_its_rejoined_messages_and_their_cause():
    found = parse_dcgm(FAILING)
    assert [(each["test"], each["gpu"], each["cause"], each["message"]) for each in found["findings"]] == [
        ("software", 0, "configuration", "Persistence Mode: Persistence mode for GPU 0 is disabled."),
        ("memory", 1, "hardware", "Found 12 faulty memory elements on GPU 1 in the second | third pass of the test"),
    ]
    assert found["tests"][1]["results"][1]["info"] == ["Allocated 83000000000 bytes (98.1%)"]
    assert (found["failed_gpus"], found["skipped_tests"], found["complete"]) == ([0, 1], ["pcie"], True)
    assert (found["dcgm_version"], found["driver_version"]) == ("4.5.2", "580.65.06")


@pytest.mark.parametrize(
    ("rows", "verdict", "gpus"),
    [
        ([("GPU Memory", "Fail - All")], "fail", [0, 1]),
        ([("GPU Memory", "Fail - All"), ("Warning", "GPU 4 is bad"), ("Warning", "GPU 5 is bad")], "fail", [4, 5]),
        ([("GPU Memory", "Pass - GPU: 0"), ("", "Fail - GPUs: 1, 10")], "fail", [1, 10]),
        ([("GPU Memory", "Warn - All"), ("", "  Code: (000000000000)")], "pass", []),
        ([("GPU Memory", "Pass - GPU: 0"), ("", "Skip - GPU: 1")], "pass", []),
        ([("GPU Memory", "Pending")], "error", []),
        ([("cpu_eud", "Fail"), ("", "CPU0: Fail")], "fail", []),
        ([("GPU Memory", "Pass - All"), ("Info", "x" * 45), ("", "Fail")], "pass", []),
        ([("GPU Memory", "Pass - All"), ("Warning", "GPU 1 has fallen off the bus")], "fail", [1]),
    ],
)
def test_status_rows(rows, verdict, gpus):
    found = parse_dcgm(with_memory(*rows))
    assert (found["overall"], found["failed_gpus"]) == (verdict, gpus)


@pytest.mark.parametrize(
    ("result", "gpus", "error_id"),
    [
        ({"gpu_ids": "3", "warnings": "text"}, [3], None),
        ({"gpu_ids": "0,2", "warnings": [{"warning": "text", "error_id": 52}]}, [0, 2], 52),
        ({"gpu_id": "1", "warnings": [{"warning": "text", "error_id": 52}]}, [1], 52),
        ({"gpu_id": 0, "warnings": [{"warnings": "text", "error_id": 29}]}, [0], 29),
        ({"gpu_id": -1, "warnings": [{"warnings": "text", "error_id": 23}]}, [], 23),
        ({"entity_group": "CPU", "entity_id": 0, "warnings": [{"warning": "text"}]}, [], None),
    ],
)
def test_results_of_every_json_version(result, gpus, error_id):
    found = parsed(document(result | {"status": "FAIL"}, root="DCGM GPU Diagnostic") | {"version": "3.3.3"})
    assert (found["overall"], found["failed_gpus"], found["dcgm_version"]) == ("fail", gpus, "3.3.3")
    assert (found["findings"][0]["message"], found["findings"][0]["error_id"]) == ("text", error_id)


def test_a_summary_may_repeat_a_gpus_error_or_fail_alone():
    said = [{"warning": "bad", "error_id": 52}]
    summary = {"status": "Fail", "warnings": said}
    repeated = parsed(document(gpu(1, "Fail", warnings=said), test_summary=summary))
    assert [each["gpu"] for each in repeated["findings"]] == [1]
    alone = parsed(document(gpu(1, "Pass"), test_summary=summary))
    assert (alone["overall"], alone["failed_gpus"], len(alone["findings"])) == ("fail", [], 1)


def test_a_pass_with_an_error_is_listed_and_fails_if_the_error_is_grave():
    mild = parsed(document(gpu(0, "Pass", warnings=[{"warning": "no room", "error_id": 56}]), gpu(1, "Skip")))
    assert (mild["overall"], mild["passed_with_errors"], mild["partly_skipped_tests"]) == ("pass", *[["memory"]] * 2)
    grave = parsed(document(gpu(0, "Pass", warnings=[{"warning": "x", "error_id": 4, "error_severity": 2}])))
    assert (grave["overall"], grave["failed_gpus"]) == ("fail", [0])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"DCGM Diagnostic": {"version": "4.5.2", "runtime_error": "already running"}}),
        json.dumps({"DCGM Diagnostic": document(gpu(0, "Pass"))["DCGM Diagnostic"] | {"runtime_error": "killed"}}),
        json.dumps({"DCGM Diagnostic": {"test_categories": []}}),
        json.dumps({"DCGM Diagnostic": 7}),
        json.dumps(document(gpu(0, "Skip"), gpu(1, "Not Run"))),
        json.dumps(document(gpu(0, "Skip"), test_summary={"status": "Pass"})),
        json.dumps(document(gpu(0, "Pass"), {"entity_id": 1})),
        json.dumps({"iterations": [document(gpu(0, "Pass")), None], "Overall Result": "Fail"}),
        json.dumps({"iterations": [document(gpu(0, "Pass"))], "Overall Result": "Pass"})[:-30],
        PASSING.replace("Pass", "Skip"),
        PASSING[PASSING.index("| PCIe") :],
        PASSING[: PASSING.index("| PCIe")] + PASSING,
        PASSING[: PASSING.index("| PCIe")] + PASSING.split("\n", 1)[1],
        PASSING.replace(row("PCIe", "Pass - All"), "| PCIe                      | Fail - Asome other output\n"),
        "Running iteration 1 of 2...\n" + PASSING,
        PASSING + "Error: Unable to complete diagnostic for group 2. Return: (-11) Timeout.\n",
        "Successfully ran diagnostic for group.\n",
        NO_ENGINE,
    ],
    ids=lambda text: "",
)
def test_what_proves_nothing_is_an_error_and_blames_no_gpu(text):
    found = parse_dcgm(text)
    assert (found["overall"], found["failed_gpus"], bool(found["reason"])) == ("error", [], True)


def test_iterations():
    good, bad = document(gpu(0, "Pass")), document(gpu(0, "Fail"))
    assert parsed({"iterations": [good, good], "Overall Result": "Pass"})["overall"] == "pass"
    found = parsed({"iterations": [good, bad], "Overall Result": "Fail"})
    assert (found["overall"], [test["run"] for test in found["tests"]]) == ("fail", [1, 2])
    first, second = "Running iteration 1 of 2...\n", "Running iteration 2 of 2...\n"
    assert [overall(first + PASSING + second + last) for last in (PASSING, FAILING)] == ["pass", "fail"]


@pytest.mark.parametrize("text", SAMPLES, ids=NAMES)
@pytest.mark.parametrize("prefix", ["", "[pod/a-1/dcgm] ", "gpu-07: ", "dcgm-1  | ", "\x1b[32m", " 0: "])
def test_other_output_changes_nothing(text, prefix):
    lines = text.splitlines()
    lines.insert(8, "[INFO] still running")
    around = ['{"level": "info"}', "| 0  NVIDIA H100 | On |", NO_ENGINE.strip(), *lines, "exit {0}"]
    noisy = "".join(f"{prefix}{line}\r\n" for line in around)
    assert parse_dcgm(b"\xff\x80\n" + noisy.encode()) == parse_dcgm(text)


@pytest.mark.parametrize("text", SAMPLES, ids=NAMES)
def test_no_cut_passes_or_blames_another_gpu(text):
    blamed = set(parse_dcgm(text)["failed_gpus"])
    for end in range(len(text.rstrip())):
        verdict = overall(text[:end])
        assert verdict != "pass"
        assert verdict != "fail" or set(parse_dcgm(text[:end])["failed_gpus"]) <= blamed
    assert overall(text.rstrip()[:-5]) == ("fail" if blamed else "error")


@given(st.sampled_from([FAILING, FAILING_JSON]), st.data())
def test_a_failure_that_lost_its_beginning_does_not_pass(text, data):
    assert overall(text[data.draw(st.integers(0, len(text))) :]) != "pass"


@pytest.mark.parametrize("text", SAMPLES, ids=NAMES)
def test_the_scan_can_be_stored_after_any_line(text):
    stored, scan = TypeAdapter(DcgmScan), DcgmScan()
    for line in text.splitlines():
        scan.feed(line)
        summarise_runs(*scan.read())
        scan = stored.validate_json(stored.dump_json(scan))
    assert summarise_runs(*scan.read()) == parse_dcgm(text)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (Message("", 55, 10, 5), "configuration"),
        (Message("", 46, 13, 5), "hardware"),
        (Message("", 44), "unknown"),
        (Message("", 200, 11), "hardware"),
        (Message("Detected XID 13 for GPU 0", 101), "unknown"),
        (Message("Detected XID 79 for GPU 0", 101), "hardware"),
        (Message("Found driver on the denylist: nouveau"), "configuration"),
        (Message("Error using CUDA API cuInit: out of memory"), "unknown"),
        (Message("Error using CUDA API cuCtxSynchronize: uncorrectable ECC error encountered"), "hardware"),
        (Message("Page Retirement/Row Remap: Could not query field remapped rows for GPU 0"), "unknown"),
        (Message("GPU 3's NvLink link 2 is currently down"), "hardware"),
        (Message("something new"), "unknown"),
    ],
)
def test_causes(message, cause):
    assert cause_of(message) == cause


@pytest.mark.parametrize("text", ["", "hello", '{"status": "Pass"}', "| a | b |", None, {"stdout": ""}])
def test_text_of_another_kind_is_refused(text):
    with pytest.raises(AnsibleFilterError, match=r"not dcgmi diag output|takes a log's text"):
        parse_dcgm(text)
