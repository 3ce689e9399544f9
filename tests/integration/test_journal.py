"""The run lives in the cluster: any process may die, and the same command carries on."""

import base64
import hashlib
import random

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.journal import journal
from ansible_collections.readiness.gpu.plugins.module_utils.journal.journal import Journal
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes import store
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.client import Client
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.connection import connect
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.store import ConfigMapStore
from support.builders import OVER_TCP, document, kind
from support.labs import eventually
from support.scanning import in_config_maps, in_folder


class Killed(BaseException):
    pass


def test_a_run_survives_death_around_any_write(fleet, monkeypatch, tmp_path):
    """Each process dies just before or just after one of its first few writes, and starts in an empty folder."""
    dice, request, created = random.Random(1), Client.request, []

    def mortal(self, method, url, query=None, body=None):
        writes = method != "GET" and "accessreviews" not in url and "dryRun" not in (query or {})
        self.life = getattr(self, "life", dice.randrange(2, 26)) - writes
        if self.life < 0:
            raise Killed
        reply = request(self, method, url, query, body)
        if writes and method == "POST" and url.endswith("/jobs"):
            created.append(body["metadata"]["name"])
        self.life -= writes
        if self.life < 0:
            raise Killed
        return reply

    monkeypatch.setattr(Client, "request", mortal)
    monkeypatch.setattr(journal, "RESULTS_PER_SHARD", 2)
    fleet.fault("gpu-0004:corrupt")
    definition, deaths = document(nodesPerJob=2, repeatCount=2), 0
    for deaths in range(120):
        fleet.output = tmp_path / str(deaths)
        try:
            reply = fleet.call(definition, holder=f"process-{deaths}")
            break
        except Killed:
            head = fleet.list("configmaps", "labelSelector=readiness.gpu/journal%3Dhead")
            if head and '"FAILED"' in head[0]["data"].get("summary", ""):  # it died after its very last write
                reply = fleet.call(definition, state="reported")
                break
    assert deaths >= 3
    assert (reply["result"], reply["failed_nodes"], reply["suspect_nodes"]) == ("FAILED", ["gpu-0004"], [])
    jobs = 6 + len(fleet.report["categories"][0]["trials"])
    assert len(created) == len(set(created)) == jobs, "every job ran, and none twice"
    assert set(fleet.leftovers()) <= {"leases/gate.run"}, "a death after the very last write leaves the lease"


@pytest.mark.parametrize("folder", ["out", "empty"])
def test_a_log_is_read_once_across_processes(pair, tmp_path, folder):
    pair.fault(job_seconds=7)
    definition = document(maxBytes="1G", numCycles=3, **OVER_TCP)
    pair.run_until(definition, r"row [1-9]\d* of 84")
    pair.output = tmp_path / folder
    report = pair.certify(definition, holder="another")
    assert (report["result"], report["categories"][0]["bandwidth"][0]["samples"]) == ("PASSED", 3)
    log = (pair.output / report["nodes"][0]["evidence"][0]).read_text()
    assert (log.count(" float "), log.count("# nThread")) == (84, 1)


def test_a_job_that_finishes_unwatched_is_not_late(pair):
    pair.fault(job_seconds=3)
    definition = document(timeoutPerJob="2s", **OVER_TCP)
    pair.call(definition, until="jobs done")
    eventually(lambda: pair.list("pods", "labelSelector=readiness.gpu/job&fieldSelector=status.phase%3DSucceeded"))
    assert pair.certify(definition, holder="another")["result"] == "PASSED"


def test_an_unfinished_run_has_one_spec_one_driver_and_one_owner(pair):
    pair.fault("all:hang")
    first = pair.run_until(document(), "waiting for the test")
    with pytest.raises(ReadinessError, match="is unfinished, and was started with another spec"):
        pair.call(document(numCycles=1))
    with pytest.raises(ReadinessError, match="It was interrupted"):  # Ctrl-C cancels nobody else's run
        pair.call(document(), holder="newer", cancelling=True)
    earlier = Journal.read(ConfigMapStore(Client(connect(pair.connection({}))), print).find(pair.namespace, "gate"))
    assert pair.call(document(), holder="newer", seconds=0)["run_id"] == first["run_id"]
    with pytest.raises(ReadinessError, match="taken over or cancelled by another playbook"):
        earlier.save()

    assert pair.leftovers() != []
    pair.kubectl("delete", "configmap", f"gate-{first['run_id']}")
    eventually(lambda: pair.leftovers() == [])


