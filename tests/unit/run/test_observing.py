import time
from types import SimpleNamespace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import Timeouts
from ansible_collections.readiness.gpu.plugins.module_utils.engine.collecting import Collecting
from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Scans
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import ActiveJob, LogState
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.base import Sighting, Waiting
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.views import Event, Pod
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.jobs.observing import (
    PodsOfJob,
    observe,
    pull_failure,
)
from support import DATA
from support.builders import document, nodes, plan

TIMEOUTS = Timeouts(pull=1000, start=600, schedule=20)
RUNNING = {"phase": "Running", "state": "running", "ready": True}


def pod(index, **state):
    return Pod(f"job-{index}-x", "job", index, **{"node": f"n{index}"} | state)


def ended(index, code, **more):
    return pod(index, phase="Failed" if code else "Succeeded", state="terminated", exit_code=code, **more)


def watch(*moments, events=None, each=False):
    """What the loop makes of the last of several (time, pods) moments of a job with a timeout of 100 s."""
    job = ActiveJob(JobKey(0, 0, 0), launched=1, created=True)
    return [
        observe(job, PodsOfJob("job", 2, ["n0", "n1"], "img", pods, events or {}, "job", each), 100, TIMEOUTS, now)
        for now, pods in moments
    ][-1]


BOTH = [pod(0, **RUNNING), pod(1, **RUNNING)]
INSTALLING = [pod(0, state="running"), pod(1, state="running")]


def test_the_job_s_clock_starts_when_every_pod_is_ready():
    assert watch((5, INSTALLING), (500, INSTALLING)) == Waiting("the pod on n1 to accept logins")
    assert watch((5, INSTALLING), (500, BOTH), (599, BOTH)) == Waiting("the test to finish")
    assert watch((500, BOTH), (601, BOTH)).kind == "timeout"
    late = watch((700, INSTALLING))
    assert (late.kind, late.node, "certify_start_timeout" in late.message) == ("setup", "n1", True)


def test_an_exit_beats_every_clock_and_whatever_befell_the_other_pods():
    assert watch((5, BOTH), (9999, [ended(0, 0)])) == Ending("exited", "", "job-0-x", "n0", 0)
    assert watch((5, BOTH), (9999, [ended(0, 3), ended(1, 143, reason="DeadlineExceeded")])).exit_code == 3


@pytest.mark.parametrize(
    ("pods", "kind", "words"),
    [
        ([ended(0, 205)], "disrupted", "was deleted"),
        ([ended(0, 0), pod(1, node="newcomer")], "disrupted", "placed on newcomer, outside the job's group"),
        ([ended(0, 205), pod(1, deleting=True)], "disrupted", "on n1 was deleted"),
        ([BOTH[0], ended(1, 137, reason="Evicted", message="low on disk")], "disrupted", "evicted: low on disk"),
        ([ended(0, 143, disruption="Preempted by a higher priority"), BOTH[1]], "disrupted", "Preempted"),
        ([ended(0, 143, reason="DeadlineExceeded"), BOTH[1]], "timeout", ""),
        ([BOTH[0], ended(1, 255)], "exited", "on n1 ended with code 255"),
        ([ended(0, 137, state_reason="OOMKilled"), BOTH[1]], "setup", "LimitRange"),
        ([ended(0, 128, state_reason="StartError", state_message="no /bin/sh"), BOTH[1]], "setup", "no /bin/sh"),
        ([BOTH[0], pod(1, phase="Failed", reason="OutOfcpu", message="full")], "setup", "refused by the kubelet"),
        ([ended(0, 78, state_message="setup failed: no login to job-1.job"), BOTH[1]], "setup", "to the pod on n1"),
        (
            [ended(0, 78, state_message="setup failed: no login"), ended(1, 78, state_message="setup failed: no sshd")],
            "setup",
            "on n1 could not be set up: no sshd",
        ),
    ],
)
def test_endings(pods, kind, words):
    found = watch((5, BOTH), (6, pods))
    assert found.kind == kind
    assert words in found.message


