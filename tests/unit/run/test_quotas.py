import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.refusals import ApiError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.jobs.quotas import within_quotas
from support.builders import category, document, manifests, nodes

GPU = "nvidia.com/gpu"
KUEUE, VOLCANO, KAI = "/apis/kueue.x-k8s.io", "/apis/scheduling.volcano.sh/v1beta1", "/apis/scheduling.run.ai/v2"


class Server(dict):
    def find(self, url):
        if self.get(url) == "forbidden":
            raise ApiError(403, "forbidden")
        return self.get(url)


def quota(hard, **more):
    items = [{"metadata": {"name": "q"}, "spec": {"hard": hard} | more}]
    return {"/api/v1/namespaces/gpu-readiness/resourcequotas": {"items": items}}


def kueue(*quotas, **spec):
    flavors = [{"resources": [{"name": GPU} | each]} for each in quotas]
    return {
        KUEUE: {"preferredVersion": {"groupVersion": "kueue.x-k8s.io/v1beta2"}},
        f"{KUEUE}/v1beta2/namespaces/gpu-readiness/localqueues/q": {"spec": {"clusterQueue": "all"}},
        f"{KUEUE}/v1beta2/clusterqueues/all": {"spec": {"resourceGroups": [{"flavors": flavors}]} | spec},
    }


def volcano(queue):
    return {VOLCANO: {"kind": "APIResourceList"}, f"{VOLCANO}/queues/q": queue}


def kai(own, parent):
    limits = {"q": {"parentQueue": "top", "resources": {"gpu": own}}, "top": {"resources": {"gpu": parent}}}
    return {KAI: {"kind": "APIResourceList"}} | {
        f"{KAI}/queues/{name}": {"spec": spec} for name, spec in limits.items()
    }


def for_priority(*names):
    return {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": list(names)}]}


@pytest.mark.parametrize(
    ("objects", "given", "refusal"),
    [
        (quota({f"requests.{GPU}": "32"}), {}, None),
        (quota({f"requests.{GPU}": "31"}), {}, "ResourceQuota gpu-readiness/q allows 31"),
        (quota({"pods": "3"}, scopes=["Terminating"]), {}, "needs 4 of pods"),
        (quota({"pods": "3"}, scopes=["NotTerminating"]), {}, None),
        (quota({"pods": "3"}, scopeSelector=for_priority("low")), {"priority_class": "low"}, "allows 3"),
        (quota({"pods": "3"}, scopeSelector=for_priority("low")), {}, None),
        (kueue({"nominalQuota": 8}, {"nominalQuota": "32"}), {"queue": "kueue/q"}, None),
        (kueue({"nominalQuota": 16}, {"nominalQuota": 16}), {"queue": "kueue/q"}, "ClusterQueue all allows 16"),
        (kueue({"nominalQuota": 0}, cohortName="c"), {"queue": "kueue/q"}, None),
        (kueue({"nominalQuota": 8, "borrowingLimit": 8}, cohort="c"), {"queue": "kueue/q"}, "allows 16"),
        (kueue(), {"queue": "kueue/other"}, "no LocalQueue gpu-readiness/other"),
        (volcano({"spec": {"capability": {GPU: 16}}}), {"queue": "volcano/q"}, "Volcano queue q allows 16"),
        (volcano({"status": {"state": "Closed"}}), {"queue": "volcano/q"}, "is Closed"),
        (volcano("forbidden"), {"queue": "volcano/q"}, None),
        ({}, {"queue": "volcano/q"}, "has no Volcano"),
        (kai({"quota": 8, "limit": -1}, {"limit": -1}), {"queue": "kai/q"}, None),
        (kai({"limit": -1}, {"limit": 24}), {"queue": "kai/q"}, "KAI queue top allows 24"),
        (kai({}, {}), {"queue": "kai/other"}, "no KAI queue other"),
    ],
)
def test_a_job_of_32_gpus_is_refused_only_if_it_could_never_start(objects, given, refusal):
    made = manifests(document(), nodes(4), **given)
    if refusal:
        with pytest.raises(ReadinessError, match=refusal):
            within_quotas(Server(objects), made)
    else:
        assert within_quotas(Server(objects), made) == made.plan


def test_jobs_take_turns_within_a_namespace_s_quota():
    made = manifests(document(category(nodesPerJob=2), category(nodesPerJob=2, maxConcurrent=1)), nodes(8))
    fitted = within_quotas(Server(quota({f"requests.{GPU}": "40"})), made)
    assert [check.max_concurrent for check in fitted.checks] == [2, 1]
