"""Playbooks that are killed, frozen, abandoned, or started beside another."""

import getpass
import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.lease import Lease
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.objects import pods
from support import ROOT, killing
from support.builders import document
from support.calling import LIVING
from support.labs import eventually
from support.playbooks import family, kill, read_until, start


def test_five_kills_change_nothing(four, tmp_path):
    hits, searching = killing.survive(four, tmp_path, kills=5, seed=1)
    assert (hits >= 4, searching > 0) == (True, True)


def test_a_second_run_is_refused_until_the_holder_falls_silent(four):
    four.fault("all:hang")
    definition, namespace = document(target={"nodeNames": ["gpu-0000", "gpu-0001"]}), four.namespace
    with start(four, definition=definition) as first:
        try:
            read_until(first, "waiting for the test")
            holder = f"held by run {namespace}/gate of {getpass.getuser()} on"
            same = four.play(definition=definition)
            assert (same.code, same.report["result"]) == (2, "RUNNING"), "the holder's report stays"
            four.output = four.output.with_name("other")
            other = four.play(name="other", namespace=f"{namespace}-other").report["failureReason"]
            assert other.startswith(f"gpu-0000, gpu-0001: {holder}")
            assert f"process {first.pid}," in other
            assert holder in " ".join(same.output.split())

            for pid in family(first.pid):  # as if its machine had gone
                os.kill(pid, signal.SIGSTOP)
            with start(four, definition=definition) as second:
                try:
                    read_until(second, "Checking whether run")
                    assert "Resuming run" in next(second.stdout)
                finally:
                    kill(second)
        finally:
            kill(first)
    four.call(definition, state="cancelled")
    assert four.leftovers() == []


@pytest.mark.parametrize("names", [["same", "same"], ["one", "other"]])
def test_of_two_runs_started_at_once_one_goes_on(four, tmp_path, names):
    four.fault(job_seconds=2)
    four.kubectl("create", "namespace", four.namespace)
    both_planned, claim = threading.Barrier(2), Lease.claim

    def together(self, *given):
        both_planned.wait(60)
        return claim(self, *given)

    def run(number):
        own = {"name": names[number], "holder": str(number), "output_dir": str(tmp_path / str(number))}
        try:
            return four.call(document(), driver=LIVING, **own)["result"]
        except ReadinessError as error:
            return "held" if "held by run" in str(error) else str(error)

    assert four.least_privileged
    with patch.object(Lease, "claim", together), ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, range(2))) == ["PASSED", "held"]


def test_a_baseline_in_the_output_folder_outlives_a_kill(four):
    four.fault(job_seconds=2)
    baseline, settings = four.certify(document()), {"definition": document(), "baseline": four.output / "report.json"}
    with start(four, **settings) as process:
        try:
            read_until(process, "The images are on every node")
        finally:
            kill(process)
    resumed = four.play(**settings)
    assert (resumed.code, "Resuming run" in resumed.output) == (0, True)
    (kept,) = four.output.glob("earlier/*")
    assert (json.loads((kept / "report.json").read_text()), (kept / "evidence.tar.gz").exists()) == (baseline, True)


def test_an_abandoned_run_frees_its_gpus_at_its_deadline(four, monkeypatch):
    monkeypatch.setattr(pods, "START_MARGIN", 12)  # The deadline is then 30 seconds away, and not 66.
    four.fault("all:hang")
    definition = document(timeoutPerJob="5s")
    four.call(definition, until="jobs done", start_timeout="1s")

    def phases():
        return [pod["status"]["phase"] for pod in four.list("pods", "labelSelector=readiness.gpu/job")]

    eventually(lambda: phases() == ["Running"] * 4)
    time.sleep(10)
    assert "Running" in phases(), "nobody times it out"
    eventually(lambda: phases() == ["Failed"] * 4, 120)


def test_the_shipped_role_is_enough(four, tmp_path):
    four.namespace = "gpu-readiness"
    four.kubectl("apply", "--filename", ROOT / "deploy/rbac.yml")
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(four.as_account("gpu-readiness", "certifier")))
    four.fault(job_seconds=4)
    played = four.play(kubeconfig=kubeconfig, definition=document())
    assert (played.code, four.leftovers()) == (0, [])
