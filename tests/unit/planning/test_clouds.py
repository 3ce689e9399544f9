"""EKS, GKE and AKS as they come: no GPU Feature Discovery, the clouds' own labels, and NICs through DRA."""

from xml.etree import ElementTree

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.limits.expected import expect
from ansible_collections.readiness.gpu.plugins.module_utils.model.ports import Port
from ansible_collections.readiness.gpu.plugins.module_utils.plan.budget import planned_seconds
from ansible_collections.readiness.gpu.plugins.module_utils.plan.census import take_census
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.surveying import survey
from support.builders import CATALOG, RDMA, category, document, node, nodes, plan, workload_run
from support.platforms import EFA, MLNX, PROVIDERS, dranet, gke_networks, resource_slice

LARGE = 16 << 30
LAYER, BLOCK = "topology.k8s.aws/network-node-layer-", "cloud.google.com/gce-topology-"
EFA_DEVICE = {"dra.net/rdma": {"bool": True}, "dra.net/pciDevice": {"string": "Elastic Fabric Adapter (EFA)"}}
TCPXO = gke_networks(*(f"gpu-nic-{index}" for index in range(8)))
GKE_RDMA = gke_networks(*(f"rdma-{index}" for index in range(8)))
GIB = "us-docker.pkg.dev/gce-ai-infra/gpudirect-gib/nccl-plugin-gib:v1.1.1"
ANY_OF_DRANET = 'device.driver == "dra.net"'


class Cluster:
    """An API server whose two nodes have these DRA devices, with these classes and installers."""

    def __init__(self, *devices, classes=None, installers=()):
        pods = [{"spec": {"containers": [{"image": image}]}} for image in installers]
        self.lists = {
            "resourceslices": [resource_slice(name, *each) for name in ("n0", "n1") for each in devices],
            "daemonsets": [{"spec": {"template": pod}} for pod in pods],
            "deviceclasses": [
                {"metadata": {"name": name}, "spec": {"selectors": [{"cel": {"expression": selector}}]}}
                for name, selector in (classes or {}).items()
            ],
        }

    def get(self, url):
        apis = "apps/v1", "resource.k8s.io/v1", "networking.gke.io/v1", "resource.nvidia.com/v1beta1"
        return {"groups": [{"name": api.split("/")[0], "versions": [{"groupVersion": api}]} for api in apis]}

    def items(self, url):
        return self.lists[url.rpartition("/")[2]]


def machine(name, platform, instance_type, gpus=8, labels=None, devices=None):
    own = dict.fromkeys(f"nvidia.com/gpu.{key}" for key in ("present", "product", "count"))
    own |= {"node.kubernetes.io/instance-type": instance_type} | (labels or {})
    return node(name, gpus, labels=own, devices=devices, providerID=PROVIDERS[platform])


def planned(platform, instance_type, definition=None, cluster=None, **more):
    pair = [machine(name, platform, instance_type, **more) for name in ("n0", "n1")]
    return plan(definition or document(), pair, survey(cluster or Cluster()))


def claims(made):
    templates = [
        each for each in made.checks[0].workload.specifics["objects"] if each["kind"] == "ResourceClaimTemplate"
    ]
    requests = [each["spec"]["spec"]["devices"]["requests"][0]["exactly"] for each in templates]
    return {request["deviceClassName"]: request["count"] for request in requests}


def between_nodes(made, ports=()):
    made.amend(take_census(made, dict.fromkeys(made.nodes, ports)))
    return expect(made.checks[0], 2, 2, LARGE)


def ports(count, gbps):
    return [Port(f"nic{index}:1", gbps, True, False) for index in range(count)]


@pytest.mark.parametrize(
    ("platform", "instance_type", "gpus", "board"),
    [
        ("aws", "p4d.24xlarge", 8, "A100 SXM"),
        ("aws", "p5en.48xlarge", 8, "H200 SXM"),
        ("aws", "p6e-gb300.36xlarge", 4, "GB300"),
        ("gcp", "a3-megagpu-8g", 8, "H100 SXM"),
        ("gcp", "a4-highgpu-8g", 8, "B200"),
        ("azure", "Standard_ND96isr_H100_v5", 8, "H100 SXM"),
    ],
)
def test_an_instance_type_gives_a_firm_figure(platform, instance_type, gpus, board):
    figure = expect(planned(platform, instance_type, gpus=gpus).checks[0], 1, 1, LARGE)
    assert f"{board} on NVLink" in figure.basis
    assert figure.firm


def test_a_card_is_not_taken_for_the_board_of_its_architecture():
    made = planned("azure", "Standard_NC80adis_H100_v5", document(category(), category("cutlass-gemm")), gpus=2)
    assert (expect(made.checks[0], 1, 1, LARGE).floor, made.checks[1].details["floor_tflops"]) == (0, 22.515)


