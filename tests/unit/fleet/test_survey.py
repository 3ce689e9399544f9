import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.expectation import Expectation
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import Settings
from ansible_collections.readiness.gpu.plugins.module_utils.documents.target import Target
from ansible_collections.readiness.gpu.plugins.module_utils.plan.screening import screen
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.discovery import discover
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.fleet import KubernetesFleet
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.survey import (
    Survey,
    read_networks,
    read_slices,
    read_tcpxo_plugins,
)
from support.builders import CATALOG, node
from support.platforms import BY_NAME, MLNX, dra_gpus, resource_slice

NSCALE = BY_NAME["nscale-b200"]
DRIVER, _, GPU = dra_gpus("b200")
MIG = GPU | {"type": {"string": "mig"}}


def gpus(count, attributes=GPU, **more):
    return resource_slice("n2", DRIVER, count, attributes, **more)


def screened(slices_of_n2, objects=None):
    survey = Survey(devices=read_slices([*NSCALE.slices(2), *slices_of_n2]))
    fleet = KubernetesFleet(Settings(), CATALOG, lambda: objects or NSCALE.nodes(3), survey)
    return screen(fleet, fleet.discover(Target()), Target(), Expectation(), None)


def test_gpus_that_only_slices_list_make_a_gpu_node():
    (bare,) = NSCALE.nodes(1)
    bare["metadata"]["labels"] = {}
    assert discover([bare], Target(), CATALOG).gpu_nodes == []
    (found,) = discover([bare], Target(), CATALOG, survey=NSCALE.survey).gpu_nodes
    assert (found.gpus, found.product, found.architecture, found.gpus_by_claim) == (8, "NVIDIA-B200", "b200", True)


@pytest.mark.parametrize(
    ("slices", "verdict"),
    [
        ([gpus(8)], None),
        ([gpus(4, slices=2), gpus(4, slices=2)], None),
        ([gpus(8, generation=2), gpus(3)], None),
        ([gpus(3), gpus(8, generation=2)], None),
        ([gpus(8, taints=[{"key": "unmonitored", "effect": "None"}])], None),
        ([gpus(8, slices=2), gpus(7, MIG, slices=2, consumesCounters=[{"counterSet": "gpu-0"}])], None),
        ([gpus(7, slices=2), gpus(1, slices=2, taints=[{"key": "xid", "effect": "NoSchedule"}])], "failed"),
        ([gpus(7)], "suspect"),
        ([gpus(7, slices=2)], "untested"),
        ([gpus(7, slices=2), gpus(2, MIG, slices=2)], "untested"),
        ([], "untested"),
    ],
)
def test_a_node_is_screened_by_its_whole_newest_pool(slices, verdict):
    assert [(each.node, each.verdict) for each in screened(slices).excluded] == [("n2", verdict)] * bool(verdict)


def test_the_oldest_api_nests_a_device_s_fields():
    old = gpus(8)
    old["spec"]["devices"] = [{"name": each.pop("name"), "basic": each} for each in old["spec"]["devices"]]
    assert read_slices([old]) == read_slices([gpus(8)])


def test_the_device_plugin_wins_and_a_mixed_fleet_is_split():
    plugin = node("n2", labels={"nvidia.com/gpu.product": "NVIDIA-B200"}, providerID="nscale://x")
    (odd,) = screened([gpus(8)], [*NSCALE.nodes(2), plugin]).excluded
    assert (odd.node, odd.verdict) == ("n2", "untested")
    assert "as nvidia.com/gpu, and most nodes as DRA claims" in odd.message


def test_a_node_keeps_its_sizes_and_only_the_labels_that_are_needed():
    (found,) = discover(
        BY_NAME["aws-gb200"].nodes(1), Target(), CATALOG, keep_labels=["kubernetes.io/arch", "x"]
    ).targeted
    assert found.labels == {"kubernetes.io/arch": "arm64", "nvidia.com/gpu.clique": "domain-0"}
    assert (found.cpus, found.memory, found.hugepages) == (143.5, 900 << 30, 10256 << 20)


def test_copies_of_a_network_differ_only_in_name():
    def definition(name, config, resource=MLNX):
        annotations = {"k8s.v1.cni.cncf.io/resourceName": resource} if resource else None
        return {"metadata": {"namespace": "ns", "name": name, "annotations": annotations}, "spec": {"config": config}}

    configs = {"b": '{"name": "b", "mtu": 1}', "a": '{"mtu": 1, "name": "a"}', "c": '{"mtu": 2}', "d": "", "e": "[]"}
    found = read_networks([*(definition(*each) for each in configs.items()), definition("plain", "{}", None)])
    a, b, *others = found.pop(MLNX)
    assert (found, a.name, a.config) == ({}, "ns/a", b.config)
    assert len({each.config for each in [a, *others]}) == 4


def test_the_tcpxo_version_is_the_tag_of_the_installer_s_image():
    def daemon_set(image):
        return {
            "spec": {"template": {"spec": {"initContainers": [{"image": image}], "containers": [{"image": "pause"}]}}}
        }

    plugin = "mirror:5000/nccl-plugin-gpudirecttcpx-dev"
    images = [f"{plugin}:v1.0.16@sha256:ab", f"{plugin}:v1.0.16-1", f"{plugin}@sha256:ab", "tcpgpudmarxd-dev:v1.0.22"]
    assert read_tcpxo_plugins(map(daemon_set, images)) == ("v1.0.16",)
