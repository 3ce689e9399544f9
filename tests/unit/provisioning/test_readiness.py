"""What counts as ready, and what is said of whatever is not."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import (
    gpu_operator,
    nvca_prerequisites,
    vector_add,
)
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.devices import gpu_nodes
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.objects import (
    lingering,
    pod_problem,
    rollout_problems,
)
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from support.roles import Objects, node

GPU = {"nvidia.com/gpu": "8"}
LABELLED = {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.product": "H100"}


def pod(on="a", **status):
    return {"metadata": {"name": "p", "namespace": "n"}, "spec": {"nodeName": on}, "status": status}


@pytest.mark.parametrize(
    ("reason", "ready"), [("Reconciled", True), ("NoGPUNodes", False), ("NFDLabelsMissing", False)]
)
def test_a_policy_that_is_ready_for_want_of_gpus_is_not(reason, ready):
    policy = {"status": {"state": "ready", "conditions": [{"type": "Ready", "status": "True", "reason": reason}]}}
    problem = gpu_operator.policy_problem(policy)
    assert problem is None if ready else f"only for want of GPUs ({reason})" in problem


def test_a_cluster_without_gpus_or_without_an_expected_node():
    cluster = Objects(nodes=[node("cpu"), node("down", ready=False)])
    assert gpu_nodes(cluster, [])[1] == ["none of the 2 nodes has an NVIDIA GPU, by its labels and resources"]
    assert gpu_nodes(cluster, ["down", "gone"])[1] == [
        "node down is not Ready: KubeletNotReady",
        "node gone does not exist",
    ]


def test_a_control_plane_s_gpu_is_not_waited_for():
    reserved = node("cp", labels=LABELLED, taints=["node-role.kubernetes.io/control-plane"])
    ready, _ = gpu_nodes(Objects(nodes=[reserved, node("a", **GPU)]), [])
    assert [each["metadata"]["name"] for each in ready] == ["a"]


@pytest.mark.parametrize(("running", "outdated"), [("580.126.20", True), ("595.91.07", False)])
def test_an_earlier_ready_does_not_count_while_the_old_driver_runs(running, outdated):
    status = {"state": "ready", "conditions": [{"type": "Ready", "status": "True", "reason": "Reconciled"}]}
    driver = pod(conditions=[{"type": "Ready", "status": "True"}])
    driver["spec"]["containers"] = [{"image": f"nvcr.io/nvidia/driver:{running}-ubuntu24.04"}]
    policy = {"spec": {"driver": {"version": "595.91.07"}}, "status": status}
    cluster = Objects(nodes=[node("a", labels=LABELLED, **GPU)], pods=[driver], clusterpolicies=[policy])
    assert ("pod n/p on a does not run the driver 595.91.07 yet" in gpu_operator.problems(cluster, "n")) is outdated


def test_nothing_waits_for_a_quarantined_node():
    broken = node("broken", ready=False, taints=["readiness.gpu/quarantined"], labels=LABELLED)
    pods = [pod(conditions=[{"type": "Ready", "status": "True"}]), pod("broken", phase="Pending")]
    cluster = Objects(nodes=[node("a", **GPU), broken], pods=pods)
    for expected in ([], ["a", "broken"]):
        ready, problems = gpu_nodes(cluster, expected)
        assert ([each["metadata"]["name"] for each in ready], problems) == (["a"], [])
    status = {"observedGeneration": 1, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 1}
    driver = {"metadata": {"name": "d", "namespace": "n", "generation": 1}, "spec": {"selector": {}}, "status": status}
    assert rollout_problems(cluster, "daemonsets", driver) == []
    assert "pod n/p is on broken, which is in quarantine" in rollout_problems(cluster, "deployments", driver)[0]
    broken["spec"]["taints"] = []
    assert "pod n/p on broken" in rollout_problems(cluster, "daemonsets", driver)[0]


def test_what_a_node_still_lacks():
    ready = pod(conditions=[{"type": "Ready", "status": "True"}])
    stages = [
        {"name": "driver-validation", "state": {"terminated": {"exitCode": 0}}},
        {"name": "toolkit-validation", "state": {"waiting": {"reason": "CrashLoopBackOff"}}},
    ]
    whole = node("a", labels=LABELLED, **GPU)

    def lacks(item, validator, plugin=True):
        return gpu_operator.node_shortfall(item, validator, plugin=plugin)

    assert lacks(whole, ready) is None
    assert "has no validator pod" in lacks(whole, None)
    stuck = lacks(whole, pod(initContainerStatuses=stages))
    assert stuck == "pod n/p on a: init container toolkit-validation is waiting (CrashLoopBackOff)"
    assert lacks(node("a", labels=LABELLED), ready) == "node a offers no GPU"
    assert "gpu.product" in lacks(node("a", **GPU), ready)
    assert lacks(node("a"), ready, plugin=False) is None


def test_an_unscheduled_pod_quotes_the_scheduler():
    said = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "2 node(s) had a taint"}
    assert pod_problem(pod(None, conditions=[said])) == "pod n/p is not scheduled: Unschedulable: 2 node(s) had a taint"


@pytest.mark.parametrize(("change", "done"), [({}, True), ({"observedGeneration": 1}, False), ({"replicas": 2}, False)])
def test_a_deployment_s_old_pods_do_not_count(change, done):
    status = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1} | change
    deployment = {
        "metadata": {"name": "d", "namespace": "n", "generation": 2},
        "spec": {"selector": {}},
        "status": status,
    }
    assert (rollout_problems(Objects(), "deployments", deployment) == []) is done


@pytest.mark.parametrize(("ready", "awaited"), [(True, True), (False, True), ("Unknown", False)])
def test_a_removal_does_not_wait_for_a_dead_node(ready, awaited):
    left = lingering(Objects(nodes=[node("a", ready=ready)], pods=[pod()]), "n", prefix="p")
    assert left == ["pod n/p on a has not ended"] * awaited


def test_a_slice_of_a_gpu_will_do_for_vector_add():
    assert (
        vector_add.resource(node("a", **{"nvidia.com/gpu": "0", "nvidia.com/mig-1g.5gb": "7"}))
        == "nvidia.com/mig-1g.5gb"
    )


def test_nvca_counts_what_is_spare():
    def asking(phase, **requests):
        return pod(phase=phase) | {"spec": {"nodeName": "a", "containers": [{"resources": {"requests": requests}}]}}

    nodes = [node("a", cpu="8", memory="16Gi")]
    assert (
        nvca_prerequisites.shortfalls(nodes, [asking("Running", cpu="2", memory="8Gi"), asking("Failed", cpu="8")])
        == []
    )
    (short,) = nvca_prerequisites.shortfalls(nodes, [asking("Running", cpu="2500m")])
    assert short.startswith("node a has 5.5 CPUs and 16.0 Gi spare")


@pytest.mark.parametrize(
    ("taints", "words"),
    [
        ([[], ["quarantined", "uncertified"]], None),
        ([[], ["uncertified"]], "is still on n1"),
        ([["quarantined"]], "every GPU node is quarantined"),
    ],
)
def test_nvca_waits_for_release(taints, words):
    nodes = [node(f"n{n}", taints=[f"readiness.gpu/{key}" for key in keys], **GPU) for n, keys in enumerate(taints)]
    reason = nvca_prerequisites.unreleased(Objects(nodes=nodes))
    assert words in reason if words else reason is None


def test_nvca_s_range_of_kubernetes_takes_any_patch():
    assert nvca_prerequisites.version_warnings("v1.32.9-gke.1", "1.25", "1.32") == []
    assert nvca_prerequisites.version_warnings("v1.36.0", "1.25", "") == []
    assert len(nvca_prerequisites.version_warnings("v1.9.0", "1.25", "1.32")) == 1


def test_a_wait_names_what_is_stuck_and_stays_short(tmp_path):
    with pytest.raises(ReadinessError, match=r"(?s)for nodes after 0s:\n- node 0\n.*- and 988 more\n.*trainer_timeout"):
        Task("trainer", tmp_path, {}, print).wait("nodes", 0, lambda: [f"node {n}" for n in range(1000)])


def test_a_tool_that_is_missing(tmp_path):
    with pytest.raises(ReadinessError, match="needs `no-such-tool` on the controller's PATH"):
        Task("trainer", tmp_path, {}, print).require("no-such-tool")
