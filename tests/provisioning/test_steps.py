"""Where the real tools differ from what one would expect. The roles' steps run here without Ansible."""

import json
import subprocess

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.roles import ROLES
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.step import Step
from lab.standins import platform, setup
from lab.standins.site import apply, find
from support.roles import settings

pytestmark = pytest.mark.xdist_group("simulated")

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMESPACE = "tenant-gpu-readiness"


def core(module, given):
    """The calls of kubernetes.core, made with the tools themselves."""
    if module.endswith(".k8s"):
        argv = ["kubectl", "apply", "--server-side", "--force-conflicts", f"--filename={given.get('src', '-')}"]
    elif given.get("state") == "absent":
        argv = ["helm", "uninstall", given["name"], f"--namespace={given['namespace']}", "--timeout=10s"]
    else:
        argv = ["helm", "upgrade", "--install", given["name"], given["chart_ref"], f"--namespace={given['namespace']}"]
        argv += ["--create-namespace", "--server-side=false", f"--values={given['values_files'][0]}"]
    argv.append(f"--kubeconfig={given['kubeconfig']}")
    done = subprocess.run(argv, input=json.dumps(given.get("definition")), capture_output=True, text=True)
    return {"failed": done.returncode != 0, "stderr": done.stderr}


@pytest.fixture
def perform(released, monkeypatch):
    """Runs steps of a role, and returns what they left in their Step."""
    environ = released.environment()
    for name in ("PATH", "HOME", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, environ[name])

    def run(role, steps, earlier=None, **given):
        mirror = {"repository": setup.variables(released.site)["vcluster_repository"], "timeout": "30s"}
        named = {"kubeconfig": str(released.cluster.kubeconfig)}
        step = Step(role, released.temporary, environ, print, core, named=named, earlier=earlier or {})
        for name in steps.split():
            step.reply = getattr(ROLES[role], name)(step, settings(role, **mirror | given))
        return step

    return run


@pytest.fixture
def tenant(released, perform):
    """Runs steps of the role vcluster. The Platform is there, under the name that its own Helm guide gives it."""
    chart, password = released.site.directory / "repository/vcluster-platform-4.11.0.tgz", "secret"
    flags = ["--namespace=vcluster-platform", "--create-namespace", f"--set=admin.password={password}"]
    released.tool("helm", "install", "vcluster-platform", chart, *flags)
    usual = {"namespace": NAMESPACE, "kubeconfig": str(released.folder / "tenant"), "platform_password": password}
    return lambda steps, **given: perform("vcluster", steps, **usual | given)


def server_of(place):
    return yaml.safe_load((place.folder / "tenant").read_text())["clusters"][0]["cluster"]["server"]


def test_a_tenant_is_made_in_another_project_and_stays_there(released, tenant):
    tenant("check create connect", project="research")
    assert server_of(released).endswith("/project/research/virtualcluster/gpu-readiness")
    assert released.site.read()["instances"]["research/gpu-readiness"]["spec"]["template"]["forwardToken"]

    tenant("check create", project="research", kubernetes_version="v1.35.0")
    assert tenant("check create connect", project="research", kubernetes_version="v1.35.0").changes == []
    with pytest.raises(ReadinessError, match="is in the Platform's project research, and cannot be moved"):
        tenant("check")


def test_a_name_that_the_platform_knows_already_leads_to_our_own_tenant(released, tenant):
    theirs = platform.instance("default", "gpu-readiness", "another-service", cluster="host")
    with released.site.state() as state:
        state["instances"]["default/gpu-readiness"] = theirs
    tenant("create connect")
    ours = server_of(released)
    assert "/virtualcluster/gpu-readiness-" in ours
    assert released.site.read()["instances"]["default/gpu-readiness"] == theirs

    # A file that works, but for their tenant, is replaced. If the Platform itself leads there, none is written.
    file = released.folder / "tenant"
    file.write_text(file.read_text().replace(ours, ours.rpartition("-")[0]))
    tenant("connect")
    assert server_of(released) == ours
    file.unlink()
    secret = f"/api/v1/namespaces/{NAMESPACE}/secrets/vcluster-platform-api-key"
    released.cluster.api.call("MERGE", secret, {"stringData": {"name": "gpu-readiness"}})
    with pytest.raises(ReadinessError, match="leads to another cluster than the tenant"):
        tenant("connect")
    assert not file.exists()
    assert "the Platform's record of gpu-readiness is kept" in tenant("remove", platform_password="").warnings[0]


