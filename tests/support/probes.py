"""The probes' logs as the lab imitates them, and their judging, without a cluster."""

import json
import random
from collections import Counter

from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import judge_job
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import all_kinds
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.probe_assessment import assess_fully
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.symptoms import Probed
from ansible_collections.readiness.gpu.plugins.module_utils.logs.probes import ProbeScan
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.plugin_utils.catalog import read_standards
from lab.simulated import faults, probes
from lab.simulated.hardware import GPUS, Cluster
from lab.simulated.program import Host
from lab.simulated.timeline import Timeline
from lab.simulated.torch_messages import Ranks

from .builders import RDMA, node, plan
from .courses import carried_out
from .results import ended_on

STANDARDS = read_standards()
_EXCHANGE = "--bytes=1073741824 --iterations=5"
_ARGUMENTS = {
    "inventory": "",
    "matmul": "--gpus={0} --seconds=60",
    "bandwidth": "--gpus={0}",
    "datatypes": "--gpus={0} --seconds=60",
    "copies": "--gpus={0}",
    "collectives": _EXCHANGE,
    "per_rail": "--gpus={0} " + _EXCHANGE,
    "tiny_gpt": "--seconds=30",
}


def _planted(cluster, texts):
    return faults.Planted(cluster, tuple(faults.parse(text, cluster) for text in texts))


def _imitated(world, nodes, gpus, command, loads=0, env=None):
    able = dict.fromkeys(("locks_memory", "has_shm", "reads_kernel_log", "has_imex_channel", "on_host_network"), True)
    able["sees_nics"] = world.cluster.network == "rdma"
    hosts = [Host(name, "pod", env={"READINESS_NODE": name, **(env or {})}, gpus=gpus, **able) for name in nodes]
    ranks = Ranks(Timeline(), command[0], hosts, gpus, True)
    return probes.run(world, command[1:], ranks, {}, random.Random(f"{nodes}{loads}"), loads)


def reported(entries, *planted, **params):
    return build_report(probed(entries, *planted, **params))


def probed(entries, *planted, count=8, rack_size=None, gpu="h100", objects=None, **params):
    """The outcome of a whole run of probes."""
    cluster, loads = Cluster(count, 8, gpu, rack_size=rack_size), Counter()
    world = _planted(cluster, planted)

    def judged(check, nodes):
        command = check.workload.command
        command = command[next(n for n, word in enumerate(command) if word.endswith(".py")) :]
        ran = _imitated(world, nodes, check.workload.gpus, command, loads[nodes[0]], check.workload.env)
        loads.update(nodes)
        failed = next((pod for pod, code in ran.codes.items() if code), None)
        ending = Ending("exited" if ran.codes else "timeout", exit_code=int(failed is not None))
        logs = [ran.text(pod) if pod in (0, failed) else "" for pod in range(len(nodes))]
        return judge_job(ended_on(check, nodes, ending, *logs))

    labels = {name: {"topology.kubernetes.io/rack": rack} for name, rack in cluster.racks.items()}
    objects = objects or [node(name, labels=own, devices={RDMA: "63"}) for name, own in labels.items()]
    return carried_out(plan(None, objects, categories=entries, **params), {"all": judged})


def parts(report):
    """Each failed node's action, and the GPUs and NICs that are named."""
    return {
        node["name"]: (node["action"], *dict.fromkeys(fault["nic"] or fault["gpu"] for fault in node["faults"]))
        for node in report["nodes"]
        if node["verdict"] == "failed"
    }


def assess(name, probed, failure):
    kind = all_kinds()[name]
    return assess_fully(kind.assess, kind.owed, probed, failure, [probed.scan])


class Logged:
    """One job's first log, as records that a test may change."""

    def __init__(self, probe, *planted, nodes=(0,), gpu="h100", loads=0, network="rdma"):
        self.probe, self.nodes, self.gpus = probe, [f"gpu-{node:04}" for node in nodes], GPUS[gpu].per_node
        self.nic_cap = min(GPUS[gpu].pcie, 46)
        cluster = Cluster(max(nodes) + 4, self.gpus, gpu, network=network)
        world = _planted(cluster, planted)
        command = [f"{probe}.py", *_ARGUMENTS[probe].format(self.gpus).split()]
        env = {"PROBE_VENDOR": "amd"} if GPUS[gpu].amd_device else {}
        ran = _imitated(world, self.nodes, self.gpus, command, loads, env)
        self.records = [json.loads(line) for line in ran.text(0).splitlines() if line.startswith("{")]
        self.failure = {0: None, None: "It did not finish."}.get(ran.codes.get(0), "It exited with code 1.")

    def of(self, kind):
        return [record for record in self.records if record["kind"] == kind]

    def changing(self, kind, position=-1, **fields):
        for record in self.of(kind) if position is None else [self.of(kind)[position]]:
            record.update({name: new(record[name]) if callable(new) else new for name, new in fields.items()})
        return self

    def without(self, kind, position=-1):
        self.records.remove(self.of(kind)[position])
        return self

    def assessed(self, **settings):
        scan = ProbeScan()
        for record in self.records:
            scan.feed(json.dumps(record, separators=(",", ":")))
        return assess(self.probe, Probed(scan, self.nodes, self.gpus, STANDARDS, self.nic_cap, settings), self.failure)


def named(symptoms):
    return [(each.node, each.nic or each.gpu, each.action) for each in symptoms]
