"""Nodes that fall ill while the checks run."""

from contextlib import contextmanager

import pytest
from support.builders import OVER_TCP, category, document
from support.playbooks import verdicts

RACKS_TWICE = document(category(), category("nccl-all-gather"), testScale="intra-rack")


@contextmanager
def cordoned(cluster, *names):
    cluster.kubectl("cordon", *names)
    try:
        yield
    finally:
        cluster.kubectl("uncordon", *names)


def test_a_cordon_under_load_fails_that_node_alone_and_the_rest_carries_on(fleet):
    fleet.fault("gpu-0004:hang")
    fleet.run_until(RACKS_TWICE, "1 of 2 jobs done.*waiting for the test")
    with cordoned(fleet, "gpu-0004"):
        report = fleet.certify(RACKS_TWICE)
    assert list(verdicts(report).values()) == ["passed", "passed", "passed", "passed", "failed"]
    (failed,) = report["failedNodeDetails"]
    assert failed["reason"] == "HardwareFailureDetected"
    assert "was cordoned during jobs: `node.spec.unschedulable" in failed["message"]
    assert [each["status"] for each in report["categories"]] == ["Failed", "Succeeded"]


@pytest.mark.parametrize(("fault", "says"), [("notready", "became NotReady"), ("missing-gpu", "lost a GPU")])
def test_a_node_that_breaks_in_mid_job_is_named_without_waiting_for_the_timeout(fleet, fault, says):
    fleet.fault("all:hang")
    fleet.run_until(document(), "waiting for the test")
    fleet.fault(f"gpu-0002:{fault}")
    reply = fleet.call(document())
    assert (reply["result"], reply["failed_nodes"], reply["suspect_nodes"]) == ("FAILED", ["gpu-0002"], [])
    assert f"gpu-0002 {says}" in reply["reason"]


def test_a_cordon_of_every_node_blames_none(pair):
    pair.fault("all:hang")
    pair.run_until(document(), "waiting for the test")
    with cordoned(pair, "gpu-0000", "gpu-0001"):
        report = pair.certify(document())
    assert (report["result"], set(verdicts(report).values())) == ("INCOMPLETE", {"untested"})
    assert "Look for a cause that they share" in report["failureReason"]


def test_a_node_that_joins_and_one_that_is_cordoned_between_jobs_are_named_and_not_blamed(fleet):
    definition = document(category("inventory"), category())
    fleet.call(definition, seconds=0)
    fleet.api.call("POST", "/api/v1/nodes", {"metadata": {"name": "new", "labels": {"nvidia.com/gpu.present": "true"}}})
    try:
        with cordoned(fleet, "gpu-0004"):
            report = fleet.certify(definition)
    finally:
        fleet.kubectl("delete", "node", "new")
    notes = " ".join(report["notes"])
    assert (verdicts(report)["gpu-0004"], "faulty" in notes) == ("untested", False)
    assert ("new joined the cluster during the run" in notes, "without gpu-0004" in notes) == (True, True)


def test_a_node_that_is_deleted_in_mid_job_is_not_blamed(fleet):
    fleet.fault("gpu-0002:hang")
    fleet.run_until(document(), "waiting for the test")
    fleet.kubectl("delete", "node", "gpu-0002")
    reply = fleet.call(document())
    assert (reply["result"], reply["failed_nodes"], reply["untested_nodes"]) == ("INCOMPLETE", [], ["gpu-0002"])


def test_a_blip_is_forgiven(pair):
    pair.fault(job_seconds=6)
    pair.run_until(document(**OVER_TCP), "waiting for the test")
    with cordoned(pair, "gpu-0001"):
        pair.call(document(**OVER_TCP), seconds=0)
    assert pair.certify(document(**OVER_TCP))["result"] == "PASSED"


def test_a_user_s_rule(pair):
    report = pair.certify(document(), node_health="node.metadata.name in ['gpu-0001', 'other']")
    assert report["failedNodes"] == ["gpu-0001"]
    broken = pair.certify(document(), node_health="node.metadata.labels['absent'] == 'x'")
    assert (broken["result"], broken["failedNodes"]) == ("INCOMPLETE", [])
    assert "certify_node_health, on gpu-0000" in broken["failureReason"]
