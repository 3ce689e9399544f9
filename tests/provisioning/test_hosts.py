"""Real hosts over SSH, real kubeadm and real pods. Each test leaves the hosts as it found them: joined to nothing."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import tomllib

import pytest
from lab import hosts, processes, tools
from lab.hosts.layout import Layout
from lab.standins import setup
from support import ROOT
from support.builders import OVER_TCP, document
from support.playbooks import BIN
from support.provisioning import TAINT, Workplace, need_shared_charts

PAIR, THREE = ["gpu-0000", "gpu-0001"], ["gpu-0000", "gpu-0001", "gpu-0002"]
SWEEP = document(image=hosts.SSHD_IMAGE, maxBytes="1M", numIterations=2, numCycles=1, **OVER_TCP)
CONTAINERD = "/etc/containerd/config.toml"
EXAMPLE = ROOT / "examples/walkthrough"


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    """Three hosts that have joined nothing, their cluster, and in its hub a simulated one as vCluster's host."""
    if os.geteuid() != 0:
        pytest.skip("the host tier needs root, for namespaces, mounts and cgroups")
    need_shared_charts()
    tenant, host, standins = map(tmp_path_factory.mktemp, ("hosts", "host", "site"))
    with contextlib.ExitStack() as undo:
        undo.callback(hosts.down, tenant)
        hosts.up(tenant, nodes=3, gpus_per_node=1, join=False)
        undo.callback(processes.stop_all, host)
        subprocess.run(Layout(tenant).in_hub(ROOT / "tests/lab/lab", "up", host, "--nodes", "1"), check=True)
        undo.callback(setup.down, standins)
        yield setup.up(standins, gpu=tenant, host=host, tenant=tenant, netns=Layout(tenant).hub)


class Rack(Workplace):
    def over_ssh(self, names, **variables):
        config = Layout(self.site.cluster("tenant")).ssh_config
        self.add_hosts(names, ansible_user="root", ansible_ssh_common_args=f"-F {config}", **variables)

    def on(self, name, script, stdin=""):
        argv = hosts.command(self.site.cluster("tenant"), name, ["sh", "-c", script])
        return subprocess.run(argv, input=stdin, text=True, check=True, stdout=subprocess.PIPE).stdout

    def nodes(self):
        """Whether each has the taint."""
        keys = {n["metadata"]["name"]: [t["key"] for t in n["spec"].get("taints", [])] for n in self.items("nodes")}
        return {name: TAINT in taints for name, taints in keys.items()}

    def certify(self, *flags, **more):
        more["certify_tolerance"] = 1  # the hosts share this machine's cores, so their speeds differ by chance
        ran = self.play("certify", *flags, certify_definition=SWEEP, certify_output_dir=self.folder / "report", **more)
        report = json.loads((self.folder / "report/report.json").read_text())
        assert (ran.code, report["result"]) == (0, "PASSED")
        return report

    def assert_no_token_is_left(self, names):
        assert self.tokens, "the watch saw no token, so the searches prove nothing"
        assert self.items("secrets", "--all-namespaces", "--selector=vcluster.loft.sh/token") == []
        for name in names:
            folders = "/etc /root /tmp /run /var/log /var/lib/kubelet /var/tmp"  # the journal included
            search = f"grep -rlFs -D skip --exclude-dir=containerd -f - {folders} || true"
            assert self.on(name, search, "\n".join(self.tokens)) == ""

    def assert_bare(self, names):
        assert self.nodes() == self.releases() == {}
        for name in names:
            assert self.on(name, "find /etc/kubernetes -type f; pgrep -x kubelet; ctr -n k8s.io tasks ls -q") == ""


@pytest.fixture
def rack(_site, tmp_path):
    place = Rack(_site, tmp_path)
    place.watch_tokens()
    return place


def test_the_scenario_of_node_join(rack):
    """One host starts without kubeadm, the kubelet and its service, and gets them from a mirror."""
    mirror = f"/srv/mirror/v{tools.KUBERNETES_VERSION}/bin/linux/$(dpkg --print-architecture)"
    for program in ("kubeadm", "kubelet"):
        digest = hashlib.sha256((hosts.PROGRAMS / "bin" / program).read_bytes()).hexdigest()
        rack.on(
            "gpu-0001",
            f"mkdir -p {mirror}; mv /usr/local/bin/{program} {mirror}; echo {digest} >{mirror}/{program}.sha256",
        )
    rack.on(
        "gpu-0001", "systemctl disable -q kubelet; rm -f /etc/systemd/system/kubelet.service; systemctl daemon-reload"
    )
    rack.over_ssh(PAIR, node_join_binaries_url="file:///srv/mirror")

    rack.molecule("node_join")

    assert rack.on("gpu-0001", "cat /proc/sys/net/ipv4/conf/all/rp_filter") == "2\n"
    rack.assert_no_token_is_left(PAIR)
    rack.assert_bare(PAIR)


