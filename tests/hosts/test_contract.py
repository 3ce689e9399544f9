"""What every scheduler must do, on a real control plane, on real Slurm and on plain hosts."""

import re
import time
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.commands.call import Call
from ansible_collections.readiness.gpu.plugins.module_utils.documents.secrets import Secrets
from ansible_collections.readiness.gpu.plugins.module_utils.errors import HeldError, ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.journal.journal import Journal
from ansible_collections.readiness.gpu.plugins.module_utils.journal.store import DisplacedError
from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Scans
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey, RunIdentity
from ansible_collections.readiness.gpu.plugins.module_utils.model.plan import Amendment
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import ActiveJob, LogState, RunState
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.run import RunContext
from support.builders import CATALOG_DATA, OVER_TCP, category, document
from support.calling import LIVING, SHORT_LIVED
from support.host_clusters import NODES, HostCluster
from support.labs import eventually, simulated
from support.playbooks import named

SMALL = {"maxBytes": "1M", "numIterations": 2, "numCycles": 1} | OVER_TCP
PAIR = {"nodes": NODES[:2], "isolate": False}
ENTRY = """
formatVersion: 1
description: A program that is nowhere
output: nccl-tests
mpirun: [/usr/local/mpi/bin/mpirun]
command: [/usr/local/bin/absent]
defaults: {image: "nvcr.io/nvidia/pytorch:26.01-py3"}
"""


@pytest.fixture(scope="module")
def _kubernetes(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("four"), "--nodes 4 --gpus-per-node 1") as cluster:
        yield cluster


ON_SLURM_S_HOSTS = pytest.mark.lab("slurm_lab")


@pytest.fixture(params=["kubernetes", *(pytest.param(name, marks=ON_SLURM_S_HOSTS) for name in ("slurm", "ssh"))])
def cluster(request, tmp_path):
    if request.param != "kubernetes":
        yield HostCluster(request.getfixturevalue("slurm_lab"), request.param, tmp_path / "out", user="root")
        return
    with request.getfixturevalue("_kubernetes").for_one_test(tmp_path) as own:
        yield own


def call_on(cluster, definition=None, **params):
    given = cluster.connection({}) | {"definition": definition or document(**SMALL), "output_dir": str(cluster.output)}
    return Call(given | params, CATALOG_DATA, print, inventory=cluster.inventory)


def begin(call, holder="first", run_id="abc123"):
    plan, store = call.make_plan(), call.scheduler.store
    store.make_namespace(plan.namespace)
    stored = store.create(RunIdentity(plan.name, plan.namespace, run_id), holder, store.find(plan.namespace, plan.name))
    return Journal.begin(stored, plan, RunState("digest", time.time()), Secrets())


def test_the_store_keeps_a_journal_for_one_holder_and_the_lock_one_playbook_on_a_node(cluster):
    call = call_on(cluster)
    first, store = begin(call), call.scheduler.store
    assert (first.plan.nodes, first.plan.simulated, first.plan.checks[0].workload.gpus) == (NODES, True, 1)
    first.amend(Amendment(notes=["later"]))
    first.enter("checking")
    second = Journal.read(store.find(cluster.namespace, "gate"))
    assert (second.plan, second.state, second.store.running) == (first.plan, first.state, True)
    second.take_over("second")
    with pytest.raises(DisplacedError):
        first.save()
    begin(call, "third", "def456").store.remove_predecessors()
    (only,) = store.list_runs(cluster.namespace)
    assert (only.run.id, Journal.read(only).plan.notes) == ("def456", [])

    store.lock("dead", SHORT_LIVED).claim(first.plan)
    (living := store.lock("living", LIVING)).claim(first.plan)
    with pytest.raises(HeldError, match="gpu-0001: held by run"):
        (late := store.lock("late", LIVING)).claim(replace(first.plan, name="other", nodes=NODES[1:2]))
    late.release()
    living.release()
    only.remove()
    assert (store.find(cluster.namespace, "gate"), cluster.leftovers()) == (None, [])


