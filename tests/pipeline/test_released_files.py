"""What the first release stored still opens."""

import base64
import gzip
import json

import pytest
from support import DATA
from support.builders import document
from support.labs import simulated
from support.playbooks import named

RELEASED = DATA / "released"


@pytest.fixture(scope="module")
def _seven(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("seven"), "--nodes 7 --rack-size 2") as cluster:
        yield cluster


@pytest.fixture
def seven(_seven, tmp_path):
    with _seven.for_one_test(tmp_path) as cluster:
        yield cluster


def restore(cluster, name, change=lambda stored: stored):
    """Returns the run's ID."""
    cluster.namespace = f"released-{name}"
    cluster.kubectl("create", "namespace", cluster.namespace)
    for item in json.loads((RELEASED / name / "journal.json").read_text())["items"]:
        for key, packed in item["binaryData"].items():
            stored = change(json.loads(gzip.decompress(base64.b64decode(packed))))
            item["binaryData"][key] = base64.b64encode(gzip.compress(json.dumps(stored).encode())).decode()
        cluster.api.call("POST", f"/api/v1/namespaces/{cluster.namespace}/configmaps", item)
    return item["metadata"]["labels"]["readiness.gpu/run-id"]


def in_another_lab(stored):
    """Its nodes are other machines, and the run's keys and scripts have to be made there again."""
    return stored | {key: value for key, value in (("identities", {}), ("phase", "preflight")) if key in stored}


def holds(new, old):
    """Whether all of the old is in the new, which may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_a_finished_journal_gives_its_report_again(seven):
    restore(seven, "rack")
    seven.call(state="reported", name="gate")
    assert holds(seven.report, json.loads((RELEASED / "rack/report.json").read_text()))
    assert seven.report["fabricFaults"][0]["nodes"] == ["gpu-0002", "gpu-0003"]


def test_a_search_that_was_under_way_is_finished(seven):
    run_id = restore(seven, "searching", in_another_lab)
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
