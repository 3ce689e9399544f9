"""What the roles' Python decides and refuses, against a real API server and real Helm, without Ansible."""

import base64
import gzip
import json
import subprocess

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import (
    helm,
    node_join,
    nvca_prerequisites,
    questions,
    tokens,
)
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.components import components
from lab.standins import setup
from lab.standins.site import apply, find
from support.labs import eventually
from support.playbooks import BIN

pytestmark = pytest.mark.xdist_group("simulated")

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMESPACE = "tenant-gpu-readiness"


def test_a_platform_is_found_whatever_its_release_is_called(released, planner):
    chart = released.site.directory / "repository/vcluster-platform-4.11.0.tgz"
    flags = ["--namespace=vcluster-platform", "--create-namespace", "--set=admin.password=secret"]
    released.tool("helm", "install", "vcluster-platform", chart, *flags)
    usual = {"namespace": NAMESPACE, "platform_password": "secret"}
    assert helm.prepare(planner.task("vcluster"), planner.plan("vcluster", **usual)["platform"])["change"] == ""
    with pytest.raises(ReadinessError, match="Set vcluster_platform_namespace to vcluster-platform"):
        planner.plan("vcluster", platform_namespace="other", **usual)
    assert planner.plan("vcluster", state="absent", platform_remove=True, **usual)["remove_platform"]


def test_a_tenant_with_shared_nodes_is_neither_converted_nor_deleted(released, planner):
    chart = released.site.directory / "repository/vcluster-0.36.1.tgz"
    released.tool("helm", "install", "shared", chart, "--namespace=tenant-shared", "--create-namespace")
    with pytest.raises(ReadinessError, match="has shared nodes, and Private Nodes can be chosen only"):
        planner.plan("vcluster", name="shared", namespace="tenant-shared")
    with pytest.raises(ReadinessError, match="so this role did not make it"):
        planner.plan("vcluster", name="shared", namespace="tenant-shared", state="absent")


def test_a_password_that_the_chart_would_take_for_a_variable_is_refused(planner):
    with pytest.raises(ReadinessError, match=r"vcluster_platform_password begins with \$"):
        planner.plan("vcluster", platform_password="$ecret", namespace=NAMESPACE)


def test_the_network_operator_leaves_nodes_without_a_gpu_alone(released, planner):
    api, nic = released.cluster.api, {"feature.node.kubernetes.io/pci-15b3.present": "true"}
    taints = {"cp-1": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}], "storage-1": []}
    try:
        for name, own in taints.items():
            node = {"metadata": {"name": name, "labels": nic}, "spec": {"taints": own, "unschedulable": True}}
            api.call("POST", "/api/v1/nodes", node)
        planner.install("network_operator")
        released.tool("kubectl", "apply", f"--filename={planner.plan('network_operator')['policy_file']}")
        questions.wait(planner.task("network_operator"), "network_operator", 30, {"namespace": "network-operator"})
        daemons = api.items("/apis/apps/v1/namespaces/network-operator/daemonsets")
        assert [each["status"]["desiredNumberScheduled"] for each in daemons] == [2, 2]
    finally:
        find(api, "/apis/mellanox.com/v1alpha1/nicclusterpolicies/nic-cluster-policy", "DELETE")
        for name in taints:
            find(api, f"/api/v1/nodes/{name}", "DELETE")


def plant_crd(api, name, kind, version):
    """One of another age, which has no schema. Returns its address."""
    plural, _, group = name.partition(".")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
    apply(api, f"{CRDS}/{name}", "CustomResourceDefinition", spec=spec)
    return f"{CRDS}/{name}"


def has_schema(api, crd):
    return "properties" in api.call("GET", crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def test_an_upgrade_leaves_the_crds_of_a_subchart_that_is_off(released, planner):
    api, without_jobset = released.cluster.api, {"jobset": {"install": False}}
    theirs = plant_crd(api, "jobsets.jobset.x-k8s.io", "JobSet", "v1alpha2")
    planner.install("trainer", version="2.2.0", values=without_jobset)
    ours = plant_crd(api, "trainjobs.trainer.kubeflow.org", "TrainJob", "v1alpha1")
    planner.install("trainer", values=without_jobset)
    assert (has_schema(api, ours), has_schema(api, theirs)) == (True, False)


def test_a_first_install_updates_the_crds_that_were_left_behind(released, planner):
    left = plant_crd(released.cluster.api, "computedomains.resource.nvidia.com", "ComputeDomain", "v1beta1")
    planner.install("dra_driver")
    assert has_schema(released.cluster.api, left)

    # The GPU Operator's chart has its own copy of that CRD, which must not replace the DRA driver's.
    plant_crd(released.cluster.api, "computedomains.resource.nvidia.com", "ComputeDomain", "v1beta1")
    planner.install("gpu_operator")
    assert not has_schema(released.cluster.api, left)


def backdate(place, path):
    record = place.cluster.api.call("GET", path)
    release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))
    release["info"]["last_deployed"] = "2026-01-01T00:00:00Z"
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()
    place.cluster.api.call("MERGE", path, {"data": {"release": packed}})


