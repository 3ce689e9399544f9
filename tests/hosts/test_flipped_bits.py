"""The probes for corruption, in real PyTorch on CPUs, with bits flipped in one of the devices."""

import os
import subprocess

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from lab.hosts import pytorch
from support import ROOT
from support.builders import category, document, nodes, plan
from support.results import judge


def flipped(variant, *arguments):
    if os.geteuid() != 0:
        pytest.skip("only root can read the host tier's PyTorch")
    python = pytorch.ensure() / "bin/python"
    command = [python, "-B", ROOT / "tests/support/flip_bits.py", "once", "1", *arguments, "--gpus=3"]
    log = subprocess.check_output(command, env={"PROBE_DEVICE": "cpu", "READINESS_NODE": "n0"}, text=True)
    (fault,) = judge(
        plan(document(category(variant)), nodes(1, 3)), Ending("exited", exit_code=0), log
    ).assessment.faults
    return fault


def test_one_flipped_bit_in_each_datatype_is_found_with_its_gpu():
    fault = flipped("silent-corruption", "datatypes", "--seconds=0")
    found = [f"{name} (1 of 8 repeats" in fault.message for name in "FP64 FP32 TF32 FP16 BF16 FP8 INT8".split()]
    assert (fault.gpu, found) == (1, [True] * 7)


def test_a_gpu_that_garbles_what_it_is_sent_is_named():
    fault = flipped("copy-matrix", "copies")
    assert (fault.gpu, "from GPU 0 to GPU 1 garbled 3 words" in fault.message) == (1, True)
