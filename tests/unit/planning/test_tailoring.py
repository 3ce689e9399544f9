import json
import typing
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.options import Options
from ansible_collections.readiness.gpu.plugins.module_utils.documents.tailoring import Family, in_order
from ansible_collections.readiness.gpu.plugins.module_utils.documents.target import Target
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.plan.fleet import Situation
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet import nics
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.discovery import discover
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.survey import (
    Network,
    Survey,
    read_slices,
)
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.tailoring import tailor
from support import ROOT
from support.builders import CATALOG
from support.platforms import (
    AWS_ROCE,
    BY_NAME,
    EFA,
    GKE,
    MLNX,
    SHARED,
    SITES,
    Site,
    dra_gpus,
    dranet,
    gke_annotations,
    gke_networks,
)

FAMILIES = typing.get_args(Family)
OVERRIDES = in_order(CATALOG.overrides)
VF = {"network": "ns/rail", "resourceName": "example.com/vf"}
every_site = pytest.mark.parametrize("site", SITES, ids=lambda site: site.name)


def found(site, objects=None, survey=None, platform=None):
    return discover(objects or site.nodes(2), Target(), CATALOG, platform, survey=survey or site.survey).gpu_nodes


def tailored(site, family="mpi", *, objects=None, survey=None, platform=None, fabric=None, uses_nics=True, **options):
    site = BY_NAME[site] if isinstance(site, str) else site
    nodes = found(site, objects, survey, platform)
    first, given = nodes[0], Options.model_validate(options)
    gpus = given.gpus_per_node or first.gpus
    facts = (family, first.platform, first.architecture, fabric, nodes, gpus, given, uses_nics, survey or site.survey)
    return tailor(Situation(*facts[:-1]), CATALOG, facts[-1])


def parts(tailoring, key):
    return [item for part in tailoring.pod for item in part.get("spec", {}).get(key, [])]


def annotations(tailoring):
    return {k: v for part in tailoring.pod for k, v in part.get("metadata", {}).get("annotations", {}).items()}


def interfaces(tailoring):
    listed = json.loads(annotations(tailoring)["networking.gke.io/interfaces"])
    return {each["interfaceName"]: each["network"] for each in listed}


def claimed(tailoring):
    templates = [each for each in tailoring.objects if each["kind"] == "ResourceClaimTemplate"]
    requests = [each["spec"]["spec"]["devices"]["requests"][0]["exactly"] for each in templates]
    return {request["deviceClassName"]: request["count"] for request in requests}


def short(tailoring):
    return [exclusion.node for exclusion in tailoring.unfit]


@every_site
def test_a_site_is_recognised_from_its_nodes(site):
    first, made = found(site)[0], tailored(site)
    assert (first.platform, first.architecture, first.gpus) == (site.platform, site.architecture, site.gpus)
    assert (made.fabric, short(made)) == (site.fabric, [])
    assert made.nics.rdma == bool(site.fabric or site.resources)


@every_site
def test_what_a_pod_refers_to_is_there_and_nothing_is_forced(site):
    for family in FAMILIES:
        made = tailored(site, family)
        mounts = [m for each in parts(made, "containers") + parts(made, "initContainers") for m in mounts_of(each)]
        assert set(mounts) == {volume["name"] for volume in parts(made, "volumes")}
        taken = [c["name"] for each in parts(made, "containers") for c in each.get("resources", {}).get("claims", [])]
        assert taken == [claim["name"] for claim in parts(made, "resourceClaims")]
        names = [each["metadata"]["name"] for each in made.objects]
        files = [volume["configMap"]["name"] for volume in parts(made, "volumes") if "configMap" in volume]
        assert names == [claim["resourceClaimTemplateName"] for claim in parts(made, "resourceClaims")] + files
        assert all(len(name) < 12 for name in names)
        assert all(count > 0 for count in (made.nics.resources | claimed(made)).values())
        assert made.env.get("NCCL_NVLS_ENABLE") != "1"
        assert "{{" not in json.dumps([made.pod, made.notes])
        if family.startswith("own"):
            assert made.image is None
        if family in ("diagnostic", "compute"):
            assert (made.env, made.image, made.nics.resources) == ({}, None, {})
            assert set(claimed(made)) <= {"gpu.nvidia.com"}


