"""What goes wrong on the way, what is said about it, and that the next run recovers."""

import json
import re

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import (
    releases,
    vcluster,
    vcluster_kubeconfig,
)
from lab.standins import platform
from support.builders import OVER_TCP, document
from support.labs import eventually
from support.playbooks import BIN, kill, read_until, started
from support.provisioning import TAINT
from support.roles import settings as role_settings

KEY = "{{ lookup('env', 'NGC_KEY') }}"
HELM_MANAGED = {
    "mode": "helm-managed",
    "service_key": KEY,
    "cloud_provider": "ON-PREM",
    **dict.fromkeys(["nca_id", "cluster_id", "cluster_name", "cluster_group_id", "cluster_group_name", "region"], "x"),
}


def test_the_gpu_operator_is_ready_only_when_cuda_runs_on_every_node(tainted, planner):
    refused = tainted.role("gpu_operator", values={"operator": {"tolerations": [{"key": "a", "operator": "Nonsense"}]}})
    refused.assert_refused("Helm could not install release gpu-operator/gpu-operator", "Nonsense")

    crashed = tainted.role("gpu_operator", test_command=["sh", "-c", "echo no CUDA-capable device; exit 1"])
    crashed.assert_refused(
        "Repair release", "vector-add failed", "node gpu-0000:", "node gpu-0001:", "no CUDA-capable device"
    )

    # After a passing fault, such as a hook's timeout, the version and the values are already as wanted.
    client = planner.task("gpu_operator").client
    releases.mark_failed(client, releases.find(client, "gpu-operator", "gpu-operator"))
    stuck = tainted.role("gpu_operator", "--skip-tags=wait", test_image="mirror.invalid/sample:1", timeout="2s")
    stuck.assert_refused(
        "Gave up waiting for CUDA's vector-add after 2s", "node gpu-0001: pod gpu-operator/vector-add-"
    )
    assert tainted.releases() == {"gpu-operator": "deployed"}

    on_disk = tainted.site.directory / "repository/gpu-operator-v26.7.1.tgz"
    upgraded = tainted.role("gpu_operator", "--diff", version="v26.7.1", chart=on_disk)
    assert upgraded.code == 0
    for words in ("from v26.7.0 to v26.7.1", "+ version: v26.7.1", "Run CUDA's vector-add on 2 nodes"):
        assert upgraded.says(words)
    revisions = len(tainted.items("secrets", "-ngpu-operator", "--selector=owner=helm"))
    moved = tainted.role("gpu_operator", "--skip-tags=test", version="v26.7.1")
    assert (moved.code, moved.says("gpu-operator/gpu-operator to the chart http")) == (0, True)
    assert not moved.says("Start a pod on each node")
    assert len(tainted.items("secrets", "-ngpu-operator", "--selector=owner=helm")) == revisions + 1

    tainted.tool("kubectl", "taint", "nodes", "--all", "readiness.gpu/quarantined:NoSchedule")
    removed = tainted.role("gpu_operator", state="absent")
    assert (tainted.releases(), removed.says("No node can run Job gpu-operator-cleanup")) == ({}, True)


def test_the_fake_operator_is_made_to_tolerate_the_taint(tainted):
    assert tainted.role("gpu_operator", fake=True).code == 0
    assert tainted.role("gpu_operator", fake=True).changes == [0]
    assert len(tainted.items("nodes", "--selector=run.ai/simulated-gpu-node-pool=default")) == 2
    assert tainted.role("gpu_operator", fake=True, state="absent").code == 0
    assert tainted.items("nodes", "--selector=run.ai/simulated-gpu-node-pool") == []


def test_the_whole_stack_in_order_with_nvca_held_back_until_site_releases(tainted):
    components = "prometheus_crds,network_operator,gpu_operator,nvca"
    nvca = {"nvca_service_key": KEY, "nvca_nca_id": "x", "nvca_cluster_id": "x"}
    tags = "--tags=prometheus_crds,network_operator,gpu_operator,nvca"
    ran = tainted.play("provision", tags, provision_components=f"{components},trainer", **nvca)
    assert ran.code == 0
    assert ran.says(f"NVCA is not installed yet: the taint {TAINT} is still on gpu-0000, gpu-0001")
    assert set(tainted.releases()) == {"prometheus-operator-crds", "network-operator", "gpu-operator"}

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


def test_an_old_agent_must_be_healthy_at_2_51_0_before_3(released, planner):
    old = released.role("nvca", agent_version="2.50.5", **HELM_MANAGED)
    assert old.code == 0
    assert old.says("Kubernetes v1.34.3 is outside 1.25 to 1.32")
    with released.site.state() as state:
        state["agents"], state["unhealthy_agents"] = [], ["2.51.0"]
    held = released.role("nvca", agent_version="3.0.4", timeout="2s", **HELM_MANAGED)
    held.assert_refused("Gave up waiting for NVCA 2.51.0 to be healthy")
    again = planner.plan("nvca", agent_version="3.0.4", repository="", **HELM_MANAGED)
    assert again["gate"], "an agent that is at 2.51.0 but unhealthy is still held there"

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
    assert released.role("nvca", **settings).code == 0
    assert released.role("nvca", **settings).changes == [0]
    assert list(released.site.read()["registered"]) == ["own"]
    assert released.role("nvca", state="absent").code == 0


