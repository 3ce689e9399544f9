"""Which hosts may join, and what is done to them first."""

import ast

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.host import joining
from ansible_collections.readiness.gpu.plugins.module_utils.host.machine import CONTAINERD, Machine, containerd_config
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import node_join, tokens
from support import ROOT
from support.roles import node

OURS, THEIRS = (f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n" for body in ("AAAA", "BBBB"))
CLEAN = {
    "name": "a",
    "machine_id": "m",
    "ca_cert": "",
    "server": "",
    **dict.fromkeys(["joined", "kubelet_running", "reset", "control_plane"], False),
}
JOINED = {"ca_cert": OURS, "joined": True}


class Recorded(Machine):
    """Files in a folder, and programs that are only noted."""

    def __init__(self, root, **files):
        super().__init__(None, root)
        self.ran = []
        for name, text in files.items():
            self.write(name, text)

    def run(self, *argv, **_):
        self.ran.append(" ".join(argv))
        return ""


@pytest.mark.parametrize(
    ("host", "existing", "state", "words"),
    [
        ({}, None, "clean", ""),
        (JOINED, node("a"), "member", ""),
        (JOINED | {"ca_cert": THEIRS + OURS}, node("a"), "member", ""),
        ({"ca_cert": OURS}, None, "unfinished", ""),
        (JOINED, None, "orphan", "has no Node of that name"),
        (JOINED | {"ca_cert": THEIRS}, node("a"), "foreign", "belongs to another cluster"),
        (JOINED | {"ca_cert": THEIRS, "reset": True}, None, "foreign", ""),
        (JOINED | {"ca_cert": THEIRS, "reset": True, "control_plane": True}, None, "foreign", "never resets"),
        ({"kubelet_running": True}, None, "foreign", "a kubelet runs there"),
        ({"reset": True}, node("a", machine="other"), "clean", "Another machine is already"),
        ({}, node("a", machine="preempted", ready=False), "clean", ""),
    ],
)
def test_where_a_host_stands(host, existing, state, words):
    assert node_join.standing(CLEAN | host, existing, OURS) == state
    refusal = node_join.refusal(CLEAN | host, existing, state)
    assert words in refusal if words else refusal == ""


def test_one_play_joins_one_cluster():
    hosts = {name: {"common": {"node_join_kubeconfig": name}} for name in "ab"}
    with pytest.raises(ReadinessError, match="a and b differ in node_join_kubeconfig"):
        node_join.refuse_mixture(hosts)


@pytest.mark.parametrize(
    ("ttl", "words"), [("1 day", "not a duration"), ("25h", "more than 24h"), ("", "not a duration")]
)
def test_a_token_is_short_lived(ttl, words):
    with pytest.raises(ReadinessError, match=words):
        tokens.create(None, ttl, "", check_mode=False)


def test_a_whole_token_given_as_an_id_is_not_echoed():
    with pytest.raises(ReadinessError, match=r"^id must be the six characters before a token's dot\.$"):
        tokens.revoke(None, "abcdef.0123456789abcdef", check_mode=False)


@pytest.mark.parametrize(
    ("version", "api", "arguments"),
    [("v1.30.9", "v1beta3", {"a": "true"}), ("v1.31.0", "v1beta4", [{"name": "a", "value": "true"}])],
)
def test_the_join_configuration_suits_kubeadm_s_version(version, api, arguments):
    params = dict.fromkeys(["endpoint", "token", "ca_cert_hashes", "name", "uncertified", "ignore_preflight_errors"])
    made = joining.configuration(params | {"kubelet_args": {"a": True}}, version)
    assert (made["apiVersion"], made["nodeRegistration"]["kubeletExtraArgs"]) == (f"kubeadm.k8s.io/{api}", arguments)


@pytest.mark.parametrize(
    ("files", "fresh", "written"),
    [
        ({}, False, True),
        ({"config.toml": 'disabled_plugins = ["cri"]\n'}, False, True),
        ({"config.toml": "version = 2\n"}, True, True),
        ({"config.toml": "version = 2\n"}, False, False),
        ({"config.toml": 'default_runtime_name = "nvidia"\n'}, True, False),
        ({"config.toml": "imports = []\n", "conf.d/99-nvidia.toml": "[runtimes.nvidia]\n"}, True, False),
    ],
)
def test_containerd_s_settings_are_written_only_where_nobody_has_any(tmp_path, files, fresh, written):
    machine = Recorded(tmp_path, **{f"etc/containerd/{name}": text for name, text in files.items()})
    if fresh:  # by this run, or by one that broke off before it got here
        machine.write("etc/readiness-gpu-new-containerd", "")
    host = {"containerd_config": containerd_config(machine), "missing": []}
    assert node_join.needs_containerd_config(host, "kubeadm") is written


@pytest.mark.parametrize(("text", "rewritten"), [('disabled_plugins = ["cri"]\n', True), ("", False)])
def test_docker_s_containerd_gets_its_cri_before_vcluster_s_script_keeps_it(tmp_path, text, rewritten):
    host = {"containerd_config": containerd_config(Recorded(tmp_path, **{CONTAINERD: text})), "missing": []}
    assert node_join.needs_containerd_config(host, "vcluster") is rewritten


@pytest.mark.parametrize(("brought", "restarted"), [("v2.1.6", True), ("1.7.27", False)])
def test_a_containerd_that_the_script_replaced_is_restarted(tmp_path, monkeypatch, brought, restarted):
    class Joining(Recorded):
        def run(self, *argv, **_):
            super().run(*argv)
            version = brought if any(each.startswith("sh ") for each in self.ran) else "1.7.27"
            return f"containerd containerd.io {version} 05044ec" if argv[0] == "containerd" else ""

    monkeypatch.setattr(joining, "_script", lambda _: "kubeadm join")
    machine = Joining(tmp_path, **{"run/x": "", "etc/kubernetes/kubelet.conf": "joined"})
    params = dict.fromkeys(["reset", "name", "script_url", "token", "ca_cert", "validate_certs", "seconds"], "")
    joining.join(machine, params | {"method": "vcluster", "script_args": []})
    assert ("systemctl restart containerd" in machine.ran) is restarted


def test_the_host_s_code_is_python_3_9():
    utilities = ROOT / "plugins/module_utils"
    shared = [utilities / name for name in ("errors.py", "text.py")]
    for file in [
        *(utilities / "host").glob("*.py"),
        *shared,
        *(ROOT / "plugins/modules" / name for name in ("_host_info.py", "_join.py")),
    ]:
        assert ast.parse(file.read_text(), feature_version=(3, 9)).body
