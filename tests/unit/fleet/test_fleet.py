import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import Settings
from ansible_collections.readiness.gpu.plugins.module_utils.documents.saved_nodes import load_nodes
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.reports.cluster import describe_cluster
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.fleet import KubernetesFleet
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.nodes import read_node
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.conclusion import conclude
from support import corpus
from support.builders import CATALOG, RDMA, category, document, node, nodes, plan

PRODUCT = "nvidia.com/gpu.product"


def excluded(made):
    return {exclusion.node: exclusion.verdict for exclusion in made.excluded}


def result(made):
    return conclude(made, [], ended=True, stopped=None).result


@pytest.mark.parametrize(
    ("name", "gpu", "finding"),
    [
        ("aks-v100-no-gfd-labels.json", "v100", None),
        ("eks-p4d-karpenter-no-gfd-labels.json", "a100", None),
        ("gke-l4-labels-only.json", "l4", "offers no nvidia.com/gpu"),
        ("on-prem-h100-labels-only.json", "h100", "offers no nvidia.com/gpu"),
        ("on-prem-h100-mig-mixed-labels-only.json", "h100", "has MIG on"),
        ("self-managed-a100-mig-mixed.yaml", "a100", "has MIG on"),
        ("self-managed-t4.yaml", "t4", None),
        ("time-slicing-renamed-resource.json", "t4", "has time-slicing on"),
        ("time-slicing-shared-suffix.json", "t4", "has time-slicing on"),
    ],
)
def test_the_public_corpus(name, gpu, finding):
    expected = json.loads(corpus("nodes/expected.json").read_text())[name]
    objects = load_nodes(corpus(f"nodes/{name}").read_text(), name)
    (found,) = describe_cluster(KubernetesFleet(Settings(), CATALOG, lambda: objects), CATALOG)["nodes"]
    platform = {"eks": "aws", "gke": "gcp", "aks": "azure"}.get(expected["platform"], "onprem")
    product = "NVIDIA-A100-SXM4-40GB" if "p4d" in name else expected["product_label"]
    assert (found["platform"], found["product"], found["gpu"]) == (platform, product, gpu)
    assert (found["gpus"], found["testable"]) == (expected["allocatable_gpus"] or 0, finding is None)
    assert finding is None or finding in found["finding"]


@pytest.mark.parametrize(
    ("provider", "labels", "platform"),
    [
        ("aws:///zone/i-1", {}, "aws"),
        ("gce://p/z/n", {}, "gcp"),
        ("ocid1.instance", {}, "oci"),
        ("metal3://x", {}, "mistral"),
        ("kubevirt://x", {"node-role.together.ai/worker": ""}, "togetherai"),
        ("kubevirt://x", {}, "onprem"),
        ("", {"kubernetes.io/hostname": "a-forge-1"}, "forge"),
        ("k3s://x", {"kubernetes.io/hostname": "a-forge-1"}, "onprem"),
        ("vcluster://x", {}, "onprem"),
    ],
)
def test_platforms(provider, labels, platform):
    assert read_node(node("n", labels=labels, providerID=provider), CATALOG).platform == platform


def test_the_user_can_state_the_platform():
    hidden = nodes(2, providerID="vcluster://x", labels={"cloud.google.com/gce-topology-subblock": "b1"})
    assert "certify_platform" in plan(document(), hidden).notes[0]
    stated = plan(document(testScale="intra-rack"), hidden, platform="gcp")
    assert (stated.platform, stated.checks[0].groups[0].rack) == ("gcp", "b1")
    assert not any("certify_platform" in note for note in stated.notes)
    with pytest.raises(ReadinessError, match=r"several platforms: aws \(b\), onprem \(a\)"):
        plan(document(), [node("a"), node("b", providerID="aws://x")])


@pytest.mark.parametrize(
    ("labels", "architecture"),
    [
        ({PRODUCT: "NVIDIA-GB200"}, "gb200"),
        ({PRODUCT: "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition"}, "rtxpro6000"),
        ({PRODUCT: "A100-SXM4-40GB"}, "a100"),
        ({PRODUCT: None, "cloud.google.com/gke-accelerator": "nvidia-tesla-a100"}, "a100"),
        ({PRODUCT: None, "node.kubernetes.io/instance-type": "p5en.48xlarge"}, "h200"),
        ({PRODUCT: None}, None),
    ],
)
def test_architectures(labels, architecture):
    assert read_node(node("n", labels=labels), CATALOG).architecture == architecture


TAINT = {"key": "burn-in", "value": "yes", "effect": "NoSchedule"}
MIXED = [
    node("a", labels={"pool": "x"}, taints=[TAINT]),
    node("b", labels={"pool": "y"}),
    node("c"),
    {"metadata": {"name": "cpu"}},
]


@pytest.mark.parametrize(
    ("target", "picked"),
    [
        ({}, "abc"),
        ({"nodeSelector": {"pool": "x"}}, "a"),
        ({"nodeNames": ["c", "b"]}, "bc"),
        ({"nodeNames": ["a", "b"], "nodeSelector": {"pool": "y"}}, "b"),
        ({"matchExpressions": [{"key": "pool", "operator": "In", "values": ["x", "y"]}]}, "ab"),
        ({"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": ["x"]}]}, "bc"),
        ({"matchExpressions": [{"key": "pool", "operator": "Exists"}]}, "ab"),
        ({"matchExpressions": [{"key": "pool", "operator": "DoesNotExist"}]}, "c"),
        ({"taintSelectors": [{"key": "burn-in"}]}, "a"),
        ({"taintSelectors": [TAINT]}, "a"),
    ],
)
def test_targets(target, picked):
    made = plan(document(target=target), MIXED)
    assert (made.nodes, made.excluded) == (list(picked), [])


