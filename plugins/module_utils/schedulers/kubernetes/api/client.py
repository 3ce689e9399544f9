"""The API server's objects, as plain dicts: the typed models cost several times the time and memory."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ....model.job import Object
from .connection import Connection
from .refusals import ApiError, UnreachableError
from .transport import FIRST_CONTACT, Query, Stream, Transport

_PAGE = 250
_GROUPS = {
    "apiextensions.k8s.io/v1": "customresourcedefinitions",
    "apps/v1": "deployments daemonsets statefulsets",
    "batch/v1": "jobs",
    "coordination.k8s.io/v1": "leases",
    "mellanox.com/v1alpha1": "nicclusterpolicies",
    "nvcf.nvidia.io/v1": "nvcfbackends",
    "nvidia.com/v1": "clusterpolicies",
    "nvidia.com/v1alpha1": "gpuclusters",
    "resource.nvidia.com/v1beta1": "computedomains",
    "storage.k8s.io/v1": "storageclasses csidrivers",
    "trainer.kubeflow.org/v1alpha1": "trainjobs trainingruntimes clustertrainingruntimes",
}
_PREFIXES = {resource: f"/apis/{group}" for group, resources in _GROUPS.items() for resource in resources.split()}
# The rest are looked up, since neither a kind's plural nor its scope follows from its name.
_OUR_KINDS = (
    "Namespace ConfigMap Secret Service Pod Job Event Lease TrainJob TrainingRuntime SelfSubjectAccessReview".split()
)


def url(resource: str, namespace: str | None = None, name: str | None = None) -> str:
    parts = (_PREFIXES.get(resource, "/api/v1"), namespace and f"namespaces/{namespace}", resource, name)
    return "/".join(filter(None, parts))


class Client(Transport):
    def __init__(self, connection: Connection, patience: float = FIRST_CONTACT) -> None:
        super().__init__(connection, patience)
        self._served: dict[str, list[Object]] = {}

    def get(self, url: str, query: Query | None = None) -> Object:
        return self.request("GET", url, query)

    def find(self, url: str) -> Object | None:
        try:
            return self.get(url)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def pages(self, url: str, query: Query | None = None) -> Iterator[Object]:
        more: Query = {}
        while True:
            try:
                page = self.get(url, {**(query or {}), "limit": _PAGE, **more})
            except ApiError as error:
                if not error.token:
                    raise
                more = {"continue": error.token}
                continue
            yield page
            if not page["metadata"].get("continue"):
                return
            more = {"continue": page["metadata"]["continue"]}

    def items(self, url: str, query: Query | None = None) -> Iterator[Object]:
        for page in self.pages(url, query):
            yield from page["items"] or []

    def create(self, manifest: Object, *, dry_run: bool = False) -> Object:
        query = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return self.request("POST", self._collection(manifest), query, manifest)

    def ensure(self, manifest: Object, owner: Object | None = None) -> Object:
        """Creates the object, unless an earlier try did: names hold the run's id, so it can only be ours."""
        try:
            return self.create(owned(manifest, owner) if owner else manifest)
        except ApiError as error:
            # Admission comes before the test for a duplicate, so a full quota can hide an object that exists.
            existing = error.status in (403, 409) and self.find(self.url(manifest))
            if not existing:
                raise
            return existing

    def url(self, manifest: Object) -> str:
        return f"{self._collection(manifest)}/{manifest['metadata']['name']}"

    def delete(self, url: str, query: Query | None = None) -> None:
        """Deletes an object, or with a selector a collection, together with whatever it owns."""
        try:
            self.request("DELETE", url, query, {"propagationPolicy": "Background"})
        except ApiError as error:
            if error.status != 404:
                raise

    def request(self, method: str, url: str, query: Query | None = None, body: Object | None = None) -> Object:
        response = self._send(method, url, query, body, timeout=None, patience=self.patience)
        try:
            reply: Object = json.loads(response.data)
        except ValueError:
            raise UnreachableError(
                f"{self.target} does not answer as a Kubernetes API server. Check the address."
            ) from None
        return reply

    def stream(self, url: str, query: Query, timeout: float, patience: float | None = None) -> Stream:
        return Stream(self._send("GET", url, query, None, timeout, self.patience if patience is None else patience))

    def _collection(self, manifest: Object) -> str:
        version, kind = manifest["apiVersion"], manifest["kind"]
        prefix, plural = "/api/v1" if version == "v1" else f"/apis/{version}", f"{kind.lower()}s"
        if kind not in _OUR_KINDS:
            if prefix not in self._served:
                self._served[prefix] = (self.find(prefix) or {}).get("resources", [])
            served = next((r for r in self._served[prefix] if r["kind"] == kind and "/" not in r["name"]), None)
            if not served:
                raise ApiError(404, f"it serves no {kind} in {version}; install what provides that kind")
            if not served["namespaced"]:
                raise ApiError(405, f"a {kind} is not of a namespace, so a run cannot own it; apply it beforehand")
            plural = served["name"]
        namespace = manifest.get("metadata", {}).get("namespace")
        return f"{prefix}/namespaces/{namespace}/{plural}" if namespace else f"{prefix}/{plural}"


def owned(manifest: Object, owner: Object) -> Object:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {k: owner["metadata"][k] for k in ("name", "uid")}
    return manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [reference]}}
