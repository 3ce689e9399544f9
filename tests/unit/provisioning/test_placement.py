"""Which nodes an operator's pods can run on, and so which are waited for."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import network_operator
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.placement import matches, untolerated
from support.roles import Objects, node, settings

NIC = {"feature.node.kubernetes.io/pci-15b3.present": "true"}
BOTH = NIC | {"feature.node.kubernetes.io/pci-10de.present": "true"}
GOOD = node("good", labels=BOTH, **{"rdma/rdma_shared_device_a": "63"})


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "pool", "value": "a"}, True),
        ({"key": "pool", "value": "b"}, False),
        ({"key": "pool", "operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_tolerations(toleration, tolerated):
    taints = [{"key": "pool", "value": "a", "effect": "NoSchedule"}, {"key": "soft", "effect": "PreferNoSchedule"}]
    assert untolerated({"spec": {"taints": taints}}, [toleration]) == ([] if tolerated else ["pool"])


@pytest.mark.parametrize(
    ("key", "operator", "values", "holds"),
    [
        ("gpus", "In", ["8"], True),
        ("gpus", "NotIn", ["8"], False),
        ("other", "NotIn", ["8"], True),
        ("other", "Exists", [], False),
        ("other", "DoesNotExist", [], True),
        ("gpus", "Gt", ["4"], True),
        ("gpus", "Lt", ["4"], False),
    ],
)
def test_node_affinity(key, operator, values, holds):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": values}]}]
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    assert matches(node("a", labels={"gpus": "8"}), affinity) is holds


@pytest.mark.parametrize(
    ("other", "given", "joined", "words"),
    [
        (node("b", labels=BOTH), {}, [], "node b offers no rdma/"),
        (node("b", labels=NIC), {}, [], None),
        (node("b", labels=NIC), {"nodes": ["b"]}, [], "node b offers no rdma/"),
        (node("b", labels=NIC), {"policy": {"nodeAffinity": {}}}, [], "node b offers no rdma/"),
        (node("b", labels=BOTH, taints=["pool"]), {}, [], None),
        (node("b", labels=BOTH, taints=["pool"]), {}, ["b"], "node b has the taint pool"),
        (node("b", labels=BOTH, taints=["node.kubernetes.io/not-ready"]), {}, [], "node b offers no rdma/"),
        (node("b"), {}, ["b"], "node b has no labels of Node Feature Discovery"),
        (node("b"), {"nodes": ["b"]}, [], "node b has no NVIDIA NIC"),
    ],
)
def test_the_nodes_that_must_offer_rdma(other, given, joined, words):
    chosen = settings("network_operator", **given)
    cluster = Objects(nodes=[GOOD, other])
    cluster.find = lambda _: network_operator.policy(chosen) | {"status": {"state": "ready"}}
    found = [each for each in network_operator.problems(cluster, "n", chosen.nodes, joined) if "node" in each]
    assert [words in each for each in found] == ([True] if words else [])
