"""What Slurm prints, and the flags that it is given. The layout is that of the lab's Slurm 22.05."""

import math

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.slurm import listings
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.slurm.launching import pyxis_flags

NODE = """\
NodeName=gpu-7 Arch=x86_64 CoresPerSocket=1
   Gres={gres}
   NodeAddr=10.0.0.7 NodeHostName=gpu-7 Version=22.05.8
   OS=Linux 6.8.0-45-generic #45 SMP State=DOWN
   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=batch,urgent
   Reason={reason} [root@2026-12-31T10:18:09]
"""


def node(gres="gpu:8", state="IDLE", reason="none"):
    return listings.read_slurm_nodes(NODE.format(gres=gres, state=state, reason=reason))["gpu-7"]


@pytest.mark.parametrize(
    ("gres", "count", "model"),
    [
        ("gpu:8", 8, ""),
        ("gpu:h100:8(S:0-1)", 8, "h100"),
        ("nic:4,gpu:a100:4(S:0),gpu:a100:4(S:1),shard:a100:64", 8, "a100"),
        ("gpumem:80", 0, ""),
        ("(null)", 0, ""),
    ],
)
def test_gpus_are_counted_among_other_resources(gres, count, model):
    assert (node(gres).gpus, node(gres).gpu_type) == (count, model)


def test_free_text_is_never_taken_for_fields():
    read = node(state="IDLE+DRAIN", reason="readiness.gpu: Gres=gpu:1 [see ticket]")
    assert (read.gpus, read.kernel, read.states) == (8, "6.8.0-45-generic", {"IDLE", "DRAIN"})
    assert (read.reason, read.drained_by_us) == ("readiness.gpu: Gres=gpu:1 [see ticket]", True)
    assert not node(state="IDLE+DRAIN", reason="fan, says readiness.gpu:").drained_by_us


@pytest.mark.parametrize(
    ("state", "silent"),
    [("DOWN*", True), ("IDLE+NOT_RESPONDING", True), ("IDLE+CLOUD+NOT_RESPONDING+POWERING_UP", False), ("DOWN", False)],
)
def test_a_node_that_sleeps_or_was_put_down_by_hand_is_not_silent(state, silent):
    assert node(state=state).silent is silent


def test_a_rack_is_a_block_or_else_the_first_leaf_switch():
    topology = """\
SwitchName=rail0 Level=0 LinkSpeed=1 Nodes=n[1-3]
SwitchName=rail1 Level=0 LinkSpeed=1 Nodes=n[1-3]
SwitchName=spine Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=rail[0-1]
BlockName=nvl BlockIndex=0 Nodes=n3 BlockSize=18
"""
    assert listings.read_racks(topology) == {"n1": "rail0", "n2": "rail0", "n3": "nvl"}


def test_jobs_are_read_with_either_form_of_exit_code():
    jobs = listings.read_jobs("1|FAILED|N/A|19712|x|a|\n2|FAILED|N/A|77:0|x|b|\n3|COMPLETING|1767175089|0|None|c|\n")
    seen = [(job.exit_code, job.over, job.preempted) for job in jobs.values()]
    assert seen == [(77, True, False), (77, True, False), (0, False, True)]


@pytest.mark.parametrize(("limit", "seconds"), [("01:00:00", 3600), ("1-12:00:30", 129630), ("UNLIMITED", math.inf)])
def test_time_limits(limit, seconds):
    assert listings.read_seconds(limit) == seconds


@pytest.mark.parametrize(
    ("image", "written"),
    [
        ("nvcr.io/nvidia/pytorch:26.01-py3", "nvcr.io#nvidia/pytorch:26.01-py3"),
        ("mirror:5000/pytorch", "mirror:5000#pytorch"),
        ("library/ubuntu:24.04", "library/ubuntu:24.04"),
        ("/images/pytorch.sqsh", "/images/pytorch.sqsh"),
    ],
)
def test_pyxis_gets_the_registry_before_a_hash_sign(image, written):
    flags = pyxis_flags(image, ["/run", "/data:/mnt"])
    assert flags[:2] == [f"--container-image={written}", "--container-mounts=/run:/run,/data:/mnt"]
