"""Faults are planted in the lab, where the product cannot see them, and no threshold is given."""

import json
import re

import pytest
from support.builders import category, document
from support.labs import simulated
from support.playbooks import named

ALL_REDUCE = "communication/nccl-all-reduce"
NODES = [f"gpu-{index:04}" for index in range(11)]


@pytest.fixture(scope="module")
def _racks(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("racks"), "--nodes 11 --rack-size 4") as cluster:
        yield cluster


@pytest.fixture
def racks(_racks, tmp_path):
    """Racks of four, four and three."""
    with _racks.for_one_test(tmp_path) as cluster:
        yield cluster


def faults(report):
    return [(fault["kind"], fault["name"]) for fault in report["fabricFaults"]]


def test_a_healthy_cluster_is_held_to_its_hardware_and_measured_in_three_rounds(racks):
    report = racks.certify(categories=[ALL_REDUCE])
    (found,) = report["categories"]
    bus = found["measurements"][0]
    assert (report["result"], found["isolationRounds"], found["trials"][-1]["round"]) == ("PASSED", 0, 3)
    assert (report["fabric"]["groups"], report["fabric"]["detectable"]["slowdown"] < 0.07) == ([NODES], True)
    assert (bus["limitOrigin"], bus["passed"]) == ("expected", True)
    assert bus["limitBasis"].endswith("H100 SXM with 8 x 400 Gb/s by sysfs")


def test_mixed_faults_are_named_exactly(racks):
    racks.fault("gpu-0001:crash", "gpu-0004:slow=0.5", "gpu-0005:corrupt", "gpu-0009:nic=3")
    played = racks.play("certify.yml", categories=ALL_REDUCE)
    report, planted = played.report, [NODES[index] for index in (1, 4, 5, 9)]
    assert (played.code, report["result"], report["failedNodes"], faults(report)) == (2, "FAILED", planted, [])
    assert len(named(report, "passed")) == 7
    crashed, slow, corrupt, _ = (node["message"] for node in report["failedNodeDetails"])
    assert re.search(
        r"gpu-0001 failed \d jobs: 1 of the check itself, and \d with partners that pass without it", crashed
    )
    assert "look at its GPUs" in crashed
    assert "look at its NICs" in slow
    assert "wrong value" in corrupt
    assert all((racks.output / path).exists() for node in report["nodes"] for path in node["evidence"])
    assert "looking for faulty nodes, round 1" in played.output


def test_a_slow_uplink_is_the_rack_s_fault(racks):
    racks.fault("rack-1:slow=0.4")
    report = racks.play("certify.yml", categories=ALL_REDUCE).report
    assert (report["result"], report["failedNodes"], faults(report)) == ("FAILED", [], [("rack", "rack-1")])
    assert (named(report, "suspect"), len(named(report, "passed"))) == (NODES[4:8], 7)


@pytest.mark.parametrize(("fault", "words"), [("slow=0.5", "GB/s expected of"), ("socket", "fell back to TCP")])
def test_a_fault_of_all_blames_no_node(racks, fault, words):
    racks.fault(f"all:{fault}")
    report = racks.certify(categories=[ALL_REDUCE])
    assert (report["result"], report["failedNodes"], faults(report)) == ("FAILED", [], [("cluster", "all nodes")])
    assert words in report["failureReason"]


def test_a_hung_node_is_found_and_later_checks_go_on_without_it(racks):
    racks.fault("gpu-0003:hang")
    report = racks.certify(document(category(timeoutPerJob="3s"), category("nccl-all-gather")))
    assert (report["failedNodes"], len(named(report, "passed"))) == (["gpu-0003"], 10)
    assert report["categories"][0]["isolationRounds"] == 3
    assert [(each["status"], each["nodesPerJob"]) for each in report["categories"]] == [
        ("Failed", 11),
        ("Succeeded", 10),
    ]


def test_a_weak_node_is_found_where_the_whole_passes_unless_the_tolerance_allows_it(fleet):
    fleet.fault("gpu-0001:slow=0.9")
    assert fleet.certify(document(), tolerance=0.15)["result"] == "PASSED"
    report = fleet.certify(document(testScale="diagnose"))
    found = report["categories"][0]["diagnose"]
    assert (report["result"], found["stage"], found["confirmedFaulty"]) == ("FAILED", "complete", ["gpu-0001"])
    assert (found["healthyCount"], "gpu-0001" in found["minBWNodes"]) == (4, True)


def test_the_console_speaks_of_no_faulty_nodes_where_every_job_passes(fleet):
    reply = fleet.call(document(testScale="diagnose"))
    rounds = [line for line in reply["lines"] if "round 1 (" in line]
    assert (reply["result"], ["faulty" in line for line in rounds]) == ("PASSED", [False])


def test_a_baseline_catches_a_cluster_that_has_slowed_within_its_limits(fleet, tmp_path):
    earlier = json.dumps(fleet.certify(document()))
    fleet.fault("all:slow=0.8")
    report = fleet.certify(document(), baseline=earlier, isolate=False)
    assert (report["result"], "where the baseline asks for" in report["failureReason"]) == ("FAILED", True)
    assert ("trials" in report["categories"][0], len(named(report, "suspect"))) == (False, 5)


def test_a_node_with_fewer_nics_than_were_paid_for_is_named_from_sysfs(fleet):
    fleet.fault("gpu-0003:nic=3")
    report = fleet.certify(document(), expect={"nics": 8, "nic_gbps": 400})
    assert (report["failedNodes"], report["categories"][0]["status"]) == (["gpu-0003"], "Succeeded")
    assert "has 7 active RDMA ports of 400 Gb/s" in report["failureReason"]


def test_smoke_is_cut_to_a_slow_link_by_its_pilot(pair):
    report = pair.certify()
    found = next(each for each in report["categories"] if each["variant"] == "nccl-all-reduce")
    assert (report["result"], [trial["purpose"] for trial in found["trials"]]) == ("INCOMPLETE", ["pilot"])
    assert found["measurements"][0]["limitOrigin"] == "none"
    assert "Set certify_expect.network_bandwidth" in report["failureReason"]
    seconds = 0
    for log in pair.output.glob("evidence/*/*nccl*/*.log"):
        text = log.read_text()
        passes = int(text.partition(" iters: ")[2].partition(" iters: ")[2].split()[0]) + 2
        rows = [line.split() for line in text.splitlines() if " float " in line]
        seconds += passes * sum(float(row[5]) + float(row[9]) for row in rows) / 1e6
    assert 20 < seconds <= 60