def test_reports_come_back_from_the_journal(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 500)  # splits the plan, and spills the state out of the head
    pair.fault("gpu-0001:corrupt")
    original = pair.certify(document())
    path = original["nodes"][0]["evidence"][0]
    digest = hashlib.sha256((pair.output / path).read_bytes()).hexdigest()
    assert pair.call(state="reported", name="gate")["changed"] is False

    pair.output = tmp_path / "empty"
    assert pair.call(state="reported")["changed"] is True
    assert pair.report == original
    assert digest in (pair.output / path).read_text()
    assert "FAILED" in (pair.output / path).read_text()


def test_a_finished_run_is_run_afresh_and_leaves_one_journal(pair):
    first, second = pair.certify(document()), pair.certify(document())
    assert first["runId"] != second["runId"]
    journals = pair.list("configmaps", "labelSelector=readiness.gpu/journal")
    assert {item["metadata"]["labels"]["readiness.gpu/run-id"] for item in journals} == {second["runId"]}


def test_a_run_is_finished_only_once_its_reports_are_written(pair):
    started = pair.call(document(**OVER_TCP), seconds=0)
    (pair.output / "report.txt").unlink()
    (pair.output / "report.txt").mkdir()
    with pytest.raises(ReadinessError, match="Cannot write to the output folder"):
        pair.call(document(**OVER_TCP))
    (pair.output / "report.txt").rmdir()
    report = pair.certify(document(**OVER_TCP), holder="another")
    assert (report["runId"], report["result"]) == (started["run_id"], "PASSED")


def test_a_journal_of_a_newer_format_or_a_stranger_s_config_map_is_left_alone(pair):
    pair.certify(document())
    pair.kubectl("patch", "configmap", "gate.journal", "-p", '{"data": {"formatVersion": "3"}}')
    with pytest.raises(ReadinessError, match="has format 3, and this release reads formats up to 2"):
        pair.call(document())
    pair.kubectl("create", "configmap", "theirs.journal")
    with pytest.raises(ReadinessError, match="is not a run's journal"):
        pair.call(document(), name="theirs")


def test_a_full_disk_fails_the_call_and_loses_no_result(pair):
    definition = document(numCycles=1, **OVER_TCP)
    started = pair.call(definition, seconds=0)
    log = pair.output / f"evidence/gate-{started['run_id']}/1-nccl-all-reduce/group-0.log"
    log.parent.mkdir(parents=True)
    log.symlink_to("/dev/full")
    with pytest.raises(ReadinessError, match="No space left on device"):
        pair.call(definition)
    log.unlink()
    report = pair.certify(definition, holder="another")
    assert (report["runId"], report["result"]) == (started["run_id"], "PASSED")


def test_secrets_reach_the_pods_and_nothing_that_is_kept(pair, tmp_path):
    token, password = "hf_a-token-of-the-user", "the-password-in-a-secret"
    printed = tmp_path / "printed.log"
    printed.write_text(f"logging in with {token} and {password}\n")
    pair.fault(f"all:replay={printed}", job_seconds=2)
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own"}}
    secret["data"] = {"password": base64.b64encode(password.encode()).decode()}
    container = {"name": "node", "image": "own:1", "command": ["train"], "env": [{"name": "HF_TOKEN", "value": token}]}
    container["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    job = {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [container]}}}}}
    runtime = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainingRuntime", "metadata": {"name": "own"}}
    runtime["spec"] = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": [job]}}}
    workload = {"trainJob": {"runtimeRef": {"name": "own", "kind": "TrainingRuntime"}}}
    spec = {"jobTemplate": {"spec": {"workload": workload}}, "orchestration": {}, "dependencies": [secret, runtime]}
    definition = kind("Workflow", spec)

    pair.call(definition, seconds=0)  # so the pods are made from the journal
    pair.run_until(definition, "waiting for the test")
    assert token not in pair.kubectl("get", "jobs,pods", "--output=yaml")
    hidden = [token, password, secret["data"]["password"]]
    hidden += [base64.b64decode(value).decode() for each in pair.list("secrets") for value in each["data"].values()]
    assert hidden.count(token) == 2
    assert pair.certify(definition, holder="another")["result"] == "PASSED"

    everything = in_folder(pair.output) + in_config_maps(pair.list("configmaps"))
    assert ("logging in with ******** and ********" in everything, "HF_TOKEN" in everything) == (True, True)
    assert [value for value in hidden if value in everything] == []
