"""certify.yml with its defaults on replayed fabrics, and the cases in which a node could be taken for its uplink."""

import itertools

from support import corpus
from support.labs import simulated
from support.nccl_logs import all_pairs
from support.outputs import keys
from support.playbooks import named, play


def certified(tmp_path, flags):
    with simulated(tmp_path / "lab", flags) as lab, lab.for_one_test(tmp_path) as cluster:
        return cluster.play("certify.yml").report


def faults(report):
    return [(fault["kind"], fault["name"]) for fault in report["fabricFaults"]]


def test_two_measured_groups_are_named_and_no_node(tmp_path):
    report = certified(tmp_path, f"--fabric {corpus('fabrics/h100-17-nodes-alltoall.csv')}")
    groups = [[int(node[-3:]) for node in group] for group in report["fabric"]["groups"]]
    assert groups == [[1, 2, 3, 4, 6, 9, 12, 16, 17], [5, 7, 8, 10, 11, 13, 14, 15]]
    assert (report["result"], report["failedNodes"], {kind for kind, _ in faults(report)}) == ("FAILED", [], {"group"})
    assert max(trial["round"] for trial in report["categories"][2]["trials"]) <= 6


def test_a_replayed_path_that_crashes_is_named_beside_a_planted_node(tmp_path):
    speeds = {pair: "" if pair == ("b", "e") else 40 for pair in itertools.combinations("abcdef", 2)}
    (tmp_path / "pairs.csv").write_text(
        "a,b,busbw\n" + "".join(f"{a},{b},{speed}\n" for (a, b), speed in speeds.items())
    )
    report = certified(tmp_path, f"--fabric {tmp_path / 'pairs.csv'} --fault c:slow=0.9")
    assert (faults(report), report["failedNodes"]) == ([("path", "b and e")], ["c"])
    assert (named(report, "suspect"), named(report, "passed")) == (["b", "e"], ["a", "d", "f"])


def test_a_rack_that_no_label_shows_is_found_as_a_group(tmp_path):
    report = certified(tmp_path, "--nodes 9 --rack-size 3 --unlabelled --fault rack-1:slow=0.4")
    behind = ["gpu-0003", "gpu-0004", "gpu-0005"]
    assert [(fault["kind"], fault["nodes"]) for fault in report["fabricFaults"]] == [("group", behind)]
    assert (report["failedNodes"], named(report, "suspect"), "rack" in report["nodes"][0]) == ([], behind, False)


def test_a_repaired_node_is_not_blamed_for_another_rack_s_uplink(tmp_path):
    with simulated(tmp_path / "lab", "--nodes 7 --rack-size 2") as lab, lab.for_one_test(tmp_path) as cluster:
        cluster.as_just_joined()
        cluster.fault("gpu-0005:xid=79")
        cluster.handoff(params={"suite": "smoke"}, min_nodes=6)
        assert len(cluster.released()) == 6
        cluster.fault("rack-0:slow=0.4")
        cluster.handoff(params={"suite": "smoke"})
        assert "gpu-0004" in [node["name"] for node in cluster.report["nodes"]]
        assert (cluster.report["failedNodes"], faults(cluster.report)) == ([], [("cluster", "between racks")])


def test_analyze_fails_the_play_on_a_faulty_node_and_signs_nothing(tmp_path):
    def analyzed(logs):
        return play(
            "analyze", "/nonexistent", tmp_path / "out", f"-eanalyze_logs={logs}", signing_key=keys(tmp_path)[0]
        )

    sound = analyzed(all_pairs(tmp_path / "sound", 5))
    assert (sound.code, sound.report["result"], (sound.folder / "certificate.json").exists()) == (0, "PASSED", False)
    assert "Nothing is signed" in sound.output
    faulty = analyzed(all_pairs(tmp_path / "faulty", 5, lambda *pair: 180 if 3 in pair else 360))
    assert (faulty.code, faulty.report["failedNodes"]) == (2, ["n3"])
    assert "Set analyze_logs" in analyzed("").output
