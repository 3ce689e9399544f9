"""The roles' variables, and the values that they become."""

import re

import jsonschema
import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import (
    dra_driver,
    gpu_operator,
    network_operator,
    nvca,
    playbook,
    questions,
    trainer,
    vcluster,
)
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.charts import ChartError, Source, fetch
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.networks import overlaps
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.releases import Release
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.roles import ROLES
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.values import UNCERTIFIED, at, merged
from lab.standins import charts
from support import ROOT
from support.provisioning import need_shared_charts
from support.roles import role_file, settings

NGC = {"service_key": "key", "nca_id": "a", "cluster_id": "c"}
MANAGED = NGC | dict.fromkeys(
    ["cluster_name", "cloud_provider", "region", "cluster_group_id", "cluster_group_name"], "x"
)
OWN = dict.fromkeys(["nca_id", "cluster_name", "icms_url", "reval_url", "nats_url"], "x") | {"agent_version": "3.0.4"}
MIRROR = {"image_repository": "mirror.invalid/nvcf/", "image_pull_secrets": ["pull"]}


def release(chart, values):
    return Release("r", "n", 1, "deployed", "", chart, "1", 0, values)


@pytest.mark.parametrize("role", sorted(ROLES.keys() - {"provision"}))
def test_every_variable_is_documented_and_used(role):
    defaults = role_file(role, "defaults/main.yml")
    options = role_file(role, "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert defaults.keys() == options.keys()
    assert all(option.get("default", defaults[name]) == defaults[name] for name, option in options.items())
    tasks = "".join(file.read_text() for file in (ROOT / "roles" / role / "tasks").iterdir())
    read = {f"{role}_{field}" for field in type(settings(role)).model_fields}
    assert read <= defaults.keys()
    assert [name for name in defaults.keys() - read if name not in tasks] == []
    assert set(re.findall(r"(?m)^ +for: (\w+)$", tasks)) <= questions.WAITS.keys()
    assert set(re.findall(r"(?m)^ +what: (\w+)$", tasks)) <= questions.FINDS.keys()


SENT = {
    "gpu-operator": lambda: gpu_operator.values(settings("gpu_operator", rdma="peermem", driver_version="580.1.2")),
    "dra-driver-nvidia-gpu": lambda: dra_driver.values(
        settings("dra_driver", gpus=True), None, release(dra_driver.OLD_CHART, {})
    ),
    "network-operator": lambda: network_operator.values(settings("network_operator", nfd=True)),
    "kubeflow-trainer": lambda: trainer.values(settings("trainer"), jobset_exists=True),
    "kubeflow-trainer kubeflow-trainer/v2.3.0": lambda: trainer.values(
        settings("trainer", version="2.3.0"), jobset_exists=False
    ),
    "vcluster": lambda: vcluster.values(settings("vcluster", uncertified=True, kubernetes_version="1.35.0")),
    "nvca-operator": lambda: merged(
        nvca.values(settings("nvca", mode="helm-managed", agent_version="3.0.4", **MANAGED), {}),
        nvca.values(settings("nvca", mode="self-managed", **OWN | MIRROR), {"clusterID": "c", "clusterGroupID": "g"}),
    ),
}


@pytest.mark.parametrize("chart", SENT)
def test_upstream_knows_every_value_that_is_sent(chart):
    need_shared_charts()
    validator = jsonschema.Draft202012Validator(charts.schema(*chart.split()))
    sent = SENT[chart]()
    validator.validate(sent)
    section = next(key for key, value in sent.items() if isinstance(value, dict))
    assert not validator.is_valid(merged(sent, {section: {"unknown": 1}}))


def test_a_user_s_tolerations_keep_the_role_s():
    theirs = {"key": "pool", "operator": "Exists"}
    values = trainer.values(settings("trainer", values={"manager": {"tolerations": [theirs]}}), jobset_exists=False)
    assert values["manager"]["tolerations"] == [theirs, UNCERTIFIED]
    with pytest.raises(ReadinessError, match=r"manager\.tolerations must be a list"):
        trainer.values(settings("trainer", values={"manager": {"tolerations": "all"}}), jobset_exists=False)


def test_a_host_driver_moves_the_dra_driver_s_root():
    policy = {"spec": gpu_operator.values(settings("gpu_operator", host_driver=True))}
    assert dra_driver.values(settings("dra_driver"), policy, None)["nvidiaDriverRoot"] == "/"


def test_no_image_tag_is_made_up_for_an_old_network_operator():
    with pytest.raises(ReadinessError, match=r"no image that is tagged for Network Operator 25\.4\.0"):
        network_operator.plan(None, settings("network_operator", version="25.4.0"))


def test_taking_a_section_out_changes_the_nic_policy():
    whole, less = (network_operator.policy(settings("network_operator", driver=on)) for on in (True, False))
    assert "ofedDriver" not in less["spec"]
    assert merged(whole, less) != whole


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"timeout": "soon"}, "trainer_timeout: 'soon' is not a duration"),
        ({"namespace": "A b"}, "trainer_namespace: 'A b' is not a name"),
        ({"version": 2.10}, "trainer_version: it was read as a number"),
        ({"state": "gone"}, "trainer_state: Input should be 'present' or 'absent'"),
    ],
)
def test_bad_variables_are_named(given, words):
    with pytest.raises(ReadinessError, match=words):
        settings("trainer", **given)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "ngc-managed needs nvca_service_key, nvca_nca_id, nvca_cluster_id"),
        (NGC | {"agent_version": "3.0.4"}, "no use for nvca_agent_version"),
        (MANAGED | {"mode": "helm-managed", "agent_version": "latest"}, "is not a version"),
        (OWN | {"mode": "self-managed", "cluster_id": "c"}, "Set both"),
        (NGC | MIRROR, "no use for nvca_image_repository"),
    ],
)
def test_nvca_s_modes_take_their_own_variables(given, words):
    with pytest.raises(ReadinessError, match=words):
        nvca.validate(settings("nvca", **given))