def test_a_stuck_pod_gets_a_grace_that_starts_afresh():
    stuck = [BOTH[0], pod(1, node=None, unschedulable="0/2 nodes: 1 Insufficient cpu. preemption: no victims.")]
    assert isinstance(watch((5, stuck), (20, INSTALLING), (21, stuck), (40, stuck)), Waiting)
    assert "is unschedulable: 0/2 nodes: 1 Insufficient cpu. Free" in watch((5, stuck), (26, stuck)).message


def test_failed_create_is_relayed_only_while_pods_are_missing():
    events = {"job": [Event("job", "FailedCreate", "Error creating: denied by policy")]}
    assert "denied by policy" in watch((5, []), (26, []), events=events).message
    assert isinstance(watch((5, []), (26, INSTALLING), events=events), Waiting)


@pytest.mark.parametrize(
    ("said", "attempts", "given_up"),
    [("not found", 1, True), ("503 unavailable", 2, False), ("503 unavailable", 3, True)],
)
def test_a_pull_is_given_up_when_hopeless_or_after_three_attempts(said, attempts, given_up):
    image = "registry.example/denied:1"  # a word in the name is not the registry's answer
    events = {"job-0-x": [Event("job-0-x", "Failed", f'Failed to pull image "{image}": {said}', attempts)]}
    assert bool(pull_failure(pod(0, state_reason="ImagePullBackOff"), events, image)) == given_up


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        ([ended(0, 0), BOTH[1]], None),
        ([ended(0, 0), ended(1, 0)], ("exited", 0, "n0")),
        ([BOTH[0], ended(1, 9)], ("exited", 9, "n1")),
        ([ended(0, 0), ended(1, 9)], ("exited", 9, "n1")),
        ([ended(0, 1, finished="10:00:09"), ended(1, 9, finished="10:00:02")], ("exited", 9, "n1")),
        ([BOTH[0], ended(1, 2, container="fetch")], ("setup", 2, "n1")),
        ([BOTH[0], ended(1, 137, reason="DeadlineExceeded")], ("timeout", 137, "n1")),
    ],
)
def test_where_each_pod_works_all_must_succeed_and_the_first_to_fail_tells(pods, expected):
    found = watch((5, BOTH), (6, pods), each=True)
    assert (None if isinstance(found, Waiting) else (found.kind, found.exit_code, found.node)) == expected


def test_a_volume_that_is_being_made_is_waited_for_as_long_as_a_start_may_take():
    unbound = [
        pod(index, node=None, unschedulable="pod has unbound immediate PersistentVolumeClaims") for index in (0, 1)
    ]
    assert isinstance(watch((5, unbound), (500, unbound)), Waiting)
    assert "offers ReadWriteMany" in watch((5, unbound), (700, unbound)).message


@pytest.mark.parametrize(("lines", "silent", "stalled"), [(-12, 100, True), (None, 100, False), (None, 2000, True)])
def test_a_sweep_that_has_ended_waits_for_its_pod_s_status(lines, silent, stalled):
    log, made = Scans(), plan(document(), nodes(2))
    text = (DATA / "nccl/h200-catalog-all-reduce.log").read_text()
    for line in [line for line in text.splitlines() if "NCCL INFO" not in line][:lines]:
        log.nccl.feed(line)
    since = time.time() - silent
    job = ActiveJob(JobKey(0, 0, 0), since, running_since=since, logs={0: LogState(log)})
    job.marks, job.progressed = log.nccl.rows, since
    context = SimpleNamespace(plan=made, journal=SimpleNamespace(results=[]), state=SimpleNamespace(active=[]))
    assert bool(Collecting(context, None).stall(job, Sighting(Waiting("it")))) == stalled


@pytest.mark.parametrize("each", [True, False])
@pytest.mark.parametrize(
    ("stopped", "kind"),
    [
        ({"reason": "Evicted"}, "disrupted"),
        ({"disruption": "Eviction API: evicting"}, "disrupted"),
        ({"deleting": True}, "disrupted"),
        ({"reason": "DeadlineExceeded"}, "timeout"),
    ],
)
def test_a_job_that_was_stopped_and_exited_with_0_has_not_succeeded(stopped, kind, each):
    assert watch((5, [ended(0, 0, **stopped), ended(1, 0)]), each=each).kind == kind
