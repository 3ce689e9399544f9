import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.refusals import ApiError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.survey import Survey
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.surveying import survey

EVERYTHING = (
    "apps/v1 resource.k8s.io/v1beta1 resource.k8s.io/v1beta2 resource.nvidia.com/v1beta1 k8s.cni.cncf.io/v1 "
    "networking.gke.io/v1"
).split()


class Server:
    """Serves these APIs, with no objects in them."""

    def __init__(self, apis, refusal=None):
        self.apis, self.refusal, self.listed = apis, refusal, []

    def get(self, url):
        if self.apis is None:
            raise ApiError(403, url)
        return {"groups": [{"name": api.split("/")[0], "versions": [{"groupVersion": api}]} for api in self.apis]}

    def items(self, url):
        self.listed.append(url)
        if self.refusal:
            raise ApiError(self.refusal, url)
        yield from []


def test_a_plain_cluster_is_asked_for_no_list():
    server = Server(["apps/v1"])
    assert (survey(server), server.listed) == (Survey(devices={}, compute_domains=False, networks={}), [])


def test_each_served_api_is_listed_once_in_its_newest_version():
    server = Server(EVERYTHING)
    assert survey(server) == Survey({}, "v1beta2", True, (), {}, gib_plugin=False)
    assert server.listed == [
        "/apis/resource.k8s.io/v1beta2/resourceslices",
        "/apis/apps/v1/namespaces/kube-system/daemonsets",
        "/apis/k8s.cni.cncf.io/v1/network-attachment-definitions",
    ]


def test_what_is_refused_is_unknown_and_not_absent():
    assert survey(Server(None)) == Survey()
    for status in (403, 404):
        assert survey(Server(EVERYTHING, status)) == Survey(dra_version="v1beta2", compute_domains=True)
    with pytest.raises(ApiError):
        survey(Server(EVERYTHING, 401))