@pytest.mark.parametrize(
    ("instance_type", "labels", "architecture"),
    [
        ("p6-b300.48xlarge", {}, "b300"),
        ("g7e.48xlarge", {}, "rtxpro6000"),
        ("g7e.48xlarge", {"karpenter.k8s.aws/instance-gpu-name": "rtx-pro-server-6000"}, "rtxpro6000"),
    ],
)
def test_the_newer_machines_of_aws_are_known(instance_type, labels, architecture):
    assert planned("aws", instance_type, labels=labels).architecture == architecture


@pytest.mark.parametrize(
    ("platform", "labels", "rack"),
    [
        ("aws", {f"{LAYER}1": "top", f"{LAYER}2": "middle", f"{LAYER}3": "leaf"}, "leaf"),
        ("aws", {f"{LAYER}1": "top", f"{LAYER}3": "middle", f"{LAYER}4": "leaf"}, "leaf"),
        ("gcp", {f"{BLOCK}block": "hall", f"{BLOCK}subblock": "leaf"}, "leaf"),
        ("azure", {"kubernetes.azure.com/ppg": "hall"}, None),
        ("azure", {"kubernetes.azure.com/ppg": "hall", "network.topology.nvidia.com/leaf": "leaf"}, "leaf"),
    ],
)
def test_a_rack_is_the_nearest_switch(platform, labels, rack):
    assert plan(document(), nodes(2, labels=labels, providerID=PROVIDERS[platform])).racks.get("n0") == rack


@pytest.mark.parametrize(
    ("platform", "instance_type", "labels", "attributes"),
    [
        ("aws", "p6e-gb200.36xlarge", {"topology.k8s.aws/ultraserver-id": "one", f"{LAYER}3": "leaf"}, {}),
        ("gcp", "a4x-highgpu-4g", {f"{BLOCK}subblock": "one"}, {}),
        ("azure", "Standard_ND128isr_GB300_v6", {}, {"azure.dra.net/interconnectSubgroupId": {"string": "one"}}),
    ],
)
def test_a_cloud_s_own_name_for_an_nvlink_domain_brings_nvlink_s_figure(platform, instance_type, labels, attributes):
    made = planned(platform, instance_type, cluster=Cluster(("dra.net", 1, attributes)), gpus=4, labels=labels)
    assert (made.racks.get("n0"), "on NVLink" in expect(made.checks[0], 2, 1, LARGE).basis) == ("one", True)


def test_efa_is_claimed_through_dra_and_all_its_devices_count():
    cluster = Cluster(("dra.net", 32, EFA_DEVICE), classes={"efa.networking.k8s.aws": "true"})
    made = planned("aws", "p5.48xlarge", document(fabric="efa"), cluster)
    assert (claims(made), made.fabric_faults, made.excluded) == ({"efa.networking.k8s.aws": 32}, [], [])
    assert made.checks[0].workload.env["FI_PROVIDER"] == "efa"
    assert "32 x 100 Gb/s by sysfs" in between_nodes(made, ports(32, 100)).basis


@pytest.mark.parametrize(
    ("platform", "instance_type", "classes", "taken"),
    [
        ("gcp", "a4-highgpu-8g", {"mrdma.google.com": "true", "any": ANY_OF_DRANET}, "mrdma.google.com"),
        ("azure", "Standard_ND96isr_H200_v5", {"dranet.net": ANY_OF_DRANET}, "dranet.net"),
        ("azure", "Standard_ND96isr_H200_v5", {"a": f"{ANY_OF_DRANET} && false", "b": ANY_OF_DRANET}, "b"),
    ],
)
def test_rdma_nics_are_claimed_through_a_class_that_exists(platform, instance_type, classes, taken):
    made = planned(platform, instance_type, cluster=Cluster(dranet(8), classes=classes))
    assert (claims(made), made.checks[0].workload.nics.rdma) == ({taken: 8}, True)


def test_nics_that_no_class_holds_are_refused_unless_a_device_plugin_has_them():
    size, cluster = "Standard_ND96isr_H200_v5", Cluster(dranet(8))
    with pytest.raises(ReadinessError, match="no DeviceClass"):
        planned("azure", size, cluster=cluster)
    assert planned("azure", size, cluster=cluster, devices={RDMA: "63"}).checks[0].workload.nics.resources == {RDMA: 1}


def test_without_sysfs_the_instance_type_gives_the_nics():
    figure = between_nodes(planned("gcp", "a3-megagpu-8g", devices=TCPXO))
    assert round(figure.floor) == 147
    assert figure.firm


@pytest.mark.parametrize("entry", ["per-rail", "torch-collectives", "tiny-gpt", "nemotron5-8b"])
def test_pytorch_is_told_both_names_of_the_efa_plugin(entry):
    def plugins(**options):
        made = planned("aws", "p5.48xlarge", document(category(entry, **options)), devices={EFA: "32"})
        return made.checks[0].workload.env.get("NCCL_NET_PLUGIN")

    assert (plugins(), plugins(image="registry.example/own:1")) == ("ofi,aws-ofi", None)


