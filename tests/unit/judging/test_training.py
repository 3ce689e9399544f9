"""Training jobs and users' own workloads: verdicts, stalls and restarts."""

from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import judge_job
from ansible_collections.readiness.gpu.plugins.module_utils.checks.log_gaps import with_gaps
from ansible_collections.readiness.gpu.plugins.module_utils.checks.restarts import remedy
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.stalls import pace
from ansible_collections.readiness.gpu.plugins.module_utils.logs.training_tasks import telling_tasks
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending, Interruption
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.conclusion import conclude
from support.builders import CATALOG, RDMA, category, document, kind, nodes, plan, workload_run
from support.results import ended, judge, result

DONE, CRASHED = (
    Ending("exited", exit_code=0),
    Ending("exited", "Its pod on n1 exited with code 1.", exit_code=1, index=1),
)
STALLED = Ending("stalled", "It stalled.")


def at(second, text):
    """As the kubelet serves a line."""
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}Z {text}\n"


def steps(last, loss="9.0E+00"):
    """Step N ends at 20 + 2N seconds."""
    fields = f"elapsed time per iteration (ms): 2000.0 | throughput per GPU (TFLOP/s/GPU): 500.0 | lm loss: {loss} |"
    return "".join(at(20 + 2 * step, f" iteration {step}/ 20 | {fields}") for step in range(1, last + 1))


START = at(0, "using world size: 16, data-parallel size: 8")
SAVING = at(40, "saving checkpoint at iteration 10 to /c in torch_dist format")
SAVED = SAVING + at(41, "  scheduled an async checkpoint save at iteration 10 to /c")


def nemotron(**spec):
    return plan(document(category("nemotron5-8b"), maxSteps=20, **spec), nodes(2, devices={RDMA: "63"}))


def test_the_two_pods_logs_together_give_the_figures_worked_out_on_paper():
    # 60 s in all: 22 s to the first step, and 1 s to save. After the warm-up's step 10, at 40 s: 20 s, and that 1 s.
    judgement = judge(nemotron(thresholds={"goodputRatio": "value >= 0.6"}), DONE, START + SAVED, steps(20))
    assert (judgement.status, judgement.goodput.t_rm, judgement.goodput.t_save) == ("passed", 22, 1)
    assert {each.metric: (each.value, each.passed) for each in judgement.measurements} == {
        "goodputRatio": (round(37 / 60, 6), True),
        "avgTFLOPsPerGPU": (500, None),
        "avgStepTimeSec": (2, None),
        "steadyGoodputRatio": (0.95, None),
        "steadyTFLOPsPerGPU": (500, None),
    }


