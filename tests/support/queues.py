"""Enough of Kueue's, Volcano's and KAI's kinds for an API server to store their objects."""

from .labs import eventually

KINDS = {
    "LocalQueue": ("kueue.x-k8s.io/v1beta2", "Namespaced"),
    "ClusterQueue": ("kueue.x-k8s.io/v1beta2", "Cluster"),
    "PodGroup": ("scheduling.volcano.sh/v1beta1", "Namespaced"),
    "Queue": ("scheduling.volcano.sh/v1beta1", "Cluster"),
}


def install(cluster):
    for kind, (api, scope) in KINDS.items():
        (group, version), plural = api.split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        cluster.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    cluster.kubectl("wait", "--for=condition=established", "crd", "--all")


def url(cluster, kind):
    api, scope = KINDS[kind]
    return f"/apis/{api}{f'/namespaces/{cluster.namespace}' if scope == 'Namespaced' else ''}/{kind.lower()}s"


def create(cluster, kind, name, **spec):
    made = {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": {"name": name}, "spec": spec}
    eventually(lambda: cluster.api.call("POST", url(cluster, kind), made))