def test_a_job_that_is_started_twice_runs_once_and_its_log_is_read_from_a_cursor(cluster):
    call = call_on(cluster, **PAIR)
    journal = begin(call)
    context = RunContext(journal, call.catalog, call.settings.timeouts, True, cluster.output, print, lambda: None)
    jobs, again = call.scheduler.jobs(context), call.scheduler.jobs(context)
    try:
        jobs.prepare()
        journal.enter("pulling")
        eventually(lambda: not jobs.fetch_images())
        journal.state.active = [job := ActiveJob(JobKey(0, 0, 0), time.time())]
        jobs.start([job])
        again.start([replace(job, created=False)])
        seen = eventually(lambda: next((each for each in jobs.poll([job]) if isinstance(each.state, Ending)), None))
        again.start([replace(job, created=False)])
        assert (seen.state.kind, seen.state.exit_code, seen.succeeded, jobs.read_nodes().fired) == (
            "exited",
            0,
            True,
            {},
        )
        log = LogState(Scans(), watched=time.time())

        def read():
            stream = jobs.open_log(job, seen.task(0), log, from_start=True, follow=False)
            return [b"".join(part) for part in zip(*map(stream.split, stream.blocks()), strict=True)]

        (nothing, whole), (old, new) = read(), read()
        assert (nothing, whole.count(b"Out of bounds values"), old, new) == (b"", 1, whole, b"")
    finally:
        jobs.stop_all()
        eventually(lambda: not jobs.occupied_nodes())
        jobs.clean_up()
        jobs.close()
        again.close()
    assert eventually(lambda: cluster.leftovers() == [])
    assert not isinstance(cluster, HostCluster) or cluster.start_counts().total() == 2  # one for each node


def test_a_job_that_cannot_start_is_the_set_up_s_fault_and_blames_no_node(cluster):
    own = {"checks/communication/own.yml": ENTRY}
    if not isinstance(cluster, HostCluster):
        cluster.fault("all:imagepull")  # its simulated pods have every program
    report = cluster.certify(document(category("own")), user_catalog=own, **PAIR)
    assert (report["result"], named(report, "untested")) == ("INCOMPLETE", NODES[:2])
    assert re.search("there is no absent in PATH|cannot be pulled", report["failureReason"])


def test_a_cancelled_run_leaves_nothing_and_its_marks_can_be_set_and_lifted(cluster):
    if not isinstance(cluster, HostCluster):
        cluster.fault("all:hang")
    endless = document(**SMALL | {"numCycles": 1000})
    assert cluster.call(endless, until="waiting for the test to finish", **PAIR)["result"] == "RUNNING"
    assert cluster.leftovers() != []
    reply = cluster.call(endless, state="cancelled", **PAIR)
    assert (reply["result"], reply["failed_nodes"], cluster.leftovers()) == ("INCOMPLETE", [], [])

    admin = {} if isinstance(cluster, HostCluster) else {"kubeconfig": str(cluster.kubeconfig)}
    scheduler, node = call_on(cluster, **admin).scheduler, NODES[0]
    marks, outcome = scheduler.marks, Journal.read(scheduler.store.find(cluster.namespace, "gate")).outcome()
    assert [marks.quarantine({node: 'It said "no".'}, outcome) for _ in range(2)] == [True, False]
    standing = marks.read()[node]
    assert (standing.state(time.time(), 0), standing.quarantine_reason) == ("quarantined", 'It said "no".')
    with pytest.raises(ReadinessError, match="was put in quarantine just now"):
        marks.release([node], time.time() + 60, {}, outcome)
    outcome.plan.quarantined[node] = standing.quarantine
    marks.release([node], time.time() + 60, {}, outcome)
    standing = marks.read()[node]
    assert (standing.released, standing.cordoned, standing.state(time.time() + 90, 0)) == (True, False, "expiring")
    assert [marks.revoke([node], outcome) for _ in range(2)] == [True, False]
    assert marks.read()[node].state(time.time(), 0) == "uncertified"


def test_another_scheduler_s_option_is_refused_by_name(cluster):
    name = "priority_class" if isinstance(cluster, HostCluster) else "partition"
    with pytest.raises(ReadinessError, match=f"certify_{name} cannot be honoured"):
        cluster.call(document(), **{name: "high"})
    assert cluster.report["result"] != "PASSED"
