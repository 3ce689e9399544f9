"""What goes wrong on the way, what is said about it, and that the next run recovers."""

import base64
import gzip
import json
import subprocess

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import (
    node_join,
    nvca_prerequisites,
    releases,
    tokens,
)
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.step import Step
from support.builders import OVER_TCP, document
from support.labs import eventually
from support.playbooks import BIN
from support.provisioning import TAINT
from support.roles import settings as role_settings

pytestmark = pytest.mark.xdist_group("simulated")

KEY = "{{ lookup('env', 'NGC_KEY') }}"
HELM_MANAGED = {
    "mode": "helm-managed",
    "service_key": KEY,
    "cloud_provider": "ON-PREM",
    **dict.fromkeys(["nca_id", "cluster_id", "cluster_name", "cluster_group_id", "cluster_group_name", "region"], "x"),
}


def backdate(place, path):
    record = place.cluster.api.call("GET", path)
    release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))
    release["info"]["last_deployed"] = "2026-01-01T00:00:00Z"
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()
    place.cluster.api.call("MERGE", path, {"data": {"release": packed}})


def test_a_release_that_is_pending_or_failed(tainted):
    # Without the toleration its pods never start, so Helm waits until it is killed.
    chart = tainted.site.directory / "repository/gpu-operator-v26.7.0.tgz"
    argv = [BIN / "helm", "install", "gpu-operator", chart, "-ngpu-operator", "--create-namespace", "--wait"]
    with subprocess.Popen(argv, env=tainted.environment(), stdin=subprocess.DEVNULL) as helm:
        try:
            eventually(lambda: tainted.items("deployments", "-ngpu-operator"))
        finally:
            helm.kill()
    tainted.role("gpu_operator", timeout="1s").assert_refused("gpu-operator/gpu-operator has been pending-install")
    assert tainted.releases() == {"gpu-operator": "pending-install"}

    backdate(tainted, "/api/v1/namespaces/gpu-operator/secrets/sh.helm.release.v1.gpu-operator.v1")
    refused = {"operator": {"tolerations": [{"key": "a", "operator": "Nonsense"}]}}
    failed = tainted.role("gpu_operator", values=refused)
    failed.assert_refused("Take over release", "Helm could not repair release gpu-operator/gpu-operator", "Nonsense")
    assert tainted.releases() == {"gpu-operator": "failed"}
    assert tainted.play("inspect").says("gpu_operator v26.7.0: failed")

    assert tainted.role("gpu_operator").code == 0
    assert tainted.releases() == {"gpu-operator": "deployed"}

    # After a passing fault, such as a hook's timeout, the version and the values are already as wanted.
    client = step_on(tainted, "gpu_operator").client
    releases.mark_failed(client, releases.find(client, "gpu-operator", "gpu-operator"))
    assert tainted.releases() == {"gpu-operator": "failed"}
    assert tainted.role("gpu_operator").code == 0
    assert tainted.releases() == {"gpu-operator": "deployed"}


def test_the_gpu_operator_is_ready_only_when_cuda_runs_on_every_node(tainted):
    misspelt = tainted.role("gpu_operator", values={"driver": {"enable": False}})
    misspelt.assert_refused("Helm could not install", "'enable' not allowed")

    crashed = tainted.role("gpu_operator", test_command=["sh", "-c", "echo no CUDA-capable device; exit 1"])
    crashed.assert_refused("vector-add failed", "node gpu-0000:", "node gpu-0001:", "no CUDA-capable device")

    stuck = tainted.role("gpu_operator", test_image="mirror.invalid/sample:1", timeout="1s")
    stuck.assert_refused(
        "Gave up waiting for CUDA's vector-add after 1s", "node gpu-0001: pod gpu-operator/vector-add-"
    )

    on_disk = tainted.site.directory / "repository/gpu-operator-v26.7.1.tgz"
    upgraded = tainted.role("gpu_operator", version="v26.7.1", chart=on_disk)
    assert upgraded.code == 0
    assert upgraded.says("from v26.7.0 to v26.7.1")
    assert upgraded.says("Run CUDA's vector-add on 2 nodes")
    revisions = len(tainted.items("secrets", "-ngpu-operator", "--selector=owner=helm"))
    moved = tainted.role("gpu_operator", version="v26.7.1")
    assert (moved.code, moved.says("gpu-operator/gpu-operator to the chart http")) == (0, True)
    assert len(tainted.items("secrets", "-ngpu-operator", "--selector=owner=helm")) == revisions + 1
    tainted.role("gpu_operator", fake=True).assert_refused("a cluster can have one GPU operator")


