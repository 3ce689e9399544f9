"""Whose fault an ending on hosts is, from what the runners wrote."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import Timeouts
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import ActiveJob
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.base import Task, Waiting
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.hosts.observing import Progress, Status, sight

NODES = ["a", "b", "c"]
TIMEOUT, TIMEOUTS = 100, Timeouts(pull=0, start=60, schedule=0, queue=1000)


def running(node, **more):
    return Status(checked={node: node}, ready={node: ""}, **more)


def look(statuses, now=1, job=None, **more):
    tasks = [Task(index, node, node) for index, node in enumerate(NODES)]
    seen = Progress("job", NODES, tasks, dict(enumerate(statuses)), working=len(NODES), **more)
    return sight(job or ActiveJob(JobKey(0, 0, 0), launched=0), seen, TIMEOUT, TIMEOUTS, now)


def test_a_job_succeeds_only_when_every_task_has_run_and_exited_by_itself():
    done = [running(node, code=0) for node in NODES]
    assert look(done, now=10**6).succeeded
    for last in (running("c"), running("c", code=0, stopped="signal"), Status(code=0)):
        assert not look([*done[:2], last]).succeeded


def test_the_task_that_failed_first_is_named_and_not_those_that_were_stopped_for_it():
    stopped = running("a", code=143, ended=1, stopped="signal")
    ending = look([stopped, running("b", code=1, ended=3), running("c", code=7, ended=2)]).state
    assert (ending.kind, ending.exit_code, ending.message) == ("exited", 7, "Its task on c exited with code 7.")


@pytest.mark.parametrize(
    ("statuses", "more"),
    [
        ([running(node, code=143, stopped="signal") for node in NODES], {}),
        ([running(node) for node in NODES], {"lost": "Slurm no longer knows it."}),
    ],
)
def test_a_job_that_was_ended_from_outside_says_nothing_about_its_nodes(statuses, more):
    assert look(statuses, **more).state.kind == "disrupted"


def test_a_failure_waits_for_the_scheduler_which_may_have_caused_it():
    assert isinstance(look([running(node, code=1) for node in NODES], settled=False).state, Waiting)


def test_time_in_the_queue_counts_against_no_other_clock():
    job, statuses = ActiveJob(JobKey(0, 0, 0), launched=0), [running(node) for node in NODES]
    for now, seen, more in [(1, [], {"queued": "Priority"}), (900, [], {"queued": "Priority"}), (950, [], {})]:
        assert isinstance(look(seen, now, job, **more).state, Waiting)
    assert [type(look(statuses, now, job).state) for now in (955, 955 + TIMEOUT)] == [Waiting, Waiting]
    assert look(statuses, 956 + TIMEOUT, job).state.kind == "timeout"


def test_a_node_that_cannot_be_set_up_is_told_from_its_sound_partners():
    seen = look([running("a"), running("b"), Status(refused={"c": "there is no torchrun in PATH."})])
    assert (seen.state.kind, seen.state.node, list(seen.troubled)) == ("setup", "c", ["c"])


def test_no_partner_is_singled_out_when_the_first_node_reaches_none_of_them():
    first = Status(checked={node: node for node in NODES}, refused={"b": "no login", "c": "no login"})
    assert list(look([first]).troubled) == []