def mounts_of(container):
    return [mount["name"] for mount in container.get("volumeMounts", [])]


def test_every_override_can_apply_and_is_in_the_manual():
    sites = [*SITES, replace(BY_NAME["gcp-h100"], tcpxo_plugin="v1.0.16")]
    made = [tailored(site, family, platform=site.platform) for site in sites for family in FAMILIES]
    applied = {name for each in [*made, tailored("gcp-rtxpro6000", gpusPerNode=2)] for name in each.applied}
    settings = [each.name for each in OVERRIDES if not each.only_remarks and not each.refuse]
    assert applied - {"dra-gpus", "dra-nics"} == set(settings)
    assert len({each.name for each in OVERRIDES}) == len(OVERRIDES)
    manual = (ROOT / "docs/platforms.md").read_text()
    assert [name for name in sorted(applied) if f"`{name}`" not in manual] == []


def test_overrides_match_only_names_that_exist():
    conditions = [condition for each in OVERRIDES for condition in (each.when, each.unless) if condition]
    kinds = {kind.kind for kind in CATALOG.fabrics.resources} | {"absent", "declined", "unused"}
    assert {name for each in conditions for name in each.nics} <= kinds
    assert {name for each in conditions for name in each.platform} <= set(CATALOG.platforms.platforms)
    assert {name for each in conditions for name in each.architecture} <= {site.architecture for site in SITES}


@pytest.mark.parametrize(
    ("site", "resources", "claims"),
    [
        ("aws-h100", {EFA: 32}, {}),
        ("aws-h200", {EFA: 16}, {}),
        ("aws-gb300-efa", {EFA: 2}, {}),
        ("aws-gb300-roce", {}, {"roce.networking.k8s.aws": 8}),
        ("azure-h200", {"rdma/ib": 8}, {}),
        ("azure-gb300", {"rdma/hca_shared_devices_a": 1}, {}),
        ("gcp-gb200", {f"{GKE}rdma-{index}": 1 for index in range(4)}, {}),
        ("gcp-h100", {}, {}),
        ("mistral-gb300", {"rdma/ib": 1}, {}),
        ("nscale-gb300", {}, {"gpu.nvidia.com": 4, "rdma.nscale.com": 4}),
        ("oci-gb200", {}, {}),
        ("onprem-h200-dra", {SHARED: 1}, {"gpu.nvidia.com": 8}),
    ],
)
def test_counts_come_from_the_nodes(site, resources, claims):
    made = tailored(site)
    assert (made.nics.resources, claimed(made), made.gpus_by_claim) == (resources, claims, "gpu.nvidia.com" in claims)


@every_site
def test_nics_can_be_declined_and_are_left_alone_when_unused(site):
    for made in (tailored(site, mlnxPerNode=0), tailored(site, "loopback", uses_nics=False)):
        assert (made.nics.resources, made.nics.networks, made.nics.rdma, made.fabric) == ({}, [], False, None)
        assert (annotations(made), parts(made, "initContainers"), "dra-nics" in made.applied) == ({}, [], False)


def test_efa_brings_its_own_image_and_paths():
    made = tailored("aws-h100")
    assert made.applied == ["aws-efa", "aws-nccl-tests"]
    assert (made.mpirun, made.env["FI_PROVIDER"]) == ("/opt/amazon/openmpi/bin/mpirun", "efa")
    assert made.program("/usr/local/bin/all_gather_perf_mpi") == "/opt/nccl-tests/build/all_gather_perf"
    assert made.program("/opt/mine") == "/opt/mine"
    rtx = tailored("aws-rtxpro6000")
    assert (rtx.image, rtx.mpirun, rtx.nccl_tests) == ("nvcr.io/nvidia/pytorch:26.03-py3", None, None)
    assert tailored("aws-h100", "training").image is None


