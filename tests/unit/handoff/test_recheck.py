"""Rechecks on a cluster in memory: whose turn it is, and what becomes of each node."""

import itertools

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.history.database import Database
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.units import format_time
from support.gate import CHECKS, DAY, Gate

UNTIL = "readiness.gpu/certified-until"


@pytest.fixture
def served(tmp_path, key_pair):
    """Twelve nodes that were released a day ago."""
    with Gate(tmp_path / "out", key_pair[0], count=12, rack_size=12).installed() as gate:
        gate.hand_over()
        gate.now += DAY
        yield gate


def occupy(gate, *nodes):
    for node in nodes:
        spec = {"nodeName": node, "containers": [{"resources": {"limits": {"nvidia.com/gpu": "8"}}}]}
        gate.objects["pods", "tenant", node] = {"metadata": {"name": node, "namespace": "tenant"}, "spec": spec}


def condition(gate, node):
    (found,) = [each for each in gate.nodes[node]["status"]["conditions"] if each["type"] == "GPUCertified"]
    return found["status"], found["reason"]


def test_every_idle_node_gets_its_turn_and_one_certificate_covers_all(served, key_pair):
    occupy(served, "n0", "n5", "n7")
    replies = [served.recheck(CHECKS, max_share=0.25) for _ in range(4)]
    turns = [reply["renewed_nodes"] for reply in replies]
    assert sorted(itertools.chain(*turns[:3])) == sorted(served.nodes.keys() - {"n0", "n5", "n7"})
    assert (turns[3], {reply["trouble"] for reply in replies}) == (turns[0], {""})
    assert (served.verify(key_pair[1])["valid"], len(served.certificate()["nodes"])) == (True, 12)
    assert served.nodes["n0"]["metadata"]["annotations"][UNTIL] < served.nodes["n1"]["metadata"]["annotations"][UNTIL]


def test_nodes_that_cannot_be_renewed_do_not_keep_the_others_waiting(served):
    served.faults = {"all": Judgement("unproven", "NoOutput", "It printed nothing.")}
    replies = [served.recheck(CHECKS, max_share=0.34) for _ in range(3)]
    assert sorted(node for reply in replies for node in reply["checked_nodes"]) == sorted(served.nodes)
    assert ("could not be renewed" in replies[0]["trouble"], len(served.released())) == (True, 12)


def test_the_nearest_to_expiry_goes_first_and_an_expired_mark_goes_even_from_a_busy_node(served):
    served.key = None
    for node, days in (("n9", 1), ("n8", -1), ("n4", -1)):
        served.nodes[node]["metadata"]["annotations"][UNTIL] = format_time(served.now + days * DAY)
    occupy(served, "n4")
    reply = served.recheck(CHECKS)
    assert (reply["renewed_nodes"], reply["revoked_nodes"]) == (["n8", "n9"], ["n4"])
    assert (condition(served, "n4"), condition(served, "n8")) == (("Unknown", "NotCertified"), ("True", "Passed"))
    assert "readiness.gpu/certified" not in served.nodes["n4"]["metadata"]["labels"]


def test_a_failure_is_quarantined_within_a_cap_on_the_whole_fleet(served):
    served.faults = {"n1": 0.5, "n5": 0.5}
    first = served.recheck(CHECKS, max_share=0.5, max_quarantine_share=0.1)
    assert (first["quarantined_nodes"], len(first["renewed_nodes"]), "n1" in first["trouble"]) == (["n1"], 5, True)
    assert (condition(served, "n1"), (served.output / "tickets/n1.md").exists()) == (("False", "Quarantined"), True)
    second = served.recheck(CHECKS, max_share=0.5, max_quarantine_share=0.1)
    assert (served.quarantined(), second["revoked_nodes"]) == (["n1"], ["n5"])
    assert "recheck_max_quarantine_share allows 1" in second["trouble"]


def test_giving_way_blames_no_node_and_keeps_its_turn(served):
    served.faults = {"n0": Judgement("unproven", "Disrupted", "Its pod was preempted.")}
    reply = served.recheck(CHECKS)
    assert (reply["yielded_nodes"], reply["trouble"], len(served.released())) == (["n0", "n1"], "", 12)
    served.faults = {}
    assert served.recheck(CHECKS)["renewed_nodes"] == ["n0", "n1"]


def test_no_node_is_due_before_its_least_age(served):
    assert served.recheck(CHECKS, min_age="2d")["checked_nodes"] == []
    assert len(served.recheck(CHECKS, min_age="12h")["checked_nodes"]) == 2


def test_it_releases_no_node_for_the_first_time(gate):
    reply = gate.recheck(CHECKS)
    assert (reply["changed"], gate.released(), "first handoff" in " ".join(reply["lines"])) == (False, [], True)


@pytest.mark.parametrize("writes", [4, 16, 28, 40])
def test_a_killed_recheck_is_finished_by_the_next_and_enters_the_history_once(served, tmp_path, writes):
    served.faults, params = {"n1": 0.5}, {"history_dir": str(tmp_path / "history")}
    with served.killed_after(writes) as deaths:
        served.recheck(CHECKS, params, max_share=0.5)
    reply = served.recheck(CHECKS, params, max_share=0.5)
    with Database(tmp_path / "history", False).reading() as db:
        kept = db.execute("SELECT run_id, node FROM runs JOIN verdicts ON id = run AND verdict = 'failed'").fetchall()
    assert (len(deaths), served.quarantined(), kept) == (1, ["n1"], [(reply["run_id"], "n1")])


def test_a_repeat_offender_is_not_released_and_report_says_the_same_later(gate, tmp_path):
    params = {"history_dir": str(tmp_path / "history")}
    gate.faults = {"n2": 0.5}
    for _ in range(2):
        gate.certify(**params)
    gate.faults = {}
    reply = gate.handoff(CHECKS, params, min_nodes=1, release=False)
    assert (reply["held_nodes"], "n2 has failed in 2 earlier runs" in reply["reason"]) == (["n2"], True)
    assert gate.call(state="reported", name="gate")["changed"] is False, "it needs no history"
    assert "n2" in gate.handoff(CHECKS, params | {"repeat_offender_load": "1s"})["released_nodes"]


def test_settings_that_cannot_be_honoured_are_refused(served, tmp_path):
    eager = {"metadata": {"name": "eager"}, "value": 0, "preemptionPolicy": "Never"}
    served.objects["priorityclasses", None, "eager"] = eager
    (tmp_path / "file").touch()
    for params, settings, words in (
        ({}, {"max_share": 0}, "recheck_max_share"),
        ({}, {"min_age": "weekly"}, "recheck_min_age"),
        ({"priority_class": "eager"}, {}, "eager needs a value below 0"),
        ({"repeat_offender_load": "2h"}, {}, "no effect without certify_history_dir"),
        ({"history_dir": str(tmp_path / "file")}, {}, "certify_history_dir: cannot use"),
    ):
        with pytest.raises(ReadinessError, match=words):
            served.recheck(CHECKS, params, **settings)
