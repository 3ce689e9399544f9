"""The lines that a run prints on its way."""

from ansible_collections.readiness.gpu.plugins.module_utils.engine.next_move import next_move
from ansible_collections.readiness.gpu.plugins.module_utils.reports.progress import describe_amendment
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.reports.text import render_report
from support.builders import category, document
from support.outputs import machines, whole_run


def first_round(faults):
    """The line that announces it, and the report at the end."""
    run = whole_run(machines(4), faults, definition=document(category()))
    so_far = whole_run(machines(4), faults, definition=document(category()), most_rounds=1)
    del so_far.plan.checks[1:]
    (line,) = describe_amendment(so_far, next_move(so_far))
    return line, render_report(build_report(run))


def test_only_a_check_that_failed_is_followed_by_a_search_for_faulty_nodes():
    assert ["faulty nodes" in text for text in first_round({})] == [False, False]
    assert ["faulty nodes" in text for text in first_round({"n1": 0.5})] == [True, True]