@pytest.mark.parametrize(
    ("target", "objects", "words"),
    [
        ({}, [], "the cluster has no nodes"),
        ({}, MIXED[3:], "none of cpu has nvidia.com/gpu"),
        ({"nodeSelector": {PRODUCT: "X"}}, nodes(1, labels={PRODUCT: None}), "GPU Feature Discovery"),
        ({"nodeNames": ["typo"]}, MIXED, "Correct certify_nodes or spec.target.nodeNames"),
        ({"taintSelectors": [TAINT | {"value": "no"}]}, MIXED, "none meets all the filters"),
    ],
)
def test_an_empty_target_is_explained(target, objects, words):
    with pytest.raises(ReadinessError, match=words):
        plan(document(target=target), objects)


@pytest.mark.parametrize(
    ("odd", "verdict"),
    [
        (node("odd", allocatable=7), "failed"),
        (node("odd", allocatable=0), "failed"),
        (node("odd", ready="Unknown"), "failed"),
        (node("odd", 7), "suspect"),
        (node("odd", 4), "untested"),
        (node("odd", 16), "untested"),
        (node("odd", 0), "untested"),
        (node("odd", unschedulable=True, ready="False"), "untested"),
        (node("odd", labels={PRODUCT: "NVIDIA-L4"}), "untested"),
        (node("odd", allocatable=6, devices={"nvidia.com/mig-1g.10gb": "14"}), "untested"),
        (node("odd", labels={"nvidia.com/gpu.sharing-strategy": "mps"}), "untested"),
    ],
)
def test_a_node_unlike_the_rest_is_never_dropped_in_silence(odd, verdict):
    made = plan(document(), [*nodes(2), odd])
    assert (made.checks[0].scope, excluded(made)) == (["n0", "n1"], {"odd": verdict})
    assert result(made) == ("INCOMPLETE" if verdict == "untested" else "FAILED")


@pytest.mark.parametrize("state", [{"ready": "False"}, {"allocatable": 0}])
def test_what_ails_every_node_blames_none(state):
    made = plan(document(), nodes(3, **state))
    assert (set(excluded(made).values()), result(made)) == ({"untested"}, "INCOMPLETE")


def test_a_cordon_can_be_tested_through():
    cordon = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    cordoned = nodes(2, unschedulable=True, taints=[cordon])
    assert plan(document(target={"taintSelectors": [cordon]}), cordoned).nodes == ["n0", "n1"]


def test_a_named_node_that_is_absent_is_untested():
    assert excluded(plan(document(target={"nodeNames": ["n0", "n1", "gone"]}), nodes(2))) == {"gone": "untested"}


@pytest.mark.parametrize(
    ("expect", "objects", "verdicts"),
    [
        ({"nodes": 3}, nodes(2), {}),
        ({"nodes": 3}, [], {}),
        ({"nodes": ["n0", "n1", "late"]}, nodes(2), {"late": "untested"}),
        ({"gpus_per_node": 8}, [*nodes(2), node("odd", 4)], {"odd": "failed"}),
        ({"gpus_per_node": 8}, nodes(2, 4), {"n0": "untested", "n1": "untested"}),
        ({"fabric": "InfiniBand"}, nodes(2), {"n0": "untested", "n1": "untested"}),
        ({"fabric": "efa"}, nodes(1, devices={RDMA: "63"}), {"n0": "untested"}),
        ({"fabric": "rdma"}, [*nodes(2, devices={RDMA: "1k"}), node("odd")], {"odd": "failed"}),
    ],
)
def test_a_shortfall_fails(expect, objects, verdicts):
    made = plan(document(), objects, expect=expect)
    assert (excluded(made), result(made)) == (verdicts, "FAILED")


def test_gpus_per_node_come_from_the_nodes_unless_given():
    assert plan(document(), nodes(2, 2)).checks[0].workload.gpus == 2
    partial = plan(document(category(gpusPerNode=2)), [*nodes(2), node("small", 4)])
    assert (partial.checks[0].workload.gpus, len(partial.nodes)) == (2, 3)
    assert "the rest of a node's 8 GPUs go untested" in partial.notes[0]
    with pytest.raises(ReadinessError, match="gpusPerNode is 8, but the nodes offer 2"):
        plan(document(gpusPerNode=8), nodes(2, 2))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"kind": "Pod", "metadata": {"name": "a"}}',
        "NAME STATUS\nn0 Ready",
        '{"metadata": {"name": null}}',
        '{"metadata": {"name": "a"}, "status": {"conditions": [{}]}}',
    ],
)
def test_a_nodes_file_of_another_kind(text):
    with pytest.raises(ReadinessError, match="kubectl get nodes -o json"):
        load_nodes(text, "nodes.json")


def test_a_gpu_that_every_node_lacks_blames_none():
    made = plan(document(), nodes(3, allocatable=7))
    assert (set(excluded(made).values()), result(made)) == ({"suspect"}, "FAILED")
    assert excluded(plan(document(), [*nodes(2, allocatable=7), node("whole")])) == {"n0": "failed", "n1": "failed"}


@pytest.mark.parametrize(
    "sign",
    [
        {"taints": [{"key": "node.cloudprovider.kubernetes.io/shutdown"}]},
        {"labels": {"cloud.google.com/gke-spot": "true"}},
    ],
)
def test_a_node_that_was_preempted_before_the_run_is_not_blamed(sign):
    made = plan(document(), [*nodes(2), node("gone", ready="Unknown", **sign), node("dead", ready="Unknown")])
    assert excluded(made) == {"gone": "untested", "dead": "failed"}