def test_a_host_s_kernel_and_containerd_are_prepared(rack):
    """The hosts share this machine's kernel, so the module is one that it has, and swapoff does nothing."""
    fstab = r"/dev/a /donn\351es ext4 defaults 0 1\n/swap.img\tnone swap sw 0 0\n# /old none swap sw 0 0\n"
    rack.on(
        "gpu-0002",
        f"""set -e; printf '{fstab}' >/etc/fstab; cp /etc/fstab /root/fstab; echo theirs >/etc/fstab.orig
        ln -sf /bin/true /usr/sbin/swapoff
        cp {CONTAINERD} /root/config.toml; echo 'disabled_plugins = ["cri"]' >{CONTAINERD}""",
    )
    wanted = {"disable_swap": True, "kernel_modules": ["printk"], "sysctls": {"net.ipv4.ip_forward": True}}
    rack.over_ssh(["gpu-0002"], **{f"node_join_{name}": value for name, value in wanted.items()})
    tasks = [{"import_role": {"name": "readiness.gpu.node_join", "tasks_from": x}} for x in ("_plan", "_prepare")]
    playbook = rack.folder / "prepare.yml"
    playbook.write_text(json.dumps([{"hosts": "gpu_nodes", "gather_facts": False, "tasks": tasks}]))
    try:
        assert rack.run(BIN / "ansible-playbook", playbook, f"--inventory={rack.inventory}").code == 0
        written = rack.on("gpu-0002", f"cat {CONTAINERD}")
    finally:
        rack.on("gpu-0002", f"cp /root/config.toml {CONTAINERD}; systemctl restart containerd")
    assert re.search(r"runtimes\.runc\.options\]\n +SystemdCgroup = (true|false)\n", written)
    assert tomllib.loads(written)["disabled_plugins"] == []
    rack.on("gpu-0002", "cmp /root/fstab /etc/fstab.orig && sed 's|^/swap|# &|' /root/fstab | cmp - /etc/fstab")
    assert rack.on("gpu-0002", "cat /etc/fstab.orig.*") == "theirs\n"
    assert rack.on("gpu-0002", "tail -n 1 /etc/modules-load.d/readiness-gpu.conf") == "printk\n"
    assert "net.ipv4.ip_forward=1\n" in rack.on("gpu-0002", "cat /etc/sysctl.d/99-readiness-gpu.conf")


def test_kubeadm_from_two_faults_to_certified_and_back(rack):
    settings = {"provision_components": "node_join,gpu_operator", "provision_uncertified": True}
    lab = Layout(rack.site.cluster("tenant"))
    rack.over_ssh(THREE)
    unfit = rack.play("provision", "--limit=localhost,gpu-0000", gpu_operator_allow_unsupported=False, **settings)
    unfit.assert_refused("gpu-0000 is left as it is", "no supported driver image for Debian", "containerd 1.6.")
    assert (unfit.changes, rack.nodes()) == ([0], {})

    # The kubelet refuses an unknown flag, so kubeadm gets as far as waiting for it, with the token on disk.
    broken = "{{ {'no-such-flag': 1} if inventory_hostname == 'gpu-0000' else {} }}"
    subprocess.run(lab.in_hub("ip", "link", "set", "gpu-0002", "down"), check=True)
    try:
        first = rack.play("provision", node_join_kubelet_args=broken, node_join_timeout="20s", **settings)
    finally:
        subprocess.run(lab.in_hub("ip", "link", "set", "gpu-0002", "up"), check=True)
    first.assert_refused("[gpu-0002]: UNREACHABLE!", "gpu-0000 could not join", "The attempt was undone")
    assert "gpu-0000" not in rack.nodes()
    assert rack.releases() == {}
    rack.assert_no_token_is_left(THREE)

    assert rack.play("provision", **settings).code == 0
    assert rack.nodes() == dict.fromkeys(THREE, True)
    assert [node["verdict"] for node in rack.certify()["nodes"]] == ["passed"] * 3
    assert rack.nodes() == dict.fromkeys(THREE, True)

    rack.tool("kubectl", "taint", "node", "gpu-0001", f"{TAINT}-")
    again = rack.play("provision", **settings)
    assert (again.code, again.changes) == (0, [0])
    assert not rack.nodes()["gpu-0001"], "a released node stays released"

    rack.tool("kubectl", "taint", "node", "gpu-0002", "readiness.gpu/quarantined:NoSchedule")
    # Kubernetes would take five minutes to move an operator's pod off a dead node.
    rack.tool("kubectl", "drain", "gpu-0002", "--ignore-daemonsets", "--force")
    subprocess.run(lab.in_hub("ip", "link", "set", "gpu-0002", "down"), check=True)
    try:
        checks = {"certify_definition": SWEEP, "certify_output_dir": rack.folder / "site", "handoff_min_nodes": 3}
        site = rack.play("site", "--limit=localhost,gpu-0002", handoff_run="none", **checks | settings)
    finally:
        subprocess.run(lab.in_hub("ip", "link", "set", "gpu-0002", "up"), check=True)
    site.assert_refused("no run has the name or id 'none'")  # so it got past the quarantined host, to the handoff

    assert rack.play("teardown", **settings).code == 0
    rack.assert_bare(THREE)


