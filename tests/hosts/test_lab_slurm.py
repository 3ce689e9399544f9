"""The hosts with Slurm themselves, on which the tests of Slurm and of plain SSH stand."""

import re
import subprocess
from pathlib import Path

import pytest
from lab import hosts
from support.playbooks import BIN, environment, execute

NODES = [f"gpu-{index:04}" for index in range(4)]


def as_tester(lab: Path, host: str, *argv: str) -> subprocess.CompletedProcess[str]:
    return execute(hosts.command(lab, host, list(argv), user="tester"), environment())


@pytest.mark.parametrize("container", ["", "apptainer exec /opt/images/nccl-tests"], ids=["host", "apptainer"])
def test_a_batch_job_runs_one_collective_across_all_hosts(slurm_lab: Path, container: str) -> None:
    step = f"PMIX_MCA_gds=hash srun --mpi=pmix {container} all_reduce_perf_mpi -b 1K -e 1K -n 2"
    options = ["--wait", "--time=2", "--nodes=4", "--gpus-per-node=1", "--output=/srv/volumes/collective.log"]
    done = as_tester(slurm_lab, "login", "sbatch", *options, f"--wrap={step}")
    log = (slurm_lab / "hosts/volumes/collective.log").read_text()
    assert done.returncode == 0, done.stdout + log
    assert re.findall(r"Rank +(\d) .* on +(\S+)", log) == list(zip("0123", NODES, strict=True))
    assert "# Out of bounds values : 0 OK" in log


def test_ansible_reaches_every_gpu_but_no_host_reaches_another(slurm_lab: Path) -> None:
    script = "echo $(id -un) $(hostname) $(nvidia-smi --query-gpu=name,memory.total --format=csv,noheader,nounits)"
    ansible = [str(BIN / "ansible"), "-i", str(slurm_lab / "inventory.yml"), "gpu_nodes", "-m", "raw", "-a", script]
    done = execute(hosts.command(slurm_lab, None, ansible), environment())
    assert sorted(re.findall(r"tester (\S+) NVIDIA A100-SXM4-40GB, 40960", done.stdout)) == NODES, done.stdout

    options = ["-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    assert "Permission denied" in as_tester(slurm_lab, NODES[0], "ssh", *options, NODES[1], "true").stdout
