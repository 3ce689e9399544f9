"""Suites and certify_time_budget."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.nccl.sweep import Sweep
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.plan.budget import planned_seconds
from hypothesis import given
from hypothesis import strategies as st
from support.builders import RDMA, category, document, nodes, plan, workload_run
from support.courses import carried_out

WALKTHROUGH = nodes(2, 1, labels={"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB"})


def sending_seconds(check, busbw):
    """Counted size by size, apart from the product's own estimate, with a pass each to warm up and to check."""
    flags, ranks = (
        dict(zip(check.workload.command[1::2], check.workload.command[2::2], strict=True)),
        check.job_size * check.workload.gpus,
    )
    sizes = [8 << step for step in range(40) if 8 << step <= check.details["max_bytes"]]
    return sum(sizes) * 2 * (ranks - 1) / ranks / busbw / 1e9 * 2 * (int(flags["-n"]) + 2) * int(flags["-N"])


def test_the_default_sweep_would_take_a_day_and_a_half_on_the_walkthrough_s_link():
    assert 35 <= Sweep.of(plan(document(), WALKTHROUGH).checks[0].workload.command).seconds(2, 0.55) / 3600 <= 36


def test_smoke_plans_under_a_minute_of_collectives_on_the_walkthrough_s_cluster():
    made = plan(None, WALKTHROUGH)

    def seconds():
        return sum(sending_seconds(check, 0.55) for check in made.checks if check.kind == "nccl-tests")

    assert 15 < seconds() <= 60
    carried_out(made, busbw=0.55, network="Socket")
    assert 15 < seconds() <= 60


@pytest.mark.parametrize("count", [1, 2, 3, 64, 4096])
@pytest.mark.parametrize("devices", [{}, {RDMA: "63"}])
def test_smoke_plans_ten_minutes_at_any_size(count, devices):
    assert planned_seconds(plan(None, nodes(count, devices=devices))) <= 600


@pytest.mark.parametrize(("suite", "least", "most"), [("acceptance", 20, 60), ("burn_in", 360, 480)])
@pytest.mark.parametrize("count", [2, 65])
def test_the_longer_suites_keep_to_their_times(suite, least, most, count):
    assert least * 60 <= planned_seconds(plan(None, nodes(count, devices={RDMA: "63"}), suite=suite)) <= most * 60


def test_a_budget_stretches_the_burn_in():
    made = plan(None, nodes(4, devices={RDMA: "63"}), suite="burn_in", time_budget="24h")
    training = next(check for check in made.checks if check.kind == "megatron")
    assert 23.9 * 3600 < planned_seconds(made) <= 24 * 3600 + 1
    assert f"--exit-duration-in-mins {training.training.seconds / 60:.0f}" in " ".join(training.workload.command)
    assert training.training.seconds > 3 * 3600


@pytest.mark.parametrize(("busbw", "largest"), [(0.55, 2 << 30), (370.0, 16 << 30)])
def test_the_fastest_pilot_sizes_the_sweep(busbw, largest):
    made = plan(document(), nodes(4), time_budget="10m")
    carried_out(made, {"n0": 0.9}, busbw=busbw)
    check = made.checks[0]
    assert (check.details["max_bytes"], made.checks[1].jobs) == (largest, 2)
    assert check.allowance.seconds / 2.5 < sending_seconds(check, busbw) <= check.allowance.seconds


def test_a_budget_keeps_the_size_that_a_threshold_was_written_for():
    made = plan(document(thresholds={"busBandwidthGBps": "value >= 0.5"}), WALKTHROUGH, time_budget="5m")
    assert " ".join(made.checks[0].workload.command).endswith("-e 16G -f 2 -n 1 -N 1")


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (
            document(category(), category("dcgm-level3")),
            "need at least 38m 0s. Raise it, or leave out diagnostics/dcgm",
        ),
        (workload_run(), "cannot size workloadrun/own"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(definition, words):
    with pytest.raises(ReadinessError, match=words):
        plan(definition, nodes(2), time_budget="10m")


@given(st.floats(10, 1e5), st.integers(2, 32768), st.floats(0.01, 900))
def test_a_cut_sweep_fits_and_never_grows(seconds, ranks, busbw):
    whole = Sweep(8, 16 << 30, 100, 10)
    cut = whole.cut_to(seconds, ranks, busbw)
    assert cut.seconds(ranks, busbw) <= seconds * 1.000001
    assert (cut.max_bytes <= whole.max_bytes, 5 <= cut.iterations <= 100, 1 <= cut.cycles <= 10) == (True,) * 3
