"""What a person reads first: the verdict, the next steps, and a finding that a vendor can act on."""

import html
import json
import re
import time
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending, Evidence
from ansible_collections.readiness.gpu.plugins.module_utils.reports.page.document import render_page
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.reports.text import render_report
from ansible_collections.readiness.gpu.plugins.module_utils.units import parse_time
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome
from support.builders import category, document, nodes, plan
from support.outputs import machines, whole_run
from support.probes import Logged, probed
from support.results import judge, result

INVENTORY, MATMUL, PER_RAIL = "preflight/inventory", "compute/matmul", "communication/per-rail"
LONG_PATH = "evidence/a-run-with-a-long-name-of-its-own-2715fc/11-nccl-loopback-nvswitch/group-11.log"


def in_words(report):
    return " ".join(re.sub("[│─┌┐└┘├┤]", " ", render_report(report)).split())


def on_page(report):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", render_page(report).partition("<body>")[2])).split())


def inventory_of(number):
    return Logged("inventory", nodes=(number,))


@pytest.fixture(scope="module")
def two_faults():
    checks = [INVENTORY, "memory/bandwidth", PER_RAIL, INVENTORY]
    return build_report(probed(checks, "gpu-0005:slow-nic=3", "gpu-0002:xid=79", rack_size=4))


@pytest.mark.parametrize("shown", [in_words, on_page])
def test_a_report_begins_with_the_verdict_the_date_and_what_to_do(two_faults, shown):
    start = shown(two_faults)[:900]
    wanted = ("FAILED", two_faults["endedAt"], "repair gpu-0002", "repair gpu-0005", "switch port", "Certify again")
    assert [each for each in wanted if each not in start] == []
    assert sorted(wanted, key=start.index) == list(wanted)


def test_a_run_that_blames_nothing_begins_with_its_cause():
    report = build_report(Outcome(plan(document(), nodes(2)), [], "id", 0, 9, "The image cannot be pulled."))
    assert "The image cannot be pulled." in in_words(report).partition("Platform")[0]


def test_the_text_names_the_racks_and_folds_like_notes(two_faults):
    words = in_words(two_faults)
    assert "rack-0 (4), rack-1 (4)" in words
    assert (words.count("ran without"), "2 checks ran without gpu-0002, already" in words) == (2, True)


def test_no_path_is_cut_in_two():
    broken = result(0, "failed", message=f"It could not open /mnt/{LONG_PATH} for reading.")
    broken = replace(broken, evidence=Evidence(LONG_PATH, "0" * 64, ""))
    text = render_report(build_report(Outcome(plan(document(), nodes(2)), [broken], "id", 0, 9, None)))
    assert {f"/mnt/{LONG_PATH}", LONG_PATH} == {word for word in text.split() if "a-run-with" in word}


@pytest.mark.parametrize("shown", [in_words, on_page])
def test_a_slow_nic_has_one_end_one_limit_and_a_healthy_figure(two_faults, shown):
    words = shown(two_faults)
    assert not re.search(r"mlx5_3 on gpu-|within 25%|WorkloadFailed", words)
    (limit,) = set(re.findall(r"(?:the limit of|at least|FAILS value >=) ([\d.]+)", words))
    healthy = re.search(r"Healthy:? ([\d.]+) GB/s", words)[1]
    assert (47 < float(healthy) < 49, float(limit)) == (True, pytest.approx(0.75 * float(healthy), abs=0.1))
    port = inventory_of(5).of("port")[3]
    assert all(each in words for each in (port["guid"].replace(":", ""), port["device"], "replace the NIC"))


def test_the_count_of_failed_jobs_is_that_of_the_report(two_faults):
    check = two_faults["categories"][2]
    failed = len(check["failedGroups"]) + sum(trial["passed"] is False for trial in check["trials"])
    assert f"gpu-0005 failed {failed} jobs" in two_faults["nodes"][5]["message"]


def test_a_faulty_part_is_no_failure_of_the_workload(two_faults):
    assert [each["reason"] for each in two_faults["failedNodeDetails"]] == ["HardwareFailureDetected"] * 2
    assert two_faults["categories"][2]["failedGroups"][0]["reason"] == "ThresholdViolation"


