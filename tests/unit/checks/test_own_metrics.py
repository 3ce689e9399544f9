"""A user's own check, with `output: metrics`."""

import json

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.reports.comparison import compare
from support import DATA, ROOT
from support.own_entries import planned, report_of, verdicts
from support.results import judge

EXAMPLE = (ROOT / "examples/catalog/checks/site/hashing.yml").read_text()
TIME = {"pattern": r"took (\S+) s", "better": "lower"}
THIRD_FAILS = ["passed", "passed", "failed", "passed"]


def entry(metric=None, **fields):
    given = {"formatVersion": 1, "description": "Mine", "output": "metrics", "command": ["bench"]}
    return yaml.safe_dump(
        given | {"defaults": {"image": "mine:1"}, "metrics": {"x": metric} if metric else {}} | fields
    )


def read(metric, log):
    return judge(planned(entry(metric), 1), Ending("exited", exit_code=0), log)


@pytest.mark.parametrize("count", [4, 16])
def test_a_short_entry_names_the_node_that_is_a_fifth_behind(count):
    def hashed(names):
        speed = 1.5e9 * (0.8 if names == ["n2"] else 1) * (1 + int(names[0][1:]) % 3 / 100)
        return f"+DT:sha256:5:16384\n+R:457763:sha256:5.000000\n+H:16384\n+F:6:sha256:{speed:.2f}\n"

    report = report_of(planned(EXAMPLE, count), hashed)
    assert len(EXAMPLE.splitlines()) < 25
    assert {node["name"]: node["verdict"] for node in report["nodes"] if node["verdict"] != "passed"} == {
        "n2": "failed"
    }
    assert "bytesHashed is 1.224e+09 B/s, where like jobs reach" in report["failureReason"]


def test_a_time_is_held_against_peers_and_an_earlier_run_from_above():
    report = report_of(planned(entry(TIME)), lambda names: f"took {12 if names == ['n2'] else 10} s")
    assert (verdicts(report), "where like jobs reach 11.76 or less" in report["failureReason"]) == (THIRD_FAILS, True)
    earlier, slower = (report_of(planned(entry(TIME)), lambda _, s=s: f"took {s} s") for s in (10, 13))
    assert (earlier["result"], slower["result"]) == ("PASSED", "PASSED")
    assert [compare(*pair, 0.15)["regressed"] for pair in ((earlier, slower), (slower, earlier))] == [True, False]
    for seconds, result in ((13, "FAILED"), (5, "PASSED")):
        again = report_of(planned(entry(TIME), baseline=json.dumps(earlier)), lambda _, s=seconds: f"took {s} s")
        assert (again["result"], "failed" in verdicts(again)) == (result, False)


def test_with_no_metrics_the_exit_code_decides():
    assert verdicts(report_of(planned(entry()), lambda names: ("", int(names == ["n2"])))) == THIRD_FAILS
    assert set(verdicts(report_of(planned(entry()), lambda _: ("", 1)))) == {"suspect"}


@pytest.mark.parametrize(
    ("metric", "log", "value"),
    [
        ({"pattern": r"speed (\S+)"}, "speed 5\n\x1b[32mspeed 3\x1b[0m\nspeed 4", 3),
        ({"pattern": r"speed (\S+)", "take": "mean"}, "speed 5 speed 2e0", 3.5),
        ({"pattern": r"errors (\d+)", "rule": "value == 0"}, "errors 0\nerrors 2\nerrors 0", 2),
        ({"path": "$.a[-1]['99.9']"}, '[INFO] {x}\n{"a": [1, {"99.9": 7}]}\ndone', 7),
        ({"path": "gpus[*].t", "better": "lower"}, json.dumps({"gpus": [{"t": 1}, {"t": "9"}]}, indent=0), 9),
        ({"path": "[*].t"}, json.dumps([{"t": 4}, {"t": 6}], indent=2), 4),
        ({"path": "t", "take": "last"}, '{"t": 1}\n{"other": 5}\n{"t": 2}', 2),
    ],
)
def test_numbers_are_found(metric, log, value):
    assert [each.value for each in read(metric, log).measurements] == [value]


@pytest.mark.parametrize(
    ("metric", "log", "words"),
    [
        (TIME, "starting", "no line matches"),
        (TIME, "took 5 s\ntook nan s", "was 'nan'"),
        (TIME, "took 1,234 s", "was '1,234'"),
        ({"path": "t"}, '{"t": true}', "was 'true'"),
        ({"path": "t"}, '{"t": 1}\n{"t": 2', "cut off"),
        ({"path": "t"}, '{\nwarning\n"t": 1\n}', "mixed with other lines"),
        ({"path": "gpus[*].t"}, '{"gpus": [{"t": 1}, {"error": "lost"}]}', "was 'null'"),
    ],
)
def test_what_cannot_be_read_never_passes(metric, log, words):
    judgement = read(metric, log)
    assert (judgement.status, words in judgement.message) == ("unproven", True)


def test_a_log_profile_reads_the_output_and_takes_thresholds():
    log = (DATA / "probes/h200-tiny_gpt.log").read_text()
    for limit, status in (("value < 1000", "passed"), ("value < 0.0001", "failed")):
        plan = planned(entry(trainingProfile="tiny-gpt"), 1, thresholds={"avgStepTimeSec": limit})
        assert judge(plan, Ending("exited", exit_code=0), log).status == status
    with pytest.raises(ReadinessError, match="avgStepTimeSec is not measured by site/own"):
        planned(entry(), thresholds={"avgStepTimeSec": "value < 1"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (entry({"pattern": r"\d+"}), "metrics.x.pattern: needs exactly one group"),
        (entry({"pattern": "(a"}), "not an RE2 pattern"),
        (entry({"path": "a..b"}), "is not a path"),
        (entry({"unit": "s"}), "needs either pattern or path"),
        (entry(TIME | {"better": "less"}), "should be 'higher' or 'lower'"),
        (entry(TIME | {"rule": "x < 5"}), "metrics.x.rule"),
        (entry(mpirun=["mpirun"]), "mpirun has no effect"),
        (entry(bandwidthProfile="tiny-gpt"), "has no pattern bandwidthResult"),
    ],
)
def test_a_mistake_in_the_entry_is_named(text, words):
    with pytest.raises(ReadinessError, match=words):
        planned(text)