def test_efa_is_recognised_behind_a_hidden_provider_and_through_the_host_path():
    assert tailored(Site("onprem", "h100", None, {EFA: "32"})).applied == ["aws-efa", "aws-nccl-tests"]
    for site in ("aws-h100", "aws-l40s-tcp"):
        direct = tailored(site, rdmaDeviceAccess="hostPath")
        assert (direct.nics.resources, direct.nics.host_path, direct.fabric) == ({}, True, "efa")
        assert "aws-efa" in direct.applied


def test_env_is_merged_by_name_and_the_later_override_wins():
    made = tailored("oci-gb300")
    assert made.applied == ["nvl72", "compute-domain", "oci-roce", "oci-nvl72", "oci-gb300"]
    assert [made.env[f"NCCL_{name}"] for name in ("CUMEM_ENABLE", "IB_TC", "IB_SPLIT_DATA_ON_QPS")] == ["1", "41", "1"]


def test_huge_pages_are_asked_for_only_as_far_as_the_nodes_have_them():
    def pages(amount):
        made = tailored(Site("aws", "gb200", "efa", {EFA: "4", "hugepages-2Mi": amount}))
        return [each["resources"]["limits"] for each in parts(made, "containers") if "limits" in each["resources"]]

    assert (pages("5Gi"), pages("0")) == ([{"hugepages-2Mi": "5120Mi"}], [])


@pytest.mark.parametrize("platform", ["aws", "azure", "gcp", "oci"])
def test_a_cloud_node_without_the_cloud_s_nics_still_plans(platform):
    bare, shared = tailored(Site(platform, "h100", None)), tailored(Site(platform, "h100", None, {SHARED: "63"}))
    assert (bare.image, bare.nics.rdma, bare.pod, "NCCL has only TCP." in bare.notes[0]) == (None, False, [], True)
    assert (shared.image, shared.nics.resources, shared.nics.networks) == (None, {SHARED: 1}, [])
    assert shared.pod == [] or platform == "azure"  # which has a topology file


def test_aws_gb300_takes_roce_unless_only_efa_is_there_or_efa_is_stated():
    both, bare = Site("aws", "gb300", None, {EFA: "2"}, (AWS_ROCE,)), Site("aws", "gb300", None)
    assert [tailored(both, fabric=fabric).fabric for fabric in (None, "rdma", "efa")] == ["roce", "roce", "efa"]
    assert tailored(both).env["NCCL_NET_PLUGIN"] == "none"
    assert "NCCL_NET_PLUGIN" not in tailored(both, fabric="efa").env
    offline = tailored(bare, survey=Survey())
    assert (claimed(offline), short(offline)) == ({"roce.networking.k8s.aws": 8}, [])
    assert "are assumed" in offline.notes[0]
    assert claimed(tailored(bare)) == {}


@pytest.mark.parametrize(
    ("site", "survey", "fabrics"),
    [
        (BY_NAME["aws-gb300-roce"], None, ["roce", "rdma"]),
        (Site("aws", "gb300", None), None, []),
        (Site("aws", "gb300", None), Survey(), ["roce", "rdma"]),
        (BY_NAME["aws-h100"], Survey(), ["efa", "rdma"]),
        (BY_NAME["gcp-h100"], None, ["tcpxo", "rdma"]),
        (BY_NAME["gcp-gb200"], None, ["roce", "rdma"]),
        (Site("gcp", "h100", None, gke_networks("default")), None, []),
        (BY_NAME["nscale-b200"], None, ["ib", "rdma"]),
        (BY_NAME["gcp-b200"], None, ["roce", "rdma"]),
        (Site("onprem", "b200", None, dra=(dranet(8),)), None, []),
    ],
)
def test_the_fabrics_that_nodes_advertise(site, survey, fabrics):
    nodes, names = found(site, survey=survey), ("efa", "ib", "roce", "tcpxo", "rdma")
    assert [name for name in names if nics.advertises(nodes, CATALOG.fabrics, name, survey or site.survey)] == fabrics


def test_a_node_short_of_nics_that_no_limit_names_is_found():
    gcp = BY_NAME["gcp-h100"]
    objects = gcp.nodes(2)
    del objects[0]["status"]["allocatable"][f"{GKE}prod-gpu-nic-3"]
    assert short(tailored(gcp, objects=objects)) == ["n0"]
    nscale = BY_NAME["nscale-b200"]
    slices = nscale.slices(2)
    slices[-1]["spec"]["devices"].pop()
    survey = Survey(devices=read_slices(slices))
    assert short(tailored(nscale, survey=survey)) == ["n1"]


