"""Several commands in a row: what each may release, what its certificate covers, and what a kill leaves."""

import itertools
import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import category, document
from support.courses import CRASH
from support.gate import CHECKS, DAY, Gate

ALL = [f"n{number}" for number in range(6)]
OTHERS = [name for name in ALL if name != "n3"]


def held(gate):
    return {each["name"]: each["message"] for each in json.loads((gate.output / "handoff.json").read_text())["held"]}


def covered(gate):
    return {node["name"]: node for node in gate.certificate()["nodes"]}


def test_an_old_pass_does_not_lift_a_later_quarantine(gate):
    gate.certify(name="old")
    gate.faults = {"n3": CRASH}
    gate.hand_over()
    assert not gate.hand_over(run="old")["released"]
    assert "put in quarantine after this run began" in held(gate)["n3"]
    assert (gate.hand_over(run="old", min_nodes=5)["released_nodes"], gate.quarantined()) == (OTHERS, ["n3"])
    assert gate.call(state="reported", name="gate")["failed_nodes"] == ["n3"], "the later run's journal stays"


@pytest.mark.parametrize("then", ["nothing", "purged", "replaced by a cancelled run"])
def test_an_old_pass_does_not_release_a_node_that_failed_since(gate, then):
    gate.certify(name="old")
    gate.faults = {"n3": CRASH}
    gate.certify(name="later")
    if then == "purged":
        gate.call(state="absent", name="later")
    elif then != "nothing":
        with gate.killed_after(8):
            gate.certify(name="later")
        assert gate.call(state="cancelled", name="later")["failed_nodes"] == []
    assert gate.hand_over(run="old", min_nodes=5)["released_nodes"] == OTHERS
    assert "since been in doubt in run later" in held(gate)["n3"]


def test_an_old_failure_does_not_quarantine_a_node_that_passed_since(gate):
    gate.faults = {"n3": CRASH}
    gate.certify(name="old", namespace="elsewhere")
    kept = dict(gate.objects)
    gate.faults = {}
    gate.hand_over()
    gate.objects = kept | gate.objects  # as for credentials that could not remove that journal
    gate.handoff(params={"namespace": "elsewhere"}, run="old")
    assert (gate.released(), gate.quarantined()) == (ALL, [])


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        (document(category("inventory")), "Its GPUs did no work"),
        (document(category("inventory"), category("nccl-loopback-nvswitch")), "Its network met no limit"),
        (document(category("inventory"), category(nodesPerJob=1)), "Its network met no limit"),
        (document(category("inventory"), category(gpusPerNode=4)), "Only 4 of its 8 GPUs were under load"),
        (document(category("inventory"), category("dcgm-level2", gpusPerNode=1)), "Only 1 of its 8 GPUs were under"),
        (document(category()), "It has no inventory"),
    ],
)
def test_what_is_not_proven_holds_the_node_and_is_named(gate, checks, words):
    assert gate.certify(checks)["result"] == "PASSED"
    assert words in gate.hand_over(run="gate", min_nodes=1)["refusal"]
    assert (gate.released(), (gate.output / "certificate.json").exists()) == ([], False)


def test_the_last_node_of_two_is_held_but_a_cluster_of_one_is_released(tmp_path):
    checks = document(category("nccl-loopback-nvswitch"), category())
    with Gate(tmp_path, count=2).installed() as pair:
        pair.nodes["n0"]["status"]["conditions"][0]["status"] = "False"
        pair.handoff(checks, min_nodes=1)
        assert (pair.released(), "says nothing of its network" in held(pair)["n1"]) == ([], True)
    with Gate(tmp_path, count=1).installed() as alone:
        assert alone.handoff(checks)["released_nodes"] == ["n0"]


@pytest.mark.parametrize("folder", ["out", "another"])
def test_one_certificate_covers_the_cluster_after_a_repair(gate, key_pair, tmp_path, folder):
    gate.faults = {"n3": 0.5}
    first = gate.hand_over(min_nodes=5)
    assert list(covered(gate)) == OTHERS
    gate.faults, gate.output, gate.now = {}, tmp_path / folder, gate.now + DAY
    second, nodes = gate.hand_over(), covered(gate)
    assert [nodes[name]["runId"] for name in ALL] == [(second if name == "n3" else first)["run_id"] for name in ALL]
    assert (nodes["n0"]["expiresAt"], nodes["n3"]["expiresAt"]) == (first["certified_until"], second["certified_until"])
    assert nodes["n0"]["certifiedAt"] < nodes["n3"]["certifiedAt"]
    assert gate.verify(key_pair[1])["expires_at"] == first["certified_until"]


