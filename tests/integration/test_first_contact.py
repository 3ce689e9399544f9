"""What goes wrong on first contact with a cluster: one message with the cause and the fix, no blame, nothing left."""

import socket

import pytest
import yaml
from support.builders import category, document
from support.playbooks import verdicts


def assert_refused(cluster, played, *words):
    assert played.code == 2
    report = played.report
    assert report["result"] == "INCOMPLETE"
    for expected in words:
        assert expected in report["failureReason"]
    assert report["failureReason"] in " ".join(played.output.split())
    assert played.output.count("fatal:") == 1
    assert report["failedNodes"] == []
    assert set(played.verdicts.values()) <= {"untested"}
    assert cluster.leftovers() == []


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (document(category(numIteration=3)), ["spec.categories[0].options.numIteration", "'numIterations'?"]),
        (document(category("nccl-allreduce")), ["spec.categories[0]", "'communication/nccl-all-reduce'?"]),
        (document(thresholds={"busBandwidthGbps": "value > 1"}), ["spec.thresholds", "'busBandwidthGBps'?"]),
        (document(thresholds={"busBandwidthGBps": "value >="}), ["syntax error at column 7", "reads like"]),
        (
            document(target={"nodeSelector": {"nvidia.com/gpu.product": "NVIDIA-B200"}}),
            ["is NVIDIA-H100-80GB-HBM3, not NVIDIA-B200", "or spec.target.nodeSelector"],
        ),
    ],
    ids=["field", "category", "threshold key", "CEL", "no node"],
)
def test_a_mistake_in_the_document(fleet, definition, words):
    assert_refused(fleet, fleet.play(definition=definition), *words)
    assert not fleet.api.answers(f"/api/v1/namespaces/{fleet.namespace}")


def test_a_missing_file_replaces_an_earlier_pass(fleet):
    assert fleet.certify(document())["result"] == "PASSED"
    assert_refused(fleet, fleet.play(file="absent.yaml"), "there is no file", "absent.yaml")


def edited_kubeconfig(cluster, tmp_path, section, value):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config[f"{section}s"][0][section] = value
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    return tmp_path / "kubeconfig"


def test_an_unreachable_server(fleet, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        server = f"https://127.0.0.1:{unused.getsockname()[1]}"
        played = fleet.play(kubeconfig=edited_kubeconfig(fleet, tmp_path, "cluster", {"server": server}))
    assert_refused(fleet, played, f"Cannot reach the API server at {server}", "Connection refused", "KUBECONFIG")


def test_a_forbidding_server(fleet):
    fleet.kubectl("create", "namespace", fleet.namespace)
    fleet.kubectl("create", "serviceaccount", "nobody")
    token = fleet.kubectl("create", "token", "nobody").strip()
    played = fleet.play("certify", "-vvv", api_key=token)
    assert_refused(fleet, played, "forbidden", "jobs.batch: get, create", "Grant those permissions")
    assert token not in played.output.partition("PLAY [")[2]


def test_a_restricted_namespace_is_not_relabelled(fleet):
    fleet.kubectl("create", "namespace", fleet.namespace)
    fleet.kubectl("label", "namespace", fleet.namespace, "pod-security.kubernetes.io/enforce=restricted")
    assert_refused(fleet, fleet.play(), 'violates PodSecurity "restricted', "certify_namespace")
    labels = fleet.api.call("GET", f"/api/v1/namespaces/{fleet.namespace}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


def assert_ends(report, *words):
    assert (report["result"], set(verdicts(report).values())) == ("INCOMPLETE", {"untested"})
    for expected in words:
        assert expected in report["failureReason"]


@pytest.mark.parametrize(
    ("left", "found_by"), [(4, "refused a request"), (16, "its pods are refused")], ids=["dry run", "FailedCreate"]
)
def test_a_quota_that_others_have_used_up(fleet, left, found_by):
    fleet.use_up_quota(gpus=40, left=left)
    report = fleet.certify(document(), schedule_timeout="2s")
    assert_ends(report, found_by, "exceeded quota: small", "Raise the ResourceQuota")


def test_an_unpullable_image(fleet):
    fleet.fault("all:imagepull")
    assert_ends(fleet.certify(), "pytorch:26.01-py3 cannot be pulled", "not found", "imagePullSecrets")


def test_gpus_held_by_other_pods_on_every_node(fleet):
    fleet.fault("all:busy")
    (holder,) = (pod["metadata"] for pod in fleet.api.items("/api/v1/pods", "fieldSelector=spec.nodeName%3Dgpu-0002"))
    assert_ends(fleet.certify(), f"{holder['namespace']}/{holder['name']} (8 GPUs on gpu-0002)", "Stop those")


def test_too_low_a_memlock_limit(fleet):
    fleet.fault("all:memlock")
    assert_ends(fleet.certify(document(nodesPerJob=2)), "memlock limit is too low", "LimitMEMLOCK=infinity")


def test_an_unschedulable_pod(fleet):
    fleet.kubectl("taint", "nodes", "gpu-0000", "gpu-0001", "burn-in=yes:NoSchedule")
    fleet.kubectl("taint", "nodes", "gpu-0001", "repairs=yes:NoSchedule")
    try:
        report = fleet.certify(document(target={"taintSelectors": [{"key": "burn-in"}]}), schedule_timeout="2s")
    finally:
        fleet.kubectl("taint", "nodes", "gpu-0000", "gpu-0001", "burn-in-")
        fleet.kubectl("taint", "nodes", "gpu-0001", "repairs-")
    assert_ends(report, "gpu-0001 is untested", "is unschedulable", "untolerated taint", "certify_tolerations")
