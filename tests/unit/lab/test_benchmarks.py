"""The imitations of nccl-tests and mpirun, without a cluster."""

import random
from dataclasses import replace

import pytest
from lab.simulated import faults, mpirun, nccl_tests, pod_spec
from lab.simulated.hardware import Cluster
from lab.simulated.program import Host, Run

CLUSTER = Cluster(nodes=8, gpus_per_node=8, rack_size=4)
MPIRUN = "mpirun --allow-run-as-root --hostfile hosts -N 8 --bind-to none -x NCCL_DEBUG=INFO"
SWEEP = "all_reduce_perf_mpi -b 8 -e 16G -f 2"


def launch(command=f"{MPIRUN} {SWEEP}", *planted, nodes=range(4), cluster=CLUSTER, seed=0, **seen) -> Run:
    healthy = Host("", "", gpus=cluster.gpus_per_node, sees_nics=True, locks_memory=True, has_shm=True)
    hosts = [replace(healthy, node=f"gpu-{index:04}", name=f"pod-{index}", **seen) for index in nodes]
    world = faults.Planted(cluster, tuple(faults.parse(text, cluster) for text in planted))
    if command.startswith("mpirun"):
        return mpirun.run(world, command.split(), hosts, random.Random(seed))
    return nccl_tests.run(world, command.split(), hosts[:1], 1, random.Random(seed))


def under(*planted, **options) -> Run:
    return launch(f"{MPIRUN} {SWEEP}", *planted, **options)


def text(run: Run) -> str:
    return "".join([*run.head, *run.rows, *run.tail])


def peak(run: Run) -> float:
    return float(run.rows[-1].split()[7])


@pytest.mark.parametrize(
    ("gpu", "gpus", "nodes", "published"),
    [("h100", 8, 1, 480), ("h100", 8, 2, 479), ("h200", 8, 4, 365), ("a100", 8, 1, 233), ("b200", 8, 4, 382),
     ("gb200", 4, 18, 840), ("gb300", 4, 18, 937)],
)  # fmt: skip
def test_healthy_all_reduce_lands_on_published_figures(gpu, gpus, nodes, published):
    cluster = Cluster(nodes, gpus, gpu, rack_size=18)
    run = launch(f"{MPIRUN} -N {gpus} {SWEEP}", nodes=range(nodes), cluster=cluster, has_imex_channel=True)
    assert peak(run) == pytest.approx(published, rel=0.035)
    assert text(run).count("#  Rank") == gpus * nodes
    assert run.code == 0


@pytest.mark.parametrize(
    ("command", "planted", "seen", "expected"),
    [
        (f"{MPIRUN} {SWEEP}", [], {"sees_nics": False}, 0.55),
        (f"{MPIRUN} -x NCCL_IB_DISABLE=1 {SWEEP}", [], {}, 0.55),
        (f"{MPIRUN} {SWEEP}", ["gpu-0001:socket"], {}, 0.55),
        (f"{MPIRUN} {SWEEP}", ["gpu-0001:slow=0.25"], {}, 92),
        (f"{MPIRUN} {SWEEP}", ["gpu-0001:nic=3"], {}, 184),
        (f"{SWEEP} -g 8", ["gpu-0000:slow=0.25"], {}, 480),
        (f"{SWEEP} -g 8", [], {"env": {"NCCL_P2P_DISABLE": "1", "NCCL_SHM_DISABLE": "1"}}, 48.5),
    ],
)
def test_the_narrowest_path_sets_the_bandwidth(command, planted, seen, expected):
    assert peak(launch(command, *planted, **seen)) == pytest.approx(expected, rel=0.015)


def test_an_uplink_slows_only_jobs_that_cross_it():
    assert peak(under("rack-0:slow=0.5")) == peak(under())
    assert peak(under("rack-0:slow=0.5", nodes=range(2, 6))) == pytest.approx(peak(under()) / 2, rel=0.02)


