"""Whole runs on real Slurm and on plain SSH hosts, with real MPI and PyTorch on CPUs."""

import os
import signal

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import OVER_TCP, category, document
from support.host_clusters import NODES, HostCluster
from support.labs import eventually
from support.playbooks import kill, named, read_until, verdicts

SMALL = {"maxBytes": "1M", "numIterations": 2}
SWEEP = category(maxBytes="2M", numIterations=2, numCycles=1)
ENDLESS = document(numCycles=100_000, **SMALL, **OVER_TCP)
PAIR = {"nodes": NODES[:2], "isolate": False}


@pytest.fixture(params=["slurm", "ssh"])
def cluster(request, slurm_lab, tmp_path):
    return HostCluster(slurm_lab, request.param, tmp_path / "out")


@pytest.fixture
def slurm(slurm_lab, tmp_path):
    return HostCluster(slurm_lab, "slurm", tmp_path / "out")


def homes(cluster):
    return [
        cluster.shell(node, "find ~tester ! -type d -printf '%p %s %T@\\n' | grep -v /ssh-[0-9]") for node in NODES[:2]
    ]


def test_a_killed_playbook_resumes_repeats_no_job_and_leaves_nothing(cluster):
    checks = category("inventory"), category(**SMALL, numCycles=1), category("torch-collectives", **SMALL)
    given, before = {"definition": document(*checks, **OVER_TCP), **PAIR}, homes(cluster)
    with cluster.start(**given) as process:
        try:
            eventually(lambda: "-c3-" in "".join(cluster.start_counts()), 120)
        finally:
            kill(process)
    played = cluster.play(**given)
    assert (played.code, "Resuming run" in played.output, played.report["scheduler"]) == (0, True, cluster.scheduler)
    assert (played.report["simulated"], named(played.report, "passed")) == (True, NODES[:2])
    assert cluster.start_counts().total() == 6, "three checks on two nodes, each once"
    assert (cluster.leftovers(), homes(cluster)) == ([], before)


def test_ctrl_c_cancels_and_leaves_nothing(slurm_lab, tmp_path):
    cluster = HostCluster(slurm_lab, "ssh", tmp_path / "out")
    with cluster.start(definition=ENDLESS, **PAIR) as process:
        read_until(process, "waiting for the test to finish")
        os.killpg(process.pid, signal.SIGINT)
        process.stdout.read()
    assert eventually(lambda: cluster.report["result"] == "INCOMPLETE")
    assert eventually(lambda: cluster.leftovers() == [])


def test_a_throttled_host_is_named_with_no_threshold_and_released_after_its_repair(cluster):
    cluster.user = "root"  # one of Slurm's administrators

    def drains():
        return cluster.shell("login", "sinfo -h -N -p batch -t drain -o '%N %E'").splitlines()

    with cluster.throttled(NODES[2]):
        reply = cluster.handoff(document(SWEEP))
    assert (reply["quarantined_nodes"], reply["released"]) == ([NODES[2]], False)
    assert verdicts(cluster.report) == dict.fromkeys(NODES, "passed") | {NODES[2]: "failed"}
    if cluster.scheduler == "slurm":
        (drain,) = drains()
        assert drain.startswith(f"{NODES[2]} readiness.gpu: communication/nccl-all-reduce")
        assert "is in quarantine" in cluster.call(document(SWEEP), state="planned")["_text"]
    reply = cluster.handoff(document(SWEEP, **OVER_TCP), {"isolate": False})
    assert (reply["released_nodes"], drains(), cluster.leftovers()) == (NODES, [], [])


def test_slurm_s_own_doing_blames_no_node(slurm):
    def hold_a_node(partition):
        slurm.shell("login", f"sbatch -p {partition} -w {NODES[0]} --exclusive -D / -o /dev/null --wrap 'sleep 60'")

    try:
        slurm.call(ENDLESS, until="waiting for the test to finish", **PAIR)
        hold_a_node("urgent")
        slurm.call(ENDLESS, **PAIR)
        assert ("Slurm preempted it" in slurm.report["failureReason"], named(slurm.report, "untested")) == (
            True,
            NODES[:2],
        )
        slurm.call(ENDLESS, queue_timeout="2s", **PAIR)
        assert "did not leave its queue within 2s" in slurm.report["failureReason"]
        assert named(slurm.report, "untested") == NODES[:2]
    finally:
        slurm.shell("login", "scancel --user=root")
    assert eventually(lambda: slurm.leftovers() == [])