def test_the_nic_s_finding_as_data(two_faults):
    found, port = two_faults["findings"][1], inventory_of(5).of("port")[3]
    part = {name: value for name, value in found["part"].items() if value}
    guid = "0x" + port["guid"].replace(":", "")
    assert part == {
        "kind": "NIC",
        "name": "mlx5_3",
        "model": port["model"],
        "guid": guid,
        "port": 1,
        "pci": port["device"],
    }
    figure = found["measurement"]
    assert figure["value"] < float(figure["limit"].split()[-1]) < figure["healthy"]
    assert (found["node"], found["rack"], found["timeOf"], found["action"]) == ("gpu-0005", "rack-1", "job", "replace")
    assert guid in two_faults["nodes"][5]["message"], "the quarantine's reason is this message"


def test_an_xid_has_its_gpu_its_line_and_its_time(two_faults):
    serial = re.search("<serial>(.*)</serial>", inventory_of(2).of("gpu")[7]["xml"])[1]
    for words in (in_words(two_faults), on_page(two_faults)):
        assert all(each in words for each in (serial, "0000:db:00.0", "NVRM: Xid (PCI:0000:db:00): 79", "its seating"))
    found = two_faults["findings"][0]
    assert (found["part"]["serial"], two_faults["nodes"][2]["gpus"][7]["serial"]) == (serial, serial)
    assert (found["timeOf"], 754 <= time.time() + 1 - parse_time(found["time"]) < 754 + 300) == ("logLine", True)


def test_two_nodes_with_different_slow_nics_each_keep_their_own():
    report = build_report(probed([PER_RAIL], "gpu-0000:slow-nic=1", "gpu-0001:slow-nic=6"))
    assert [(each["node"], each["part"]["name"]) for each in report["findings"]] == [
        ("gpu-0000", "mlx5_1"),
        ("gpu-0001", "mlx5_6"),
    ]


@pytest.mark.parametrize("fault", ["slow-gpu=0.6", "slow-gpu=0.85", "crash"])
def test_a_gpu_that_fails_under_load_has_its_serial_from_the_inventory(fault):
    report = build_report(probed([INVENTORY, MATMUL], f"gpu-0001:{fault}", count=3))
    (found,), gpu = report["findings"], report["nodes"][1]["gpus"][7]
    assert (found["part"]["serial"], found["part"]["pci"]) == (gpu["serial"], "0000:db:00.0")
    if figure := found["measurement"]:
        limit = figure["limit"].split()[-1]
        assert (limit in found["problem"], figure["value"] < float(limit) < figure["healthy"]) == (True, True)
    assert bool(figure) == (fault != "crash")


def test_a_gpu_s_number_is_not_trusted_in_a_pod_with_only_some_of_them():
    outcome = probed([INVENTORY, MATMUL], "gpu-0001:crash", count=3)
    outcome.plan.checks[1:] = [replace(c, workload=replace(c.workload, gpus=4)) for c in outcome.plan.checks[1:]]
    (found,) = build_report(outcome)["findings"]
    assert (found["part"]["name"], found["part"]["serial"], found["part"]["pci"]) == ("7", None, None)


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_slow_node_names_no_part_but_its_figures_and_where_to_look(share):
    (found,) = build_report(whole_run(machines(8), {"n5": share}))["findings"]
    figure = found["measurement"]
    assert (found["node"], found["part"], figure["value"], figure["healthy"]) == ("n5", None, 370 * share, 370)
    assert figure["value"] < float(figure["limit"].split()[-1]) < 370
    assert "look at its NICs" in found["checkFirst"]


@pytest.mark.parametrize(("given", "serial"), [("0323218016316", "0323218016316"), ("0000000000000", None)])
def test_dcgm_s_faulty_gpu_is_named_by_its_own_serial(given, serial):
    failing = {"entity_group": "GPU", "entity_id": 1, "status": "Fail"}
    failing["warnings"] = [{"warning": "Found 12 faulty memory elements on GPU 1"}]
    tests = [{"name": "memory", "results": [failing], "test_summary": {"status": "Fail"}}]
    entities = [{"entity_id": 0, "serial_num": "1650000000000"}, {"entity_id": 1, "serial_num": given}]
    log = {"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": tests}]}}
    log["entity_groups"] = [{"entities": entities, "entity_group": "GPU"}]
    made = plan(document(category("dcgm-level2")), nodes(1))
    failed = replace(result(), judgement=judge(made, Ending("exited", exit_code=226), json.dumps(log, indent=1)))
    (found,) = build_report(Outcome(made, [failed], "id", 0, 9, None))["findings"]
    assert (found["part"]["name"], found["part"]["serial"]) == ("1", serial)


def test_suspects_get_no_finding():
    report = build_report(probed([INVENTORY], "all:xid=79", count=2))
    assert (report["findings"], "Faulty" in in_words(report), "Hold back" in in_words(report)) == ([], False, True)
