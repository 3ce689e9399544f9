"""A simulated cluster, and the product run against it without Ansible."""

import itertools
import json
import subprocess
import time
from contextlib import contextmanager
from functools import cached_property

import yaml
from lab.api import Api
from lab.simulated import setup

from . import ROOT
from .calling import Caller
from .playbooks import BIN, play

_numbers = itertools.count()


def eventually(probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def _lab(*arguments):
    subprocess.run([ROOT / "tests/lab/lab", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def simulated(directory, flags):
    _lab("up", directory, *flags.split())
    try:
        yield Cluster(directory)
    finally:
        _lab("down", directory)


class Cluster(Caller):
    def __init__(self, directory):
        self.directory = directory
        self.kubeconfig = directory / "kubeconfig"
        self.api = Api(directory)
        self.namespace = self.output = None
        self._faulty = False

    def as_account(self, namespace, name):
        """A kubeconfig with that service account's token."""
        token = self.api.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", {"spec": {}})
        config = yaml.safe_load(self.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": token["status"]["token"]}
        return config

    @cached_property
    def least_privileged(self):
        """The shipped roles, in every namespace, and the right to make one: each test has its own."""
        roles = [each for each in yaml.safe_load_all((ROOT / "deploy/rbac.yml").read_text()) if "rules" in each]
        rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "create"]}
        rbac, subject = "/apis/rbac.authorization.k8s.io/v1", {"kind": "ServiceAccount", "namespace": "default"}
        self.api.call("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "tests"}})
        role = {"metadata": {"name": "tests"}, "rules": [rule, *(rule for each in roles for rule in each["rules"])]}
        self.api.call("POST", f"{rbac}/clusterroles", role)
        binding = {"roleRef": {"kind": "ClusterRole", "name": "tests"}, "subjects": [subject | {"name": "tests"}]}
        self.api.call("POST", f"{rbac}/clusterrolebindings", {"metadata": {"name": "tests"}} | binding)
        return self.as_account("default", "tests")

    @contextmanager
    def for_one_test(self, tmp_path):
        """A namespace and an output folder of the test's own; afterwards every fault is repaired."""
        self.namespace, self.output = f"test-{next(_numbers)}", tmp_path / "out"
        yield self
        if self._faulty:
            self.fault()
            self._faulty = False

    def fault(self, *faults, job_seconds=0):
        self._faulty = True
        setup.replant(self.directory, list(faults), job_seconds)

    def kubectl(self, *arguments):
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'kubectl'}"]
        argv = [BIN / "kubectl", *options, f"--namespace={self.namespace}", *arguments]
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout

    def list(self, resource, query=""):
        group = {"jobs": "/apis/batch/v1", "leases": "/apis/coordination.k8s.io/v1"}.get(resource, "/api/v1")
        return self.api.items(f"{group}/namespaces/{self.namespace}/{resource}", query)

    def leftovers(self):
        """What runs made in the namespace, journals aside."""
        ours = "labelSelector=app.kubernetes.io/managed-by%3Dreadiness.gpu,!readiness.gpu/journal"
        kinds = ("jobs", "pods", "services", "secrets", "configmaps", "leases")
        return [f"{kind}/{item['metadata']['name']}" for kind in kinds for item in self.list(kind, ours)]

    def play(self, playbook="certify", *flags, **variables):
        return play(playbook, self.kubeconfig, self.output, *flags, **{"namespace": self.namespace} | variables)

    def use_up_quota(self, gpus, left):
        """With a pod that no scheduler takes, and so holds the quota but no GPU."""
        self.kubectl("create", "namespace", self.namespace)
        eventually(lambda: self.list("serviceaccounts"))
        container = {"name": "c", "image": "i", "resources": {"limits": {"nvidia.com/gpu": str(gpus - left)}}}
        pod = {"metadata": {"name": "other"}, "spec": {"schedulerName": "none", "containers": [container]}}
        self.api.call("POST", f"/api/v1/namespaces/{self.namespace}/pods", pod)
        self.kubectl("create", "quota", "small", f"--hard=requests.nvidia.com/gpu={gpus}")

    def marks(self):
        """All that a handoff could have changed on each node."""
        return {
            node["metadata"]["name"]: {
                "taints": sorted(t["key"] for t in node["spec"].get("taints", []) if "unschedulable" not in t["key"]),
                "cordoned": node["spec"].get("unschedulable", False),
                "labels": node["metadata"]["labels"],
                "annotations": node["metadata"].get("annotations", {}),
            }
            for node in self.api.items("/api/v1/nodes")
        }

    def released(self):
        return [name for name, own in self.marks().items() if own["labels"].get("readiness.gpu/certified") == "true"]

    def as_just_joined(self):
        names = ("certified-until", "certification", "quarantine", "quarantine-reason")
        ours = dict.fromkeys(f"readiness.gpu/{name}" for name in names)
        spec = {"unschedulable": None, "taints": [{"key": "readiness.gpu/uncertified", "effect": "NoSchedule"}]}
        change = {"metadata": {"labels": {"readiness.gpu/certified": None}, "annotations": ours}, "spec": spec}
        self.kubectl("patch", "nodes", *self.marks(), "--type=merge", f"--patch={json.dumps(change)}")

    def start_by_hand(self, definition):
        """Applies a plan's manifests as someone without this collection would."""
        self.call(definition, state="planned")
        self.kubectl("apply", "--filename", self.output / "manifests.yaml")
        eventually(lambda: [job for job in self.list("jobs") if job["status"].get("succeeded")])

    def run_until(self, definition, pattern):
        """Advances a run until its status line matches."""
        reply = self.call(definition, until=pattern)
        assert reply["result"] == "RUNNING"
        return reply

    def certify(self, definition=None, **params):
        """A whole run. Returns its report."""
        reply = self.call(definition, **params)
        assert reply["result"] != "RUNNING", reply
        assert self.leftovers() == []
        return self.report

    def credentials(self, params):
        return str(self.kubeconfig) if {"_handoff", "live"} & params.keys() else self.least_privileged
