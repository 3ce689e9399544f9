"""Documents, nodes and plans for tests that need no cluster."""

from ansible_collections.readiness.gpu.plugins.module_utils.checks.catalog import load_catalog
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import read_request
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import RunIdentity
from ansible_collections.readiness.gpu.plugins.module_utils.plan.planner import make_plan
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.fleet import KubernetesFleet
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.survey import Survey
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.objects.manifests import Manifests
from ansible_collections.readiness.gpu.plugins.plugin_utils.catalog import read_catalog

CATALOG_DATA = read_catalog()
CATALOG = load_catalog(CATALOG_DATA)
_NOT_FOR_ALL = ("storage/", "network/", "compute/hpl")
FOR_ANY_GPU = [
    name for name, entry in CATALOG.checks.items() if not (entry.needs_nvlink_racks or name.startswith(_NOT_FOR_ALL))
]
# No figure can be derived for a network of unknown speed, so a run there passes only with this.
OVER_TCP = {"thresholds": {"busBandwidthGBps": "value > 0.0001"}}
RDMA = "rdma/rdma_shared_device_a"


def category(variant="nccl-all-reduce", **options):
    domain = next((name.partition("/")[0] for name in CATALOG.checks if name.endswith(f"/{variant}")), "communication")
    return {"domain": domain, "variant": variant, "options": options}


def kind(name, spec, called="own"):
    return {"apiVersion": "nvcre.nvidia.com/v1alpha1", "kind": name, "metadata": {"name": called}, "spec": spec}


def workload_run(**spec):
    framework = {"exec": {"command": ["sh", "-c", "true"]}}
    return kind("WorkloadRun", {"image": "registry.example/own:1", "numNodes": 2, "framework": framework} | spec)


def document(*categories, **spec):
    return {
        "apiVersion": "nvcre.nvidia.com/v1alpha1",
        "kind": "Certification",
        "metadata": {"name": "gate"},
        "spec": {"target": {}, "categories": list(categories) or [category()]} | spec,
    }


def node(name, gpus=8, *, allocatable=None, ready="True", labels=None, devices=None, **spec):
    own = {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}
    own |= {"nvidia.com/gpu.count": str(gpus)} | (labels or {})
    offered = {"nvidia.com/gpu": str(gpus if allocatable is None else allocatable)} | (devices or {})
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {key: value for key, value in own.items() if value is not None}},
        "spec": spec,
        "status": {
            "capacity": offered | {"nvidia.com/gpu": str(gpus)},
            "allocatable": offered,
            "conditions": [{"type": "Ready", "status": ready}],
        },
    }


def nodes(count, gpus=8, **more):
    return [node(f"n{index}", gpus, **more) for index in range(count)]


def in_racks(count, size, **more):
    return [node(f"n{i}", labels={"topology.kubernetes.io/rack": f"rack-{i // size}"}, **more) for i in range(count)]


def request(definition=None, baseline=None, **params):
    return read_request({"definition": definition, **params}, CATALOG, baseline=baseline)


def plan(definition, node_objects, survey=None, lookup=None, **params):
    return plan_request(request(definition, **params), node_objects, survey, lookup)


def plan_request(asked, node_objects, survey=None, lookup=None, *, catalog=CATALOG, scope=None):
    fleet = KubernetesFleet(asked.placement, catalog, lambda: node_objects, survey or Survey(), lookup)
    return make_plan(asked, catalog, fleet, scope)


def manifests(definition, node_objects, survey=None, lookup=None, **params):
    made = plan(definition, node_objects, survey, lookup, **params)
    return Manifests(RunIdentity(made.name, made.namespace, "abc123"), made, request(definition, **params).timeouts)