def test_the_tcpxo_daemon_is_waited_for():
    (daemon,) = (
        planned("gcp", "a3-megagpu-8g", devices=TCPXO).checks[0].workload.specifics["pod"]["spec"]["initContainers"]
    )
    assert "startupProbe" in daemon
    probe, env = daemon["startupProbe"], {each["name"]: each["value"] for each in daemon["env"]}
    assert probe["exec"]["command"] == ["cat", env["HEALTH_CHECK_LOG_FILE"]]
    assert probe["periodSeconds"] * probe["failureThreshold"] > 60


def test_tcpxo_runs_as_google_qualifies_it_or_its_figure_is_not_firm():
    env = planned("gcp", "a3-megagpu-8g", devices=TCPXO).checks[0].workload.env
    assert ("NCCL_NVLS_ENABLE" in env, "/usr/lib" in env["LD_LIBRARY_PATH"]) == (False, False)
    newer = Cluster(installers=["registry.example/nccl-plugin-gpudirecttcpx-dev:v1.0.17"])
    made = planned("gcp", "a3-megagpu-8g", cluster=newer, devices=TCPXO)
    assert made.checks[0].workload.env["NCCL_NET_PLUGIN"] == "/usr/local/nvidia/lib64/libnccl-net.so"
    assert "has not qualified" in between_nodes(made).doubt


@pytest.mark.parametrize(("instance_type", "gpus"), [("a3-ultragpu-8g", 8), ("a4x-highgpu-4g", 4)])
def test_gke_s_rdma_gets_gib_where_it_is_installed(instance_type, gpus):
    def made(*installers, definition=None):
        return planned("gcp", instance_type, definition, Cluster(installers=installers), gpus=gpus, devices=GKE_RDMA)

    workload = made(GIB).checks[0].workload
    assert workload.env.get("NCCL_NET") == "gIB"
    assert [each["hostPath"]["path"] for each in workload.specifics["pod"]["spec"]["volumes"]] == [
        "/home/kubernetes/bin/gib"
    ]
    assert "volumes" not in made().checks[0].workload.specifics["pod"]["spec"]
    assert "without Google's gIB" in between_nodes(made(), ports(gpus, 400)).doubt
    assert "LD_LIBRARY_PATH" not in made(GIB, definition=workload_run()).checks[0].workload.env


@pytest.mark.parametrize(("size", "switches"), [("Standard_ND96isr_H100_v5", 8), ("Standard_ND96amsr_A100_v4", 4)])
def test_azure_s_nccl_is_told_which_nic_is_next_to_each_gpu(size, switches):
    workload = planned("azure", size, devices={MLNX: "8"}).checks[0].workload
    assert "NCCL_TOPO_FILE" in workload.env
    (file,), (mount,) = (
        workload.specifics["objects"],
        workload.specifics["pod"]["spec"]["containers"][0]["volumeMounts"],
    )
    topology = ElementTree.fromstring(
        file["data"][workload.env["NCCL_TOPO_FILE"].removeprefix(f"{mount['mountPath']}/")]
    )
    behind = [[device.get("class") for device in switch] for switch in topology.findall("cpu/pci")]
    assert behind == [["0x030200", "0x020700"] * (8 // switches)] * switches
    assert len({device.get("busid") for device in topology.iter("pci")}) == 16 + switches


def test_azure_without_a_topology_file_has_a_firm_figure_only_for_nvlink():
    made = planned("azure", "Standard_ND128isr_NDR_GB200_v6", gpus=4, devices={MLNX: "4"})
    assert "no topology file" in between_nodes(made, ports(4, 400)).doubt
    assert expect(made.checks[0], 1, 1, LARGE).firm


def nvl72(count):
    labels = [{"nvidia.com/gpu.product": "NVIDIA-GB200", "nvidia.com/gpu.clique": f"r{n // 18}"} for n in range(count)]
    return [node(f"n{index:02}", 4, labels=own, devices={RDMA: "63"}) for index, own in enumerate(labels)]


def test_a_compute_domain_has_only_fields_that_the_first_drivers_know():
    (domain,) = plan(document(), nvl72(2)).checks[0].workload.specifics["objects"]
    assert list(domain["spec"]["channel"]) == ["resourceClaimTemplate"]


@pytest.mark.parametrize(("suite", "hours"), [("acceptance", 1), ("burn_in", 8)])
def test_a_suite_holds_each_whole_nvlink_rack_to_nvlink_s_figure(suite, hours):
    made = plan(None, nvl72(36), suite=suite)
    by_rack = [check for check in made.checks if [len(group.nodes) for group in check.groups] == [18, 18]]
    figures = [expect(check, 18, made.racks_spanned(check.groups[0].nodes), LARGE) for check in by_rack]
    assert [(figure.firm, figure.floor > 500) for figure in figures] == [(True, True)]
    assert planned_seconds(made) <= hours * 3600
    assert all(check.scale != "intra-rack" for check in plan(None, nodes(4), suite=suite).checks)


def test_megatron_is_a_release_without_the_race_at_start_up():
    tag = next(line for line in CATALOG.scripts["megatron.sh"].splitlines() if line.startswith("TAG="))
    assert [int(part) for part in tag.removeprefix("TAG=core_v").split(".")] >= [0, 16]
