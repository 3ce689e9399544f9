"""How a recheck notices tenants under Slurm and on plain hosts."""

import json
import os
import subprocess
import sys

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import Timeouts
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import ActiveJob
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.base import Task
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.hosts.observing import Progress, Status, sight
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.slurm.tenants import wanted_by_others
from support import ROOT


@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        ("7|PENDING|Resources|gpu||train", ["g1", "g2"]),
        ("7|PENDING|Priority|cpu,long||a|b", ["g2"]),
        ("7|PENDING|Resources|cpu||train", []),
        ("7|PENDING|Dependency|gpu||train", []),
        ("7|PENDING|QOSMaxJobsPerUserLimit|gpu||train", []),
        ("7|RUNNING|None|other|g[2-9]|train", ["g2"]),
        ("7|PENDING|Resources|gpu||recheck-a1-c1-r1-g0", []),
    ],
)
def test_which_slurm_jobs_it_gives_way_to(row, wanted):
    assert sorted(wanted_by_others(f"{row}\n", "recheck-a1-", {"g1": ["gpu"], "g2": ["gpu", "long"]})) == wanted


def run_task(folder, command, listed):
    """The host's runner, beside an nvidia-smi that prints the file `apps`."""
    (folder / "apps").write_text(listed)
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\ncat {folder}/apps\ntouch {folder}/asked\n")
    (folder / "nvidia-smi").chmod(0o755)
    job = {"name": f"test-{os.getpid()}", "mark": "mark", "command": ["sh", "-c", command], "yields": True}
    job |= {"start_seconds": 60, "seconds": 60, "captures": {}, "ask_on_failure": []}
    (folder / "job.json").write_text(json.dumps(job))
    program = "import runner as r, pathlib; r.TENANT_SECONDS = 0.01; r.Task(pathlib.Path.cwd(), '0').run()"
    env = {"PATH": f"{folder}:{os.defpath}", "PYTHONPATH": str(ROOT / "catalog/hosts")}
    subprocess.run([sys.executable, "-B", "-c", program], cwd=folder, env=env, check=True)
    return Status(**json.loads((folder / "0.status").read_text()))


def test_a_task_stops_for_a_foreign_process_and_that_blames_no_node(tmp_path):
    status = run_task(tmp_path, f"echo '{os.getpid()}, train' >> apps; sleep 50", "")
    seen = Progress("job", ["a"], [Task(0, "task", "a")], {0: status}, 1)
    ending = sight(ActiveJob(JobKey(0, 0, 0), 0), seen, 60, Timeouts(60, 60, 60), 1).state
    assert (ending.kind, f"gave way to train (process {os.getpid()})" in ending.message) == ("disrupted", True)


def test_it_does_not_start_beside_one(tmp_path):
    assert run_task(tmp_path, "touch ran", f"{os.getpid()}, train\n").stopped == "tenant"
    assert not (tmp_path / "ran").exists()


def test_its_own_processes_and_dcgm_s_are_no_tenants(tmp_path):
    command = (
        "echo $$, python >> apps; for i in 1 2 3; do rm -f asked; until [ -e asked ]; do sleep 0.01; done; done; :>apps"
    )
    status = run_task(tmp_path, command, f"{os.getpid()}, /usr/libexec/dcgm/nvvs\n")
    assert (status.code, status.stopped) == (0, "")
