"""One simulated cluster, whose nodes are all uncertified, for the roles that need no hosts."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import helm
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.roles import ROLES
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from lab import control_plane, processes
from lab.standins import setup
from support.labs import simulated
from support.provisioning import TAINT, Workplace, need_shared_charts
from support.roles import settings


@pytest.fixture(scope="session")
def _site(tmp_path_factory):
    need_shared_charts()
    cluster, tenant, standins = map(tmp_path_factory.mktemp, ("cluster", "tenant", "standins"))
    with simulated(cluster, "--nodes 2 --network socket") as running:
        try:
            control_plane.start(tenant)
            running.kubectl("label", "nodes", "--all", "feature.node.kubernetes.io/pci-15b3.present=true")
            storage = {"metadata": {"name": "local"}, "provisioner": "lab.invalid/local"}
            running.api.call("POST", "/apis/storage.k8s.io/v1/storageclasses", storage)
            yield setup.up(standins, gpu=cluster, host=cluster, tenant=tenant), running
        finally:
            setup.down(standins)
            processes.stop_all(tenant)


@pytest.fixture
def released(_site, tmp_path):
    """Afterwards the cluster has no release and no fault, whatever the test did."""
    site, cluster = _site
    place = Workplace(site, tmp_path)
    place.cluster = cluster
    with cluster.for_one_test(tmp_path):
        yield place
    place.tool("kubectl", "patch", "nodes", "gpu-0000", "gpu-0001", "--type=merge", '--patch={"spec":{"taints":[]}}')
    for record in place.items("secrets", "--all-namespaces", "--selector=owner=helm"):
        metadata = record["metadata"]
        flags = ["--ignore-not-found", "--no-hooks", f"--namespace={metadata['namespace']}"]
        place.tool("helm", "uninstall", *flags, metadata["labels"]["name"])
    with site.state() as state:
        state["instances"] = {}


@pytest.fixture
def tainted(released):
    released.tool("kubectl", "taint", "nodes", "--all", f"{TAINT}:NoSchedule")
    return released


class Planner:
    """Runs the roles' Python without Ansible, which is many times faster. Helm and kubectl stand in for the tasks."""

    def __init__(self, place):
        self.place, self.folder = place, place.folder / "private"
        self.folder.mkdir()

    def task(self, role, kubeconfig=None, **more):
        named = {"kubeconfig": str(kubeconfig or self.place.cluster.kubeconfig)}
        return Task(role, self.folder, {}, print, named=named, **more)

    def plan(self, role, /, **given):
        mirror = {"repository": setup.variables(self.place.site)["vcluster_repository"], "timeout": "30s"}
        return ROLES[role].plan(self.task(role), settings(role, **mirror | given))

    def prepare(self, role, /, **given):
        return helm.prepare(self.task(role), self.plan(role, **given)["helm"])

    def install(self, role, /, **given):
        release = self.plan(role, **given)["helm"]
        todo = helm.prepare(self.task(role), release)
        if todo["crds"]:
            self.place.tool("kubectl", "apply", "--server-side", "--force-conflicts", f"--filename={todo['crds_file']}")
        flags = [f"--namespace={release['namespace']}", "--create-namespace", f"--values={todo['values_file']}"]
        self.place.tool("helm", "upgrade", "--install", "--server-side=false", release["name"], todo["chart"], *flags)
        helm.finish(self.task(role), release, todo["change"], {})


@pytest.fixture
def planner(released, monkeypatch):
    environ = released.environment()
    for name in ("PATH", "HOME", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, environ[name])
    return Planner(released)
