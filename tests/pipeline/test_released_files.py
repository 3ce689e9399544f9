"""What the first release stored still opens."""

import json
import re

import pytest
from support.builders import document
from support.killing import jobs_created
from support.labs import simulated
from support.playbooks import named
from support.released import RELEASED, replay_unread_logs, restore_journal, restore_killed_run, stored_items, stored_run

FINISHED = sorted(path.parent.name for path in RELEASED.glob("*/report.json") if path.with_stem("journal").exists())
# Since the release, a speed that was held against no limit does not pass. These runs have one in that check.
WITHOUT_A_LIMIT = {"nccl": "nccl-loopback", "user-suite": "small-all-reduce"}
# The fields that differ from the stored report on purpose, and how each now ends.
CHANGED = {
    **{name: {"result": "INCOMPLETE"} for name in WITHOUT_A_LIMIT},
    "failed-nodes": dict.fromkeys(["nodes.5.message", "failedNodeDetails.1.message"], "action: reboot the node."),
    "probes": {
        **dict.fromkeys(["nodes.2.reason", "failedNodeDetails.0.reason"], "HardwareFailureDetected"),
        **dict.fromkeys(["nodes.2.message", "failedNodeDetails.0.message"], "action: replace the NIC."),
    },
}


@pytest.fixture(scope="module")
def _seven(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("seven"), "--nodes 7 --rack-size 2") as cluster:
        yield cluster


@pytest.fixture
def seven(_seven, tmp_path):
    with _seven.for_one_test(tmp_path) as cluster:
        yield cluster


def in_another_lab(stored):
    """Its nodes are other machines, and the run's keys and scripts have to be made there again."""
    return stored | {key: value for key, value in (("identities", {}), ("phase", "preflight")) if key in stored}


def differences(new, old, path=()):
    """Yields the path and new value of each part of the old that has changed. The new may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(new.get(key, "<missing>"), value, (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        for index, pair in enumerate(zip(new, old, strict=True)):
            yield from differences(*pair, (*path, str(index)))
    elif new != old:
        yield ".".join(path), new


def lacks_only_a_limit(report, variant):
    return re.fullmatch(rf"communication/{variant} gave \S+ GB/s, and had no limit: .*GB/s\.", report["failureReason"])


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_journal_gives_its_report_again(seven, name):
    restore_journal(seven, name)
    seven.call(state="reported")
    changed = dict(differences(seven.report, json.loads((RELEASED / name / "report.json").read_text())))
    for path, ending in CHANGED.get(name, {}).items():
        assert changed.pop(path).endswith(ending)
    assert changed == {}
    assert name not in WITHOUT_A_LIMIT or lacks_only_a_limit(seven.report, WITHOUT_A_LIMIT[name])


@pytest.mark.parametrize(
    ("name", "result", "failed", "new_jobs"),
    [
        ("killed-preflight", "PASSED", [], 2),
        ("killed-checking", "FAILED", ["gpu-0002"], 4),
        ("killed-sweep", "PASSED", [], 0),
        ("killed-training", "PASSED", [], 0),
        ("killed-ending", "FAILED", ["gpu-0001"], 0),
    ],
)
def test_a_killed_run_resumes_and_repeats_no_job(seven, tmp_path, name, result, failed, new_jobs):
    faults, options = stored_run(name)
    seven.fault(*faults, *replay_unread_logs(name, tmp_path))
    run_id = restore_killed_run(seven, name)
    with jobs_created(seven) as created:
        report = seven.certify(**options, holder="another")
    assert (report["runId"], report["result"], report["failedNodes"]) == (run_id, result, failed)
    restored = {item["metadata"]["name"] for item in stored_items(name, "objects.json")}
    assert (len(created.keys() - restored), max(created.values(), default=1)) == (new_jobs, 1)


def test_a_playbook_killed_while_pulling_resumes_with_the_user_s_suite(seven):
    run_id = restore_killed_run(seven, "killed-pulling")
    report = seven.play(**stored_run("killed-pulling")[1]).report
    assert (report["runId"], len(named(report, "passed")), seven.leftovers()) == (run_id, 7, [])
    assert lacks_only_a_limit(report, "small-all-reduce")
    assert [check["variant"] for check in report["categories"]] == ["small-all-reduce", "nccl-all-reduce"]


def test_the_user_s_entry_and_suite_still_run(seven):
    report = seven.play(**stored_run("user-suite")[1], isolate=False, expect={"network_bandwidth": 130}).report
    assert report["result"] == "PASSED"
    assert [check["variant"] for check in report["categories"]] == ["small-all-reduce", "nccl-all-reduce"]


def test_a_search_that_was_under_way_is_finished(seven):
    run_id = restore_journal(seven, "searching", in_another_lab)
    seven.fault("gpu-0003:slow=0.5")
    report = seven.certify(document())
    assert report["runId"] == run_id
    assert (report["failedNodes"], len(named(report, "passed"))) == (["gpu-0003"], 6)


def test_a_report_serves_as_a_baseline_and_a_certificate_verifies(seven):
    folder = RELEASED / "handoff"
    report = seven.certify(suite="smoke", baseline=(folder / "report.json").read_text())
    compared = [c["origin"] for each in report["categories"][2]["measurements"] for c in each.get("comparisons", [])]
    assert (report["result"], "baseline" in compared) == ("PASSED", True)
    given = {"certificate": folder / "certificate.json", "public_key": folder / "signer.pub", "allow_simulated": True}
    played = seven.play("verify", *(f"-everify_{name}={value}" for name, value in given.items()))
    problems = played.output.partition("NOT valid.\n")[2].partition("\nok:")[0].splitlines()
    assert [line for line in problems if "expired" not in line] == []
    assert played.code == 0 or problems
