"""One simulated cluster, whose nodes are all uncertified, for the roles that need no hosts."""

import pytest
from lab import control_plane, processes
from lab.standins import setup
from support.labs import simulated
from support.provisioning import TAINT, Workplace, need_shared_charts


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
