"""From a document to the verdicts, with made-up results: what is run next, and what is concluded."""

import itertools

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.health import HealthFinding
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.reports.text import render_report
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT
from support.builders import category, document, in_racks, node, nodes, plan, workload_run
from support.courses import CRASH, carried_out
from support.playbooks import named

PAID = {"nics": 8, "nic_gbps": 400}
NOT_STARTED = Judgement("unproven", "NotStarted", "The test never printed its header.")


def report(definition, objects, faults=None, params=None, **world):
    return build_report(carried_out(plan(definition, objects, **params or {}), faults, **world))


def once(judgement):
    calls = itertools.count()
    return lambda _check, _nodes: 1 if next(calls) else judgement


def test_trials_are_short_rings_without_the_user_s_threshold_and_the_rerun_has_it():
    made = plan(document(thresholds={"busBandwidthGBps": "value >= 360"}), nodes(6), expect=PAID)
    found = build_report(carried_out(made, {"n4": 0.5}))
    pairs, rerun = made.checks[1], next(check for check in made.checks[1:] if check.stage.purpose == "rerun")
    assert (pairs.thresholds, pairs.workload.env["NCCL_ALGO"], pairs.timeout) == ({}, "Ring", 600)
    assert " ".join(pairs.workload.mpirun + pairs.workload.command).endswith(
        "-x NCCL_ALGO /usr/local/bin/all_reduce_perf_mpi -b 8 -e 2G -f 2 -n 5 -N 1"
    )
    assert (rerun.thresholds, rerun.workload, rerun.job_size) == (made.checks[0].thresholds, made.checks[0].workload, 5)
    assert (found["failedNodes"], found["categories"][0]["isolationRounds"]) == (["n4"], 3)
    assert [each["value"] for each in found["categories"][0]["measurements"] if each.get("rerun")] == [370, 185]


@pytest.mark.parametrize(("count", "faults"), [(2, []), (6, [("cluster", "scale")])])
def test_a_threshold_that_no_node_can_meet_blames_none(count, faults):
    found = report(document(thresholds={"busBandwidthGBps": "value >= 900"}), nodes(count))
    assert (found["result"], found["failedNodes"], len(named(found, "suspect"))) == ("FAILED", [], count)
    assert [(fault["kind"], fault["name"]) for fault in found["fabricFaults"]] == faults


@pytest.mark.parametrize("count", [3, 4, 9])
def test_over_tcp_no_limit_applies_and_pairs_still_find_a_slow_node(count):
    healthy = report(document(), nodes(count), {"n1": 0.7}, busbw=0.55, network="Socket")
    assert (healthy["result"], healthy["categories"][0]["isolationRounds"]) == ("INCOMPLETE", 0)
    assert "NCCL is not seen to use RDMA" in " ".join(render_report(healthy).replace("│", "").split())
    slow = report(document(), nodes(count), {"n1": 0.1}, busbw=0.55, network="Socket")
    assert (slow["result"], slow["failedNodes"], len(named(slow, "passed"))) == ("FAILED", ["n1"], count - 1)


def test_each_node_is_measured_in_pairs_once_in_a_run():
    both = document(category(), category("nccl-all-gather"))
    healthy = report(both, nodes(1024), params={"expect": PAID})
    assert [(len(each.get("trials", [])), each["isolationRounds"]) for each in healthy["categories"]] == [
        (3 * 512, 0),
        (0, 0),
    ]
    assert healthy["result"] == "PASSED"
    slow = report(document(), nodes(1024), {"n7": 0.5}, {"expect": PAID})
    assert (slow["categories"][0]["measurements"][0]["passed"], slow["failedNodes"]) == (True, ["n7"])


def test_a_weak_node_is_found_under_a_threshold_that_the_whole_meets():
    definition = document(thresholds={"busBandwidthGBps": "value >= 100"})
    assert report(definition, nodes(6), {"all": 0.5}, {"expect": PAID})["result"] == "PASSED"
    assert report(definition, nodes(6), {"n2": 0.9}, {"expect": PAID})["failedNodes"] == ["n2"]


@pytest.mark.parametrize(
    ("suite", "rounds", "share"), [("smoke", 3, 0.66), ("acceptance", 5, 0.47), ("burn_in", 12, 0.24)]
)
def test_each_suite_measures_every_node_and_says_what_that_could_show(suite, rounds, share):
    found = report(None, nodes(6), params={"suite": suite})
    measured = [each for each in found["categories"] if "fabric" in each]
    assert [(each["variant"], each["trials"][-1]["round"]) for each in measured] == [("nccl-all-reduce", rounds)]
    assert found["fabric"]["detectable"] == {"slowdown": 0.05, "failureShare": share}
    assert f"slower by 5% or more, or fails {share:.0%} of" in " ".join(render_report(found).replace("│", "").split())


