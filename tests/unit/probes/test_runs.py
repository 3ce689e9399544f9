"""Whole runs of probes, from the plan to the report, without a cluster."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.ports import Port
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.plan.census import take_census
from ansible_collections.readiness.gpu.plugins.module_utils.reports.text import render_report
from support import DATA
from support.builders import CATALOG, RDMA, category, document, in_racks, node, nodes, plan
from support.playbooks import named
from support.probes import parts, reported
from support.results import judge

INVENTORY, MATMUL, BANDWIDTH = "preflight/inventory", "compute/matmul", "memory/bandwidth"
COLLECTIVES, PER_RAIL, TINY_GPT = "communication/torch-collectives", "communication/per-rail", "training/tiny-gpt"
BAD = "gpu-0002"


def fabric(report):
    return [(fault["kind"], fault["name"]) for fault in report["fabricFaults"]]


@pytest.mark.parametrize(
    ("entry", "fault", "named_part"),
    [
        (MATMUL, "corrupt", ("replace", 7)),
        (MATMUL, "crash", ("reset", 7)),
        (MATMUL, "hang", ("reset", 7)),
        (BANDWIDTH, "corrupt", ("replace", 7)),
        (COLLECTIVES, "corrupt", (None,)),
        (COLLECTIVES, "slow=0.5", (None,)),
        (COLLECTIVES, "hang", (None,)),
        (COLLECTIVES, "crash", ("reset", 7)),
        (PER_RAIL, "nic=3", ("replace", "mlx5_3")),
        (PER_RAIL, "slow=0.5", (None,)),
        (TINY_GPT, "nan", ("replace", 7)),
        (TINY_GPT, "crash", ("reset", 7)),
        (TINY_GPT, "corrupt", (None,)),
    ],
)
def test_the_faulty_node_fails_and_all_others_pass(entry, fault, named_part):
    report = reported([entry], f"{BAD}:{fault}", count=5, expect={"nics": 8, "nic_gbps": 400})
    assert (report["result"], parts(report), len(named(report, "passed"))) == ("FAILED", {BAD: named_part}, 4)
    assert (report["categories"][0]["status"], fabric(report), BAD in report["failureReason"]) == ("Failed", [], True)


def test_a_cuda_error_that_does_not_recur_blames_nobody():
    report = reported([MATMUL, BANDWIDTH], "all:transient=0.15")
    assert [each for each in report["categories"] if "unrepeatedFailures" in each]
    assert (parts(report), {node["action"] for node in report["nodes"]}) == ({}, {None})


@pytest.mark.parametrize(("entry", "fault"), [(INVENTORY, "xid=79"), (MATMUL, "slow-gpu=0.8"), (MATMUL, "crash")])
def test_what_every_node_shows_fails_the_run_and_blames_none(entry, fault):
    report = reported([entry], f"all:{fault}", count=3)
    assert (report["result"], len(named(report, "suspect"))) == ("FAILED", 3)


@pytest.mark.parametrize(
    ("entry", "kind", "where", "name"),
    [
        (INVENTORY, "nic", range(12), "mlx5_3"),
        (INVENTORY, "nic", range(4, 8), "mlx5_3 in rack-1"),
        (PER_RAIL, "slow-nic", range(12), "mlx5_3"),
        (PER_RAIL, "slow-nic", range(4, 8), "mlx5_3 in rack-1"),
    ],
)
def test_a_nic_that_is_faulty_throughout_is_the_rail_s_fault(entry, kind, where, name):
    behind = [f"gpu-{index:04}" for index in where]
    report = reported([entry], *(f"{node}:{kind}=3" for node in behind), count=12, rack_size=4)
    assert (report["result"], fabric(report), named(report, "suspect")) == ("FAILED", [("rail", name)], behind)
    assert len(named(report, "passed")) == 12 - len(behind)
    assert f"{name} (rail)" in render_report(report)


def test_the_same_nic_on_two_nodes_of_many_is_theirs():
    report = reported([INVENTORY], "gpu-0001:nic=3", "gpu-0006:nic=3", rack_size=4)
    assert (fabric(report), list(parts(report))) == ([], ["gpu-0001", "gpu-0006"])


def test_nodes_that_fail_the_inventory_get_no_load_even_if_they_are_only_suspect():
    report = reported([INVENTORY, TINY_GPT, INVENTORY], "all:nic=3", count=2)
    assert [each["status"] for each in report["categories"]] == ["Failed", "Pending", "Pending"]


def test_what_was_paid_for_names_the_nic_and_spares_a_rack_s_rail():
    def census(*dead):
        made = plan(document(), in_racks(12, 4), expect={"nics": 2, "nic_gbps": 400})
        ports = {n: [Port(f"mlx5_{i}:1", 400, not (i and n in dead), True) for i in (0, 1)] for n in made.nodes}
        return {(each.verdict, each.action, each.message[-7:]) for each in take_census(made, ports).excluded}

    assert census("n1") == {("failed", "replace", "mlx5_1.")}
    assert census("n4", "n5", "n6", "n7") == {("suspect", None, "mlx5_1.")}


def test_without_a_search_a_straggler_s_partners_stay_untested():
    report = reported([TINY_GPT], f"{BAD}:slow-gpu=0.8", count=3, isolate=False)
    assert (list(parts(report)), len(named(report, "untested"))) == ([BAD], 2)


@pytest.mark.parametrize("entry", [MATMUL, TINY_GPT])
def test_the_tolerance_is_honoured(entry):
    results = [reported([entry], f"{BAD}:slow-gpu=0.85", count=3, tolerance=each)["result"] for each in (0.1, 0.3, 1)]
    assert results == ["FAILED", "PASSED", "PASSED"]


def test_the_text_report_has_the_warnings_and_the_limit_that_was_missed():
    text = render_report(reported([INVENTORY, MATMUL], "gpu-0000:xid=13", f"{BAD}:slow-gpu=0.85", count=3))
    words = " ".join(text.replace("│", " ").split())
    assert ("logged Xid 13" in words, "replace the GPU." in words, "(peers)" in words) == (True, True, True)


def on_one_h200(variant, log, simulated=None, code=0, **options):
    made = plan(document(category(variant, **options)), [node("vm", 1, labels={"readiness.gpu/simulated": simulated})])
    return judge(made, Ending("exited", exit_code=code), log)


def recorded(name):
    return (DATA / f"probes/h200-{name}.log").read_text()


def test_real_training_gives_goodput_and_speed_also_after_a_restart():
    for name in ("tiny_gpt", "tiny_gpt-resumed"):
        judgement = on_one_h200("tiny-gpt", recorded(name))
        figures = {each.metric: each.value for each in judgement.measurements}
        assert judgement.status == "passed"
        assert (500 < figures["steadyTFLOPsPerGPU"] < 515, 0.5 < figures["goodputRatio"] < 0.9) == (True, True)
    slow = on_one_h200("tiny-gpt", recorded("tiny_gpt"), thresholds={"avgTFLOPsPerGPU": "value > 600"})
    assert slow.reason == "ThresholdViolation"


def test_one_bit_flipped_on_a_real_gpu_and_a_pod_without_cuda_fail():
    assert "1 of 1248 repeats" in on_one_h200("matmul", recorded("matmul-flipped")).message
    without = on_one_h200("matmul", recorded("matmul-no-cuda"), code=1)
    assert (without.status, without.assessment.faults[0].action) == ("failed", "fix configuration")


def test_cpus_pass_for_gpus_only_on_simulated_nodes():
    log = recorded("matmul").replace('"device":"cuda"', '"device":"cpu"')
    assert [on_one_h200("matmul", log, label).status for label in (None, "true")] == ["unproven", "passed"]


def test_an_image_without_pytorch_is_a_fault_of_the_set_up():
    assert on_one_h200("matmul", "ModuleNotFoundError: No module named 'torch'", code=1).status == "setup"


@pytest.mark.parametrize("suite", CATALOG.suites.values())
def test_every_suite_begins_and_ends_with_the_inventory(suite):
    assert suite.checks[0].entry == suite.checks[-1].entry == INVENTORY


def test_options_reach_the_probes_or_are_refused():
    asked = [
        category("matmul", exitDurationMins=90),
        category("per-rail", maxBytes="2M"),
        category("tiny-gpt", enableCheckpoint=True),
    ]
    gb200 = nodes(4, 4, labels={"nvidia.com/gpu.product": "NVIDIA-GB200"}, devices={RDMA: "63"})
    matmul, rails, training = plan(document(*asked), gb200).checks
    assert (matmul.workload.command[-1], matmul.timeout) == ("5400", 5700)
    assert ("2097152" in rails.workload.command, rails.jobs, rails.workload.specifics["objects"]) == (True, 2, [])
    assert (rails.workload.env["NCCL_MNNVL_ENABLE"], training.workload.env["NCCL_MNNVL_ENABLE"]) == ("0", "1")
    assert (training.workload.command[-2:], training.max_restarts) == (["--checkpoints", "/mnt/checkpoints"], 3)
    for wrong in (category("per-rail", enableMNNVL=True), category("tiny-gpt", saveInterval=5)):
        with pytest.raises(ReadinessError, match="has no effect"):
            plan(document(wrong), gb200)
    assert "two nodes" in plan(document(category("per-rail")), nodes(1)).checks[0].gap


def test_a_budget_shortens_the_soak_and_its_timeout():
    (check,) = plan(document(category("matmul")), nodes(2), time_budget="2m").checks
    assert (check.workload.command[-1], check.timeout) == ("75", 375)


def test_a_gpu_that_the_catalog_does_not_list_needs_its_speed_stated():
    unstated, sound, slow = (
        reported([MATMUL], gpu="t4", count=2, expect=each) for each in ({}, {"gpu_tflops": 32}, {"gpu_tflops": 64})
    )
    assert [each["result"] for each in (unstated, sound, slow)] == ["INCOMPLETE", "PASSED", "FAILED"]
    assert "Set certify_expect.gpu_tflops" in unstated["failureReason"]


def test_a_host_that_is_slower_than_its_gpus_links_can_be_stated():
    found = reported(["memory/bandwidth"], count=2, expect={"host_bandwidth": 25})
    assert (found["result"], "where the catalog asks for 31.5" in found["notes"][-1]) == ("PASSED", True)