def test_slurm_runs_an_image_in_a_reservation_and_leaves_another_s_drain_alone(slurm):
    reserving = "ReservationName=new Nodes=gpu-000[1-3] Users=tester StartTime=now Duration=10"
    slurm.shell("login", f"scontrol create {reserving}; scontrol update NodeName={NODES[3]} State=DRAIN Reason=fan")
    given = {"container_runtime": "apptainer", "image": "/opt/images/nccl-tests", "reservation": "new"}
    try:
        with pytest.raises(ReadinessError, match="A handoff drains and resumes nodes, which the user on login may not"):
            slurm.handoff(document(SWEEP), given)
        report = slurm.certify(document(SWEEP, **OVER_TCP), isolate=False, setup=None, **given)
    finally:
        slurm.shell("login", f"scontrol update NodeName={NODES[3]} State=RESUME; scontrol delete ReservationName=new")
    assert verdicts(report) == {NODES[1]: "passed", NODES[2]: "passed", NODES[3]: "untested"}
    assert ("(fan)" in report["failureReason"], {node["rack"] for node in report["nodes"]}) == (
        True,
        {"leaf0", "leaf1"},
    )


def test_a_state_folder_that_the_nodes_do_not_share_is_named(slurm):
    report = slurm.certify(document(category("inventory")), state_dir="~/unshared", **PAIR)
    assert ("Set certify_state_dir to a folder that all share" in report["failureReason"], report["failedNodes"]) == (
        True,
        [],
    )


def test_only_the_kernel_log_is_read_as_root_and_an_unreachable_host_is_not_blamed(slurm_lab, tmp_path):
    cluster = HostCluster(slurm_lab, "ssh", tmp_path / "out")
    (tmp_path / "more.yml").write_text(
        "gpu_nodes: {hosts: {locked-out: {ansible_host: 10.77.0.10, ansible_user: nobody}}}"
    )
    setup = f'{cluster.settings["setup"]}; [ "$(id -u)" != 0 ]'
    flags = ["-i", str(tmp_path / "more.yml")]
    (tmp_path / "host_vars").mkdir()
    (tmp_path / f"host_vars/{NODES[0]}.yml").write_text("{ansible_user: admin, ansible_become: true}")
    played = cluster.play(
        "certify", *flags, categories=["preflight/inventory"], nodes=[*NODES[:2], "locked-out"], setup=setup
    )
    assert played.verdicts == {NODES[0]: "passed", NODES[1]: "passed", "locked-out": "untested"}
    assert ["Xids" in str(node.get("unread")) for node in played.report["nodes"][:2]] == [False, True]


def test_a_recheck_renews_idle_nodes_and_gives_way_to_a_slurm_job(slurm):
    slurm.user = "root"  # one of Slurm's administrators
    assert slurm.recheck(document(SWEEP, **OVER_TCP), {"isolate": False})["renewed_nodes"] == NODES[:2]
    slurm.recheck(ENDLESS, {"isolate": False, "until": "all-reduce.*waiting for the test to finish"})
    tenant = f"sbatch --parsable -p batch -w {NODES[2]} --exclusive -D / -o /dev/null --wrap 'sleep 600'"
    try:
        job = slurm.shell("login", tenant, "tester").strip()
        reply = slurm.recheck(ENDLESS, {"isolate": False})
        assert eventually(lambda: slurm.shell("login", f"squeue -h -j {job} -o %T").strip() == "RUNNING")
    finally:
        slurm.shell("login", "scancel --user=tester")
    assert (reply["yielded_nodes"], reply["trouble"], reply["suspect_nodes"]) == (NODES[2:], "", [])
    assert eventually(lambda: slurm.leftovers() == [])
