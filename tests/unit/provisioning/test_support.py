"""What the GPU Operator and kubeadm need of a cluster and its hosts, found before anything is changed."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import gpu_operator, node_join, tokens
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from support.roles import Objects, node, settings

UBUNTU, DEBIAN = "Ubuntu 24.04.3 LTS", "Debian GNU/Linux 12 (bookworm)"
GPU = {"nvidia.com/gpu.present": "true"}
HOST = {
    **dict.fromkeys(["ca_cert", "server", "address", "kubelet_version", "kubeadm_version", "runtime"], ""),
    **dict.fromkeys(["joined", "kubelet_running", "reset", "control_plane", "has_nouveau"], False),
    "name": "a",
    "machine_id": "m",
    "system": UBUNTU,
    "missing": [],
    "containerd_config": dict.fromkeys(["exists", "is_packaged", "disables_cri", "has_nvidia_settings"], False),
    "common": {},
    "set_for": {"kubeadm": {}, "vcluster": {}},
}


class Cluster(Objects):
    target = "a cluster"

    def __init__(self, version, nodes=()):
        super().__init__(nodes=nodes)
        self.version = version

    def get(self, url):
        return {"gitVersion": self.version}

    def find(self, url):
        return None


def running(name="a", system=UBUNTU, runtime="containerd://2.1.4", labels=GPU, **more):
    made = node(name, labels=labels, **more)
    made["status"]["nodeInfo"] |= {"osImage": system, "containerRuntimeVersion": runtime}
    return made


def check(tmp_path, nodes, kubernetes="v1.34.3", **given):
    task = Task("gpu_operator", tmp_path, {}, print)
    task.client = Cluster(kubernetes, nodes)
    gpu_operator.check(task, settings("gpu_operator", **given), kubernetes)
    return task.warnings


@pytest.mark.parametrize(
    ("nodes", "kubernetes", "words"),
    [
        (
            [running(runtime="containerd://1.6.20~ds1")],
            "v1.34.3",
            r"a: containerd 1\.6\.20~ds1 lacks CDI.*2\.0 to 2\.3",
        ),
        ([running(runtime="docker://27.1.1")], "v1.34.3", "does not support docker"),
        ([running(), running("b", DEBIAN)], "v1.34.3", "b: .* no supported driver image for Debian.*host_driver"),
        ([running(system=DEBIAN, labels={})], "v1.34.3", "no supported driver image"),
        ([running(system="Ubuntu 22.04.5 LTS")], "v1.32.9-gke.1", r"v1\.32\.9-gke\.1 is too old.*Use 1\.33 or later"),
        ([], "v1.30.0", "is too old"),
        ([running(), running("b", "Ubuntu 22.04.5 LTS")], "v1.34.3", "run Ubuntu 22.04 and Ubuntu 24.04"),
    ],
)
def test_what_cannot_work_is_refused_unless_allowed(tmp_path, nodes, kubernetes, words):
    with pytest.raises(ReadinessError, match=f"(?s){words}.*gpu_operator_allow_unsupported"):
        check(tmp_path, nodes, kubernetes)
    assert check(tmp_path, nodes, kubernetes, allow_unsupported=True)


@pytest.mark.parametrize(
    ("nodes", "kubernetes", "given", "words"),
    [
        ([running(), running("b", "Ubuntu 24.04.1 LTS", "cri-o://1.32.0")], "v1.32.0", {}, None),
        ([running(system="Rocky Linux 9.7 (Blue Onyx)"), running("cpu", DEBIAN, labels={})], "v1.36.1", {}, None),
        ([running(), running("b", DEBIAN, taints=["readiness.gpu/quarantined"])], "v1.34.3", {}, None),
        ([running(system=DEBIAN)], "v1.30.0", {"version": "v25.3.0"}, None),
        ([running(system=DEBIAN)], "v1.30.0", {"fake": True}, None),
        ([running(system=DEBIAN)], "v1.34.3", {"host_driver": True}, "not validated GPU Operator v26.7.0 with Debian"),
        ([running(system=DEBIAN)], "v1.34.3", {"values": {"driver": {"repository": "own.invalid"}}}, "with Debian"),
        ([running(runtime="containerd://1.7.27")], "v1.34.3", {}, "with containerd 1.7.27"),
        ([running()], "v1.37.0", {}, "with Kubernetes v1.37.0"),
        ([running(labels={}), running("b", DEBIAN, labels={})], "v1.34.3", {}, "b: GPU Operator v26.7.0 has no"),
    ],
)
def test_what_may_work_draws_at_most_a_warning(tmp_path, nodes, kubernetes, given, words):
    assert [words in each for each in check(tmp_path, nodes, kubernetes, **given)] == ([True] if words else [])


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "target", lambda *_: tokens.Target("cp:6443", "", "", {}))

    def run(kubernetes, earlier=None, method="kubeadm", **host):
        task = Task("node_join", tmp_path, {}, print, given={"hosts": {"a": HOST | host}}, earlier=earlier or {})
        task.client = Cluster(kubernetes)
        return node_join.plan(task, settings("node_join", method=method))["hosts"]["a"]

    return run


@pytest.mark.parametrize(
    ("kubernetes", "kubeadm", "needed"), [("v1.31.4", "", True), ("v1.32.0", "v1.31.4", True), ("v1.32.0", "", False)]
)
def test_an_old_kubeadm_gets_conntrack(plan, kubernetes, kubeadm, needed):
    assert ("conntrack" in plan(kubernetes, kubeadm_version=kubeadm).get("packages", [])) is needed


def test_an_older_kubeadm_needs_crictl_too(plan):
    assert "kubeadm v1.30.3 needs crictl" in plan("v1.30.3", missing=["crictl"])["refusal"]
    assert plan("v1.31.4", missing=["crictl"])["join"]


def test_a_host_that_the_gpu_operator_cannot_use_is_not_changed(plan, tmp_path):
    task = Task("gpu_operator", tmp_path, {}, print, given={"kubernetes": ""})
    earlier, old = {"gpu_operator": gpu_operator.plan_early(task, settings("gpu_operator"))}, "containerd://1.6.20"
    refused = plan("v1.34.3", earlier, runtime=old)
    assert (refused["join"], "containerd 1.6.20 lacks CDI" in refused["refusal"]) == (False, True)
    assert plan("v1.34.3", runtime=old)["join"], "without the operator to follow"
    assert plan("v1.34.3", earlier, "vcluster", runtime=old)["join"], "that script brings its own containerd"
    assert not plan("v1.34.3", earlier, "vcluster", system=DEBIAN)["join"]

    task.given = {"kubernetes": "v1.31.4"}
    with pytest.raises(ReadinessError, match=r"Kubernetes v1\.31\.4 is too old"):
        gpu_operator.plan_early(task, settings("gpu_operator"))


def test_nvidia_s_settings_are_not_overwritten_to_turn_the_cri_on(plan):
    config = HOST["containerd_config"] | {"disables_cri": True, "has_nvidia_settings": True}
    assert "Enable it by hand" in plan("v1.34.3", containerd_config=config)["refusal"]
