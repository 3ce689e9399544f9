"""The Molecule scenarios. That of node_join is in test_hosts.py."""

import re

import pytest

pytestmark = pytest.mark.xdist_group("simulated")


def test_the_stack_installs_on_uncertified_nodes(tainted):
    ran = tainted.molecule("stack")
    for release in ("prometheus-operator-crds", "gpu-operator", "network-operator", "nvidia-gpu", "kubeflow-trainer"):
        assert re.search(rf"Would install release \S+{release} ", ran.output)


def test_the_cloud_s_roles(released):
    ran = released.molecule("cloud")
    assert ran.says("vcluster_pod_cidr (10.64.0.0/16) overlaps the secondary range gke-gpu-control-pods")