def test_a_self_managed_agent_has_images():
    usual = nvca.values(settings("nvca", mode="self-managed", **OWN), {})
    assert at(usual, "image.repository") == "nvcr.io/nvidia/nvcf/nvca-operator"
    mirrored = nvca.values(settings("nvca", mode="self-managed", service_key="key", **OWN | MIRROR), {})
    assert at(mirrored, "nvcaImage.repositoryOverride") == "mirror.invalid/nvcf/nvca"
    assert (mirrored["generateImagePullSecret"], mirrored["imagePullSecrets"]) == (False, [{"name": "pull"}])


def test_the_service_key_goes_to_ngc_and_not_to_a_mirror():
    assert nvca.source(settings("nvca", **NGC)).login == ("$oauthtoken", "key")
    assert nvca.source(settings("nvca", chart="https://mirror.invalid/a.tgz", **NGC)).login is None


@pytest.mark.parametrize(
    ("running", "wanted", "gated"),
    [
        ("2.50.5", "3.0.0", True),
        ("2.9.0", "3.1.0", True),
        ("2.51.0", "3.0.0", False),
        ("2.40.0", "2.52.0", False),
        ("", "3.0.0", False),
    ],
)
def test_the_upgrade_gate(running, wanted, gated):
    assert nvca.needs_gate(running, wanted) is gated


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"vpn": False}, "nodes must reach the tenant's API directly"),
        ({"vpn": False, "node_to_node_vpn": True}, "needs vcluster_vpn"),
        ({"values": {"privateNodes": {"enabled": False}}}, "makes tenants with Private Nodes"),
    ],
)
def test_a_tenant_that_no_node_could_join_is_refused(given, words):
    with pytest.raises(ReadinessError, match=words):
        vcluster.refuse_unworkable(vcluster.values(settings("vcluster", **given)))


