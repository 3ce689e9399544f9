"""Checks, faults and options, against a real control plane but without Ansible."""

import json
import threading
from contextlib import contextmanager

import pytest
from support import DATA, corpus
from support.builders import FOR_ANY_GPU, OVER_TCP, category, document
from support.labs import eventually
from support.playbooks import named, verdicts

NODES = [f"gpu-000{index}" for index in range(5)]


def test_every_nccl_entry_passes_on_a_healthy_cluster_and_changes_no_node(fleet):
    before = fleet.api.items("/api/v1/nodes")
    report = fleet.certify(
        categories=[name for name in FOR_ANY_GPU if "nccl" in name],
        expect={"nodes": 5, "gpus_per_node": 8, "fabric": "ib"},
        isolate=False,
    )
    assert report["result"] == "PASSED"
    assert {c["variant"]: (c["status"], c["jobs"], c["bandwidth"][0]["samples"]) for c in report["categories"]} == {
        "nccl-all-gather": ("Succeeded", 1, 10),
        "nccl-all-reduce": ("Succeeded", 1, 10),
        "nccl-alltoall": ("Succeeded", 1, 10),
        "nccl-loopback": ("Succeeded", 5, 2),
        "nccl-loopback-nvswitch": ("Succeeded", 5, 10),
    }
    bus = {c["variant"]: c["measurements"][0]["value"] for c in report["categories"]}
    assert bus["nccl-loopback"] < bus["nccl-loopback-nvswitch"] / 2, "loopback must go through the NICs"
    assert len(list(fleet.output.glob("evidence/*/*/*.log"))) == 13
    assert fleet.api.items("/api/v1/nodes") == before


def test_racks_are_judged_apart(fleet):
    fleet.fault("gpu-0004:slow=0.5")
    report = fleet.certify(
        document(testScale="intra-rack", thresholds={"busBandwidthGBps": "value >= 300"}), isolate=False
    )
    assert (report["result"], report["failedNodes"], named(report, "suspect")) == ("FAILED", [], NODES[3:])
    assert report["categories"][0]["cliques"] == [
        {"name": "rack-0", "total": 3, "validated": 3, "passed": True},
        {"name": "rack-1", "total": 2, "validated": 0, "passed": False},
    ]


@contextmanager
def job_history(cluster):
    """The number of Jobs in existence after each change, by the API server's own account."""
    version = cluster.api.call("GET", "/apis/batch/v1/jobs?limit=1")["metadata"]["resourceVersion"]
    history = []
    yield history
    watch = f"/apis/batch/v1/namespaces/{cluster.namespace}/jobs?watch=1&timeoutSeconds=1&resourceVersion={version}"
    for line in cluster.api.stream(watch):
        if step := {"ADDED": 1, "DELETED": -1}.get(json.loads(line)["type"]):
            history.append((history[-1] if history else 0) + step)


def test_max_concurrent_and_repeat_count(fleet):
    with job_history(fleet) as history:
        report = fleet.certify(document(testScale="intra-node", maxConcurrent=2, repeatCount=2))
    assert report["result"] == "PASSED"
    assert (max(history), len(history)) == (2, 2 * 10)
    assert [iteration["status"] for iteration in report["categories"][0]["iterations"]] == ["Succeeded"] * 2


def test_without_a_search_a_lone_node_is_named_but_a_group_only_suspected(fleet):
    fleet.fault("gpu-0001:crash")
    report = fleet.certify(document(category(nodesPerJob=2), category("nccl-loopback-nvswitch")), isolate=False)
    assert list(verdicts(report).values()) == ["suspect", "failed", "passed", "passed", "passed"]
    assert [(n["name"], n["reason"]) for n in report["failedNodeDetails"]] == [("gpu-0001", "WorkloadFailed")]
    assert report["categories"][0]["failedGroups"][0]["failureLog"]["exitCode"] > 0


@pytest.mark.parametrize(
    ("fault", "words"),
    [("corrupt", "wrong value"), ("socket", "fell back to TCP sockets"), ("hang", "within timeoutPerJob (2s)")],
)
def test_a_fault_fails_its_group_alone(fleet, fault, words):
    fleet.fault(f"gpu-0004:{fault}")
    report = fleet.certify(document(testScale="intra-rack", timeoutPerJob="2s"), isolate=False)
    assert (report["result"], named(report, "suspect"), named(report, "passed")) == ("FAILED", NODES[3:], NODES[:3])
    assert words in report["failureReason"]


def test_short_and_not_ready_nodes_are_findings_and_the_rest_are_tested(fleet):
    fleet.fault("gpu-0001:missing-gpu", "gpu-0003:notready")
    report = fleet.certify(document())
    assert (report["result"], report["failedNodes"]) == ("FAILED", ["gpu-0001", "gpu-0003"])
    assert named(report, "passed") == ["gpu-0000", "gpu-0002", "gpu-0004"]
    assert "offers 7 of its 8 GPUs" in report["failedNodeDetails"][0]["message"]


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ({"nodes": ["gpu-0000", "gpu-0001", "gpu-0002"]}, "gpu-0002 is not in the cluster"),
        ({"gpus_per_node": 8}, "Expected 8 GPUs per node"),
        ({"fabric": "ib"}, "no node advertises a NIC resource"),
    ],
)
def test_a_shortfall_fails_the_run(pair, expect, words):
    report = pair.certify(expect=expect)
    assert (report["result"], report["failedNodes"]) == ("FAILED", [])
    assert words in report["failureReason"]


