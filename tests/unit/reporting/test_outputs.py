"""junit.xml, metrics.prom, report.html and the bundle, each read back by a parser that is not ours."""

import json
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.readiness.gpu.plugins.filter.compare_reports import compare_reports
from ansible_collections.readiness.gpu.plugins.filter.goodput import goodput
from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_reports
from ansible_collections.readiness.gpu.plugins.module_utils.reports.reading import worst_of
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from junitparser import Error, Failure, JUnitXml
from prometheus_client.parser import text_string_to_metric_families
from support import DATA
from support.builders import category, document
from support.outputs import hostile_run, machines, whole_run, written

SPELT_OUT = '<script>alert(1)</script><img src=x onerror="alert(2)"> {{ 7*191 }} \\x1b[31mred\\x00 "a\\b" ]]> &amp; '


def cases(folder):
    return {case.name: case for suite in JUnitXml.fromfile(str(folder / "junit.xml")) for case in suite}


def samples(folder, name, **labels):
    families = text_string_to_metric_families((folder / "metrics.prom").read_text())
    found = [sample for family in families for sample in family.samples]
    assert len({(sample.name, *sorted(sample.labels.items())) for sample in found}) == len(found)
    return [sample for sample in found if sample.name == name and labels.items() <= sample.labels.items()]


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed((folder / "report.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def one_slow(tmp_path_factory):
    return written(whole_run(machines(16), {"n5": 0.5}), tmp_path_factory.mktemp("slow"))


def test_junit_fails_the_result_the_check_and_the_node(one_slow):
    found = cases(one_slow)
    failed = {name: type(case.result[0]) for name, case in found.items() if not case.is_passed}
    assert failed == dict.fromkeys(["result", "communication/nccl-all-reduce", "n5"], Failure)
    assert "n5 failed 4 jobs" in found["n5"].result[0].message
    whole = JUnitXml.fromfile(str(one_slow / "junit.xml"))
    assert (whole.tests, whole.failures, whole.errors) == (19, 3, 0)


@pytest.mark.parametrize("ended", [None, 500.0])
def test_what_was_not_shown_is_never_green(tmp_path, ended):
    outcome = replace(whole_run(machines(2)), results=[], ended=ended, stopped="The run was cancelled.")
    assert {type(case.result[0]) for case in cases(written(outcome, tmp_path)).values()} == {Error}
    assert [each.value for each in samples(tmp_path, "nvcre_certification_status", status="succeeded")] == [0]
    assert (tmp_path / "evidence.tar.gz").exists() == bool(ended)


def test_metrics_hold_the_figures_and_the_verdicts(one_slow):
    def value(name, **labels):
        (sample,) = samples(one_slow, name, **labels)
        return sample.value

    assert value("nvcre_certification_status", status="failed", simulated="false") == 1
    assert value("nvcre_nccl_busbw_gbs", nccl_test="all_reduce", message_size_bytes=str(1 << 34)) == 185
    assert value("nvcre_topology_failed_nodes", domain="rack-0", node="n5") == 1
    assert value("nvcre_topology_validated_nodes", domain="rack-0") == 7
    assert value("readiness_gpu_nodes", verdict="passed") == 15
    assert 185 < value("readiness_gpu_measurement_floor", workflow="communication/nccl-all-reduce") < 370


def test_the_page_says_what_to_do_before_why(one_slow):
    text = Page(one_slow).text
    places = [
        text.index(part) for part in ("FAILED", "Quarantine and repair", "with a good partner", "by message size")
    ]
    assert places == sorted(places)


def test_outside_text_stays_text_in_every_output(tmp_path):
    folder = written(hostile_run(), tmp_path)
    page = Page(folder)
    assert page.text.count(SPELT_OUT) >= 5
    assert not page.tags & {"script", "img"}
    assert SPELT_OUT in cases(folder)["n1"].result[0].message
    assert samples(folder, "nvcre_topology_failed_nodes")[0].labels["domain"].startswith(SPELT_OUT)
    for name in ("report.txt", "report.json", "report.html", "junit.xml", "metrics.prom"):
        assert not set((folder / name).read_text()) & {"\x1b", "\x00"}


def test_every_output_says_simulated(tmp_path):
    folder = written(whole_run(machines(2, simulated=True)), tmp_path)
    assert "SIMULATED" in Page(folder).text
    assert all("(simulated)" in case.classname for case in cases(folder).values())
    assert samples(folder, "readiness_gpu_result", result="PASSED", simulated="true")[0].value == 1


def test_the_bundle_holds_this_run_s_files_with_their_checksums(one_slow, tmp_path):
    subprocess.run(["tar", "-xf", one_slow / "evidence.tar.gz", "-C", tmp_path], check=True)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path / "gate-id", check=True)
    listed = {each["path"] for each in json.loads((tmp_path / "gate-id/manifest.json").read_text())["files"]}
    there = {str(file.relative_to(one_slow)) for file in one_slow.rglob("*") if file.is_file()}
    assert listed == there - {"evidence.tar.gz"}


def test_a_certificate_stays_only_while_its_report_does(tmp_path):
    outcome = whole_run(machines(2))
    (written(outcome, tmp_path) / "certificate.json").touch()
    assert not write_reports(outcome, tmp_path)
    assert (tmp_path / "certificate.json").exists()
    assert write_reports(replace(outcome, ended=None), tmp_path)
    assert not (tmp_path / "certificate.json").exists()
    assert {"certificate.json", "evidence.tar.gz", "report.json"} < {file.name for file in tmp_path.glob("earlier/*/*")}


def test_the_timeline_of_an_interrupted_run():
    found = goodput([(DATA / f"training/megatron-attempt-{number}.log").read_text() for number in (1, 2)])
    pauses = sorted((each["start"], each["end"], each["term"]) for each in found["pauses"])
    assert pauses == [(0, 40, "t_rm"), (60, 70, "t_save"), (70, 90, "t_ch"), (90, 190, "t_re"), (190, 240, "t_rm")]


def test_a_comparison_names_the_node_the_hardware_and_the_speed(one_slow):
    sound = build_report(whole_run(machines(16)))
    later = json.loads((one_slow / "report.json").read_text())
    later["nodes"][0]["identity"]["kernelVersion"] = "6.14.0"
    saved = json.dumps(later).encode("utf-16").decode(errors="surrogateescape")  # as the file lookup gives it
    found = compare_reports(sound, saved)
    assert found["verdicts"] == [{"name": "n5", "before": "passed", "after": "failed"}]
    assert found["drift"] == [{"node": "n0", "message": "has kernel 6.14.0, and had 6.8.0"}]
    assert [(each["metric"], each["change"]) for each in found["measurements"] if each["regressed"]] == [
        ("busBandwidthGBps", -0.5)
    ]
    assert (found["regressed"], "WORSE" in found["text"]) == (True, True)
    assert not compare_reports(later, sound)["regressed"]


@pytest.mark.parametrize("busbw", [294.0, 370.0])
def test_vanished_nodes_are_not_called_no_worse(busbw):
    many, few = build_report(whole_run(machines(8))), build_report(whole_run(machines(3), busbw=busbw))
    found = compare_reports(many, few)
    assert (found["regressed"], "no worse" in found["text"]) == (True, False)
    assert found["not_comparable"][0] == "n3 is not in the later run."
    assert not compare_reports(few, many)["regressed"], "a cluster may grow"


def test_a_speed_that_the_later_run_did_not_measure_is_not_called_no_worse():
    fewer_checks = whole_run(machines(2), definition=document(category("nccl-loopback-nvswitch")))
    found = compare_reports(build_report(whole_run(machines(2))), build_report(fewer_checks))
    assert "no busBandwidthGBps of communication/nccl-all-reduce on 2 nodes" in " ".join(found["not_comparable"])


@pytest.mark.parametrize("text", ["", "[]", '{"formatVersion": 1, "nodes": [1], "categories": []}'])
def test_what_is_no_report_is_not_compared(one_slow, text):
    with pytest.raises(AnsibleFilterError, match=r"not JSON|not a report|damaged"):
        compare_reports((one_slow / "report.json").read_text(), text)


@pytest.mark.parametrize(("limit", "worst"), [("value >= 1", 2), ("value <= 9", 3), (None, 2)])
def test_the_worst_figure_is_the_nearest_to_its_limit(limit, worst):
    assert worst_of([{"value": value, "limit": limit, "passed": True} for value in (2, 3)])["value"] == worst