def test_a_tenant_and_its_host_are_never_confused(released, planner):
    """The host is known only by K8S_AUTH_*, as in AWX. The Platform has another tenant of the same name."""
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
    theirs = platform.instance("default", "gpu-readiness", "another-service", cluster="host")
    with released.site.state() as state:
        state["instances"]["default/gpu-readiness"] = theirs
    tenant = {"role": "readiness.gpu.vcluster", "vcluster_platform_password": released.site.settings["password"]}
    play = {"hosts": "localhost", "gather_facts": False, "roles": [tenant, "readiness.gpu.prometheus_crds"]}
    play["module_defaults"] = {f"group/kubernetes.core.{x}": {"host": awx["K8S_AUTH_HOST"]} for x in ("k8s", "helm")}
    play["environment"] = {"HELM_KUBEAPISERVER": awx["K8S_AUTH_HOST"]}
    playbook = released.folder / "own.yml"
    playbook.write_text(yaml.safe_dump([play]))
    argv = [BIN / "ansible-playbook", playbook, "--diff", f"--inventory={released.inventory}"]
    ran = released.run(*argv, ANSIBLE_PIPELINING="false", **awx)
    assert ran.code == 0
    assert set(released.releases("host")) == {"loft", "gpu-readiness"}
    assert set(released.releases("tenant")) == {"prometheus-operator-crds"}
    assert released.site.read()["instances"]["default/gpu-readiness"] == theirs

    released.role("trainer", environ=awx).assert_refused("is the host of the tenant tenant-gpu-readiness/gpu-readiness")
    assert_only_our_own_tenant_is_reached(released, planner)

    # A tag that leaves the role vcluster out does not send the stack to the host.
    both = {"provision_components": "vcluster,prometheus_crds"}
    tagged = released.play("provision", "--tags=prometheus_crds", environ=awx, **both)
    assert (tagged.code, tagged.changes, tagged.says("gpu-readiness.yaml, context")) == (0, [0], True)

    removal = released.play("teardown", environ=awx, **both)
    assert (removal.code, removal.says("the Platform's record of gpu-readiness is kept")) == (0, True)
    assert (set(released.releases("host")), released.releases("tenant")) == ({"loft"}, {})


def assert_only_our_own_tenant_is_reached(place, planner):
    file = place.home / ".kube/gpu-readiness.yaml"
    ours, usual = file.read_text(), {"namespace": "tenant-gpu-readiness", "kubeconfig": str(file)}
    chosen, task = role_settings("vcluster", **usual), planner.task("vcluster")
    with pytest.raises(ReadinessError, match=r"is a tenant's\. Set vcluster_host_kubeconfig"):
        vcluster.check(planner.task("vcluster", file), chosen)
    with pytest.raises(ReadinessError, match="exists and is not this tenant's kubeconfig"):
        planner.plan("vcluster", **usual | {"kubeconfig": str(place.cluster.kubeconfig)})
    with pytest.raises(ReadinessError, match="is in the Platform's project default, and cannot be moved"):
        planner.plan("vcluster", project="research", **usual)

    # A file that works, but for their tenant, is to be replaced. If the Platform itself leads there, none is written.
    theirs, count = re.subn(r"(virtualcluster/gpu-readiness)-\w+", r"\1", ours)
    file.write_text(theirs)
    assert (count, "registration" in vcluster_kubeconfig.ensure(task, chosen, None)) == (1, True)
    file.unlink()
    with pytest.raises(ReadinessError, match="leads to another cluster than the tenant"):
        vcluster_kubeconfig.ensure(task, chosen, theirs)
    assert not file.exists()
    assert vcluster_kubeconfig.ensure(task, chosen, ours) == {"reachable": True, "changed": True}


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


@pytest.mark.parametrize(
    "leak",
    [
        'echo "$NGC_KEY"',
        'echo "$NGC_KEY" >"$TMPDIR/x"',
        'helm version "--x=$NGC_KEY" 2>&-',
        'sh -c "sleep 2; true" "$NGC_KEY"; true',
    ],
)
def test_the_search_finds_a_planted_secret(released, leak):
    arguments = released.site.directory / "arguments"
    with pytest.raises(AssertionError, match="leaked into"):
        released.run("sh", "-c", leak)
    arguments.write_text("")


def test_a_killed_playbook_leaves_no_copy_of_a_secret(tainted):
    argv = [BIN / "ansible-playbook", "readiness.gpu.provision", f"--inventory={tainted.inventory}"]
    with started([*argv, "-eprovision_components=trainer"], tainted.environment()) as playbook:
        read_until(playbook, "Compare the release")
        assert list(tainted.home.rglob("kubeconfig"))
        kill(playbook)
    eventually(lambda: not list(tainted.home.glob(".ansible/tmp/*/readiness-gpu")))
