"""What is learned from earlier runs, and what is not."""

from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.history.adding import add_run
from ansible_collections.readiness.gpu.plugins.module_utils.history.database import Database
from ansible_collections.readiness.gpu.plugins.module_utils.history.overview import build_overview
from ansible_collections.readiness.gpu.plugins.module_utils.history.recall import recall
from ansible_collections.readiness.gpu.plugins.module_utils.journal.format import PLAN
from ansible_collections.readiness.gpu.plugins.module_utils.limits.learned import held_against_history
from ansible_collections.readiness.gpu.plugins.module_utils.limits.thresholds import is_limited
from ansible_collections.readiness.gpu.plugins.module_utils.model.measurement import Measurement
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from benchmarks.history import follow
from support.aging import AgingFleet
from support.courses import CRASH
from support.outputs import EXPECT
from support.playbooks import named
from support.probes import probed


@pytest.fixture
def fleet(tmp_path):
    known = AgingFleet(tmp_path, noise=0.002)
    known.run(days=5)
    return known


def missed(report):
    return [each for c in report["categories"] for each in c["measurements"] if each["passed"] is False]


def test_a_small_model_of_an_aging_fleet(tmp_path):
    found = follow(tmp_path, 8, 52, 20, {"n1": 0, "S00053": 4}, seed=1)
    assert (found["false alarms"], found["named at a loss of"].keys()) == ([], {"n1", "S00053"})
    assert 0.05 < min(found["named at a loss of"].values()) <= max(found["named at a loss of"].values()) < 0.1
    assert list(found["fleet drops"]) == [20]
    for _, drop, change in found["fleet drops"][20]:
        assert (drop, change) == (pytest.approx(0.08, abs=0.015), "driver from 570.1 to 580.2")


def test_a_gpu_that_falls_behind_its_own_past_is_named(fleet):
    fleet.health["S00023"] = 0.91
    report = fleet.run()
    (finding,) = report["findings"]
    assert (report["failedNodes"], finding["part"]["serial"]) == (["n2"], "S00023")
    assert {(each["limitOrigin"], each["gpu"]) for each in missed(report)} == {("history", 3)}
    assert "that it gave in its first runs" in finding["measurement"]["limitBasis"]


def test_no_gpu_is_named_when_the_whole_node_has_slowed(fleet):
    fleet.health |= {"n2": 0.94, "S00023": 0.98}
    assert [(each["node"], each["part"]) for each in fleet.run()["findings"]] == [("n2", None)]


def test_the_plan_alone_gives_the_same_limits(fleet):
    plan = fleet.plan()
    assert PLAN.decode(PLAN.encode(plan), 2).past == plan.past != None  # noqa: E711


def test_a_gpu_s_record_follows_it_and_a_new_one_starts_afresh(fleet):
    fleet.serials["n5"][0], fleet.serials["n1"][7] = "S00017", "NEW"
    fleet.speeds["NEW"], fleet.health["S00017"] = fleet.speeds["S00017"] * 0.91, 0.91
    report = fleet.run()
    assert (report["failedNodes"], report["findings"][0]["part"]["serial"]) == (["n5"], "S00017")
    changes = {node["name"]: node["partChanges"] for node in build_overview(fleet.database)["nodes"]}
    assert [(c["slot"], c["part"], c["cameFrom"]) for c in changes["n5"]] == [("GPU 0", "GPU S00017", "n1")]
    assert [(c["part"], c["replaces"]) for c in changes["n1"]] == [("GPU NEW", "GPU S00017")]


def test_a_new_gpu_is_held_to_like_hardware(fleet):
    fleet.serials["n1"][7], fleet.speeds["NEW"] = "NEW", 0.8
    report = fleet.run()
    assert (report["failedNodes"], "like hardware" in missed(report)[0]["limitBasis"]) == (["n1"], True)


def test_failed_runs_teach_nothing(tmp_path):
    fleet = AgingFleet(tmp_path)
    fleet.faults["n0"] = CRASH
    assert (fleet.run(days=4)["result"], fleet.plan().past.norms) == ("FAILED", {})


def test_a_drop_that_no_change_explains_blames_no_node_and_is_never_learned(fleet):
    before, fleet.health = fleet.plan().past.norms, dict.fromkeys(fleet.serials, 0.9)
    report = fleet.run(days=2)
    assert (report["result"], fleet.plan().past.norms) == ("PASSED", before)
    assert "10% worse across 8 nodes than in its history, with no change" in " ".join(report["notes"])
    fleet.health["n3"] = 0.8
    assert fleet.run()["failedNodes"] == ["n3"]


