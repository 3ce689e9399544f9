"""Puts the runs that the first release stored into a lab, as if they had been started there."""

import base64
import gzip
import json
import shutil
import time

import yaml

from . import DATA
from .labs import eventually

RELEASED = DATA / "released"
# Those of a running job's clocks that resuming does not set anew.
JOB_CLOCKS = ("launched", "first_launched", "running_since")


def stored_items(name, file):
    path = RELEASED / name / file
    return json.loads(path.read_text())["items"] if path.exists() else []


def stored_run(name):
    """Returns the faults that were planted, and the module's options."""
    run = yaml.safe_load((RELEASED / name / "run.yml").read_text())
    if "catalog_dir" in run["options"]:
        run["options"]["catalog_dir"] = str(RELEASED / run["options"]["catalog_dir"])
    return run["faults"], run["options"]


def restore_journal(cluster, name, change=None):
    """Returns the run's ID. `change` is applied to the head's state and to each shard."""
    _create_namespace(cluster, name)
    for item in stored_items(name, "journal.json"):
        for key, packed in item["binaryData"].items() if change else ():
            stored = change(json.loads(gzip.decompress(base64.b64decode(packed))))
            item["binaryData"][key] = base64.b64encode(gzip.compress(json.dumps(stored).encode())).decode()
        _create(cluster, item)
    return item["metadata"]["labels"]["readiness.gpu/run-id"]


def restore_killed_run(cluster, name):
    """Restores the journal, the live objects and the evidence. Returns the run's ID."""
    _create_namespace(cluster, name)
    new_uids = _restore_objects(cluster, name)
    nodes = {node["metadata"]["name"]: node["metadata"]["uid"] for node in cluster.api.items("/api/v1/nodes")}
    if (RELEASED / name / "evidence").exists():
        shutil.copytree(RELEASED / name / "evidence", cluster.output / "evidence")

    def move_to_this_lab(stored):
        for node, identity in stored.get("identities", {}).items():
            identity["uid"] = nodes[node]
        if stored.get("owner_uid"):
            stored["owner_uid"] = new_uids[stored["owner_uid"]]
        for job in stored.get("active", []):
            job.update({clock: time.time() for clock in JOB_CLOCKS if job[clock]})
            for log in job["logs"].values():
                # The new pod prints only the unread lines, so reading goes on from its first one.
                log["cursor"] |= {"second": 0, "lines": 0}
        return stored

    return restore_journal(cluster, name, move_to_this_lab)


def replay_unread_logs(name, folder):
    """Returns the faults that make the pods print what the release had not yet read."""
    logs = sorted((RELEASED / name).glob("unread/*.log"))
    # A fault names a node, and either pod may land on it, so every pod prints the lines of all.
    (folder / "unread.log").write_text("".join(log.read_text() for log in logs))
    return [f"all:replay={folder / 'unread.log'}"] if logs else []


def _create_namespace(cluster, name):
    cluster.namespace = f"released-{name}"
    if not cluster.api.answers(f"/api/v1/namespaces/{cluster.namespace}"):
        cluster.api.call("POST", "/api/v1/namespaces", {"metadata": {"name": cluster.namespace}})
        eventually(lambda: cluster.list("serviceaccounts"))  # A pod is refused until its account exists.


def _create(cluster, item):
    group = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
    return cluster.api.call("POST", f"{group}/namespaces/{cluster.namespace}/{item['kind'].lower()}s", item)


def _restore_objects(cluster, name):
    """Returns the new UID for each stored one. Owners are created before what they own."""
    new_uids, waiting = {}, stored_items(name, "objects.json")
    while waiting:
        item = next(each for each in waiting if all(owner["uid"] in new_uids for owner in _owners(each)))
        waiting.remove(item)
        for owner in _owners(item):
            owner["uid"] = new_uids[owner["uid"]]
        old_uid = item["metadata"].pop("uid")
        _drop_assigned_fields(item)
        new_uids[old_uid] = _create(cluster, item)["metadata"]["uid"]
    return new_uids


def _owners(item):
    return item["metadata"].get("ownerReferences", [])


def _drop_assigned_fields(item):
    """The other cluster's controllers filled these in, and this cluster's must do so again."""
    if item["kind"] == "Job":
        del item["spec"]["selector"]
        for label in ("controller-uid", "batch.kubernetes.io/controller-uid"):
            del item["spec"]["template"]["metadata"]["labels"][label]
    elif item["kind"] == "PersistentVolumeClaim":
        del item["spec"]["volumeName"], item["metadata"]["annotations"]


def stored_sections(name):
    """Yields each document of a journal: its kind, and its JSON."""
    items = {item["metadata"]["name"]: item for item in stored_items(name, "journal.json")}
    head = next(item for item in items.values() if "shards" in item.get("data", {}))
    shards = json.loads(head["data"]["shards"])
    yield "state", gzip.decompress(base64.b64decode(head["binaryData"]["state"]))
    for kind, lists in {
        "plan": [shards["plan"]],
        "amendment": shards["amendments"],
        "results": shards["results"],
    }.items():
        for names in lists:
            yield kind, gzip.decompress(b"".join(base64.b64decode(items[each]["binaryData"]["data"]) for each in names))