def test_a_platform_is_found_whatever_its_release_is_called(released, tenant):
    assert tenant("install_platform").changes == []
    with pytest.raises(ReadinessError, match="Set vcluster_platform_namespace to vcluster-platform"):
        tenant("install_platform", platform_namespace="other")
    tenant("remove_platform", platform_remove=True)
    assert released.releases() == {}


def test_a_password_that_the_chart_would_take_for_a_variable_is_refused(perform):
    with pytest.raises(ReadinessError, match=r"vcluster_platform_password begins with \$"):
        perform("vcluster", "check", platform_password="$ecret", namespace=NAMESPACE)


def test_the_network_operator_leaves_nodes_without_a_gpu_alone(released, perform):
    api, nic = released.cluster.api, {"feature.node.kubernetes.io/pci-15b3.present": "true"}
    taints = {"cp-1": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}], "storage-1": []}
    try:
        for name, own in taints.items():
            node = {"metadata": {"name": name, "labels": nic}, "spec": {"taints": own, "unschedulable": True}}
            api.call("POST", "/api/v1/nodes", node)
        perform("network_operator", "install configure wait", timeout="15s")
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


def test_an_upgrade_leaves_the_crds_of_a_subchart_that_is_off(released, perform):
    api, without_jobset = released.cluster.api, {"jobset": {"install": False}}
    theirs = plant_crd(api, "jobsets.jobset.x-k8s.io", "JobSet", "v1alpha2")
    perform("trainer", "install", version="2.2.0", values=without_jobset)
    ours = plant_crd(api, "trainjobs.trainer.kubeflow.org", "TrainJob", "v1alpha1")
    perform("trainer", "install", values=without_jobset)
    assert (has_schema(api, ours), has_schema(api, theirs)) == (True, False)


def test_a_first_install_updates_the_crds_that_were_left_behind(released, perform):
    left = plant_crd(released.cluster.api, "computedomains.resource.nvidia.com", "ComputeDomain", "v1beta1")
    perform("dra_driver", "install")
    assert has_schema(released.cluster.api, left)

    # The GPU Operator's chart has its own copy of that CRD, which must not replace the DRA driver's.
    plant_crd(released.cluster.api, "computedomains.resource.nvidia.com", "ComputeDomain", "v1beta1")
    perform("gpu_operator", "install")
    assert not has_schema(released.cluster.api, left)


def test_a_release_is_removed_when_every_node_is_in_quarantine(released, perform):
    perform("gpu_operator", "install")
    released.tool("kubectl", "taint", "nodes", "--all", "readiness.gpu/quarantined:NoSchedule")
    (warning,) = perform("gpu_operator", "remove").warnings
    assert (released.releases(), "No node could run Job gpu-operator-cleanup" in warning) == ({}, True)


def test_the_vms_reach_each_other_and_gke_s_own_range_is_noticed(released, perform):
    cloud = {"project": "lab", "vms": ["a"], "kubeconfig": str(released.folder / "gke"), "firewall": "iap"}
    try:
        found = perform("gcp_infrastructure", "create_cluster create_network create_vms locate", **cloud).reply
        made = released.site.read()["gcp"]
    finally:
        with released.site.state() as state:
            state["gcp"] = {}
    (rule,) = [rule["flags"] for rule in made["firewall-rules"].values() if "udp" in rule["flags"]["allow"]]
    assert {rule["source-tags"], rule["target-tags"]} <= set(made["instances"]["a"]["tags"]["items"])
    (warning,) = perform("vcluster", "check", {"gcp_infrastructure": found}, namespace=NAMESPACE).warnings
    assert "vcluster_pod_cidr (10.64.0.0/16) overlaps the secondary range gke-gpu-control-pods" in warning
