"""DCGM's diagnostic on the simulated tier."""

from support.builders import document
from support.playbooks import verdicts

LEVEL_2 = {"domain": "diagnostics", "variant": "dcgm-level2"}


def test_every_level_passes_on_healthy_nodes_even_with_one_gpu(pair):
    report = pair.certify(categories=[f"diagnostics/dcgm-level{level}" for level in (1, 2, 3, 4)])
    assert [check["status"] for check in report["categories"]] == ["Succeeded"] * 4
    assert report["result"] == "PASSED"


def test_bad_memory_fails_its_node_and_a_setting_blames_nobody(fleet):
    fleet.fault("gpu-0001:dcgm=memory", "gpu-0003:dcgm=software", job_seconds=3)
    fleet.run_until(document(LEVEL_2), "waiting for the test")
    report = fleet.certify(document(LEVEL_2), holder="another")
    assert list(verdicts(report).values()) == ["passed", "failed", "passed", "passed", "passed"]
    (failed,) = report["failedNodeDetails"]
    assert (failed["reason"], "memory on GPU 7" in failed["message"]) == ("HardwareFailureDetected", True)
    assert any("on gpu-0003: DCGM advises: Persistence Mode" in note for note in report["notes"])


def test_a_missing_host_engine_is_incomplete_with_the_fix(pair):
    report = pair.certify(document(LEVEL_2, dcgmHost="absent.invalid"))
    assert (report["result"], set(verdicts(report).values())) == ("INCOMPLETE", {"untested"})
    assert "dcgm.enabled=true" in report["failureReason"]
    assert any("one of its own, without privileges" in note for note in report["notes"])
