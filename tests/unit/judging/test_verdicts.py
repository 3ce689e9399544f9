import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.conclusion import conclude
from hypothesis import given
from hypothesis import strategies as st
from support.builders import category, document, nodes, plan
from support.results import result

PAIRS = plan(document(nodesPerJob=2), nodes(4))
ALONE = plan(document(testScale="intra-node"), nodes(2))


@pytest.mark.parametrize(
    ("made", "statuses", "overall", "verdicts"),
    [
        (PAIRS, "passed passed", "PASSED", "passed passed passed passed"),
        (PAIRS, "passed failed", "FAILED", "passed passed suspect suspect"),
        (PAIRS, "passed unproven", "INCOMPLETE", "passed passed untested untested"),
        (PAIRS, "failed unproven", "FAILED", "suspect suspect untested untested"),
        (PAIRS, "passed", "INCOMPLETE", "passed passed untested untested"),
        (PAIRS, "setup", "INCOMPLETE", "untested untested untested untested"),
        (ALONE, "passed failed", "FAILED", "passed failed"),
        (ALONE, "failed failed", "FAILED", "suspect suspect"),
        (ALONE, "unproven failed", "FAILED", "untested suspect"),
    ],
)
def test_verdicts(made, statuses, overall, verdicts):
    results = [result(group, status) for group, status in enumerate(statuses.split())]
    conclusion = conclude(made, results, ended=True, stopped=None)
    assert (conclusion.result, [node.verdict for node in conclusion.nodes]) == (overall, verdicts.split())
    assert bool(conclusion.reason) == (overall != "PASSED")


def test_a_stopped_or_unfinished_run_never_passes():
    results = [result(0), result(1)]
    assert conclude(PAIRS, results, ended=False, stopped=None).result == "RUNNING"
    assert conclude(PAIRS, results, ended=True, stopped="Cancelled.").result == "INCOMPLETE"


def test_a_check_that_cannot_run_leaves_its_nodes_untested():
    made = plan(document(category(), category("nccl-loopback")), nodes(2, 1))
    conclusion = conclude(made, [result()], ended=True, stopped=None)
    assert (conclusion.result, conclusion.nodes[0].verdict) == ("INCOMPLETE", "untested")


REPEATED = plan(document(category(nodesPerJob=2), category(), repeatCount=2), nodes(3))
KEYS = [(check, repeat, group) for check, groups in enumerate((2, 1)) for repeat in (0, 1) for group in range(groups)]


@given(st.lists(st.sampled_from(["passed"] * 6 + ["failed", "unproven", "setup", None]), min_size=6, max_size=6))
def test_only_a_full_set_of_passes_is_a_pass_and_a_group_convicts_nobody(statuses):
    results = [result(g, status, check=c, repeat=r) for (c, r, g), status in zip(KEYS, statuses, strict=True) if status]
    conclusion = conclude(REPEATED, results, ended=True, stopped=None)
    assert (conclusion.result == "PASSED") == (set(statuses) == {"passed"})
    assert (conclusion.result == "FAILED") == ("failed" in statuses)
    assert "failed" not in {node.verdict for node in conclusion.nodes}