def test_nscale_claims_no_more_nics_than_gpus_and_has_its_own_dcgm():
    with_storage_nics = Site("nscale", "b200", "ib", dra=(dra_gpus("b200"), dranet(10)))
    assert claimed(tailored(with_storage_nics, gpusPerNode=2)) == {"gpu.nvidia.com": 2, "rdma.nscale.com": 8}
    assert claimed(tailored(Site("nscale", "b200", None, dra=(dranet(2, rdma=False),)))) == {}
    assert tailored("nscale-b200", "diagnostic").defaults == {"dcgmHost": "nvidia-dcgm-dra.nvidia-platform.svc:5555"}


def test_claims_follow_the_version_that_the_server_has():
    site = BY_NAME["onprem-h200-dra"]
    (template,) = tailored(site, survey=replace(site.survey, dra_version="v1beta1")).objects
    assert template["apiVersion"] == "resource.k8s.io/v1beta1"
    assert template["spec"]["spec"]["devices"]["requests"][0]["count"] == 8


def test_gke_networks_are_named_and_ordered_as_on_the_host():
    names = [f"vpc{number}" for number in (3, 1, 2, 4, 5, 6, 7, 8)]
    site = Site("gcp", "h100", "tcpxo", gke_networks("default", *names), annotations=gke_annotations(*names))
    assert interfaces(tailored(site)) == {f"eth{index}": name for index, name in enumerate(["default", *names])}
    assert list(interfaces(tailored(replace(site, annotations={}))).values()) == ["default", *sorted(names)]
    assert interfaces(tailored("gcp-gb200")) == {"eth0": "default"} | {f"rdma{n}": f"rdma-{n}" for n in range(4)}


@pytest.mark.parametrize(
    ("plugins", "daemon", "image", "noted"),
    [
        (None, "v1.0.21", "nvcr.io/nvidia/pytorch:25.06-py3", True),
        (("v1.0.15",), "v1.0.21", "nvcr.io/nvidia/pytorch:25.06-py3", False),
        (("v1.0.16",), "v1.0.22", "nvcr.io/nvidia/pytorch:25.06-py3", False),
        (("v1.0.17",), "v1.0.23", None, False),
        (("v1.0.20",), "v1.0.23", None, True),
    ],
)
def test_the_tcpxo_plugin_picks_the_images(plugins, daemon, image, noted):
    made = tailored("gcp-h100", survey=Survey(tcpxo_plugins=plugins))
    tags = [each["image"].rpartition(":")[2] for each in parts(made, "initContainers") if "image" in each]
    assert (tags, made.image, bool(made.notes)) == ([daemon], image, noted)


def test_oci_attaches_its_network_once_for_each_nic():
    assert tailored("oci-l40s").nics.networks == ["default/rdma-vf"] * 2
    offline = tailored("oci-l40s", survey=Survey(), mlnxPerNode=1)
    assert offline.nics.networks == ["network-operator/sriov-net"]
    assert "the rest of a node's 2 NICs go untested" in offline.notes[0]
    copies = Survey(networks={MLNX: [Network("a/vf", "{}"), Network("b/vf", "{}")]})
    assert tailored("oci-l40s", survey=copies).nics.networks == ["a/vf"] * 2


@pytest.mark.parametrize(
    ("platform", "own", "resources"),
    [("aws", {EFA: "4"}, {EFA: 4}), ("azure", {MLNX: "8"}, {MLNX: 8}), ("oci", {MLNX: "8"}, {})],
)
def test_attachments_add_to_a_cloud_s_nics_but_replace_oci_s(platform, own, resources):
    made = tailored(Site(platform, "h100", None, own | {"example.com/vf": "8"}), networkAttachments=[VF, VF])
    assert (made.nics.resources, made.nics.networks) == (resources | {"example.com/vf": 2}, ["ns/rail"] * 2)


