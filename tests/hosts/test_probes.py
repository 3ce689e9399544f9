"""Our own probes for real: PyTorch on CPUs, over gloo, across three kubelets, from the run's ConfigMap."""

import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from lab import hosts
from support import ROOT
from support.builders import category, document
from support.labs import eventually
from support.probes import parts

SOUND, FLIPPED, STARVED = "gpu-0000", "gpu-0001", "gpu-0002"
# Runs the probe unchanged, but on one host a single product comes back with one bit wrong, as from a failing chip.
FAILING_CHIP = f"""
import itertools, os, runpy, sys, torch
sound, calls = torch.matmul, itertools.count()
def matmul(*operands, **more):
    product = sound(*operands, **more)
    if next(calls) == 100 and os.environ["READINESS_NODE"] == "{FLIPPED}":
        product.view(torch.int32)[7, 7] ^= 1
    return product
torch.matmul, sys.argv = matmul, sys.argv[1:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def brief_catalog(tmp_path):
    """The catalog's own entries, with seconds where they have minutes."""
    for name in ("compute/matmul", "training/tiny-gpt"):
        file = tmp_path / f"catalog/checks/{name}.yml"
        file.parent.mkdir(parents=True)
        entry = yaml.safe_load((ROOT / f"catalog/checks/{name}.yml").read_text().replace("60 * exit", "exit"))
        if name == "compute/matmul":
            entry["command"][1:1] = ["-c", FAILING_CHIP]
        file.write_text(yaml.safe_dump(entry))
    return str(tmp_path / "catalog")


def workers(hosts_lab, host, script):
    found = []
    for pid in hosts.pids(hosts_lab, host):
        with contextlib.suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            found += [pid] * ("python" in words[0] and any(word.endswith(script) for word in words[1:3]))
    return found


def test_a_starved_host_is_the_straggler_and_a_flipped_bit_is_caught(certify, hosts_lab, brief_catalog):
    def training_has_begun():
        search = ["grep", "-rqsF", '"kind":"model"', "/var/log/pods"]
        return any(
            not subprocess.run(hosts.command(hosts_lab, n, search)).returncode for n in (SOUND, FLIPPED, STARVED)
        )

    small = {"maxBytes": "1M", "numIterations": 3}
    definition = document(
        category("inventory"),
        category("bandwidth"),
        category("torch-collectives", **small),
        category("per-rail", nodesPerJob=3, **small),
        category("tiny-gpt", exitDurationMins=8),
        category("matmul", exitDurationMins=3),
        image=hosts.TORCH_IMAGE,
        env=[{"name": "PROBE_DEVICE", "value": "cpu"}],
    )
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(certify, definition, catalog_dir=brief_catalog)
        try:
            eventually(lambda: playing.done() or training_has_begun(), 400)
            hosts.starve(hosts_lab, STARVED, 0.1)
            eventually(lambda: not workers(hosts_lab, STARVED, "tiny_gpt.py"), 200)
        finally:
            hosts.starve(hosts_lab, STARVED, None)
        report = playing.result().report

    assert [each["status"] for each in report["categories"]] == ["Succeeded"] * 4 + ["Failed"] * 2
    assert parts(report) == {FLIPPED: ("replace", 0), STARVED: ("fix configuration", 0)}
    sound, flipped, starved = report["nodes"]
    assert (sound["verdict"], "corrupts silently" in flipped["message"]) == ("passed", True)
    assert "is a straggler" in starved["message"]
    assert "GPUs: there is no nvidia-smi" in sound["unread"]
    training = report["categories"][4]
    assert (training["isolationRounds"], training["goodput"][0]["saveSeconds"] > 0) == (0, True)


def test_a_pod_that_was_given_a_gpu_and_finds_no_cuda_fails(certify):
    report = certify(document(category("matmul"), image=hosts.TORCH_IMAGE, target={"nodeNames": [SOUND]})).report
    assert (report["result"], parts(report)) == ("FAILED", {SOUND: ("fix configuration", 0)})
    assert "CUDA cannot open it" in report["nodes"][0]["message"]