@pytest.mark.parametrize(
    ("spec", "ending", "first", "last", "status", "words"),
    [
        ({}, DONE, START, steps(20, "nan"), "failed", "The loss became NaN at step 1"),
        (
            {},
            CRASHED,
            START,
            steps(5) + "RuntimeError: Rank 15, node n1: found NaN in local forward loss",
            "failed",
            "NaN",
        ),
        ({}, CRASHED, START, steps(5), "failed", "on n1 exited with code 1"),
        ({}, STALLED, START, steps(15), "failed", "It stalled"),
        ({}, CRASHED, "", "Segmentation fault", "unproven", "Training never started"),
        ({}, CRASHED, START, "torch.OutOfMemoryError: CUDA out of memory.", "setup", "does not fit"),
        ({}, DONE, START, "", "unproven", "shows no training step"),
        ({}, DONE, START, steps(19), "unproven", "ends at step 19 of 20"),
        ({}, DONE, START + at(60, "[exiting program after 30.1 minutes] datetime: x"), steps(19), "passed", ""),
        ({}, DONE, START + "h:1:1 [0] NCCL INFO Using network Socket", steps(20), "failed", "fell back to TCP"),
        ({"fabric": "ib"}, DONE, START, steps(20), "unproven", "does not show that NCCL used ib"),
        (
            {"thresholds": {"avgStepTimeSec": "value < 1", "avgTFLOPsPerGPU": "value > 600"}},
            *(DONE, START, steps(20), "failed"),
            "avgTFLOPsPerGPU is 500 TFLOP/s, which fails 'value > 600'. avgStepTimeSec is 2 s, which fails",
        ),
        (
            {"thresholds": {"avgTFLOPsPerGPU": "value > 1"}},
            *(DONE, START, steps(20).replace("throughput", "x"), "unproven"),
            "avgTFLOPsPerGPU has a threshold, but was not measured",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_judgements(spec, ending, first, last, status, words):
    judgement = judge(nemotron(**spec), ending, first, last)
    assert (judgement.status, words in judgement.message) == (status, True), judgement.message


@pytest.mark.parametrize(
    ("strategy", "pods"),
    [
        ({}, (0, 0)),
        ({"type": "Multi"}, (0, 0)),
        ({"type": "Multi", "trainingStepPod": "last"}, (0, 3)),
        ({"type": "Multi", "lifecyclePod": "last"}, (3, 0)),
        ({"type": "Single", "trainingStepPod": "last"}, (0, 0)),
    ],
)
def test_the_worker_strategy_chooses_the_pods(strategy, pods):
    assert telling_tasks(type(CATALOG.log_profiles["nemo"].spec.worker_strategy)(**strategy), 4) == pods


@pytest.mark.parametrize(
    ("first", "last", "running", "allowance"),
    [
        ("", "", 5, 1220),
        (START, steps(2), 30, 1220),
        (START, steps(3), 30, 26),
        (START + SAVED, steps(15), 60, 26),
        (START + SAVING, steps(10), 60, 1220),
        (START, steps(20), 60, 1220),
        (START, steps(15), 1800, 1220),
    ],
    ids=["silent", "too few to tell", "in warm-up", "steady", "saving", "shutting down", "out of time"],
)
def test_three_steps_of_silence_are_a_stall_unless_it_is_starting_saving_or_ending(first, last, running, allowance):
    job = ended(nemotron(), DONE, first, last)
    assert pace(job.check.training, [log.training for log in job.logs.values()], running).allowance == allowance


@pytest.mark.parametrize(
    ("ending", "first", "last", "earlier", "expected"),
    [
        (CRASHED, START + SAVED, steps(12), 0, "restart"),
        (STALLED, START + SAVED, steps(12), 2, "restart"),
        (Ending("disrupted", "Evicted."), START + SAVED, steps(12), 0, "restart"),
        (CRASHED, START + SAVED, steps(12), 3, None),
        (CRASHED, START + SAVING, steps(10), 0, None),
        (CRASHED, START + SAVED, steps(12, "nan"), 0, None),
        (Ending("timeout"), START + SAVED, steps(12), 0, None),
        (Ending("unhealthy", "NotReady."), START + SAVED, steps(12), 0, None),
        (DONE, START + SAVED + "h:1:1 [0] NCCL INFO Using network Socket", steps(20), 0, None),
    ],
    ids=["crash", "stall", "eviction", "spent", "never saved", "NaN", "timeout", "bad node", "ran to its end"],
)
def test_a_restart_needs_a_checkpoint_and_a_run_that_was_cut_short(ending, first, last, earlier, expected):
    made = nemotron(enableCheckpoint=True)
    interruptions = [Interruption("restart", "", "", [])] * earlier
    assert remedy(ended(made, ending, first, last), judge(made, ending, first, last), interruptions) == expected


def test_a_workload_is_held_to_its_own_profile_s_rows():
    patterns = {
        "bandwidthResult": {"regex": r"size=(?P<size>\d+) bus=(?P<busBW>[\d.]+)"},
        "networkTransport": {"regex": r"via (?P<transport>\w+)"},
    }
    run = workload_run(bandwidthMeasurement={"logProfileRef": "p"}, thresholds={"busBandwidthGBps": "value >= 10"})
    made = plan([run, kind("LogProfile", {"timestamp": {"layout": "2006"}, "patterns": patterns}, "p")], nodes(2))
    slow = judge(made, DONE, "via IB\nsize=8 bus=50\nsize=1024 bus=8\nsize=1024 bus=10")
    assert (slow.message, slow.transports) == ("busBandwidthGBps is 9 GB/s at 1 KB, which fails 'value >= 10'.", ["IB"])
    assert judge(made, DONE, "size=1024 bus=10").status == "passed"
    assert judge(made, DONE, "nothing").reason == "NotMeasured"


def test_a_plain_workload_passes_by_its_exit_code_but_not_with_wrong_values():
    made = plan(workload_run(), nodes(2))
    assert [judge(made, ending, "").status for ending in (DONE, CRASHED)] == ["passed", "failed"]
    assert judge(made, DONE, "# Out of bounds values : 3 FAILED").status == "failed"


def test_nodes_that_an_unpinned_job_did_not_use_are_untested_and_no_gap():
    made = plan(workload_run(orchestration={"placement": "Unpinned"}), nodes(3))
    found = conclude(made, [replace(result(), placed=["n0", "n2"])], ended=True, stopped=None)
    assert (found.result, [node.verdict for node in found.nodes]) == ("PASSED", ["passed", "untested", "passed"])
    assert conclude(made, [], ended=True, stopped=None).result == "INCOMPLETE"
    assert conclude(made, [result(status="unproven")], ended=True, stopped=None).result == "INCOMPLETE"


def test_each_document_of_a_file_answers_for_its_own_nodes():
    made = plan([workload_run(target={"nodeNames": names}) for names in (["n0", "n1"], ["n1", "n2"])], nodes(3))
    assert conclude(made, [result(), result(check=1)], ended=True, stopped=None).result == "PASSED"
    halfway = conclude(made, [result()], ended=True, stopped=None)
    assert [node.verdict for node in halfway.nodes] == ["passed", "untested", "untested"]


@pytest.mark.parametrize(("lost", "words"), [(slice(0, 4), "steps 1 to 4"), (slice(7, 12), "steps 8 to 12")])
def test_steps_that_rotation_took_are_named_and_do_not_pass(lost, words):
    lines = steps(20).splitlines(keepends=True)
    del lines[lost]
    for thresholds in ({}, {"avgTFLOPsPerGPU": "value > 1"}):
        for log, expected in ((steps(20), ("passed", False)), ("".join(lines), ("unproven", True))):
            job = ended(nemotron(thresholds=thresholds), DONE, START, log)
            judgement = with_gaps(job, judge_job(job), [])
            assert (judgement.status, words in judgement.log_gap) == expected


@pytest.mark.parametrize(("profile", "otherwise"), [("own", "NotMeasured"), ("nccl-bandwidth", "ResultUnproven")])
def test_a_log_that_rotation_emptied_is_put_down_to_that(profile, otherwise):
    patterns = {"bandwidthResult": {"regex": r"size=(?P<size>\d+) bus=(?P<busBW>[\d.]+)"}}
    own = kind("LogProfile", {"timestamp": {"layout": "2006"}, "patterns": patterns})
    job = ended(plan([workload_run(bandwidthMeasurement={"logProfileRef": profile}), own], nodes(2)), DONE, "")
    judgement = judge_job(job)
    assert with_gaps(job, judgement, []).reason == otherwise
    emptied = with_gaps(job, judgement, [(0, 30)])
    assert (emptied.status, emptied.reason) == ("unproven", "LogIncomplete")
    assert "may lack lines from 1970-01-01T00:00:00Z to 1970-01-01T00:00:30Z" in emptied.message
