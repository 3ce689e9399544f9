import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from support.builders import category, document, nodes, plan
from support.results import judge

FAST, DECAYING, DIPPING = [30] * 8, [30, 30, 28, 26, 24, 22, 20, 20], [30, 20, *[30] * 6]


def soak(*gpus, closing=True):
    rows = [
        {"componentID": f"GPU-{index}", "index": index, "name": "achievedTFLOPS", "value": value, "sample": sample}
        | {"outcome": "pass" if value else "error"}
        for index, values in enumerate(gpus)
        for sample, value in enumerate(values)
    ]
    return "".join(f"NVCRE_ROW {json.dumps(row)}\n" for row in rows) + "x Soak complete: 8 sample(s) per GPU" * closing


def judged(log, code=0, product="NVIDIA-H100-80GB-HBM3"):
    made = plan(document(category("cutlass-gemm")), nodes(1, 2, labels={"nvidia.com/gpu.product": product}))
    return judge(made, Ending("exited", exit_code=code), log)


@pytest.mark.parametrize(
    ("log", "code", "status", "reason", "words"),
    [
        (soak(FAST, FAST), 0, "passed", "", ""),
        (
            soak(FAST, DECAYING),
            0,
            "failed",
            "HardwareFailureDetected",
            "GPU 1 sustained 20 TFLOP/s, below the floor of 27.787.",
        ),
        (soak(DECAYING, DECAYING), 0, "failed", "ThresholdViolation", "GPU 0 sustained 20"),
        (soak(FAST, [30] * 7 + [0]), 0, "failed", "HardwareFailureDetected", "GPU 1 (GPU-1) gave no result in 1 of 8"),
        (soak([0] * 8, [0] * 8), 1, "unproven", "NotStarted", "no result on any GPU"),
        ("FATAL: no GPUs visible", 2, "unproven", "NotStarted", "exited with code 2"),
        (soak(FAST, FAST, closing=False), 0, "unproven", "ResultUnproven", "cut off"),
        (soak(FAST), 0, "unproven", "ResultUnproven", "shows 1 GPU, not the 2"),
        (soak(FAST, FAST).replace('"value": 30', '"value": [', 1), 0, "unproven", "ResultUnproven", "samples of GPU 0"),
        (soak(FAST, FAST), 137, "failed", "WorkloadFailed", "exited with code 137"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_each_gpu_is_judged_on_what_it_sustains(log, code, status, reason, words):
    judgement = judged(log, code)
    assert (judgement.status, judgement.reason, words in judgement.message) == (status, reason, True), judgement.message


def test_a_dip_is_listed_and_a_gpu_without_a_target_has_no_limit():
    (dip,) = judged(soak(FAST, DIPPING)).degraded
    assert (dip.index, dip.lowest, dip.samples_below) == (1, 20, 1)
    unknown = judged(soak(FAST, DECAYING), product="NVIDIA-GB200")
    assert (unknown.status, [each.limit for each in unknown.measurements]) == ("passed", [None, None])


@pytest.mark.parametrize(
    ("product", "healthy", "slow"),
    [
        ("NVIDIA-H100-PCIe", 20.5, 10.2),
        ("NVIDIA-H100-NVL", 27, 15.8),
        ("NVIDIA-H200", 50, 33),
        ("NVIDIA-H200-NVL", 43, 21.5),
        ("NVIDIA-A100-SXM4-80GB", 17.5, 8.7),
        ("NVIDIA-A100-80GB-PCIe", 15.9, 8),
    ],
)
def test_each_card_is_held_to_its_own_fp32_target(product, healthy, slow):
    statuses = [judged(soak([speed] * 8, [speed] * 8), product=product).status for speed in (healthy, slow)]
    assert statuses == ["passed", "failed"]


def test_an_h100_of_unknown_kind_is_not_held_to_the_fastest():
    unknown = judged(soak([20] * 8, [20] * 8), product="NVIDIA-H100")
    assert (unknown.status, [each.limit for each in unknown.measurements]) == ("passed", [None, None])
