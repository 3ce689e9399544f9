"""The host tier itself, on which the other tests of this directory stand."""

import json
import subprocess
from pathlib import Path

from lab import hosts, tools


def run(lab: Path, host: str | None, *argv: str) -> str:
    command = hosts.command(lab, host, list(argv))
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def kubectl(lab: Path, *arguments: str) -> str:
    return run(lab, None, str(tools.BIN / "kubectl"), f"--cache-dir={lab / 'hub/cache'}", *arguments)


def test_a_pod_gets_a_gpu_resolves_names_and_runs_a_collective(hosts_lab: Path) -> None:
    script = """
        echo "devices: $NVIDIA_VISIBLE_DEVICES"
        getent hosts kubernetes.default
        /usr/local/mpi/bin/mpirun --allow-run-as-root -N 3 --bind-to none all_gather_perf_mpi -b 1K -e 1K -n 2
    """
    container = {
        "name": "main",
        "image": hosts.NCCL_IMAGE,
        "command": ["bash", "-ec", script],
        "resources": {"limits": {"nvidia.com/gpu": 1}},
    }
    spec = {"nodeSelector": {"readiness.gpu/simulated": "true"}, "containers": [container]}
    kubectl(
        hosts_lab, "run", "lab-test", "--restart=Never", "--image=unused", f"--overrides={json.dumps({'spec': spec})}"
    )
    try:
        ended = "--for=jsonpath={.status.containerStatuses[0].state.terminated}"
        kubectl(hosts_lab, "wait", "pod/lab-test", ended, "--timeout=120s")
        log = kubectl(hosts_lab, "logs", "lab-test")
    finally:
        kubectl(hosts_lab, "delete", "pod/lab-test")

    assert "devices: GPU-0\n" in log
    assert "kubernetes.default.svc.cluster.local" in log
    (row,) = (line.split() for line in log.splitlines() if " float " in line)
    # A third of 1 KiB, rounded down to 16-byte blocks, is 84 floats.
    assert row[:5] == ["1008", "84", "float", "none", "-1"]
    assert (row[8], row[12]) == ("0", "0")
    assert "# Out of bounds values : 0 OK" in log


def test_hosts_are_separate_machines_with_no_way_out(hosts_lab: Path) -> None:
    assert run(hosts_lab, "gpu-0001", "sh", "-c", 'echo "$(hostname) $(ps -o comm= 1)"') == "gpu-0001 systemd\n"
    assert run(hosts_lab, "gpu-0001", "find", "/proc/sys/vm/swappiness", "-writable") == ""
    routes = json.loads(run(hosts_lab, None, "ip", "-json", "route"))
    assert {route["dst"] for route in routes} == {"10.77.0.0/24", "10.244.0.0/24", "10.244.1.0/24", "10.244.2.0/24"}
