"""The objects that let a tenant run workloads in one namespace, and keep it from undoing the gate."""

from __future__ import annotations

from ....model.job import Object
from ..taints import QUARANTINED_TAINT, UNCERTIFIED_TAINT

NAME = "readiness-gpu-tenant"
MARK = {"readiness.gpu/tenant": "true"}
RBAC, ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
NODE_READER, WORKLOADS = f"{NAME}-nodes", f"{NAME}-workloads"
_READ = ["get", "list", "watch"]
_WRITE = [*_READ, "create", "update", "patch", "delete", "deletecollection"]
# Unlike Kubernetes' own `edit`, these include no service account: a tenant could make itself a token for one.
_WORKLOAD_RESOURCES = {
    "": "pods pods/attach pods/exec pods/portforward services configmaps secrets persistentvolumeclaims",
    "apps": "deployments deployments/scale replicasets statefulsets statefulsets/scale",
    "batch": "jobs cronjobs",
    "jobset.x-k8s.io": "jobsets",
    "resource.k8s.io": "resourceclaims resourceclaimtemplates",
    "resource.nvidia.com": "computedomains",
    "trainer.kubeflow.org": "trainjobs trainingruntimes",
}
_GATE = [UNCERTIFIED_TAINT, QUARANTINED_TAINT]
# What Pod Security's baseline leaves open. Each has its resource, what must hold, and what is said otherwise.
_RULES = (
    (
        "pods",
        "request.operation != 'CREATE' || !has(object.spec.nodeName) || object.spec.nodeName == ''",
        "nodeName would go round the nodes' taints. Use a node selector.",
    ),
    (
        "pods",
        f"!has(object.spec.tolerations) || object.spec.tolerations.all(t, has(t.key) && !(t.key in {['', *_GATE]}))",
        "A pod may not tolerate every taint, nor those of readiness.gpu.",
    ),
    (
        "secrets",
        "!has(object.type) || object.type != 'kubernetes.io/service-account-token'",
        "A service account's token in a Secret would never expire.",
    ),
    (
        "services",
        "!has(object.spec.externalIPs) || size(object.spec.externalIPs) == 0",
        "externalIPs would let a Service take the traffic of other addresses.",
    ),
)


def namespace(name: str) -> Object:
    """A privileged pod, or one with the host's files, could take over its node and that node's credentials."""
    labels = MARK | {"pod-security.kubernetes.io/enforce": "baseline"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def roles() -> list[Object]:
    running = [
        {"apiGroups": [g], "resources": names.split(), "verbs": _WRITE} for g, names in _WORKLOAD_RESOURCES.items()
    ]
    watching = {"apiGroups": [""], "resources": ["pods/log", "events"], "verbs": _READ}
    rules = {
        NODE_READER: [{"apiGroups": [""], "resources": ["nodes"], "verbs": _READ}],
        WORKLOADS: [*running, watching],
    }
    return [_object(RBAC, "ClusterRole", name) | {"rules": own} for name, own in rules.items()]


def admission() -> list[Object]:
    matching = {
        "namespaceSelector": {"matchLabels": MARK},
        "resourceRules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "operations": ["CREATE", "UPDATE"],
                "resources": sorted({resource for resource, _, _ in _RULES}),
            }
        ],
    }
    validations = [
        {"expression": f"request.resource.resource != '{resource}' || ({rule})", "message": message}
        for resource, rule, message in _RULES
    ]
    policy = {"failurePolicy": "Fail", "matchConstraints": matching, "validations": validations}
    return [
        _object(ADMISSION, "ValidatingAdmissionPolicy", NAME) | {"spec": policy},
        _object(ADMISSION, "ValidatingAdmissionPolicyBinding", NAME)
        | {"spec": {"policyName": NAME, "validationActions": ["Deny"]}},
    ]


def _object(group: str, kind: str, name: str) -> Object:
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name, "labels": MARK}}
