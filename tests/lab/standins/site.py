"""What the stand-ins of one lab share: where things are, and the state that they keep."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path

from lab.api import Api, ApiError, Json

APPLY = "?fieldManager=lab&force=true"
# What run_idle last applied at each path. Applying it again would change nothing, and costs the API server much.
_applied: dict[str, tuple[tuple[str, int], Json]] = {}


class Site:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or Path(os.environ["LAB_STANDINS"])
        self.settings: Json = json.loads((self.directory / "site.json").read_text())

    @classmethod
    def create(cls, directory: Path, settings: Json) -> "Site":
        lists = {name: [] for name in ("issued", "access_keys", "agents", "unhealthy_agents")}
        state = {"activated": True, "tenant": None, "instances": {}, "gcp": {}, "registered": {}}
        (directory / "site.json").write_text(json.dumps(settings))
        (directory / "state.json").write_text(json.dumps(state | lists))
        return cls(directory)

    def cluster(self, which: str) -> Path:
        """The lab that is the `gpu` cluster, the `host` cluster or the `tenant`."""
        return Path(self.settings[which])

    def api(self, which: str) -> Api:
        return Api(self.cluster(which))

    @contextlib.contextmanager
    def state(self) -> Iterator[Json]:
        with (self.directory / "state.json").open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state: Json = json.load(file)
            yield state
            file.seek(0)
            file.truncate()
            json.dump(state, file)

    def read(self) -> Json:
        with self.state() as state:
            return state

    def new_access_key(self, key: str) -> str:
        with self.state() as state:
            state["access_keys"].append(key)
        return self.issued(key)

    def issued(self, secret: str) -> str:
        """Notes a credential, so that a test can search for it."""
        with self.state() as state:
            state["issued"].append(secret)
        return secret


def find(api: Api, path: str, method: str = "GET") -> Json | None:
    try:
        return api.call(method, path)
    except ApiError as error:
        if error.status != 404:
            raise
    return None


def apply(api: Api, path: str, kind: str, **fields: object) -> Json:
    version = path.split("/")[2] if path.startswith("/api/") else "/".join(path.split("/")[2:4])
    body = {"apiVersion": version, "kind": kind, "metadata": {"name": path.rpartition("/")[2]}, **fields}
    return api.call("APPLY", path + APPLY, body)


def _revision(item: Json) -> tuple[str, int]:
    return item["metadata"]["uid"], item["metadata"]["generation"]


def run_idle(api: Api, kind: str, namespace: str, name: str, image: str, **pod: object) -> bool:
    """Keeps a Deployment or DaemonSet of idle pods, and says whether they are all ready."""
    container = {"name": "main", "image": image, "command": ["sleep", "infinity"]}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 1, "automountServiceAccountToken": False}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec | pod}
    path = f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s/{name}"
    found = find(api, path)
    if not found or _applied.get(path) != (_revision(found), template):
        if not find(api, f"/api/v1/namespaces/{namespace}"):
            apply(api, f"/api/v1/namespaces/{namespace}", "Namespace")
        found = apply(api, path, kind, spec={"selector": {"matchLabels": {"app": name}}, "template": template})
        _applied[path] = (_revision(found), template)
    status = found.get("status", {})
    if status.get("observedGeneration") != found["metadata"]["generation"]:
        return False
    if kind == "DaemonSet":
        return status.get("numberAvailable", 0) == status["desiredNumberScheduled"]
    return bool(status.get("availableReplicas"))
