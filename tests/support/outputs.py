"""Whole runs without a cluster, with logs and sweeps, for tests of what is made from them."""

import hashlib
import subprocess
from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import kind_of
from ansible_collections.readiness.gpu.plugins.module_utils.model.assessment import Assessment, InstalledGpu, Inventory
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Evidence, Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_reports

from .builders import category, document, in_racks, plan
from .courses import carried_out

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)"> {{ 7*191 }} \x1b[31mred\x00 "a\\b" ]]> &amp; \uffff'
EXPECT = {"nics": 8, "nic_gbps": 400}


def machines(count, rack_size=8, *, simulated=False):
    """Uncertified nodes, each with an identity."""
    found = in_racks(count, rack_size, devices={"rdma/rdma_shared_device_a": "63"})
    for number, node in enumerate(found):
        node["metadata"]["uid"] = f"uid-{number}"
        node["metadata"]["labels"] |= {"readiness.gpu/simulated": "true"} if simulated else {}
        node["spec"] = {"taints": [{"key": "readiness.gpu/uncertified", "effect": "NoSchedule"}]}
        node["status"]["nodeInfo"] = {"machineID": f"machine-{number}", "bootID": "first", "kernelVersion": "6.8.0"}
    return found


def whole_run(node_objects, faults=None, *, definition=None, log="A line of the log.", expect=EXPECT, **more):
    definition = definition or document(category("nccl-loopback-nvswitch"), category())
    outcome = carried_out(plan(definition, node_objects, expect=expect), faults, **more)

    def filled(result):
        key, top = result.key, result.judgement.bandwidth
        sweep = [(1 << power, top.busbw / (1 + 2 ** (24 - power))) for power in range(10, 35, 2)] if top else []
        path = f"evidence/gate-id/{key.check}/group-{key.group}.log"
        evidence = Evidence(path, hashlib.sha256(f"{path}\n".encode()).hexdigest(), log)
        return replace(result, judgement=replace(result.judgement, sweep=sweep), evidence=evidence)

    return replace(outcome, results=list(map(filled, outcome.results)))


def inspected(check, nodes):
    """As the fault of `all`: each inventory finds one GPU."""
    gpus = [InstalledGpu(0, f"GPU-{nodes[0]}", "H100")]
    return (
        Judgement("passed", assessment=Assessment(inventory=Inventory("580", gpus, [])))
        if kind_of(check).output == "probe"
        else 1
    )


def keys(folder, algorithm="ed25519", *options):
    """A pair that OpenSSL made."""
    private, public = folder / "provider.key", folder / "provider.pub"
    subprocess.run(["openssl", "genpkey", "-algorithm", algorithm, *options, "-out", private], check=True)
    subprocess.run(["openssl", "pkey", "-in", private, "-pubout", "-out", public], check=True)
    return private, public


def written(outcome, folder):
    """The output folder as the run itself leaves it."""
    for result in outcome.results:
        file = folder / result.evidence.path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{result.evidence.path}\n")
    write_reports(outcome, folder)
    return folder


def hostile_run(count=4):
    """The text is in a log, a message, a note, the title and a rack's name."""
    crash = replace(whole_run(machines(2)).results[0].judgement, status="failed", reason="WorkloadFailed")
    outcome = whole_run(machines(count), {"n1": replace(crash, message=HOSTILE)}, log=HOSTILE)
    racks = dict.fromkeys(outcome.plan.racks, HOSTILE)
    return replace(outcome, plan=replace(outcome.plan, title=HOSTILE, notes=[HOSTILE], racks=racks))
