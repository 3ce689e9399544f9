"""An API server that restarts, goes away or misbehaves, and nodes that are taken away. No node is to blame."""

import itertools
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import control_plane, proxy
from support.builders import category, document
from support.labs import eventually
from support.playbooks import verdicts

PAIRS = document(category(nodesPerJob=2, repeatCount=2, numIterations=3, numCycles=2))
PLUGIN = """
import json, sys, time
expiry = {"expirationTimestamp": time.strftime("%FT%TZ", time.gmtime(time.time() + 302))} if sys.argv[1:] else {}
status = {"token": str(time.time())} | expiry
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


@pytest.fixture
def between(four):
    with proxy.serving(four.directory) as running:
        yield running


def through(between, **user):
    context = {"name": "c", "context": {"cluster": "k", "user": "u"}}
    named = {"clusters": [{"name": "k", "cluster": {"server": between.url}}], "users": [{"name": "u", "user": user}]}
    return {"current-context": "c", "contexts": [context], **named}


def while_it_runs(cluster, definition, disturb, **params):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(cluster.call, definition, **params)
        running = "labelSelector=readiness.gpu/job&fieldSelector=status.phase%3DRunning"
        eventually(lambda: run.done() or len(cluster.list("pods", running)) == 4)
        time.sleep(0.5)
        disturb()
        run.result()
    return cluster.report


def test_overload_errors_cut_streams_and_lost_answers(four, between):
    dice, faults = random.Random(3), itertools.cycle([429, "lose", "drop", 500, "lose", 503, "lose"])

    def decide(request):
        begun = any(each.target.partition("?")[0].endswith("/secrets") for each in between.requests)
        if not begun or dice.random() > 0.25:
            return None
        return "cut" if request.streams and dice.random() < 0.5 else next(faults)

    def cut_often():
        for _ in range(12):
            between.cut_streams()
            time.sleep(0.5)

    between.decide = decide
    four.fault(job_seconds=2)
    report = while_it_runs(four, PAIRS, cut_often, kubeconfig=through(between))
    assert (report["result"], report["categories"][0]["bandwidth"][0]["samples"]) == ("PASSED", 2)
    assert {each.fault for each in between.requests} >= {429, "lose", "drop"}
    assert four.leftovers() == []


@pytest.mark.parametrize("kind", ["jobs", "services", "configmaps", "pods"])
def test_each_create_times_out_once_though_it_succeeded(four, between, kind):
    def decide(request):
        creates = request.method == "POST" and f"/{kind}?" in request.target and "dryRun" not in request.target
        return "lose" if creates and sum(each.fault == "lose" for each in between.requests) < 2 else None

    between.decide = decide
    assert four.certify(document(), kubeconfig=through(between))["result"] == "PASSED"
    assert any(each.fault for each in between.requests)


@pytest.mark.parametrize("fault", [410, "expired", 429])
def test_watches_that_expire_and_a_server_that_asks_for_a_pause(four, between, fault):
    def decide(request):
        first = not any(each.fault and each.target[:22] == request.target[:22] for each in between.requests)
        return fault if "watch=1" in request.target and first else None

    between.decide = decide
    assert four.certify(document(), kubeconfig=through(between))["result"] == "PASSED"
    refused = [each for each in between.requests if each.fault]
    assert len(refused) >= 2
    for each in refused if fault == 429 else ():
        again = next(later for later in between.requests if later.target == each.target and later.time > each.time)
        assert again.time - each.time >= 1


@pytest.mark.parametrize("arguments", [["with an expiry"], []])
def test_an_exec_credential_that_expires(four, between, arguments):
    between.decide = lambda request: 401 if time.time() - float(request.token) > 3 else None
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    four.fault(job_seconds=3)
    kubeconfig = through(between, exec=plugin | {"args": ["-c", PLUGIN, *arguments]})
    assert four.certify(PAIRS, kubeconfig=kubeconfig)["result"] == "PASSED"
    assert len({each.token for each in between.requests}) > 1


def test_an_outage_twice_as_long_as_the_job_s_timeout_times_nothing_out(four, between):
    def go_away():
        back_at = time.monotonic() + 24
        between.decide = lambda request: "drop" if request.time < back_at else None
        between.cut_streams()

    four.fault(job_seconds=4)
    report = while_it_runs(four, document(nodesPerJob=2, timeoutPerJob="12s"), go_away, kubeconfig=through(between))
    assert (report["result"], sum(each.fault == "drop" for each in between.requests) > 10) == ("PASSED", True)


@pytest.mark.parametrize("how", ["preempted", "deleted", "evicted"])
def test_what_is_taken_away_is_not_faulty(four, how):
    def take_away():
        if how == "preempted":  # the mark comes only after the node has been found dead
            four.fault("gpu-0001:notready", job_seconds=9)
            time.sleep(7)
            four.kubectl("taint", "node", "gpu-0001", "node.cloudprovider.kubernetes.io/shutdown:NoSchedule")
        elif how == "deleted":
            four.kubectl("delete", "node", "gpu-0001")
        else:
            (pod,) = four.list("pods", "labelSelector=readiness.gpu/job&fieldSelector=spec.nodeName%3Dgpu-0001")
            where = f"/api/v1/namespaces/{four.namespace}/pods/{pod['metadata']['name']}"
            four.api.call("POST", f"{where}/eviction", {"metadata": {"name": pod["metadata"]["name"]}})

    four.fault(job_seconds=9 if how == "preempted" else 3)
    report = while_it_runs(four, document(nodesPerJob=2), take_away)
    assert (report["result"], report["failedNodes"]) == ("INCOMPLETE", []), json.dumps(report["nodes"])
    assert set(verdicts(report).values()) == {"passed", "untested"}
    taken = report["nodes"][1]
    assert (taken["reason"], how in taken["message"]) == ("Disrupted" if how == "evicted" else "NodeGone", True)


def test_the_api_server_restarts(four):
    four.fault(job_seconds=3)
    report = while_it_runs(four, PAIRS, lambda: control_plane.restart(four.directory, "kube-apiserver"))
    assert report["result"] == "PASSED", report["failureReason"]