def test_the_fake_operator_is_made_to_tolerate_the_taint(tainted):
    assert tainted.role("gpu_operator", fake=True).code == 0
    assert tainted.role("gpu_operator", fake=True).changes == [0]
    assert len(tainted.items("nodes", "--selector=run.ai/simulated-gpu-node-pool=default")) == 2
    assert tainted.role("gpu_operator", fake=True, state="absent").code == 0
    assert tainted.items("nodes", "--selector=run.ai/simulated-gpu-node-pool") == []


def test_the_whole_stack_in_order_with_nvca_held_back_until_site_releases(tainted):
    components = "prometheus_crds,network_operator,gpu_operator,dra_driver,nvca"
    nvca = {"nvca_service_key": KEY, "nvca_nca_id": "x", "nvca_cluster_id": "x"}
    ran = tainted.play("provision", provision_components=components, **nvca)
    assert ran.code == 0
    assert ran.says(f"NVCA is not installed yet: the taint {TAINT} is still on gpu-0000, gpu-0001")
    assert set(tainted.releases()) == {
        "prometheus-operator-crds",
        "network-operator",
        "gpu-operator",
        "dra-driver-nvidia-gpu",
    }
    sent = yaml.safe_load(
        tainted.tool("helm", "get", "values", "dra-driver-nvidia-gpu", "-ndra-driver-nvidia-gpu", "-oyaml")
    )
    assert sent["nvidiaDriverRoot"] == "/run/nvidia/driver"
    tainted.role("dra_driver", gpus=True).assert_refused("would hand out the same GPUs")

    tainted.add_hosts(["a", "b", "never-joined"])
    checks = {
        "certify_definition": document(mlnxPerNode=0, **OVER_TCP),
        "certify_output_dir": tainted.folder / "report",
    }
    site = checks | nvca | {"provision_components": "nvca", "handoff_allow_simulated": True}
    tainted.play("site", **site).assert_refused("2 nodes are fit for release of 3")
    # The environment names another cluster, as an AWX credential for a tenant's host would.
    other = {"K8S_AUTH_HOST": "https://127.0.0.1:1", "K8S_AUTH_API_KEY": "other-cluster"}
    site |= {"provision_kubeconfig": tainted.cluster.kubeconfig, "handoff_min_nodes": 2, "handoff_rounds": 1}
    assert tainted.play("site", environ=other, **site).code == 0
    assert (len(tainted.cluster.released()), "nvca-operator" in tainted.releases()) == (2, True)

    monitor = {"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "theirs"}}
    tainted.tool("kubectl", "create", "--filename=-", stdin=json.dumps(monitor))
    tainted.play("teardown", provision_components=components).assert_refused(
        "would delete ServiceMonitor default/theirs"
    )
    assert set(tainted.releases()) == {"prometheus-operator-crds"}


def test_an_old_agent_must_be_healthy_at_2_51_0_before_3(released):
    old = released.role("nvca", agent_version="2.50.5", **HELM_MANAGED)
    assert old.code == 0
    assert old.says("Kubernetes v1.34.3 is outside 1.25 to 1.32")
    with released.site.state() as state:
        state["agents"], state["unhealthy_agents"] = [], ["2.51.0"]
    held = released.role("nvca", agent_version="3.0.4", timeout="2s", **HELM_MANAGED)
    held.assert_refused("Gave up waiting for NVCA 2.51.0 to be healthy")
    released.role("nvca", agent_version="3.0.4", timeout="1s", **HELM_MANAGED).assert_refused(
        "NVCA 2.51.0 to be healthy"
    )

    with released.site.state() as state:
        state["unhealthy_agents"] = []
    assert released.role("nvca", agent_version="3.0.4", **HELM_MANAGED).code == 0
    seen = released.site.read()["agents"]
    assert seen[seen.index(["2.51.0", "healthy"]) + 1][0] == "3.0.4"
    assert seen[-1] == ["3.0.4", "healthy"]
    assert released.role("nvca", state="absent").code == 0


def test_a_self_managed_cluster_is_registered_once(released):
    urls = {f"{name}_url": f"https://{name}.invalid" for name in ("icms", "reval", "nats")}
    settings = {"mode": "self-managed", "nca_id": "x", "cluster_name": "own", "agent_version": "3.0.4", **urls}
    settings["version"] = "1.15.4"
    released.role("nvca", chart_password="wrong", **settings).assert_refused("Cannot get the chart", "answered 401")
    assert released.role("nvca", **settings).code == 0
    assert released.role("nvca", **settings).changes == [0]
    assert list(released.site.read()["registered"]) == ["own"]
    assert released.role("nvca", state="absent").code == 0


def test_a_tenant_and_its_host_are_never_confused(released):
    """The host is known only by K8S_AUTH_*, as in AWX, and the password is a role parameter."""
    released.tool("kubectl", "create", "serviceaccount", "awx")
    released.tool(
        "kubectl", "create", "clusterrolebinding", "awx", "--clusterrole=cluster-admin", "--serviceaccount=default:awx"
    )
    keys = released.site.cluster("host") / "pki"
    awx = {
        "KUBECONFIG": "/nonexistent",
        "K8S_AUTH_HOST": (keys / "server.url").read_text(),
        "K8S_AUTH_API_KEY": released.site.issued(released.tool("kubectl", "create", "token", "awx").strip()),
        "K8S_AUTH_SSL_CA_CERT": keys / "ca.crt",
    }
    tenant = {"role": "readiness.gpu.vcluster", "vcluster_platform_password": released.site.settings["password"]}
    playbook = released.folder / "own.yml"
    playbook.write_text(
        yaml.safe_dump(
            [{"hosts": "localhost", "gather_facts": False, "roles": [tenant, "readiness.gpu.prometheus_crds"]}]
        )
    )
    assert released.run(BIN / "ansible-playbook", playbook, f"--inventory={released.inventory}", **awx).code == 0
    assert set(released.releases("host")) == {"loft", "gpu-readiness"}
    assert set(released.releases("tenant")) == {"prometheus-operator-crds"}

    released.role("trainer", environ=awx).assert_refused("is the host of the tenant tenant-gpu-readiness/gpu-readiness")
    swapped = released.role("vcluster", host_kubeconfig="~/.kube/gpu-readiness.yaml")
    swapped.assert_refused("is a tenant's. Set vcluster_host_kubeconfig")
    overwriting = released.role("vcluster", kubeconfig=keys.parent / "kubeconfig")
    overwriting.assert_refused("exists and is not this tenant's kubeconfig")

    chart = released.site.directory / "repository/vcluster-0.36.1.tgz"
    released.tool("helm", "install", "shared", chart, "--namespace=tenant-shared", "--create-namespace")
    released.role("vcluster", name="shared").assert_refused("has shared nodes, and Private Nodes can be chosen only")

    components = "vcluster,prometheus_crds"
    password = "{{ lookup('env', 'VCLUSTER_PLATFORM_PASSWORD') }}"
    assert (
        released.play(
            "teardown", environ=awx, provision_components=components, vcluster_platform_password=password
        ).code
        == 0
    )
    assert (set(released.releases("host")), released.releases("tenant")) == ({"loft", "shared"}, {})


def test_a_dry_run_from_nothing_and_the_walkthrough_s_own_service_range(released):
    example = "--inventory=examples/walkthrough/inventory.yml"
    dry = released.play("provision", example, "--check")
    assert dry.code == 0
    assert dry.says("Would create nvcre-a100-1, nvcre-a100-2")
    assert not any(released.site.read()["gcp"].values())

    overlapping = released.play("provision", example, vcluster_service_cidr="10.128.0.0/16")
    overlapping.assert_refused("vcluster_service_cidr (10.128.0.0/16) overlaps the subnet us-central1/default")
    assert released.releases() == {}

    with released.site.state() as state:
        del state["gcp"]["instances"]["nvcre-a100-2"]["labels"]
    removal = released.play("teardown", example, provision_components="gcp_infrastructure")
    assert removal.says("The VM nvcre-a100-2 is kept, since this role did not make it")
    with released.site.state() as state:
        assert list(state["gcp"].pop("instances")) == ["nvcre-a100-2"]


def step_on(place, role, kubeconfig=None, **given):
    """For steps that need neither Ansible nor Helm."""
    named = {"kubeconfig": str(kubeconfig or place.cluster.kubeconfig)}
    return Step(role, place.temporary, {}, print, None, given=given, named=named)


def test_a_drain_respects_a_disruption_budget(released):
    cluster, step = released.cluster, step_on(released, "node_join", nodes=["gpu-0000", "gpu-0001"])
    cluster.kubectl("create", "namespace", cluster.namespace)
    cluster.kubectl("create", "deployment", "held", f"--image={released.site.settings['image']}", "--", "sleep", "inf")
    cluster.kubectl("rollout", "status", "deployment/held")
    cluster.kubectl("create", "poddisruptionbudget", "held", "--selector=app=held", "--min-available=1")
    try:
        with pytest.raises(ReadinessError, match=r"pod test-\d+/held-\S+ on gpu-000. is held by its disruption budget"):
            node_join.drain(step, role_settings("node_join", timeout="1s"))
        cluster.kubectl("delete", "poddisruptionbudget", "held")
        node_join.drain(step, role_settings("node_join"))
        assert [pod for pod in cluster.list("pods") if pod["spec"].get("nodeName")] == []
    finally:
        cluster.kubectl("delete", "deployment", "held")
        cluster.kubectl("uncordon", "gpu-0000", "gpu-0001")


def test_storage_tolerates_a_taint_that_the_tenant_itself_set(tainted):
    cluster, name = tainted.cluster, "local-path-provisioner"
    cluster.kubectl("create", "namespace", cluster.namespace)
    cluster.kubectl("create", "deployment", name, f"--image={tainted.site.settings['image']}", "--", "sleep", "inf")
    step = step_on(tainted, "node_join", hosts={"a": {"name": "gpu-0000", "uncertified": False}}, new=[])
    try:
        node_join.settle(step, role_settings("node_join", timeout="2m"))
        assert "Running" in {pod["status"]["phase"] for pod in cluster.list("pods")}
    finally:
        cluster.kubectl("delete", "deployment", name)


def test_a_host_cluster_takes_no_private_node(released):
    node = released.items("nodes")[0]
    host = {"name": node["metadata"]["name"], "machine_id": node["status"]["nodeInfo"]["machineID"]}
    step = step_on(released, "node_join", hosts={"a": host})
    with pytest.raises(ReadinessError, match=r"must not appear in the host cluster, but .* has gpu-0000"):
        node_join.check_isolation(step, role_settings("node_join", host_kubeconfig=str(released.cluster.kubeconfig)))
    with pytest.raises(ReadinessError, match="kubeadm-config is missing"):
        tokens.create(step.client, "1h", "", check_mode=False)


def test_nvca_needs_cluster_admin_gpus_and_storage(released):
    empty = step_on(released, "nvca", released.site.cluster("tenant") / "kubeconfig")
    with pytest.raises(ReadinessError, match=r"(?s)no node has a GPU.*no StorageClass"):
        nvca_prerequisites.require(empty, first=True, caching=True, smb=False)
    lowly = step_on(released, "nvca")
    lowly.named |= {"api_key": released.tool("kubectl", "create", "token", "default").strip()}
    with pytest.raises(ReadinessError, match="takes the cluster-admin role"):
        nvca_prerequisites.require(lowly, first=True, caching=True, smb=False)


@pytest.mark.parametrize(
    "leak", ['echo "$NGC_KEY"', 'echo "$NGC_KEY" >"$TMPDIR/x"', 'helm version "--x=$NGC_KEY" 2>&-']
)
def test_the_search_finds_a_planted_secret(released, leak):
    arguments = released.site.directory / "arguments"
    with pytest.raises(AssertionError, match="leaked into"):
        released.run("sh", "-c", leak)
    arguments.write_text("")
