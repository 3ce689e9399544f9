"""The survey and a platform's overrides, against a real API server."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.client import Client
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.connection import connect
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.surveying import survey
from support.builders import category, document
from support.labs import simulated
from support.platforms import BY_NAME

SIMULATED = "readiness.gpu/simulated"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("platforms"), "--nodes 2 --gpu gb200 --platform aws --network efa") as lab:
        yield lab


def client_of(cluster):
    return Client(connect({"kubeconfig": str(cluster.kubeconfig)}))


def test_the_survey_reads_real_slices(cluster):
    site = BY_NAME["nscale-gb300"]
    (node,) = site.nodes(1)
    cluster.api.call("POST", "/api/v1/nodes", node)  # slices of an unknown node are cleaned away
    for manifest in site.slices(1):
        cluster.api.call("POST", "/apis/resource.k8s.io/v1/resourceslices?fieldValidation=Strict", manifest)
    selectors = [{"cel": {"expression": 'device.driver == "dra.net"'}}]
    device_class = {"metadata": {"name": "nics"}, "spec": {"selectors": selectors}}
    cluster.api.call("POST", "/apis/resource.k8s.io/v1/deviceclasses", device_class)
    found = survey(client_of(cluster))
    assert found.device_classes["nics"] == ['device.driver == "dra.net"']
    assert (found.devices["n0"], found.dra_version, found.compute_domains) == (site.survey.devices["n0"], "v1", True)


def test_an_nvl72_rack_gets_a_compute_domain_for_each_job_and_efa_is_proven(cluster, tmp_path):
    with cluster.for_one_test(tmp_path):
        checks = category("nccl-all-reduce", nodesPerJob=2, repeatCount=2), category("nemotron5-8b")
        checks += (category("nccl-nvlink-rack"),)
        report = cluster.certify(document(*checks, target={"nodeSelector": {SIMULATED: "true"}}, fabric="efa"))
        assert cluster.kubectl("get", "computedomains", "--output=name") == ""
    assert report["result"] == "PASSED", report["failureReason"]
    for check in report["categories"]:
        assert {"compute-domain", "aws-efa"} <= set(check["overrides"])
        assert check["transport"] == ["Libfabric"]
