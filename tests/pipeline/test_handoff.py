"""Quarantine, release and repair on sixteen simulated nodes."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import category, document
from support.labs import eventually
from support.playbooks import BIN, named

NODES = [f"gpu-{index:04}" for index in range(16)]
BAD = NODES[5]
CHECKS = document(category(numIterations=3, numCycles=1))
UNCERTIFIED, QUARANTINED = "readiness.gpu/uncertified", "readiness.gpu/quarantined"


def test_one_faulty_node_from_quarantine_to_repair(sixteen):
    sixteen.kubectl("taint", "node", BAD, "theirs=1:NoSchedule")
    before = sixteen.marks()
    sixteen.fault(f"{BAD}:slow=0.5")

    refused = sixteen.play("handoff", "-ehandoff_allow_simulated=true", definition=CHECKS)
    assert (refused.code, refused.report["failedNodes"]) == (2, [BAD])
    after = sixteen.marks()
    assert [name for name in NODES if after[name] != before[name]] == [BAD]
    assert (after[BAD]["taints"], after[BAD]["cordoned"]) == ([QUARANTINED, UNCERTIFIED, "theirs"], True)
    reason = after[BAD]["annotations"]["readiness.gpu/quarantine-reason"]
    (event,) = sixteen.api.items("/api/v1/namespaces/default/events", "fieldSelector=reason%3DQuarantined")
    assert (event["involvedObject"]["name"], event["message"], "GB/s" in reason) == (BAD, reason, True)

    fewer = sixteen.play("handoff", "-ehandoff_allow_simulated=true", "-ehandoff_min_nodes=15", definition=CHECKS)
    assert (fewer.code, fewer.report["result"]) == (0, "PASSED")
    assert sixteen.released() == [name for name in NODES if name != BAD]
    assert [name for name, own in sixteen.marks().items() if own["taints"] or own["cordoned"]] == [BAD]
    assert not sixteen.api.answers(f"/api/v1/namespaces/{sixteen.namespace}")
    decision = json.loads((sixteen.output / "handoff.json").read_text())
    assert (decision["released"], decision["quarantined"], decision["round"]) == (True, [BAD], 2)
    assert len(list(sixteen.output.glob("earlier/*/evidence.tar.gz"))) == 2

    sixteen.fault("all:busy")
    assert "has GPUs that other workloads hold" in sixteen.handoff(CHECKS)["refusal"]
    sixteen.fault(*(f"{name}:busy" for name in NODES[:4]))
    assert sixteen.handoff(CHECKS)["released_nodes"] == [BAD]
    assert named(sixteen.report, "passed") == NODES[4:7]
    repaired = sixteen.marks()[BAD]
    assert (repaired["taints"], repaired["cordoned"], sixteen.released()) == (["theirs"], False, NODES)
    assert repaired["annotations"].keys() - before[BAD]["annotations"].keys() == {
        "readiness.gpu/certified-until",
        "readiness.gpu/certification",
    }


@pytest.mark.parametrize("faults", [["all:slow=0.5"], [f"{name}:slow=0.5" for name in NODES[::2]]], ids=["all", "half"])
def test_widespread_trouble_changes_no_node(sixteen, faults):
    before = sixteen.marks()
    sixteen.fault(*faults)
    reply = sixteen.handoff(CHECKS, min_nodes=1)
    assert (reply["result"], reply["released"], sixteen.marks()) == ("FAILED", False, before)


def test_an_approved_run_a_drain_and_the_tenant_s_kubeconfig(sixteen, tmp_path):
    before = sixteen.marks()
    sixteen.fault(f"{BAD}:xid=79")
    run_id = sixteen.call(document(category("inventory"), category(numIterations=3, numCycles=1)))["run_id"]
    assert (sixteen.report["failedNodes"], sixteen.marks()) == ([BAD], before), "certify alone changes no node"
    for settings, words in (({"run": "other"}, "no run has the name"), ({"run": "gate", "max_age": "1ms"}, "ended")):
        with pytest.raises(ReadinessError, match=words):
            sixteen.handoff(params={"namespace": sixteen.namespace}, **settings)

    sixteen.kubectl("cordon", BAD)
    sixteen.kubectl("create", "secret", "generic", "mine")
    pinned = json.dumps({"spec": {"nodeName": BAD}})
    sixteen.kubectl("run", "guest", "--image=guest", f"--overrides={pinned}", "--command", "--", "sleep", "inf")
    tenant = tmp_path / "tenant.yaml"
    settings = {"tenant_kubeconfig": str(tenant), "tenant_role": "view", "tenant_lifetime": "1h"}
    reply = sixteen.handoff(run=run_id, min_nodes=15, drain=True, **settings)
    assert (len(sixteen.released()), reply["run_id"], sixteen.list("pods")) == (15, run_id, [])
    assert [each["metadata"]["name"] for each in sixteen.list("secrets")] == ["mine"]
    assert sixteen.list("configmaps", "labelSelector=readiness.gpu/run") == []

    def may(*what):
        argv = [BIN / "kubectl", f"--kubeconfig={tenant}", f"--cache-dir={tmp_path}", "auth", "can-i", *what]
        return subprocess.run(argv, capture_output=True, text=True).stdout.strip()

    assert (may("list", "pods"), may("create", "pods"), tenant.stat().st_mode & 0o777) == ("yes", "no", 0o600)
    assert reply["tenant_kubeconfig_expires"] < reply["certified_until"]

    sixteen.fault()
    assert sixteen.handoff(CHECKS)["released_nodes"] == [BAD]
    assert sixteen.marks()[BAD]["cordoned"], "that cordon was not ours"


def test_three_rechecks_cover_the_idle_nodes_and_a_fourth_gives_way(sixteen, tmp_path):
    sixteen.kubectl("taint", "nodes", "--all", f"{UNCERTIFIED}-")
    busy, params = NODES[1::4], {"history_dir": str(tmp_path / "history")}
    sixteen.fault(*(f"{name}:busy" for name in busy))
    before = sixteen.marks()
    tenants = sixteen.api.items("/api/v1/namespaces/research/pods")

    turns = [sixteen.recheck(CHECKS, params, max_share=0.25)["renewed_nodes"] for _ in range(2)]
    flags = "-erecheck_allow_simulated=true", "-erecheck_max_share=0.25"
    played = sixteen.play("recheck", *flags, definition=CHECKS, **params)
    turns.append(named(played.report, "passed"))
    idle = [name for name in NODES if name not in busy]
    assert (played.code, sorted(name for turn in turns for name in turn), sixteen.released()) == (0, idle, idle)
    assert [name for name, own in sixteen.marks().items() if own == before[name]] == busy
    assert sixteen.api.items("/api/v1/namespaces/research/pods") == tenants
    placed = {event["message"].split()[-1] for event in sixteen.list("events", "fieldSelector=reason%3DScheduled")}
    assert placed == set(idle)
    sixteen.kubectl("wait", "--for=condition=GPUCertified", "--timeout=0", "nodes", *idle)

    sixteen.fault(*(f"{name}:busy" for name in busy), job_seconds=600)
    wanted, load_first = turns[0][1], document(*CHECKS["spec"]["categories"], category("inventory"))
    with ThreadPoolExecutor() as pool:
        rechecking = pool.submit(sixteen.recheck, load_first, params, max_share=0.25)
        running = "labelSelector=readiness.gpu/job&fieldSelector=status.phase%3DRunning"
        eventually(
            lambda: sum(pod["status"]["containerStatuses"][0]["ready"] for pod in sixteen.list("pods", running)) == 4
        )
        sixteen.fault(*(f"{name}:busy" for name in busy))  # later jobs end at once
        container = tenants[0]["spec"]["containers"][0] | {"volumeMounts": []}
        spec = {"nodeSelector": {"kubernetes.io/hostname": wanted}, "tolerations": [{"operator": "Exists"}]}
        began = time.monotonic()
        pod = {"metadata": {"name": "urgent"}, "spec": spec | {"containers": [container]}}
        sixteen.api.call("POST", pods := "/api/v1/namespaces/research/pods", pod)
        eventually(lambda: sixteen.api.call("GET", f"{pods}/urgent")["status"]["phase"] == "Running")
        print(f"The tenant's pod ran after {time.monotonic() - began:.1f} s")
        reply = rechecking.result()
    print(*reply["lines"], sep="\n")
    sixteen.api.call("DELETE", f"{pods}/urgent", {"gracePeriodSeconds": 0})
    assert sixteen.list("events", "fieldSelector=reason%3DPreempted")
    assert (reply["yielded_nodes"], reply["trouble"]) == ([wanted], "")
    assert reply["renewed_nodes"] == [name for name in turns[0] if name != wanted]
    assert (reply["failed_nodes"], reply["suspect_nodes"], sixteen.released()) == ([], [], idle)

    assert sixteen.play("history", **params).code == 0
    history = json.loads((sixteen.output / "history.json").read_text())
    assert (history["simulated"], len(history["runs"]), len(history["nodes"])) == (True, 4, 12)