def test_where_nodes_were_not_compared_the_report_says_so():
    found = report(document(), nodes(6), params={"isolate": False})
    assert (found["fabric"]["groups"], "Nodes were not compared in pairs" in render_report(found)) == ([], True)


def test_a_pair_that_fails_once_is_listed_and_fails_nothing():
    first = once(CRASH)

    def pairs_only(check, names):
        return first(check, names) if len(names) == 2 else 1

    found = report(document(), nodes(6), {"all": pairs_only})
    assert (found["result"], [each["chance"] for each in found["categories"][0]["unrepeatedFailures"]]) == (
        "PASSED",
        [True],
    )


def test_labels_that_the_measurements_contradict_are_noted_and_later_checks_leave_the_group_out():
    def switches(_check, names):
        return 0.3 if len({name in ("n0", "n4", "n8") for name in names}) > 1 else 1

    found = report(document(category(), category("nccl-all-gather")), in_racks(12, 4), {"all": switches})
    assert [(fault["kind"], fault["nodes"]) for fault in found["fabricFaults"]] == [("group", ["n0", "n4", "n8"])]
    assert sum("measured in different groups" in note for note in found["notes"]) == 3
    assert (found["categories"][1]["nodesPerJob"], len(named(found, "passed"))) == (9, 9)


def test_stated_oversubscription_explains_slower_jobs_between_racks():
    slow = {f"rack-{index}": 0.55 for index in range(3)}
    assert report(document(), in_racks(12, 4), slow, {"expect": PAID})["result"] == "FAILED"
    assert report(document(), in_racks(12, 4), slow, {"expect": PAID | {"oversubscription": 2}})["result"] == "PASSED"


def test_a_failure_that_does_not_recur_fails_the_run_and_blames_nobody():
    found = report(document(), nodes(6), {"all": once(CRASH)})
    assert (found["result"], len(named(found, "passed")), found["categories"][0]["status"]) == ("FAILED", 6, "Failed")
    assert "did not recur: It broke." in found["failureReason"]
    assert found["categories"][0]["unrepeatedFailures"][0]["reason"] == "WorkloadFailed"


def test_a_failed_pilot_counts_too():
    for isolate in (True, False):
        found = report(document(), nodes(4), {"n0": once(CRASH)}, {"time_budget": "10m", "isolate": isolate})
        assert (found["result"], found["failedNodes"]) == ("FAILED", [])


def test_a_test_that_does_not_start_names_the_node_that_stops_it_or_proves_nothing():
    one = report(document(), nodes(6), {"n2": NOT_STARTED})
    assert [(each["name"], each["reason"]) for each in one["failedNodeDetails"]] == [("n2", "WorkloadFailed")]
    every = report(document(), nodes(6), {"all": NOT_STARTED})
    assert (every["result"], len(named(every, "untested")), every["fabricFaults"]) == ("INCOMPLETE", 6, [])
    assert "never printed its header" in every["failureReason"]


def test_a_search_that_is_cut_short_passes_nobody():
    found = report(document(testScale="diagnose"), nodes(6), {"n2": 0.1}, most_rounds=2)
    assert (named(found, "passed"), found["failedNodes"], found["categories"][0]["status"]) == ([], [], "Failed")


def test_a_node_that_fails_alone_is_confirmed_in_the_check_s_own_shape():
    inside = document(category("nccl-loopback-nvswitch"), category())
    found = report(inside, nodes(4), {"n1": CRASH, "n2": once(CRASH)}, {"expect": PAID})
    assert (found["failedNodes"], named(found, "passed")) == (["n1"], ["n0", "n2", "n3"])
    assert (found["categories"][1]["status"], found["categories"][1]["nodesPerJob"]) == ("Succeeded", 3)


@pytest.mark.parametrize(("count", "result", "passes"), [(8, "FAILED", 1), (100, "PASSED", 3)])
def test_single_nodes_that_fail_once_are_excused_only_in_a_large_fleet_and_after_more_passes(count, result, passes):
    found = report(document(category("nccl-loopback-nvswitch")), nodes(count), {f"n{n}": once(CRASH) for n in range(3)})
    trials = [trial for trial in found["categories"][0]["trials"] if trial["nodes"] == ["n0"]]
    assert (found["result"], found["failedNodes"], len(trials)) == (result, [], passes)


def test_the_partner_of_a_failed_node_is_untested_when_no_other_is_left():
    found = report(document(category("nccl-loopback-nvswitch"), category()), nodes(2), {"n1": CRASH})
    assert (found["failedNodes"], named(found, "untested")) == (["n1"], ["n0"])