def test_a_tenant_without_a_login_is_refused_before_its_host_is_made(tmp_path, monkeypatch):
    task, file = Task("vcluster", tmp_path, {}, print), str(tmp_path / "tenant")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ReadinessError, match="needs `vcluster` on the controller's PATH"):
        vcluster.plan_early(task, settings("vcluster", kubeconfig=file))
    (tmp_path / "vcluster").touch(mode=0o755)
    with pytest.raises(ReadinessError, match="set vcluster_platform_password or"):
        vcluster.plan_early(task, settings("vcluster", kubeconfig=file))


@pytest.mark.parametrize("given", [{"node_to_node_vpn": True}, {"service_cidr": "10.97.0.0/16"}])
def test_what_is_fixed_at_creation_cannot_change(given):
    current = release("vcluster", vcluster.values(settings("vcluster")))
    vcluster.refuse_conversion(current, vcluster.values(settings("vcluster", kubernetes_version="v1.36.0")))
    with pytest.raises(ReadinessError, match="is fixed when a tenant is created"):
        vcluster.refuse_conversion(current, vcluster.values(settings("vcluster", **given)))


def test_dropping_a_value_changes_the_tenant():
    before, after = (vcluster.values(settings("vcluster", uncertified=on)) for on in (True, False))
    assert at(after, "privateNodes.joinNode") is None
    assert merged(before, after) != before


def test_overlapping_ranges():
    own = {"pods": "10.0.0.0/8,fd00::/48", "services": "10.96.0.0/16"}
    assert overlaps(own, {"node": "192.168.0.1", "other": "fd00::1"}) == [
        "pods (10.0.0.0/8) overlaps services (10.96.0.0/16)",
        "pods (fd00::/48) overlaps other (fd00::1/128)",
    ]
    with pytest.raises(ReadinessError, match=r"pods: 10\.0\.0\.1/8 has host bits set"):
        overlaps({"pods": "10.0.0.1/8"}, {})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"components": "gpu-operator"}, "Did you mean 'gpu_operator'"),
        ({"components": []}, "is empty"),
        ({"kubeconfig": "a"}, "there are two clusters"),
        ({"components": "gcp_infrastructure,node_join"}, "add vcluster"),
        ({}, "no host in the group gpu_nodes"),
    ],
)
def test_the_playbooks_refuse_a_choice_that_cannot_work(tmp_path, given, words):
    task = Task("provision", tmp_path, {}, print, given={"hosts": []})
    with pytest.raises(ReadinessError, match=words):
        playbook.plan(task, playbook.Settings.read("provision", given))


@pytest.mark.parametrize(
    ("chart", "repository", "ending"),
    [
        ("a", "oci://mirror.invalid/charts/", ("--version=1", "--", "oci://mirror.invalid/charts/a")),
        ("a", "https://mirror.invalid", ("--repo=https://mirror.invalid", "--", "a")),
        ("oci://other.invalid/a", "https://mirror.invalid", ("--version=1", "--", "oci://other.invalid/a")),
    ],
)
def test_where_a_chart_is_pulled_from(tmp_path, monkeypatch, chart, repository, ending):
    def run(_, *argv):
        raise ChartError(repr(argv[-3:]))

    monkeypatch.setattr(f"{fetch.__module__}.run_helm", run)
    with pytest.raises(ReadinessError, match=re.escape(repr(ending))):
        fetch(Task("trainer", tmp_path, {}, print), Source("trainer", chart, repository, "1"))


def test_a_plan_returns_no_setting_that_can_hold_a_secret():
    secret = {"service_key": "hunter2", "values": {"a": "hunter2"}, "chart": "https://a:hunter2@mirror.invalid/a.tgz"}
    public = settings("nvca", **secret).public
    assert (public["namespace"], "hunter2" in str(public)) == ("nvca-operator", False)