def test_one_site_s_nic_names_need_the_platform_stated():
    guessed, stated = tailored("mistral-gb300"), tailored("mistral-gb300", platform="mistral")
    assert ("NCCL_IB_HCA" in guessed.env, "NCCL_IB_HCA" in stated.env) == (False, True)
    assert ("certify_platform: mistral" in guessed.notes[0], stated.notes) == (True, [])


def test_a_compute_domain_goes_with_multi_node_nvlink():
    assert [each["kind"] for each in tailored("onprem-gb200").objects] == ["ComputeDomain"]
    assert "compute-domain" in tailored("onprem-gb200", survey=Survey()).applied
    assert tailored("onprem-gb200", enableMNNVL=False).objects == []
    without = tailored("onprem-gb200", survey=Survey(compute_domains=False))
    assert (without.objects, "no ComputeDomain API" in without.notes[0]) == ([], True)


def test_changing_the_result_leaves_the_catalog_alone():
    made = tailored("onprem-gb200")
    made.objects[0]["spec"]["numNodes"] = 9
    made.pod[0]["spec"]["resourceClaims"].clear()
    again = tailored("onprem-gb200")
    assert (again.objects[0]["spec"]["numNodes"], len(parts(again, "resourceClaims"))) == (0, 1)


def test_training_is_packed_by_nvlink_domain_where_every_node_names_one():
    assert tailored("aws-gb200", "training").topology_key == "nvidia.com/gpu.clique"
    assert tailored("nscale-gb300", "training").topology_key == "topology.nks.nscale.com/accelerator-domain"
    assert tailored("aws-h100", "training").topology_key is None
    objects = BY_NAME["aws-gb200"].nodes(2)
    del objects[1]["metadata"]["labels"]["nvidia.com/gpu.clique"]
    made = tailored("aws-gb200", "training", objects=objects)
    assert (made.topology_key, "missing on n1" in made.notes[0]) == (None, True)


@pytest.mark.parametrize(
    ("site", "gpus", "level"),
    [("gcp", 8, "SYS"), ("gcp", 4, "PHB"), ("gcp", 1, None), ("akamai", 8, "PHB"), ("akamai", 1, None)],
)
def test_pcie_gpus_get_the_peer_to_peer_level_for_their_number(site, gpus, level):
    made = tailored(f"{site}-rtxpro6000", gpusPerNode=gpus)
    assert (made.env.get("NCCL_P2P_LEVEL"), made.env["NCCL_IB_DISABLE"], made.notes) == (level, "1", [])


@pytest.mark.parametrize(
    ("site", "given", "words"),
    [
        (Site("gcp", "h100", None, gke_networks(*"abcd")), {}, "GPUDirect-TCPX, with four, is not supported"),
        (Site("gcp", "b300", None, gke_networks("rdma-0", "rdma-1")), {}, "not on b300"),
        ("gcp-h100", {"survey": Survey(tcpxo_plugins=("v1.0.14",))}, "plugin v1.0.14 is not supported"),
        ("gcp-h100", {"survey": Survey(tcpxo_plugins=("v1.0.15", "v1.0.17"))}, "v1.0.15 and v1.0.17"),
        ("gcp-h100", {"mlnxPerNode": 4}, "go together"),
        ("gcp-gb200", {"nicResourceName": f"{GKE}rdma-0"}, "go together"),
        ("oci-h100", {"survey": Survey(networks={})}, "no NetworkAttachmentDefinition"),
        ("oci-h100", {"survey": Survey(networks={MLNX: [Network("a/x", "1"), Network("b/y", "2")]})}, "a/x, b/y"),
        ("nscale-gb300", {"mlnxPerNode": 8}, "no node offers more than 4"),
    ],
)
def test_what_is_not_known_is_refused_by_name(site, given, words):
    with pytest.raises(ReadinessError, match=words):
        tailored(site, **given)


def test_with_no_node_left_nothing_is_refused():
    options = Options.model_validate({"mlnxPerNode": 8})
    assert tailor(Situation("mpi", "unknown", "unknown", "ib", [], 0, options, True), CATALOG, Survey()).applied == []