def test_a_release_that_is_pending_or_failed(tainted, planner):
    # Without the toleration its pods never start, so Helm waits until it is killed.
    chart = tainted.site.directory / "repository/gpu-operator-v26.7.0.tgz"
    argv = [BIN / "helm", "install", "gpu-operator", chart, "-ngpu-operator", "--create-namespace", "--wait"]
    argv.append("--server-side=false")  # Helm would conflict with whoever last wrote the CRDs.
    with subprocess.Popen(argv, env=tainted.environment(), stdin=subprocess.DEVNULL) as other:
        try:
            eventually(lambda: tainted.items("deployments", "-ngpu-operator"))
        finally:
            other.kill()
    with pytest.raises(ReadinessError, match="gpu-operator/gpu-operator has been pending-install"):
        planner.prepare("gpu_operator", timeout="1ms")
    assert tainted.releases() == {"gpu-operator": "pending-install"}

    backdate(tainted, "/api/v1/namespaces/gpu-operator/secrets/sh.helm.release.v1.gpu-operator.v1")
    assert planner.prepare("gpu_operator")["change"] == "repair release gpu-operator/gpu-operator, which is failed"
    assert tainted.releases() == {"gpu-operator": "failed"}
    client = planner.task("gpu_operator").client
    assert [row["state"] for row in components(client) if row["name"] == "gpu_operator"] == ["failed"]
    planner.install("gpu_operator")
    assert tainted.releases() == {"gpu-operator": "deployed"}


def test_what_the_gpu_operator_s_release_refuses_and_shows(released, planner):
    with pytest.raises(ReadinessError, match=r"(?s)Helm could not install.*'enable' not allowed"):
        planner.prepare("gpu_operator", values={"driver": {"enable": False}})
    planner.install("gpu_operator", values={"driver": {"version": "old-secret"}})
    diff = planner.prepare("gpu_operator", dcgm=False, values={"driver": {"version": "new-secret"}})["diff"]
    assert [each["values"]["dcgm"]["enabled"] for each in diff.values()] == [True, False]
    assert [each["values"]["driver"]["version"] for each in diff.values()] == ["(hidden, old)", "(hidden, new)"]
    with pytest.raises(ReadinessError, match="a cluster can have one GPU operator"):
        planner.plan("gpu_operator", fake=True)
    with pytest.raises(ReadinessError, match="would hand out the same GPUs"):
        planner.plan("dra_driver", gpus=True)


def test_a_chart_s_wrong_password_is_named(released, planner):
    chart = setup.variables(released.site)["nvca_chart"]
    with pytest.raises(ReadinessError, match=r"Cannot get the chart.*answered 401"):
        planner.prepare("nvca", chart=chart, chart_password="wrong", service_key="k", nca_id="x", cluster_id="x")


def test_a_drain_respects_a_disruption_budget(released, planner):
    cluster, task = released.cluster, planner.task("node_join")
    cluster.kubectl("create", "namespace", cluster.namespace)
    cluster.kubectl("create", "deployment", "held", f"--image={released.site.settings['image']}", "--", "sleep", "inf")
    cluster.kubectl("rollout", "status", "deployment/held")
    cluster.kubectl("create", "poddisruptionbudget", "held", "--selector=app=held", "--min-available=1")
    nodes = {"names": ["gpu-0000", "gpu-0001"]}
    try:
        cluster.kubectl("cordon", *nodes["names"])
        with pytest.raises(ReadinessError, match=r"pod test-\d+/held-\S+ on gpu-000. is held by its disruption budget"):
            questions.wait(task, "eviction", 0, nodes)
        cluster.kubectl("delete", "poddisruptionbudget", "held")
        questions.wait(task, "eviction", 60, nodes)
        assert [pod for pod in cluster.list("pods") if pod["spec"].get("nodeName")] == []
    finally:
        cluster.kubectl("delete", "deployment", "held")
        cluster.kubectl("uncordon", "gpu-0000", "gpu-0001")


def test_storage_tolerates_a_taint_that_the_tenant_itself_set(tainted, planner):
    cluster, name, task = tainted.cluster, "local-path-provisioner", planner.task("node_join")
    cluster.kubectl("create", "namespace", cluster.namespace)
    cluster.kubectl("create", "deployment", name, f"--image={tainted.site.settings['image']}", "--", "sleep", "inf")
    try:
        found = node_join.find_patches(task, [{"name": "gpu-0000", "uncertified": False, "labels": {}}], [], [name])
        (patch,) = found["deployments"]
        cluster.kubectl("patch", "deployment", name, f"--patch={json.dumps(patch)}")
        questions.wait(task, "nodes", 120, {"names": ["gpu-0000"], "deployments": found["essential"]})
        assert "Running" in {pod["status"]["phase"] for pod in cluster.list("pods")}
    finally:
        cluster.kubectl("delete", "deployment", name)


def test_a_host_cluster_takes_no_private_node(released, planner):
    node, task = released.items("nodes")[0], planner.task("node_join")
    host = {"name": node["metadata"]["name"], "machine_id": node["status"]["nodeInfo"]["machineID"]}
    assert node_join.find_in_host_cluster(task, task.named, [host]) == {"nodes": ["gpu-0000"]}
    with pytest.raises(ReadinessError, match="kubeadm-config is missing"):
        tokens.create(task.client, "1h", "", check_mode=False)


def test_nvca_needs_cluster_admin_gpus_and_storage(released, planner):
    empty = planner.task("nvca", released.site.cluster("tenant") / "kubeconfig")
    with pytest.raises(ReadinessError, match=r"(?s)no node has a GPU.*no StorageClass"):
        nvca_prerequisites.require(empty, first=True, caching=True, smb=False)
    lowly = planner.task("nvca")
    lowly.named |= {"api_key": released.tool("kubectl", "create", "token", "default").strip()}
    with pytest.raises(ReadinessError, match="takes the cluster-admin role"):
        nvca_prerequisites.require(lowly, first=True, caching=True, smb=False)
