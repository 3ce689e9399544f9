import re

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from hypothesis import given
from hypothesis import strategies as st
from support import DATA
from support.builders import RDMA, category, document, nodes, plan
from support.results import judge

LOG = """\
# Collective test starting: all_reduce_perf_mpi
# nThread 1 nGpus 1 minBytes 8 maxBytes 32 step: 2(factor) warmup iters: 1 iters: 3 validation: 1
#  Rank  0 Group  0 Pid  1 on  pod-0 device  0 [0000:00:06] GPU
#  Rank  1 Group  0 Pid  1 on  pod-1 device  0 [0000:00:06] GPU
pod-0:1:1 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:10.0.0.1<0>
pod-0:1:1 [0] NCCL INFO Using network IB
#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong
   8   2  float  sum  -1  9.5  1.00  2.00  0  9.5  1.00  2.00  0
  16   4  float  sum  -1  9.5  9.00  18.0  0  9.5  9.00  18.0  0
  32   8  float  sum  -1  9.5  4.00  8.00  0  9.5  9.00  18.0  0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 11
"""
NO_RUNTIME = "pod-0:1:1 [0] NCCL WARN Error loading libnccl-net_internal.so: libcudart.so.12"
EXIT_0, EXIT_3 = Ending("exited", exit_code=0), Ending("exited", exit_code=3)


def judged(log, ending=EXIT_0, objects=None, variant="nccl-all-reduce", **spec):
    definition = document(category(variant), **{"maxBytes": "32", "numCycles": 1} | spec)
    made = plan(definition, objects or nodes(2, 1, devices={RDMA: "63"}))
    return judge(made, ending, log)


def without(words):
    return "\n".join(line for line in LOG.split("\n") if words not in line)


def test_the_largest_size_is_judged_and_not_the_peak_and_every_violation_is_named():
    assert judged(LOG, thresholds={"busBandwidthGBps": "value >= 8"}).status == "passed"
    found = judged(LOG, thresholds={"busBandwidthGBps": "value >= 10", "algBandwidthGBps": "value >= 5"})
    assert (found.status, found.reason) == ("failed", "ThresholdViolation")
    assert "is 8 GB/s at 32 B, which fails 'value >= 10'" in found.message
    assert "is 4 GB/s at 32 B, which fails 'value >= 5'" in found.message


def test_a_figure_without_a_limit_is_not_called_passed():
    assert [(m.limit, m.passed) for m in judged(LOG).measurements] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("log", "options", "status", "words"),
    [
        (LOG.replace("2.00  0\n", "2.00  5\n"), {}, "failed", "5 wrong values"),
        (LOG.replace("0 OK", "2 FAILED"), {}, "failed", "wrong values"),
        (LOG + "pod-1: Test NCCL failure common.cu:1 'remote error'", {}, "failed", "code 0, but failed"),
        (LOG, {"ending": EXIT_3}, "failed", "exited with code 3"),
        (LOG, {"ending": Ending("timeout")}, "failed", "printed 3 of 3 rows"),
        (LOG, {"ending": Ending("disrupted", "Evicted.")}, "unproven", "Evicted."),
        ("mpirun broke", {"ending": EXIT_3}, "unproven", "never printed its header"),
        ("USAGE: all_reduce_perf", {}, "unproven", "no nccl-tests output"),
        (without("  16  "), {}, "unproven", "2 of the sweep's 3 rows"),
        (LOG, {"numCycles": 2}, "unproven", "3 of the sweep's 6 rows"),
        (LOG, {"maxBytes": "1K"}, "unproven", "3 of the sweep's 8 rows"),
        ("# Reducing maxBytes to 50 due to memory limitation\n" + LOG, {"maxBytes": "1K"}, "passed", ""),
        (LOG.replace("  32   8", "  16   4"), {}, "unproven", "short of 32 B"),
        (without("Rank  1"), {}, "unproven", "1 rank on 1 host, not the 2 on 2"),
        (LOG.replace("pod-1", "pod-0"), {}, "unproven", "2 ranks on 1 host"),
        (without("Rank  1") * 2, {}, "unproven", "2 lone one-rank runs"),
        (LOG * 2, {}, "unproven", "2 runs"),
        (LOG, {"variant": "nccl-alltoall"}, "unproven", "not of alltoall"),
        (LOG.replace("8.00  0", "8.00  N/A"), {}, "unproven", "did not check its values"),
        (LOG.replace("8.00", "inf"), {"thresholds": {"algBandwidthGBps": "value > 1"}}, "unproven", "no bandwidth"),
        (LOG.replace("network IB", "network Socket"), {}, "failed", "fell back to TCP"),
        (LOG.replace("network IB", "network Socket"), {"mlnxPerNode": 0}, "passed", ""),
        (LOG.replace("network IB", "network Socket"), {"env": [{"name": "NCCL_NET", "value": "Socket"}]}, "passed", ""),
        (
            LOG.replace("network IB", "network Socket"),
            {"mlnxPerNode": 0, "fabric": "ib"},
            "failed",
            "instead of using ib",
        ),
        (LOG.replace("network IB", "network Socket") + NO_RUNTIME, {}, "setup", "another major version of CUDA"),
        (LOG.replace("network IB", "network Novel"), {"fabric": "ib"}, "unproven", "Novel is not known"),
        (LOG, {"fabric": "ib"}, "passed", ""),
        (LOG, {"fabric": "roce"}, "failed", "only IB NICs"),
        (without("NCCL INFO"), {"fabric": "ib"}, "unproven", "does not show that NCCL used ib"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_judgements(log, options, status, words):
    found = judged(log, **options)
    assert found.status == status
    assert words in found.message


@given(st.integers(0, LOG.index("11\n") - 1), st.booleans())
def test_no_cut_log_passes(length, from_the_front):
    log = LOG[max(length, LOG.index("nThread") + 1) :] if from_the_front else LOG[:length]
    assert judged(log).status != "passed"


WARN = "pod-0:1:1 [0] misc/ibvwrap.cc:1 NCCL WARN Call to "


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (WARN + "ibv_reg_mr_iova2 failed with error Cannot allocate memory", "memlock"),
        (WARN + "ibv_reg_mr failed", "memlock"),
        ("libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.", "memlock"),
        ((DATA / "nccl/h200-duplicate-gpu.log").read_text(), "same GPU"),
        ((DATA / "nccl/h200-no-net-plugin.log").read_text(), "NCCL_NET"),
        ("pod-0: Test CUDA failure common.cu:1 'CUDA driver version is insufficient for CUDA runtime'", "newer NVIDIA"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("ending", [EXIT_0, EXIT_3])
def test_set_up_faults_are_told_from_hardware(log, words, ending):
    found = judged(log, ending)
    assert found.status == "setup"
    assert re.search(words, found.message)


def test_a_signature_excuses_neither_another_error_nor_spoils_a_pass():
    assert judged(WARN + "ibv_reg_mr failed with error Input/output error", EXIT_3).status == "failed"
    assert judged("libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.\n" + LOG).status == "passed"


@pytest.mark.parametrize("collective", ["all-reduce", "all-gather", "alltoall"])
def test_real_runs_of_the_catalog_s_commands_pass(collective):
    log = (DATA / f"nccl/h200-catalog-{collective}.log").read_text()
    assert (
        judged(log, objects=nodes(1, 2), variant=f"nccl-{collective}", maxBytes="64M", numCycles=2).status == "passed"
    )


def test_a_real_ok_from_one_rank_does_not():
    log = (DATA / "nccl/h200-one-rank-memory-cap.log").read_text()
    assert "1 rank on 1 host, not the 2" in judged(log, maxBytes="64G").message