@pytest.mark.parametrize(
    ("command", "planted", "seen", "code", "said"),
    [
        (f"mpirun -N 8 {SWEEP}", [], {}, 1, "attempt to run as root"),
        (f"{MPIRUN} --bogus {SWEEP}", [], {}, 1, 'unknown option "--bogus"'),
        (f"{MPIRUN} {SWEEP} -Q 1", [], {}, 0, "USAGE: all_reduce_perf_mpi"),
        (f"{MPIRUN} {SWEEP} -I 1", [], {}, 1, "not simulated"),
        (f"{MPIRUN} -N 9 {SWEEP}", [], {}, 5, "9 requested but only 8 were found"),
        (f"{SWEEP} -g 8", [], {"gpus": 4}, 5, "8 requested but only 4 were found"),
        (f"{MPIRUN} {SWEEP}", [], {"locks_memory": False}, 3, "NCCL WARN Call to ibv_reg_mr"),
        (f"{MPIRUN} {SWEEP}", [], {"has_shm": False}, 3, "shared memory segment"),
        (f"{MPIRUN} {SWEEP}", ["gpu-0002:memlock"], {}, 3, "pod-2: Test NCCL failure"),
        (f"{MPIRUN} {SWEEP}", ["gpu-0002:crash"], {}, 2, "pod-2: Test CUDA failure"),
        (f"{MPIRUN} {SWEEP}", ["all:transient=1"], {}, 3, "Got completion from peer"),
        (f"{MPIRUN} {SWEEP}", ["gpu-0002:corrupt"], {}, 7, " FAILED\n"),
        (f"{MPIRUN} {SWEEP}", ["gpu-0002:hang"], {}, None, "#wrong"),
        (f"{MPIRUN} {SWEEP} -T 5", ["gpu-0002:hang"], {}, 4, "Test timeout (5s)"),
    ],
)
def test_failures_look_like_the_real_ones(command, planted, seen, code, said):
    run = launch(command, *planted, **seen)
    assert run.code == code
    assert said in text(run)


@pytest.mark.parametrize(
    ("exported", "nodes", "fails"),
    [("", 2, True), ("", 1, False), ("-x NCCL_MNNVL_ENABLE=1", 1, True), ("-x NCCL_MNNVL_ENABLE=0", 2, False)],
)
def test_nvlink_between_nodes_needs_an_imex_channel(exported, nodes, fails):
    run = launch(f"{MPIRUN} -N 4 {exported} {SWEEP}", nodes=range(nodes), cluster=Cluster(2, 4, "gb200", rack_size=18))
    assert (run.code, "is available but not working" in text(run)) == (3 * fails, fails)


@pytest.mark.parametrize(
    ("image", "devices", "network"),
    [("aws.example/hpc-cloud/nccl-tests:1", 32, "Libfabric"), ("aws.example/hpc-cloud/nccl-tests:1", 0, "Socket"),
     ("registry.example/nccl:1", 32, "Socket"), ("registry.example/nvidia/pytorch:26.03-py3", 32, "Socket")],
)  # fmt: skip
def test_efa_needs_both_the_devices_and_the_plugin(image, devices, network):
    container = {"image": image, "resources": {"requests": {"vpc.amazonaws.com/efa": str(devices)}}}
    host = pod_spec.host({"metadata": {"name": "p"}, "spec": {"nodeName": "n"}}, container, {}, "", "efa")
    command = f"{MPIRUN} /opt/nccl-tests/build/all_reduce_perf"
    run = launch(command, cluster=replace(CLUSTER, network="efa"), sees_nics=host.sees_nics)
    assert (run.code, text(run).count(f"Using network {network}\n")) == (0, 4)


@pytest.mark.parametrize(("planted", "code"), [([], 0), (["gpu-0001:crash"], 1), (["gpu-0001:hang"], None)])
def test_mpirun_takes_an_unknown_program_on_trust(planted, code):
    run = launch(f"{MPIRUN} /opt/mine", *planted)
    assert (run.head[0], run.code) == ("lab: /opt/mine is not simulated, and is taken to succeed\n", code)


def test_a_flaky_node_fails_about_as_often_as_asked():
    assert 15 < sum(under("gpu-0001:flaky=0.25", seed=seed).code != 0 for seed in range(100)) < 35


def test_remote_ranks_see_only_exported_variables():
    output = text(launch(f"mpirun --allow-run-as-root --hostfile f -N 8 {SWEEP}", env={"NCCL_DEBUG": "INFO"}))
    assert [line.split(":")[0] for line in output.splitlines() if "Using network" in line] == ["pod-0"]


def test_a_build_without_mpi_gives_lone_runs():
    run = launch(f"{MPIRUN} all_reduce_perf", nodes=range(2))
    assert (text(run).count("# Out of bounds values : 0 OK"), peak(run), run.code) == (16, 0, 0)


def test_sizes_fit_the_ranks_and_the_memory():
    run = launch(f"{MPIRUN} alltoall_perf_mpi -b 8 -e 16G -f 2 -N 2", nodes=range(3), cluster=Cluster(3, 8, "a100"))
    sizes = [int(row.split()[0]) for row in run.rows]
    assert "# Reducing maxBytes to 127" in text(run)
    assert (len(sizes), sizes[0], sizes[-1]) == (62, 0, 2**33 // 384 * 384)
    assert run.rows[-1].endswith("N/A\n")


def test_a_replay_keeps_every_byte(tmp_path):
    recording = tmp_path / "recorded.log"
    recording.write_bytes(b"one\r\n\xff two\rcut")
    assert text(under(f"gpu-0001:replay={recording}")).encode(errors="surrogateescape") == recording.read_bytes()
