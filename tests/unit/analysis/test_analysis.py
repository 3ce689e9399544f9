"""From a folder of logs to the reports, without Ansible."""

import gzip
import itertools
import json
import tarfile

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.commands.analyze import analyze
from ansible_collections.readiness.gpu.plugins.module_utils.commands.call import Call
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support import corpus, corpus_names
from support.builders import CATALOG_DATA
from support.nccl_logs import all_pairs, log
from support.playbooks import named


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def analysed(tmp_path):
    def run(folder, output=tmp_path / "out", **params):
        reply = analyze(Call({"logs": str(folder), "output_dir": str(output)} | params, CATALOG_DATA, print))
        return json.loads((output / "report.json").read_text()) | {"changed": reply["changed"]}

    return run


def faults(report):
    return [(fault["kind"], fault["nodes"]) for fault in report["fabricFaults"]]


def test_a_sound_cluster_passes_with_every_report_and_no_certificate(logs, analysed, tmp_path):
    report = analysed(all_pairs(logs / "deep/er", 5).parents[1])
    assert (report["result"], report["gpu"], report["fabric"]["furtherJobs"]) == ("PASSED", "h100", [])
    assert report["fabric"]["groups"] == [named(report, "passed")] == [[f"n{index}" for index in range(5)]]
    written = "evidence evidence.tar.gz junit.xml metrics.prom report.html report.json report.txt"
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == written.split()
    assert (report["changed"], analysed(logs)["changed"]) == (True, False)


@pytest.mark.parametrize("speed", [None, 180, 335])
def test_a_faulty_node_is_named(logs, analysed, speed):
    report = analysed(all_pairs(logs, 6, lambda *pair: speed if 2 in pair else 360))
    assert (report["result"], report["failedNodes"], len(named(report, "passed"))) == ("FAILED", ["n2"], 5)
    assert "uplink" in report["failedNodeDetails"][0]["message"]


def test_the_tolerance_is_honoured(logs, analysed):
    assert analysed(all_pairs(logs, 6, lambda *pair: 335 if 2 in pair else 360), tolerance="0.1")["result"] == "PASSED"


def test_groups_are_mapped_and_no_node_is_blamed(logs, analysed):
    report = analysed(all_pairs(logs, 7, lambda first, second: 360 if first % 2 == second % 2 else 90))
    groups = [["n0", "n2", "n4", "n6"], ["n1", "n3", "n5"]]
    assert (report["fabric"]["groups"], faults(report)) == (groups, [("group", nodes) for nodes in groups])
    assert (report["result"], report["failedNodes"], len(named(report, "suspect"))) == ("FAILED", [], 7)


def test_the_pairs_that_it_asks_for_settle_what_was_open(logs, analysed):
    def add(pairs):
        for pair in pairs:
            job = len(list(logs.iterdir()))
            (logs / f"{job}.log").write_text(f"job {job}\n{log(pair, None if 'n3' in pair else 360)}")

    add([f"n{index}", f"n{index + 1}"] for index in range(0, 8, 2))
    report = analysed(logs)
    assert (report["failedNodes"], named(report, "suspect")) == ([], ["n2", "n3"])
    for _ in range(3):
        add(report["fabric"]["furtherJobs"])
        report = analysed(logs)
    assert (report["failedNodes"], named(report, "suspect"), report["fabric"]["furtherJobs"]) == (["n3"], [], [])


def test_a_large_job_that_failed_blames_nobody_and_asks_for_pairs(logs, analysed):
    (logs / "all.log").write_text(log(["n0", "n1", "n2", "n3"], None))
    report = analysed(logs)
    assert (report["result"], report["failedNodes"], faults(report)) == ("FAILED", [], [])
    assert report["fabric"]["furtherJobs"] == [["n0", "n1"], ["n0", "n3"], ["n1", "n2"], ["n2", "n3"]]


@pytest.mark.parametrize(
    "other",
    [{"program": "all_gather"}, {"gpus": 1}, {"most": 1 << 24}, {"program": "all_gather", "named": False}],
    ids=str,
)
def test_only_like_runs_are_compared(logs, analysed, other):
    all_pairs(logs / "one", 5, named=other.get("named", True))
    (logs / "other.log").write_text(log(["n0", "n9"], 20, **other))
    report = analysed(logs)
    assert (report["failedNodes"], faults(report), "FAILED" in report["result"]) == ([], [], False)
    assert sorted(category["jobs"] for category in report["categories"]) == [1, 10]


def test_logs_that_are_all_slow_do_not_pass(logs, analysed):
    all_pairs(logs, 5, lambda *pair: 36)
    report = analysed(logs)
    assert (report["result"], "certify_expect.network_bandwidth" in report["failureReason"]) == ("INCOMPLETE", True)
    assert [analysed(logs, expect={"network_bandwidth": each})["result"] for each in (38, 360)] == ["PASSED", "FAILED"]


def test_each_run_of_a_file_is_judged(logs, analysed):
    all_pairs(logs, 5)
    with (logs / "0-1.log").open("a") as file:
        file.write(log(["n0", "n1"], 300, program="all_gather", wrong=3))
    report = analysed(logs)
    assert (report["result"], named(report, "suspect")) == ("FAILED", ["n0", "n1"])
    assert report["categories"][1]["failedGroups"][0]["name"] == "0-1.log, run 2"


def test_what_was_paid_for_gives_a_limit(logs, analysed):
    all_pairs(logs, 4, lambda *_: 90)
    assert analysed(logs)["categories"][0]["measurements"][0]["limitOrigin"] == "none"
    report = analysed(logs, expect={"nics": 8, "nic_gbps": 400, "nodes": 5})
    assert (report["failedNodes"], [fault["name"] for fault in report["fabricFaults"]]) == ([], ["all nodes"])
    assert report["failureReason"].startswith("The logs show 4 nodes, and 5 are expected.")