def test_a_mark_that_the_key_did_not_sign_is_not_signed_for(gate, tmp_path):
    gate.faults = {"n3": 0.5}
    gate.hand_over(min_nodes=5)
    theirs, forged = (gate.nodes[name] for name in ("n0", "n3"))
    forged["spec"] = {}
    forged["metadata"] |= {part: dict(theirs["metadata"][part]) for part in ("labels", "annotations")}
    gate.output = tmp_path / "another"
    gate.hand_over(min_nodes=5)
    assert gate.quarantined() == ["n3"]


def test_the_approval_path_signs_for_what_it_releases(gate, key_pair):
    gate.faults = {"n3": 0.5}
    assert gate.certify()["result"] == "FAILED"
    assert gate.hand_over(run="gate", min_nodes=5)["released_nodes"] == list(covered(gate)) == OTHERS
    assert gate.verify(key_pair[1])["valid"]


def test_a_released_node_that_failed_since_loses_its_mark_at_the_next_release(gate):
    gate.faults = {"n3": 0.5}
    gate.hand_over(min_nodes=5)
    gate.faults = {}
    waiting = gate.hand_over(release=False)
    gate.faults = {"n5": CRASH}
    gate.certify(document(category(), target={"nodeNames": ["n2", "n4", "n5"]}), name="later")
    gate.hand_over(run=waiting["run_id"], min_nodes=5)
    assert gate.released() == list(covered(gate)) == ALL[:5]


def test_an_expired_mark_counts_as_absent(gate):
    gate.faults = {"n3": 0.5}
    gate.hand_over(min_nodes=5)
    gate.faults, gate.now = {}, gate.now + 31 * DAY
    assert (gate.hand_over()["released_nodes"], gate.released()) == (ALL, ALL)


@pytest.mark.parametrize("settings", [{"min_nodes": 0}, {"run": "nope"}, {"drain": "maybe"}])
def test_a_refused_handoff_replaces_the_pass_and_keeps_it(gate, settings):
    passed = gate.certify()
    with pytest.raises(ReadinessError, match=f"handoff_{next(iter(settings))}"):
        gate.hand_over(**settings)
    assert (gate.report["result"], (gate.output / "certificate.json").exists()) == ("INCOMPLETE", False)
    (kept,) = gate.output.glob("earlier/*")
    assert json.loads((kept / "report.json").read_text())["runId"] == passed["run_id"]
    assert {"certificate.json", "evidence.tar.gz"} < {file.name for file in kept.iterdir()}


def test_a_limit_selects_the_nodes_that_a_handoff_takes(gate):
    step = {"step": "round", "hosts": ALL[:3], "limited": True}
    reply = gate.call(CHECKS, _handoff=step)
    assert ([node["name"] for node in gate.report["nodes"]], reply["releasable"]) == (ALL[:3], True)


@pytest.mark.parametrize("settings", [{}, {"min_nodes": 3}], ids=["refused", "released"])
def test_a_kill_at_any_write_leaves_the_evidence_and_ends_in_the_same_decision(tmp_path, key_pair, settings):
    for writes in itertools.count():
        with Gate(tmp_path / str(writes), key_pair[0], count=4).installed() as gate:
            gate.faults = {"n3": CRASH}
            with gate.killed_after(writes) as deaths:
                gate.hand_over(**settings)
            if deaths:
                gate.hand_over(**settings)
            expected = ALL[:3] if settings else []
            assert (gate.released(), gate.quarantined()) == (expected, ["n3"]), writes
            reports = [json.loads(file.read_text()) for file in gate.output.rglob("report.json")]
            failed = [node for report in reports for node in report["nodes"] if node["verdict"] == "failed"]
            assert any((gate.output / node["evidence"][0]).exists() for node in failed), writes
            signed = list(gate.output.rglob("certificate.json"))
            assert bool(signed) == bool(expected), writes
        if not deaths:
            break
    assert writes > 20


def test_a_run_s_id_is_no_number_for_ansible_to_read_back_from_awx(gate, monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda length: "0123456701234567"[: 2 * length])
    assert gate.certify()["run_id"][0].isalpha()
