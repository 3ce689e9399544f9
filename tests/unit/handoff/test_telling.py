"""What the reports, the Nodes and `inspect` say after a handoff."""

import re

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.courses import CRASH
from support.gate import DAY

SUITE = "readiness.gpu/certified-suite"


def inspected(gate, **params):
    return gate.call_module("cluster_info", {"namespace": None, "show": True} | params, {})


def in_words(text):
    return " ".join(text.replace("│", " ").split())


def test_a_partial_handoff_says_who_is_held_why_and_where_its_report_is(gate):
    gate.faults = {"n3": CRASH}
    assert gate.hand_over(min_nodes=5)["released"]
    text = (gate.output / "report.txt").read_text()
    assert set(re.findall(r"Result: +(PASSED[A-Z ]*[A-Z]|PASSED)", text)) == {"PASSED IN PART"}
    assert "n3: communication/nccl-all-reduce: n3 failed" in in_words(text.partition("Platform")[0])
    (held,) = gate.report["heldNodes"]
    assert held["report"] in text.split()
    assert held["report"] in (gate.output / "report.html").read_text()
    assert [gate.output / held["report"]] == list(gate.output.glob(f"earlier/*-{held['runId']}/report.txt"))
    assert "Failed Nodes: n3" in (gate.output / held["report"]).read_text()


def test_a_released_node_names_its_suite_for_as_long_as_that_release_holds(gate):
    def suites():
        return {node["metadata"]["annotations"].get(SUITE) for node in gate.nodes.values()}

    gate.call(suite="smoke")
    assert (gate.hand_over(run="certification")["released"], suites()) == (True, {"smoke"})
    assert "suite smoke" in in_words(inspected(gate)["_text"])
    assert (gate.hand_over()["released"], suites()) == (True, {None})


def test_inspect_shows_what_is_released_quarantined_expiring_and_expired(gate):
    def lists(**params):
        info = inspected(gate, **params)
        return [len(info[f"{state}_nodes"]) for state in ("released", "expiring", "expired", "quarantined")]

    gate.faults = {"n3": CRASH}
    until = gate.hand_over(min_nodes=5)["certified_until"]
    words = in_words(inspected(gate)["_text"])
    assert all(each in words for each in ("5 released, 1 quarantined", f"n5: until {until}", "n3 failed"))
    assert (lists(), lists(expiring_within="31d")) == ([5, 0, 0, 1], [5, 5, 0, 1])
    gate.now += 25 * DAY
    assert lists() == [5, 5, 0, 1]
    gate.now += 6 * DAY
    assert (lists(), "0 released, 1 quarantined, 5 expired" in in_words(inspected(gate)["_text"])) == (
        [0, 0, 5, 1],
        True,
    )
    with pytest.raises(ReadinessError, match="expiring_within"):
        lists(expiring_within="soon")


def test_inspect_does_not_call_a_node_released_that_has_failed_since(gate):
    gate.hand_over()
    gate.faults = {"n3": CRASH}
    gate.certify()
    info = inspected(gate)
    assert ([node["standing"] for node in info["nodes"]].count("released"), info["nodes"][3]["standing"]) == (
        5,
        "doubted",
    )
