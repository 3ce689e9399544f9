"""compute/hpl, on the lab's imitation of NVIDIA's program."""

import random
import subprocess

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from lab.simulated import faults, hpl
from lab.simulated.hardware import Cluster
from lab.simulated.program import Host
from support import ROOT
from support.builders import category, document, node, nodes, plan
from support.own_entries import report_of, verdicts
from support.results import judge

CLUSTER = Cluster(4, 8, "h100")


def log(names, *planted, gpus=8):
    world = faults.Planted(CLUSTER, tuple(faults.parse(text, CLUSTER) for text in planted))
    able = dict.fromkeys(("locks_memory", "has_shm", "reads_kernel_log", "has_imex_channel", "sees_nics"), True)
    host = Host(names[0], "pod", env={}, gpus=8, on_host_network=False, **able)
    ran = hpl.run(world, ["hpl.sh", str(gpus), "3"], host, random.Random(0))
    return "".join([*ran.head, *ran.rows, *ran.tail])


def planned():
    return plan(document(category("hpl")), [node(f"gpu-{index:04}") for index in range(4)])


@pytest.mark.parametrize("fault", ["corrupt", "slow-gpu=0.8"])
def test_a_wrong_or_slow_node_is_named(fault):
    report = report_of(planned(), lambda names: log(names, f"gpu-0002:{fault}"))
    assert verdicts(report) == ["passed", "passed", "failed", "passed"]


def test_a_fleet_at_half_speed_fails_and_blames_none():
    report = report_of(planned(), lambda names: log(names, "all:slow-gpu=0.5"))
    assert (report["result"], set(verdicts(report))) == ("FAILED", {"suspect"})


def test_a_cut_log_a_nan_or_too_few_gpus_never_pass():
    made, whole = planned(), log(["gpu-0000"])
    cut = ["\n".join(whole.splitlines()[:count]) for count in range(whole.count("\n"))]
    others = [whole.replace("0.000320172243", "-nan", 1), log(["gpu-0000"], gpus=4), whole]
    statuses = [judge(made, Ending("exited", exit_code=0), each).status for each in cut + others]
    assert statuses == ["unproven"] * len(cut) + ["failed", "unproven", "passed"]


def test_the_burn_in_leaves_it_out_for_a_gpu_with_no_figure():
    made = plan(None, nodes(2, labels={"nvidia.com/gpu.product": "NVIDIA-L40S"}), suite="burn_in")
    assert any("compute/hpl is left out: no HPL figure" in note for note in made.notes)
    assert "compute/hpl" in [check.entry for check in plan(None, nodes(2), suite="burn_in").checks]


def test_the_matrix_fits_the_smallest_gpu(tmp_path):
    for name, body in {"nvidia-smi": "echo 143771; echo 81559", "mpirun": 'for last; do :; done; cat "$last"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = ["sh", ROOT / "catalog/scripts/linpack.sh", "hpl.sh", "8", "2"]
    lines = subprocess.check_output(command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True).splitlines()
    assert (len(lines), lines[5].split(), lines[10], lines[11]) == (31, ["252928"] * 2, "4 rows", "2 columns")
