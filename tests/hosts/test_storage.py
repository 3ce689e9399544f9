"""Real fio on the lab's hosts, which share a folder on this machine's disk. A cgroup slows their reads."""

import pytest
from lab import hosts, storage
from support.builders import category, document
from support.host_clusters import NODES, HostCluster
from support.playbooks import named

TINY = {"files": 1, "fileSize": "1M", "checkpointSize": "1M", "seconds": 0.05, "readBandwidth": 0.05}


@pytest.fixture
def with_slow_reads(slurm_lab, tmp_path):
    def run(scheduler, slow):
        folder = slurm_lab / "hosts/volumes" / tmp_path.name
        folder.mkdir()
        folder.chmod(0o1777)
        definition = document(category("shared", settings=TINY | {"path": f"{storage.ON_NODES}/{folder.name}"}))
        cluster = HostCluster(slurm_lab, scheduler, tmp_path / "out")
        try:
            for node in slow:
                hosts.throttle_reads(slurm_lab, node, 4 << 20)
            # Other tests share this disk, so only a client at a tenth of the speed is to count as slow.
            cluster.call(definition, nodes=NODES[:2], tolerance=0.9)
        finally:
            for node in slow:
                hosts.throttle_reads(slurm_lab, node, None)
        assert list(folder.iterdir()) == []
        return cluster.report

    return run


def test_a_throttled_client_is_named(with_slow_reads):
    report = with_slow_reads("ssh", [NODES[1]])
    assert (named(report, "failed"), named(report, "suspect"), report["fabricFaults"]) == ([NODES[1]], [], [])
    assert "with the file system to itself, its sequentialReadGBps is" in report["failureReason"]


def test_a_file_system_that_is_slow_for_all_blames_no_node(with_slow_reads):
    report = with_slow_reads("slurm", NODES[:2])
    assert (report["result"], named(report, "suspect")) == ("FAILED", NODES[:2])
    assert "is slow for all 2 nodes. sequentialReadGBps is" in report["fabricFaults"][0]["message"]
