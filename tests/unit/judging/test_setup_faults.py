"""The real tools' words for a fault of the set-up, which must blame no node."""

import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from support.builders import RDMA, category, document, nodes, plan
from support.probes import Logged
from support.results import judge

TOO_OLD = "RuntimeError: The NVIDIA driver on your system is too old (found version 12080). Please update your GPU"
NO_DRIVER = "RuntimeError: Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU"
TORCHRUN_S_ACCOUNT = "".join(
    f"[{rank}]:\n  time : now\n  host : pod\n  rank : {rank}\n  exitcode : 1\n" * 2 for rank in range(8)
)


def judged(entry, log):
    return judge(plan(document(category(entry)), nodes(2, devices={RDMA: "63"})), Ending("exited", exit_code=1), log)


def unopened(probe, message):
    """A probe's log when GPU 0 cannot be opened."""
    start = Logged(probe).records[0]
    error = {"probe": probe, "kind": "error", "node": "n0", "gpu": 0, "working": False, "message": message}
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in (start, error))


@pytest.mark.parametrize("words", [TOO_OLD, NO_DRIVER], ids=["too old", "none"])
@pytest.mark.parametrize(
    ("entry", "probe"), [("matmul", "matmul"), ("bandwidth", "bandwidth"), ("tiny-gpt", "tiny_gpt")]
)
def test_a_driver_that_pytorch_cannot_use_is_no_fault_of_a_probe_s_node(entry, probe, words):
    judgement = judged(entry, unopened(probe, words) + TORCHRUN_S_ACCOUNT)
    assert (judgement.status, judgement.culprits, "driver" in judgement.message) == ("setup", set(), True)


def test_a_gpu_that_cannot_be_opened_for_another_reason_still_fails_its_node():
    judgement = judged("matmul", unopened("matmul", "RuntimeError: CUDA error: uncorrectable ECC error encountered"))
    assert (judgement.status, judgement.culprits) == ("failed", {"n0"})


def test_an_old_driver_is_seen_in_training_behind_torchrun_s_account():
    assert judged("nemotron5-8b", f"[rank0]: {TOO_OLD}\n{TORCHRUN_S_ACCOUNT}").status == "setup"


@pytest.mark.parametrize(
    "warning",
    [
        "Multiple Ranks are using the same GPU/Partition. Set NCCL_MULTI_RANK_GPU_ENABLE=1 to enable this",
        "Timeout: RxDM not ready on pod after 30 seconds: UNAVAILABLE",
    ],
    ids=["one GPU twice", "TCPXO"],
)
def test_nccl_s_warnings_of_its_set_up(warning):
    assert judged("nccl-all-reduce", f"pod:71:93 [0] init.cc:1057 NCCL WARN {warning}\n").status == "setup"
