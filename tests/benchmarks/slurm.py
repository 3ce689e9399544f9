"""The calls that a round on 1,024 nodes makes to a real slurmctld, by its own count. Needs root."""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lab import hosts
from support.builders import category, document
from support.host_clusters import NODES, HostCluster
from support.labs import eventually

# Cloud nodes need no slurmd until they have booted. These never do, so their jobs are polled for as long as we like.
CLOUD = """
PrivateData=cloud
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=3600
ResumeTimeout=3600
NodeName=cloud-[0000-1021] CPUs=16 RealMemory=16000 Gres=gpu:a100:1 State=CLOUD
PartitionName=large Nodes=gpu-[0000-0003],cloud-[0000-1021]
"""
SUBMITTING, POLLING = "REQUEST_SUBMIT_BATCH_JOB", 60


def add_cloud_nodes(cluster):
    for host in ("login", *NODES):
        cluster.shell(host, f"echo '{CLOUD}' >>/etc/slurm/slurm.conf")
    cluster.shell("login", "echo 'SwitchName=cloud Nodes=cloud-[0000-1021]' >>/etc/slurm/topology.conf")
    cluster.shell("login", "sed -i 's/ Switches=/&cloud,/' /etc/slurm/topology.conf; systemctl restart slurmctld")
    eventually(
        lambda: (
            cluster.shell("login", "sinfo -h -N -p batch -n gpu-[0000-0003] -o %T; true").split()
            == ["idle"] * len(NODES)
        )
    )


def calls(cluster):
    """Return the calls of the user who certifies, and of all users by their kind."""
    counts = re.findall(r"^\s+(\w+)\s+\(\s*\d+\) count:(\d+)", cluster.shell("login", "sdiag"), re.MULTILINE)
    return Counter({name: int(count) for name, count in counts})


def measure(cluster, nodes):
    definition = document(category("inventory"))  # It has the most jobs: one for each node.
    given = {"partition": "large", "nodes": [NODES[0], NODES[1], f"cloud-[0000-{nodes - 3:04}]"], "isolate": False}
    before = calls(cluster)
    cluster.call(definition, seconds=POLLING, **given)
    started = calls(cluster)
    cluster.call(definition, seconds=POLLING, **given)
    polled = calls(cluster)
    cluster.call(definition, state="cancelled", **given)
    starting, polling = started - before, polled - started
    assert starting[SUBMITTING] == nodes, starting
    print(
        f"{nodes} nodes: {starting[SUBMITTING]} submissions and {starting['tester'] - starting[SUBMITTING]} other "
        f"calls in the first {POLLING} s; {polling['tester']} calls to resume and poll for as long again"
    )
    eventually(lambda: not cluster.shell("login", "squeue -h -t pending,running -o %i"), 120)
    return polling["tester"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lab = Path(folder, "lab")
        Path(folder).chmod(0o755)
        hosts.up(lab, nodes=len(NODES), gpus_per_node=1, slurm=True)
        try:
            add_cloud_nodes(HostCluster(lab, "slurm", Path(folder, "out")))
            few, many = (measure(HostCluster(lab, "slurm", Path(folder, f"out{n}")), n) for n in (64, 1024))
        finally:
            hosts.down(lab)
    sys.exit("A target was missed: the calls grow with the nodes." if many > 2 * few else 0)