def test_a_log_that_is_cut_off_or_names_no_node_is_no_pass(logs, analysed):
    all_pairs(logs, 5)
    (logs / "0-1.log").write_text(log(["n0", "n1"], 360, cut=True))
    report = analysed(logs)
    assert (report["result"], named(report, "untested")) == ("INCOMPLETE", ["n0", "n1"])
    assert (report["fabric"]["furtherJobs"], "cut off" in report["failureReason"]) == ([["n0", "n1"]], True)
    (logs / "0-1.log").write_text(log(["n0", "n1"], None).splitlines()[-1])
    report = analysed(logs)
    assert (report["result"], "0-1.log has no rank lines" in report["failureReason"]) == ("INCOMPLETE", True)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "".join(f"[1,0]<stdout>:{line}" for line in text.splitlines(keepends=True)).encode(),
        lambda text: "".join(f" 0: {line}" for line in text.splitlines(keepends=True)).encode(),
    ],
)
def test_logs_as_people_save_them_give_the_same_verdicts(logs, analysed, saved):
    clean = analysed(all_pairs(logs, 5, lambda *pair: 180 if 2 in pair else 360))
    for file in list(logs.iterdir()):
        file.with_suffix(".out.gz").write_bytes(gzip.compress(saved(file.read_text())))
        file.unlink()
    report = analysed(logs)
    assert (report["failedNodeDetails"], report["fabric"]) == (clean["failedNodeDetails"], clean["fabric"])


def test_json_reports_are_judged_without_their_environment(logs, analysed, tmp_path):
    for pair in itertools.combinations("abcde", 2):
        half = {"time": 9.5, "alg_bw": 20, "bus_bw": 10 if "c" in pair else 35, "nwrong": 0}
        row = {"size": 2048, "count": 512, "type": "float", "redop": "sum", "root": "-1"}
        report = {"env": ["TOKEN=s3cret"], "nccl_version": 22809}
        report["config"] = {"nthreads": 1, "ngpus": 4, "devices": [{"hostname": name} for name in pair]}
        report["results"] = [row | {"out_of_place": half | {"alg_bw": half["bus_bw"] / 1.75}, "in_place": half}]
        report |= {"out_of_bounds": {"count": 0}, "average_bus_bandwidth": {"bandwidth": 35}, "errors": [""]}
        (logs / f"{''.join(pair)}.json").write_text(json.dumps(report))
    assert analysed(logs)["failedNodes"] == ["c"]
    assert not any(b"s3cret" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))


def test_copies_other_files_and_its_own_reports_are_not_read_as_runs(logs, analysed):
    all_pairs(logs, 4)
    (logs / "copy.log").write_bytes((logs / "0-1.log").read_bytes())
    (logs / "plot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(300))
    (logs / "loop").symlink_to(logs)
    analysed(logs, logs / "report")
    report = analysed(logs, logs / "report")
    assert (report["result"], report["categories"][0]["jobs"], report["changed"]) == ("PASSED", 6, False)
    assert report["notes"][-2:] == [
        "These files hold no run of nccl-tests: plot.png.",
        "These files are copies of others, and were read once: copy.log.",
    ]


def test_what_else_a_job_printed_is_in_no_output(logs, analysed, tmp_path):
    all_pairs(logs, 3)
    (logs / "0-1.log").write_text(f"+ export HF_TOKEN=hf_hidden\n{log(['n0', 'n1'], None)}HF_TOKEN=hf_hidden\n")
    analysed(logs)
    with tarfile.open(tmp_path / "out/evidence.tar.gz") as bundle:
        everything = b"".join(bundle.extractfile(member).read() for member in bundle)
    assert (b"Test NCCL failure" in everything, b"hf_hidden" in everything) == (True, False)


@pytest.mark.parametrize(("folder", "words"), [("nope", "is not a folder"), ("logs", "no usable log of nccl-tests")])
def test_a_refusal_replaces_the_last_report(logs, analysed, tmp_path, folder, words):
    analysed(all_pairs(tmp_path / "good", 3))
    with pytest.raises(ReadinessError, match=words):
        analysed(logs.with_name(folder))
    assert json.loads((tmp_path / "out/report.json").read_text())["result"] == "INCOMPLETE"


def test_the_logs_of_two_real_clusters_are_judged_apart(analysed):
    report = analysed(corpus("pairwise-logs"))
    first = [f"cnode2-{number:03}" for number in (1, 2, 3, 4, 6, 9, 12, 16, 17)]
    second = [f"cnode2-{number:03}" for number in (5, 7, 8, 10, 11, 13, 14, 15)]
    assert (report["result"], report["failedNodes"], report["fabric"]["groups"][:2]) == ("FAILED", [], [first, second])
    assert named(report, "passed") == [f"cnode3-{number:03}" for number in range(2, 12)]
    assert {node for fault in report["fabricFaults"] for node in fault["nodes"]} == {*first, *second}
    assert analysed(corpus("pairwise-logs/h100-10-nodes"))["result"] == "PASSED"


@pytest.mark.parametrize("name", corpus_names("nccl/*.log"))
def test_a_real_log_passes_only_if_it_is_whole_and_right(name, logs, analysed):
    (logs / "job.log").write_bytes(corpus(name).read_bytes())
    expected = json.loads(corpus("nccl/expected.json").read_text())[name.removeprefix("nccl/")]
    if not expected["ranks"]:
        with pytest.raises(ReadinessError, match="no usable log"):
            analysed(logs)
        return
    sound = expected["complete"] and not expected["wrong"] and expected["ranks"] > 1
    report = analysed(logs)
    assert (report["failedNodes"], sound or report["result"] != "PASSED") == ([], True)
