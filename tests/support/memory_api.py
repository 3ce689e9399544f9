"""An API server's objects in a dict, for tests that make thousands of calls. It admits whatever it is given."""

import copy
import itertools
import re
import threading

from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.client import Client
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.refusals import ApiError

_ADDRESS = re.compile(r"/(?:api/v1|apis/[^/]+/[^/]+)(?:/namespaces/([^/]+)(?=/))?/([^/]+)(?:/([^/]+))?")
_KINDS = [{"name": name, "namespaced": True, "verbs": ["list", "delete"]} for name in ("configmaps", "secrets")]
_FIXED = {"/version": {"gitVersion": "v1.34.3"}, "/apis": {"groups": []}, "/api/v1": {"resources": _KINDS}}


def _matches(item, query):
    def holds(term):
        absent, key, relation, value = re.fullmatch(r"(!?)([^!=]+)(!?=)?(.*)", term).groups()
        return (key in labels) != bool(absent) if not relation else (labels.get(key) == value) == (relation == "=")

    labels = item["metadata"].get("labels") or {}
    return all(map(holds, filter(None, query.get("labelSelector", "").split(","))))


class MemoryApi(Client):
    target = "memory"

    def __init__(self, nodes):
        self.objects = {("nodes", None, node["metadata"]["name"]): node for node in nodes}
        self.patience, self._served, self._numbers, self._lock = 0, {}, itertools.count(), threading.RLock()

    def request(self, method, url, query=None, body=None):
        if url in _FIXED or "accessreviews" in url:
            return _FIXED.get(url, {"status": {"allowed": True}})
        if not (address := _ADDRESS.fullmatch(url.removesuffix("/status"))):
            raise ApiError(404, url)
        namespace, resource, name = address.groups()
        with self._lock:
            if method == "POST":
                return self._create((resource, namespace, body["metadata"]["name"]), body)
            keys = [
                key
                for key, item in self.objects.items()
                if key[0] == resource and namespace in (None, key[1]) and name in (None, key[2])
                if _matches(item, query or {})
            ]
            if name and not keys:
                raise ApiError(404, url)
            if method == "GET":
                found = copy.deepcopy([self.objects[key] for key in keys])
                return found[0] if name else {"items": found, "metadata": {}}
            for key in keys:
                self.write(key, {"PUT": body, "PATCH": self.objects[key], "DELETE": None}[method])
            return body

    def _create(self, key, body):
        if key in self.objects:
            raise ApiError(409, "it exists")
        made = {"uid": f"uid-{next(self._numbers)}", "creationTimestamp": "2026-01-01T00:00:00Z"}
        self.write(key, item := body | {"metadata": body["metadata"] | made})
        return item

    def write(self, key, item):
        """Every change comes through here. None deletes."""
        if item:
            self.objects[key] = copy.deepcopy(item)
            return
        del self.objects[key]
        if key[0] == "namespaces":
            self.objects = {each: kept for each, kept in self.objects.items() if each[1] != key[2]}