def test_pods_spread_over_nodes_that_could_each_hold_them_all(fleet):
    fleet.fault(job_seconds=2)
    definition, placed = document(gpusPerNode=1), set()
    reply = fleet.call(definition, seconds=0, isolate=False)
    while reply["result"] == "RUNNING":
        placed |= {pod["spec"].get("nodeName") for pod in fleet.list("pods", "labelSelector=readiness.gpu/job")}
        reply = fleet.call(definition, seconds=0.5, isolate=False)
    assert (reply["result"], placed - {None}) == ("PASSED", set(NODES))


def test_a_slow_pull_is_not_a_hang(pair):
    pair.fault("gpu-0001:slowpull=4")
    definition = document(timeoutPerJob="2s", **OVER_TCP)
    waiting = pair.call(definition, until="1 of 2 done")
    assert (
        "Pulling images: 1 of 2 done; waiting for nvcr.io/nvidia/pytorch:26.01-py3 on gpu-0001" in waiting["lines"][-1]
    )
    assert pair.certify(definition)["result"] == "PASSED"


def test_a_pull_has_a_clock_of_its_own(pair):
    pair.fault("all:slowpull=600")
    report = pair.certify(document(), pull_timeout="2s")
    assert (report["result"], named(report, "untested")) == ("INCOMPLETE", NODES[:2])
    assert "on gpu-0000, gpu-0001 did not finish within 2s. Raise certify_pull_timeout" in report["failureReason"]


def test_pulls_and_jobs_take_turns_under_a_pod_quota(fleet):
    fleet.kubectl("create", "namespace", fleet.namespace)
    fleet.kubectl("create", "quota", "few", "--hard=pods=3")
    assert fleet.certify(document(testScale="intra-node", maxConcurrent=1))["result"] == "PASSED"


def test_a_deleted_pod_blames_nobody(pair):
    pair.fault("gpu-0000:hang")

    def delete_a_worker():
        (worker,) = eventually(lambda: pair.list("pods", RUNNING_WORKER))
        pair.kubectl("delete", "pod", worker["metadata"]["name"], "--wait=false")

    deleter = threading.Thread(target=delete_a_worker)
    deleter.start()
    report = pair.certify(document())
    deleter.join()
    assert (report["result"], named(report, "untested")) == ("INCOMPLETE", NODES[:2])
    assert "was deleted" in report["failureReason"]


RUNNING_WORKER = "labelSelector=batch.kubernetes.io/job-completion-index%3D1&fieldSelector=status.phase%3DRunning"
REAL = (DATA / "nccl/h200-two-ranks-two-cycles.log").read_text()


def on_two_hosts(text):
    """The real log's two ranks shared a machine."""
    head, rank, tail = text.partition("#  Rank  1")
    return head + rank + tail.replace("on         vm", "on        vm2", 1)


@pytest.mark.parametrize(
    ("spoil", "result", "words"),
    [
        (lambda log: log, "PASSED", ""),
        (lambda log: log.partition("# Out of bounds")[0], "INCOMPLETE", "cut off"),
        (lambda log: log[log.index("        1024 ") :], "INCOMPLETE", "cut off"),
        (lambda log: log.replace("       0\n", "       3\n", 1), "FAILED", "3 wrong values"),
        (lambda log: "", "INCOMPLETE", "no nccl-tests output"),
    ],
    ids=["whole", "end cut", "start cut", "wrong values", "empty"],
)
def test_exit_code_0_is_not_enough(pair, tmp_path, spoil, result, words):
    log = spoil(on_two_hosts(REAL))
    (tmp_path / "replay.log").write_text(log)
    pair.fault(f"all:replay={tmp_path / 'replay.log'}")
    report = pair.certify(document(maxBytes="16M", numCycles=2, **OVER_TCP), isolate=False)
    assert report["result"] == result
    assert words in report.get("failureReason", "")
    assert (pair.output / report["nodes"][0]["evidence"][0]).read_text() == log


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("all-reduce-four-lone-processes.log", "lone one-rank runs"),
        ("all-gather-cut-off-mid-run.log", "cut off"),
        ("all-reduce-srun-wrong-values.log", "208752 wrong values"),
    ],
)
def test_public_logs_of_bad_runs_never_pass(pair, name, words):
    pair.fault(f"all:replay={corpus(f'nccl/{name}')}")
    report = pair.certify(document(maxBytes="1G", numCycles=1), isolate=False)
    assert report["result"] != "PASSED"
    assert words in report["failureReason"]
