"""Whole runs on the simulated tier: their time, memory and requests, and kills. Name parts to run only those."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet import health
from lab import proxy
from support import ROOT, killing
from support.builders import category, document
from support.labs import eventually, simulated
from support.playbooks import command, environment, family

from benchmarks.baselines import with_kubectl, with_kubernetes_core

SWEEP = category(nodesPerJob=2, numIterations=3, numCycles=1)


@contextlib.contextmanager
def lab(flags):
    with tempfile.TemporaryDirectory() as folder, simulated(Path(folder, "lab"), flags) as cluster:
        yield lambda: cluster.for_one_test(Path(tempfile.mkdtemp(dir=folder)))


def megabytes(pid):
    """Of a process and its children, with what they share counted once."""
    total = 0
    for each in family(pid):
        with contextlib.suppress(OSError, TypeError):
            total += int(re.search(r"Pss: +(\d+)", Path(f"/proc/{each}/smaps_rollup").read_text())[1])
    return total * 1024 / 1e6


def played(cluster, definition, *, isolate=False):
    """Seconds from the command until the report is written and the last pod is gone, and the peak memory."""
    argv = command("certify", cluster.output, namespace=cluster.namespace, definition=definition, isolate=isolate)
    began, peak, env = time.monotonic(), 0, environment(KUBECONFIG=cluster.kubeconfig)
    with subprocess.Popen(argv, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.2)
    eventually(lambda: not cluster.list("pods"), 600)
    seconds = time.monotonic() - began
    assert cluster.report["result"] == "PASSED", cluster.report["failureReason"]
    return seconds, peak


def speed():
    with lab("--nodes 1024") as fresh:
        with fresh() as cluster:
            ours, _ = played(cluster, document(SWEEP))
        with fresh() as cluster:
            kubectl = with_kubectl(cluster, document(SWEEP))
        print(f"512 jobs on 1,024 nodes: {ours:.0f} s. kubectl: {kubectl:.0f} s, {ours / kubectl:.2f}")
        sixteen = document(SWEEP, target={"nodeNames": [f"gpu-{n:04}" for n in range(32)]})
        for batched in (True, False):
            with fresh() as cluster:
                core = with_kubernetes_core(cluster, sixteen, batched=batched) / 16
            faster = core / (ours / 512)
            print(f"kubernetes.core{', batched' * batched}: {core:.2f} s a job, {faster:.0f} times ours")
    return ours <= 0.8 * kubectl and faster >= 30


def size():
    found = []
    for nodes in (1024, 4096):
        with lab(f"--nodes {nodes}") as fresh, fresh() as cluster:
            found.append(played(cluster, document(SWEEP)))
        print(f"{nodes} nodes: {found[-1][0]:.0f} s, {found[-1][0] / found[0][0]:.1f} times, {found[-1][1]:.0f} MB")
    return found[1][0] <= 6 * found[0][0] and found[1][1] < 300


def pairs():
    with lab("--nodes 1024") as fresh:
        found = []
        for isolate in (False, True):
            with fresh() as cluster:
                found.append(played(cluster, document(SWEEP), isolate=isolate))
    (plain, _), (seconds, peak) = found
    print(f"With three rounds of pairs on 1,024 nodes: {seconds:.0f} s, {seconds / plain:.1f} times, {peak:.0f} MB")
    return seconds <= 5 * plain


def requests():
    counts = {}
    with lab("--nodes 256") as fresh:
        for jobs, seconds in ((64, 5), (128, 5), (128, 55)):
            with fresh() as cluster, proxy.serving(cluster.directory) as between:
                cluster.fault(job_seconds=seconds)
                health._evaluate.cache_clear()
                target = {"nodeNames": [f"gpu-{n:04}" for n in range(2 * jobs)]}
                report = cluster.certify(document(SWEEP, target=target), host=between.url, api_key="any", isolate=False)
                assert report["result"] == "PASSED"
                counts[jobs, seconds] = len(between.requests)
                told = f"at most {between.most_open} at once; CEL ran {health._evaluate.cache_info().misses} times"
                print(f"{jobs} jobs of {seconds} s: {len(between.requests)} requests, {told}")
    return counts[128, 55] - counts[128, 5] < 128 and counts[128, 5] < 2.2 * counts[64, 5]


def overhead():
    walkthrough = yaml.safe_load((ROOT / "examples/walkthrough/certification.yml").read_text())
    with lab("--nodes 2 --gpu a100 --gpus-per-node 1 --network socket --job-seconds 10") as fresh:
        added = []
        for _ in range(5):
            with fresh() as cluster:
                added.append(played(cluster, walkthrough)[0] - 10)
    print(f"The walkthrough adds {sorted(added)[2]:.1f} s to its workload's 10 s, and at most {max(added):.1f} s")
    return max(added) <= 8


def kills():
    hits = searching = runs = 0
    with lab("--nodes 8 --rack-size 4") as fresh:
        while hits < 50:
            with fresh() as cluster:
                found = killing.survive(cluster, cluster.output, kills=10, seed=runs)
            hits, searching, runs = hits + found[0], searching + found[1], runs + 1
    print(f"{hits} kills in {runs} runs, {searching} of them once the search had begun: every verdict was right")
    return searching > 0


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, requests, kills, speed, size, pairs)}
    missed = [name for name in sys.argv[1:] or parts if not parts[name]()]
    sys.exit(f"A target was missed: {', '.join(missed)}." if missed else 0)