def test_a_rolling_upgrade(fleet):
    for node in ("n0", "n1"):
        fleet.drivers[node], fleet.health[node] = "580.2", 0.9
    report = fleet.run()
    assert (report["result"], report["history"]["fleetDrops"]) == ("PASSED", [])
    assert "too few show the effect of the change of driver" in report["history"]["notCompared"][0]["message"]
    for node, health in (("n2", 0.9), ("n3", 0.8)):
        fleet.drivers[node], fleet.health[node] = "580.2", health
    report = fleet.run()
    assert (report["failedNodes"], report["history"]["fleetDrops"][0]["nodes"]) == (["n3"], 4)


def test_a_noisy_figure_gets_a_wider_limit(tmp_path):
    fleet = AgingFleet(tmp_path, noise=0.025)
    fleet.run(days=6)
    assert min(norm.own_gap for norm in fleet.plan().past.norms.values()) > 0.1


def test_a_figure_of_which_less_is_better(tmp_path):
    fleet, delays = AgingFleet(tmp_path, 4), {}
    fleet.extra = lambda node: [Measurement("delay", delays.get(node, 2.0), "us", None, None, better="lower")]
    fleet.run(days=3)
    delays |= {"n1": 2.2, "n2": 1.95}
    report = fleet.run()
    assert (report["failedNodes"], missed(report)[0]["limit"]) == (["n1"], "value <= 2.151")
    learned = [each for r in fleet.last.results for each in r.judgement.measurements if each.metric == "delay"]
    assert {(each.origin, is_limited(each)) for each in learned} == {("history", False)}


def test_a_part_is_at_risk_before_it_fails(fleet):
    fleet.health["S00064"] = 0.95
    assert fleet.run(days=6)["result"] == "PASSED"
    (risk,) = build_overview(fleet.database)["atRisk"]
    assert (risk["node"], risk["slot"], risk["part"]) == ("n6", "GPU 4", "GPU S00064")
    assert "matmulTFLOPS has lately been 4." in risk["reasons"][0]


def test_a_repeat_offender_needs_a_long_check(fleet):
    def fail_once():
        fleet.faults["n4"] = CRASH
        assert fleet.run()["failedNodes"] == ["n4"]
        fleet.faults.clear()
        return fleet.run()

    assert fail_once()["result"] == "PASSED"
    report = fail_once()
    assert (report["result"], named(report, "untested")) == ("INCOMPLETE", ["n4"])
    assert "n4 has failed in 2 earlier runs (day5 on 2026-01-06, day7 on 2026-01-08)" in report["failureReason"]
    assert fleet.run()["result"] == "INCOMPLETE", "short passes do not add up"
    fleet.offender_load = 60
    assert fleet.run()["history"]["repeatOffenders"][0]["cleared"]
    fleet.offender_load = 3600
    assert fleet.run()["result"] == "PASSED"
    assert fail_once()["result"] == "INCOMPLETE"
    fleet.day += 90
    assert fleet.run()["result"] == "PASSED"


def test_offences_follow_the_part_that_was_named(fleet):
    fleet.health["S00023"] = 0.85
    fleet.run(days=2)
    fleet.health.clear()
    fleet.serials["n2"][3], fleet.serials["n6"][0] = "NEW", "S00023"
    report = fleet.run()
    assert (named(report, "untested"), "with parts that were in n2" in report["failureReason"]) == (["n6"], True)


def test_another_machine_of_the_same_name_has_no_offences(fleet):
    fleet.faults["n4"] = CRASH
    fleet.run(days=2)
    fleet.faults.clear()
    fleet.objects[4]["status"]["nodeInfo"]["machineID"] = "another"
    assert fleet.run([f"n{number}" for number in range(6)])["result"] == "PASSED"


def test_what_the_probes_report_is_what_a_later_run_is_held_to(tmp_path):
    checks = ["preflight/inventory", "memory/bandwidth", "compute/matmul", "communication/per-rail"]
    outcome, database = probed(checks, count=3, expect=EXPECT), Database(tmp_path, False)
    report = build_report(outcome)
    for number in range(3):
        add_run(database, report | {"runId": f"run{number}"})
    plan = replace(outcome.plan, past=recall(database, outcome.plan, 0, 3600, None))
    own = [each for each in held_against_history(plan, outcome.results) if not plan.checks[each.key.check].stage]
    figures = [each for result in own for each in result.judgement.measurements if each.better]
    assert {"matmulTFLOPS", "deviceMemoryGBps", "railBusGBps"} <= {each.metric for each in figures}
    assert [m for m in figures if "history" not in (m.origin, *(each.origin for each in m.comparisons))] == []
    assert {result.judgement.status for result in own} == {"passed"}
    assert max(len(norm.parts) for norm in plan.past.norms.values()) == 3 * 8
