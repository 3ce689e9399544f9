"""Our own probes on the simulated tier. Faults are planted where the product cannot see them."""

import pytest
from support.builders import category, document
from support.labs import simulated
from support.playbooks import named
from support.probes import parts

NODES = [f"gpu-{index:04}" for index in range(8)]
INVENTORY, PER_RAIL, TINY_GPT = "preflight/inventory", "communication/per-rail", "training/tiny-gpt"


@pytest.fixture(scope="module")
def _lab(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("probes"), "--nodes 8 --rack-size 4 --trainer") as cluster:
        yield cluster


@pytest.fixture
def lab(_lab, tmp_path):
    with _lab.for_one_test(tmp_path) as cluster:
        yield cluster


def test_each_fault_ends_with_its_node_its_part_and_an_action(lab):
    planted = ("slow-gpu=0.85", "nic=3", "xid=79", "missing-gpu", "xid=13", "flap=6")
    lab.fault(*(f"{node}:{fault}" for node, fault in zip(NODES, planted, strict=False)))
    lines = lab.call(categories=[INVENTORY, "compute/matmul", INVENTORY], launcher="job")["lines"]
    report = lab.report
    assert any(line.startswith("compute/matmul on gpu-0000: failed by comparison") for line in lines)
    slow, dead, xid, short, application, flapping, *_ = report["nodes"]
    assert (report["result"], report["fabricFaults"]) == ("FAILED", [])
    assert parts(report) == {
        NODES[0]: ("replace", 7),
        NODES[1]: ("replace", "mlx5_3"),
        NODES[2]: ("reboot", 7),
        NODES[3]: ("reboot", None),
        NODES[5]: ("replace", "mlx5_6"),
    }
    assert named(report, "passed") == [NODES[4], *NODES[6:]]
    assert f"GPU 7 ({slow['gpus'][7]['uuid']}) sustained" in slow["message"]
    assert dead["message"].endswith("Suggested action: replace the NIC.")
    assert ("Xid 79" in xid["message"], "GPU at 0000:db:00.0" in short["message"]) == (True, True)
    assert ("Xid 13" in application["warnings"][0], application["action"]) == (True, None)
    assert "link_downed rose from" in flapping["message"]
    loaded = {node for each in report["categories"][1]["measurements"] for node in each["nodes"]}
    assert loaded.isdisjoint(NODES[1:4])
    assert all((lab.output / path).exists() for path in short["evidence"] or [None])


def test_a_healthy_cluster_passes_every_probe_through_trainer(lab):
    entries = [INVENTORY, "memory/bandwidth", "communication/torch-collectives", PER_RAIL, TINY_GPT]
    report = lab.certify(
        document(*(category(entry.partition("/")[2]) for entry in entries), target={"nodeNames": NODES[:2]})
    )
    assert (report["result"], report["launcher"]) == ("PASSED", "trainjob")
    assert len({gpu["uuid"] for node in report["nodes"] for gpu in node["gpus"]}) == 16
    assert {(node["driver"], node["action"], *node["warnings"], *node["unread"]) for node in report["nodes"]} == {
        ("580.95.05", None)
    }
    _, _, collectives, rails, training = report["categories"]
    assert (collectives["measurements"][0]["limitOrigin"], collectives["transport"]) == ("expected", ["IB"])
    assert [each["nic"] for each in rails["measurements"]] == [f"mlx5_{nic}" for nic in range(8)]
    assert {"goodputRatio", "avgTFLOPsPerGPU", "finalLoss"} <= {each["metric"] for each in training["measurements"]}


def test_a_slow_rail_is_traced_to_its_nic_and_a_straggler_is_named_in_one_run(lab):
    lab.fault("gpu-0002:slow-nic=5", "gpu-0005:slow-gpu=0.8")
    report = lab.certify(categories=[PER_RAIL, TINY_GPT], launcher="job")
    assert parts(report) == {NODES[2]: ("replace", "mlx5_5"), NODES[5]: ("replace", 7)}
    assert (len(named(report, "passed")), report["categories"][1]["isolationRounds"]) == (6, 0)


def test_training_resumes_from_its_checkpoint(lab):
    lab.fault("gpu-0001:crash-once")
    training = category("tiny-gpt", enableCheckpoint=True, exitDurationMins=1)
    report = lab.certify(document(training, target={"nodeNames": NODES[:2]}), launcher="job")
    remedies = [each["remedy"] for each in report["categories"][0]["interruptions"]]
    assert (report["result"], remedies) == ("PASSED", ["restart"])
    assert '"kind":"loaded","step":20' in (lab.output / report["nodes"][0]["evidence"][0]).read_text()