def test_peers_name_a_slow_group_where_no_figure_is_known():
    unlisted = nodes(8, labels={"nvidia.com/gpu.product": "NVIDIA-H800"})
    found = report(document(nodesPerJob=2), unlisted, {"n5": 0.8})
    slow = next(each for each in found["categories"][0]["measurements"] if "n5" in each["nodes"])
    assert (slow["limit"], slow["passed"]) == (None, False)
    assert slow["comparisons"] == [{"origin": "peers", "floor": 314.5, "passed": False}]
    assert found["failedNodes"] == ["n5"]
    assert report(document(nodesPerJob=2), unlisted, {"n5": 0.8}, {"tolerance": "0.3"})["failedNodes"] == []


def test_racks_that_share_no_network_get_no_sound_node_blamed():
    def apart(_check, names):
        return CRASH if len({int(name[1:]) // 2 for name in names}) > 1 else 1

    found = report(document(testScale="intra-rack"), in_racks(6, 2), {"n0": CRASH, "all": apart})
    assert (found["failedNodes"], named(found, "untested"), found["fabricFaults"]) == (["n0"], ["n1"], [])


def test_an_unhealthy_node_is_left_out_of_the_checks_to_come():
    found = report(document(), nodes(6), params={"expect": PAID}, health=[HealthFinding("n3", 0, "n3 is ill.", True)])
    assert (found["failedNodes"], len(named(found, "passed"))) == (["n3"], 5)


def test_multi_node_nvlink_is_turned_off_to_tell_it_from_the_network():
    def labels(index):
        return {"nvidia.com/gpu.product": "NVIDIA-GB200", "nvidia.com/gpu.clique": f"clique-{index // 4}"}

    def nvlink(check, _nodes):
        return 0.3 if check.workload.env["NCCL_MNNVL_ENABLE"] == "1" else 1

    trays = [node(f"n{index}", 4, labels=labels(index)) for index in range(8)]
    found = report(document(testScale="intra-rack"), trays, {"n1": nvlink}, busbw=700.0)
    assert found["failedNodes"] == ["n1"]
    assert found["failedNodeDetails"][0]["message"].endswith("it passes, so look at its NVLink.")


def test_training_is_tried_briefly_on_the_fewest_nodes_that_hold_the_model():
    made = plan(document(category("nemotron5-56b", maxSteps=400)), nodes(24))
    assert build_report(carried_out(made, {"n9": CRASH}))["failedNodes"] == ["n9"]
    assert (made.checks[1].job_size, made.checks[1].training.steps) == (4, 50)
    assert "--train-iters 50 " in " ".join(made.checks[1].workload.command)


def test_a_user_s_workload_is_run_again_only_under_diagnose():
    assert named(report(workload_run(), nodes(6), {"n1": CRASH}), "suspect") == ["n0", "n1"]
    text = (ROOT / "examples/workflow.yml").read_text()
    diagnosed = text.replace("    topology:\n", "    diagnose:\n      minGroupSize: 2\n")
    found = report(diagnosed, in_racks(6, 3), {"n1": CRASH})
    assert (found["failedNodes"], found["categories"][0]["diagnose"]["confirmedFaulty"]) == (["n1"], ["n1"])


def test_isolation_can_be_turned_off_unless_the_document_asks_for_it():
    found = report(document(), nodes(6), {"n1": CRASH}, {"isolate": "false"})
    assert (len(named(found, "suspect")), "trials" in found["categories"][0]) == (6, False)
    with pytest.raises(ReadinessError, match="need certify_isolate"):
        plan(document(testScale="diagnose"), nodes(2), isolate=False)


@settings(max_examples=60)
@given(st.integers(1, 12), st.integers(1, 5), st.sampled_from([None, 1, 2, 3]), st.randoms())
def test_whatever_happens_a_run_ends_with_a_verdict_for_each_node_and_no_unproven_pass(count, rack, size, dice):
    outcomes = dice.choice(
        [(1, CRASH), (1, 1, 1, 1, 0.3), (1, 1, NOT_STARTED), (1, 1, Judgement("unproven", "Disrupted"))]
    )
    options = {"nodesPerJob": size} if size else {}
    made = plan(document(category(**options), category("nccl-alltoall")), in_racks(count, rack), expect=PAID)
    outcome = carried_out(made, {"all": lambda _check, _nodes: dice.choice(outcomes)})
    found = build_report(outcome)
    assert [each["name"] for each in found["nodes"]] == sorted(made.nodes)
    for index in range(2):
        shaped = [index, *(i for i, check in made.stages(index).items() if check.stage.own_shape)]
        passes = [each for each in outcome.results if each.key.check in shaped and each.judgement.status == "passed"]
        assert set(named(found, "passed")) <= {name for each in passes for name in each.nodes(made)}
    if any(each.judgement == CRASH and each.key.check < 2 for each in outcome.results):
        assert found["result"] == "FAILED"
