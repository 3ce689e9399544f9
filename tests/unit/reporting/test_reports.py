import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.reports.text import render_report
from ansible_collections.readiness.gpu.plugins.module_utils.units import format_duration, format_size
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome
from support.builders import category, document, in_racks, node, nodes, plan
from support.results import result

LIMIT = "value >= 300"


def report(made, results, ended=500.0):
    return build_report(Outcome(made, results, "abc123", 90.0, ended, None))


def test_a_category_shows_its_slowest_group():
    made = plan(document(nodesPerJob=2, enableMNNVL=False), [*nodes(4), node("off", unschedulable=True)])
    found = report(made, [result(0, busbw=487.87, limit=LIMIT), result(1, "failed", busbw=120.0, limit=LIMIT)])
    assert (found["totalNodes"], found["excludedNodes"], found["failedNodes"]) == (4, ["off"], [])
    (check,) = found["categories"]
    assert (check["status"], check["runtime"], check["runtimeSeconds"]) == ("Failed", "5m 54s", 354)
    assert (check["jobs"], check["nodesPerJob"], check["mnnvl"], check["transport"]) == (2, 2, "Disabled", ["IB"])
    assert check["bandwidth"] == [{"size": "16 GB", "algBW": "60.00 GB/s", "busBW": "120.00 GB/s", "samples": 10}]
    assert [(row["groupName"], row["busBW"], row["belowMin"]) for row in check["groupBandwidth"]] == [
        ("group-0 (n0, n1)", "487.87 GB/s", False),
        ("group-1 (n2, n3)", "120.00 GB/s", True),
    ]
    assert check["measurements"][1] == {
        "metric": "busBandwidthGBps",
        "value": 120.0,
        "unit": "GB/s",
        "nodes": ["n2", "n3"],
        "limit": LIMIT,
        "limitOrigin": "threshold",
        "passed": False,
        "better": "higher",
        "sizeBytes": (1 << 34) - 512,
        "repeat": 1,
    }
    assert "busBandwidthGBps 120 GB/s FAILS value >= 300" in render_report(found)


def test_the_report_says_when_speed_was_not_judged():
    found = report(plan(document(), nodes(2)), [result(busbw=1.0)])
    assert (found["result"], found["categories"][0]["measurements"][0]["limitOrigin"]) == ("INCOMPLETE", "none")
    assert "speed was not judged" in render_report(found)


def test_an_unfinished_run():
    made = plan(document(category(), category(nodesPerJob=1), category()), nodes(2))
    found = report(made, [result(), result(check=1)], ended=None)
    assert [check["status"] for check in found["categories"]] == ["Succeeded", "Running", "Pending"]
    assert found["result"] == "RUNNING"


@pytest.mark.parametrize("simulated", [True, False])
def test_one_simulated_node_stamps_the_report(simulated):
    objects = [node("a"), node("b", labels={"readiness.gpu/simulated": str(simulated).lower()})]
    found = report(plan(document(), objects), [result()])
    assert (found["simulated"], "SIMULATED" in render_report(found)) == (simulated, simulated)


def test_the_text_stays_short_boxed_and_harmless():
    hostile = "\x1b]0;title\x07 \x1b[2J {{ 7*7 }}\r" + "x" * 300
    made = plan(document(nodesPerJob=1), nodes(1000))
    failures = [result(group, "failed", message=f"{hostile} {group}", log=hostile) for group in range(1, 1000)]
    text = render_report(report(made, [result(), *failures]))
    assert all(line.isprintable() for line in text.split("\n"))
    assert {len(line) for line in text.split("\n") if line[:1] in ("│", "║", "┌", "╔")} == {66}
    assert "{{ 7*7 }}" in text
    assert text.count("\n") < 250


def test_units():
    assert [format_duration(seconds) for seconds in (45, 354, 5460)] == ["45s", "5m 54s", "1h 31m"]
    assert [format_size(size) for size in (8, 1008, 1024, 8 << 20, (1 << 30) - 256)] == [
        *("8 B", "1008 B", "1 KB", "8 MB", "1 GB")
    ]


def test_a_node_s_entry_says_which_machine_it_was():
    known = in_racks(2, 1)
    known[0]["metadata"]["uid"], known[0]["status"]["nodeInfo"] = "u-0", {"systemUUID": "s-0", "machineID": ""}
    first, second = build_report(Outcome(plan(document(), known), [], "id", 0, None, None))["nodes"]
    gpus = {"gpuProduct": "NVIDIA-H100-80GB-HBM3", "gpuCount": "8"}
    assert (first["rack"], first["identity"]) == ("rack-0", {"uid": "u-0", "systemUUID": "s-0"} | gpus)
    assert (second["rack"], second["identity"]) == ("rack-1", gpus)