def test_another_cluster_s_node_is_neither_joined_nor_reset(rack):
    theirs = (rack.site.cluster("host") / "pki/ca.crt").read_text()
    rack.on("gpu-0002", "mkdir -p /etc/kubernetes/pki; cat >/etc/kubernetes/pki/ca.crt", theirs)
    rack.on("gpu-0002", "cat >/etc/kubernetes/kubelet.conf", "server: https://other.invalid:6443\n")
    rack.over_ssh(["gpu-0002"])

    rack.role("node_join").assert_refused("gpu-0002 belongs to another cluster (https://other.invalid:6443)")
    removal = rack.role("node_join", state="absent")
    assert (removal.code, removal.changes) == (0, [0])
    assert rack.on("gpu-0002", "cat /etc/kubernetes/pki/ca.crt") == theirs

    rack.over_ssh(THREE)
    assert rack.role("node_join", "--limit=localhost,gpu-0002", reset=True).code == 0
    assert rack.nodes() == {"gpu-0002": False}
    assert rack.role("node_join", state="absent").code == 0
    rack.assert_bare(["gpu-0002"])


def test_the_example_inventory_from_nothing_to_certified_and_back(rack):
    """Through the stand-ins for gcloud and vCluster, with K8S_AUTH_* naming the host cluster all along."""
    host = rack.site.cluster("host") / "pki"
    decoy = {
        "K8S_AUTH_HOST": (host / "server.url").read_text(),
        "K8S_AUTH_CERT_FILE": host / "admin.crt",
        "K8S_AUTH_KEY_FILE": host / "admin.key",
        "K8S_AUTH_SSL_CA_CERT": host / "ca.crt",
        "KUBECONFIG": host.parent / "kubeconfig",
    }
    inventory = f"--inventory={EXAMPLE}/inventory.yml"
    nvidia = rack.on("gpu-0000", f"echo '# nvidia-container-toolkit' >>{CONTAINERD}; cat {CONTAINERD}")

    with rack.site.state() as state:
        state["activated"] = False
    rack.play("provision", inventory, environ=decoy).assert_refused("license limits are exceeded", "activate it")
    with rack.site.state() as state:
        state["activated"] = True

    assert rack.play("provision", inventory, environ=decoy).code == 0
    assert rack.nodes() == dict.fromkeys(PAIR, True)
    assert {node["spec"]["providerID"] for node in rack.items("nodes")} == {f"vcluster://{name}" for name in PAIR}
    assert rack.releases() == dict.fromkeys(
        ["gpu-operator", "kubeflow-trainer", "prometheus-operator-crds"], "deployed"
    )
    assert rack.releases("host") == dict.fromkeys(["loft", "gpu-readiness"], "deployed")
    assert {pod["status"]["phase"] for pod in rack.items("pods", "--namespace=local-path-storage")} >= {"Running"}
    assert rack.on("gpu-0000", f"cat {CONTAINERD}") == nvidia

    assert rack.certify(inventory)["launcher"] == "trainjob"
    assert rack.nodes() == dict.fromkeys(PAIR, True)
    inspected = rack.play("inspect", inventory)
    for line in ("gpu_operator v26.7.0: ready", "trainer 2.2.1: ready", "vcluster: ready", "nvca: absent"):
        assert inspected.says(line)

    again = rack.play("provision", inventory, environ=decoy)
    assert (again.code, again.changes) == (0, [0])

    assert rack.play("teardown", inventory, environ=decoy).code == 0
    rack.assert_no_token_is_left(PAIR)
    rack.assert_bare(PAIR)
    assert not any(rack.site.read()["gcp"].values())
    assert not list(rack.home.glob(".kube/*.yaml"))
    again = rack.play("teardown", inventory, environ=decoy)
    assert (again.code, again.changes) == (0, [0])

    rack.over_ssh(PAIR)
    assert rack.role("node_join", method="kubeadm").code == 0, "the hosts can be joined again"
    assert rack.role("node_join", method="kubeadm", state="absent").code == 0
