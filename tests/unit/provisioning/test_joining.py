"""Which hosts may join, and what is done to them first."""

import ast

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.host import joining, preparing, steps
from ansible_collections.readiness.gpu.plugins.module_utils.host.machine import Machine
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
RUNC = '  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]\n'


class Recorded(Machine):
    """Files in a folder, and programs that are only noted."""

    def __init__(self, root, **files):
        super().__init__(root)
        self.ran = []
        for name, text in files.items():
            self.write(name, text)

    def run(self, *argv, **_):
        self.ran.append(" ".join(argv))
        return f"{RUNC}    SystemdCgroup = false\n" if argv[0] == "containerd" else ""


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
        machine.write(preparing.INSTALLED_BY_US, "")
    changes = preparing.configure_containerd(machine, systemd_cgroups=True, check_mode=False)
    assert bool(changes) is ("systemctl restart containerd" in machine.ran) is written
    if written:
        assert machine.read(preparing.CONTAINERD).endswith(f"{RUNC}    SystemdCgroup = true\n")
        assert not preparing.configure_containerd(machine, systemd_cgroups=True, check_mode=False)
    else:
        assert machine.read(preparing.CONTAINERD) == files["config.toml"]


@pytest.mark.parametrize(("text", "rewritten"), [('disabled_plugins = ["cri"]\n', True), ("", False)])
def test_docker_s_containerd_gets_its_cri_before_vcluster_s_script_keeps_it(tmp_path, text, rewritten):
    machine = Recorded(tmp_path, **{preparing.CONTAINERD: text})
    machine.has = lambda program: True
    params = {"method": "vcluster", "disable_swap": False, "kernel_modules": [], "sysctls": {}, "systemd_cgroups": True}
    steps.prepare(machine, params, check_mode=False)
    assert (RUNC in machine.read(preparing.CONTAINERD)) is rewritten


@pytest.mark.parametrize(("brought", "restarted"), [("v2.1.6", True), ("1.7.27", False)])
def test_a_containerd_that_the_script_replaced_is_restarted(tmp_path, monkeypatch, brought, restarted):
    class Joining(Recorded):
        def run(self, *argv, **_):
            super().run(*argv)
            version = brought if any(each.startswith("sh ") for each in self.ran) else "1.7.27"
            return f"containerd containerd.io {version} 05044ec" if argv[0] == "containerd" else ""

    monkeypatch.setattr(joining, "request", lambda *_, **__: b"kubeadm join")
    machine = Joining(tmp_path, **{"run/x": "", "etc/kubernetes/kubelet.conf": "joined"})
    params = dict.fromkeys(["reset", "name", "script_url", "token", "ca_cert", "validate_certs", "seconds"], "")
    joining.join(machine, params | {"method": "vcluster", "script_args": []})
    assert ("systemctl restart containerd" in machine.ran) is restarted


def test_swap_and_modules(tmp_path):
    fstab = "/dev/a / ext4 defaults 0 1\n/swap.img\tnone\tswap\tsw 0 0\n# /old none swap sw 0 0\n"
    files = {"etc/fstab": fstab, "proc/swaps": "Filename\n/swap.img\n", "sys/module/overlay/x": ""}
    machine = Recorded(tmp_path, **files)

    def prepare(check_mode):
        modules = ["overlay", "br_netfilter"]
        return preparing.disable_swap(machine, check_mode) + preparing.load_modules(machine, modules, check_mode)

    planned = prepare(check_mode=True)
    assert (machine.ran, machine.read("etc/fstab")) == ([], fstab)
    assert prepare(check_mode=False) == planned
    assert machine.ran == ["swapoff --all", "modprobe -- br_netfilter"]
    assert machine.read("etc/fstab") == fstab.replace("/swap.img", "# /swap.img")


def test_fstab_keeps_its_bytes_and_gets_a_backup_that_replaces_no_other(tmp_path):
    machine, fstab = Recorded(tmp_path, **{"etc/fstab.orig": "theirs"}), tmp_path / "etc/fstab"
    before = "/dev/a /donn\u00e9es ext4 defaults 0 1\r\n/swap.img none swap sw 0 0\n".encode("latin-1")
    fstab.write_bytes(before)
    preparing.disable_swap(machine, check_mode=False)
    assert fstab.read_bytes() == before.replace(b"/swap.img", b"# /swap.img")
    assert [file.read_bytes() for file in sorted(tmp_path.glob("etc/fstab.*"))] == [b"theirs", before]


def test_a_sysctl_of_true_is_written_as_1(tmp_path):
    machine = Recorded(tmp_path, **{"proc/sys/net/ipv4/ip_forward": "0\n"})
    preparing.set_sysctls(machine, {"net.ipv4.ip_forward": True}, check_mode=False)
    assert machine.read("etc/sysctl.d/99-readiness-gpu.conf").endswith("net.ipv4.ip_forward = 1\n")


def test_a_setting_that_the_kernel_lacks(tmp_path):
    with pytest.raises(ReadinessError, match=r"no setting net\.bridge\.x"):
        preparing.set_sysctls(Recorded(tmp_path), {"net.bridge.x": 1}, check_mode=False)


def test_the_host_s_code_is_python_3_9():
    utilities = ROOT / "plugins/module_utils"
    shared = [utilities / name for name in ("errors.py", "text.py", "web.py")]
    for file in [*(utilities / "host").glob("*.py"), *shared, ROOT / "plugins/modules/_node.py"]:
        assert ast.parse(file.read_text(), feature_version=(3, 9)).body
