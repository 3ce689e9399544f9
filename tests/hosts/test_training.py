"""examples/training.yml for real: PyTorch on CPUs, over gloo, across two kubelets, through the Trainer stand-in."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from lab import hosts, trainer
from lab.hosts import volumes
from lab.hosts.layout import Layout
from support import ROOT
from support.labs import eventually
from support.playbooks import BIN, environment, execute


@pytest.fixture(scope="module")
def training(hosts_lab):
    profile, run = yaml.safe_load_all((ROOT / "examples/training.yml").read_text())
    run["spec"] |= {"image": hosts.TORCH_IMAGE, "target": {"nodeNames": ["gpu-0000", "gpu-0001"]}}
    trainer.install(hosts_lab, "2.2")
    yield profile, run
    trainer.uninstall(hosts_lab)


@pytest.fixture
def disturbed(certify, hosts_lab, tmp_path):
    """Runs a document, and sends the second pod's worker a signal once the first pod has logged some words."""

    def kubectl(*arguments):
        argv = [str(BIN / "kubectl"), f"--cache-dir={tmp_path}/cache", "--namespace=gpu-readiness", *arguments]
        return execute(hosts.command(hosts_lab, None, argv), environment()).stdout

    def run(definition, words, signal):
        rank = "--selector=batch.kubernetes.io/job-completion-index="
        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(certify, definition)
            eventually(lambda: playing.done() or words in kubectl("logs", f"{rank}0", "--tail=-1"), 300)
            (pod,) = json.loads(kubectl("get", "pods", f"{rank}1", "--output=json"))["items"]
            # torchrun is the container's first process, and the worker its child.
            script = f"kill -{signal} $(cat /proc/1/task/*/children)"
            assert kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", script) == ""
            return playing.result()

    return run


def test_a_killed_run_restarts_from_its_checkpoint_with_less_goodput(certify, disturbed, training, hosts_lab):
    undisturbed = certify(list(training)).report
    assert (undisturbed["result"], undisturbed["launcher"]) == ("PASSED", "trainjob")
    killed = disturbed(list(training), "step 26 ", "KILL")
    (check,), (usual,) = killed.report["categories"], undisturbed["categories"][0]["goodput"]
    assert (killed.report["result"], [each["remedy"] for each in check["interruptions"]]) == ("PASSED", ["restart"])
    log = (killed.folder / killed.report["nodes"][0]["evidence"][0]).read_text()
    assert ("resuming from step" in log, " step 20 took" in log, " step 60 took" in log) == (True, False, True)
    print("goodput:", usual["ratio"], "undisturbed;", check["goodput"][0]["ratio"], "killed")
    assert check["goodput"][0]["ratio"] < usual["ratio"]
    assert check["goodput"][0]["lostWorkSeconds"] > usual["lostWorkSeconds"] == 0
    assert eventually(lambda: not list(volumes.folder(Layout(hosts_lab)).rglob("latest.pt")))


def test_a_hung_run_is_called_stalled(disturbed, training):
    profile, run = training
    without_restarts = run | {"spec": run["spec"] | {"checkpoint": {"storageSize": "1Gi"}}}
    hung = disturbed([profile, without_restarts], "step 8 ", "STOP")
    (group,) = hung.report["categories"][0]["failedGroups"]
    assert (hung.code, hung.report["result"], group["reason"]) == (2, "FAILED", "WorkloadStalled")
    assert set(hung.verdicts.values()) == {"suspect"}
