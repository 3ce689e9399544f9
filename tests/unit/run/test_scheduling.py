from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.engine.next_move import next_move, startable
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome
from hypothesis import given
from hypothesis import strategies as st
from support.builders import category, document, nodes, plan
from support.results import result


def current_round(made, done):
    return next_move(Outcome(made, [replace(result(), key=key) for key in done], "id", 0, None, None))


@given(st.integers(1, 9), st.integers(1, 4), st.integers(0, 3), st.randoms(use_true_random=False))
def test_jobs_never_share_a_node_or_overtake_an_earlier_round(count, size, most, dice):
    made = plan(
        document(category(nodesPerJob=size, maxConcurrent=most, repeatCount=2), category()), nodes(count), isolate=False
    )
    active, done = [], []
    while left := current_round(made, set(done)):
        active += startable(made, left, active, set())
        busy = [name for key in active for name in made.locate(key)[1].nodes]
        assert len(busy) == len(set(busy))
        assert len(active) <= (most or count)
        done.append(active.pop(dice.randrange(len(active))))
    assert len(set(done)) == len(done) == sum(check.jobs for check in made.checks)
    assert done == sorted(done, key=lambda key: (key.check, key.repeat))


def test_a_node_is_not_reused_until_the_old_pod_has_gone():
    made = plan(document(nodesPerJob=2), nodes(4))
    assert [key.group for key in startable(made, current_round(made, set()), [], {"n1"})] == [1]
