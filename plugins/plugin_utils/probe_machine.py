"""The command line of bin/probe-machine: a run on one plain host, which is this machine, without Ansible."""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import signal
import socket
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..module_utils.commands.call import Call
from ..module_utils.commands.certification import certification
from ..module_utils.documents.catalog import INVENTORY
from ..module_utils.errors import ReadinessError
from ..module_utils.schedulers.transport import LocalHost
from ..module_utils.units import parse_duration
from .catalog import read_catalog

_EXIT_CODES = {"PASSED": 0, "FAILED": 2, "INCOMPLETE": 3}
_HIDING_GPUS = "CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES"
_SUMMARY = "machine.json"


@dataclass(frozen=True)
class _ThisMachine:
    only: LocalHost

    def group(self, name: str) -> list[str]:
        return [self.only.name]

    def host(self, name: str) -> LocalHost:
        return self.only


def _arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="probe-machine",
        description="Checks this machine's GPUs: inventory, matmul, memory bandwidth, and the inventory again.",
        epilog="Exits with 0 for PASSED, 2 for FAILED, 3 for INCOMPLETE and 1 if it cannot run.",
        exit_on_error=False,
    )
    parser.add_argument("--output-dir", type=Path, default=Path("readiness-report"), help="for the reports and logs")
    parser.add_argument("--duration", default="1m", help="of the matmul soak (default: 1m)")
    parser.add_argument("--gpus", type=int, help="how many it should have (default: as many as its driver lists)")
    parser.add_argument("--tflops", type=float, help="what a healthy GPU sustains, if the catalog does not list it")
    parser.add_argument("--host-bandwidth", type=float, help="GB/s from the host, if that is below its link's speed")
    parser.add_argument("--python", default=sys.executable, help="an interpreter with PyTorch (default: this one)")
    parser.add_argument("--cpu", action="store_true", help="let CPUs stand in for GPUs; the result is stamped so")
    try:
        given, unknown = parser.parse_known_args(argv)
        given.seconds = parse_duration(given.duration)
    except (argparse.ArgumentError, ValueError) as error:  # argparse's own exit code would read as FAILED
        raise ReadinessError(f"{error}.") from None
    if unknown:
        raise ReadinessError(f"'{unknown[0]}' is not an option. See --help.")
    if given.gpus is not None and given.gpus < 1:
        raise ReadinessError("--gpus should be 1 or more.")
    if not all(speed is None or 0 < speed < math.inf for speed in (given.tflops, given.host_bandwidth)):
        raise ReadinessError("--tflops and --host-bandwidth should be above 0.")
    return given


def _call(given: argparse.Namespace, state_dir: str) -> Call:
    env = {"env": [{"name": "PROBE_DEVICE", "value": "cpu" if given.cpu else "cuda"}]}
    soak = {"options": env | {"exitDurationMins": math.ceil(given.seconds / 60)}, "time": given.duration}
    inventory = {"entry": INVENTORY, "options": env}
    checks = [inventory, {"entry": "compute/matmul"} | soak, {"entry": "memory/bandwidth", "options": env}, inventory]
    suite = {"formatVersion": 1, "description": "One machine", "checks": checks}
    expect = {"gpus_per_node": given.gpus, "gpu_tflops": given.tflops, "host_bandwidth": given.host_bandwidth}
    python = os.path.abspath(given.python) if "/" in given.python else given.python  # noqa: PTH100
    params = {
        "state": "present",
        "scheduler": "ssh",
        "name": "machine",
        "suite": "machine",
        "state_dir": state_dir,
        "output_dir": str(given.output_dir),
        "expect": {name: value for name, value in expect.items() if value},
        # nvidia-smi and amd-smi ignore these, and they and PyTorch must mean the same GPUs.
        "setup": f'unset {_HIDING_GPUS}; python3() {{ command {shlex.quote(python)} "$@"; }}',
    }
    variables = {
        "ansible_python_interpreter": sys.executable,
        "readiness_simulated_gpus": given.cpu and (given.gpus or 1),
    }
    machine = _ThisMachine(LocalHost(socket.gethostname(), variables))
    show = partial(print, file=sys.stderr, flush=True)
    return Call(params, read_catalog(), show, inventory=machine, user_catalog={"suites/machine.yml": json.dumps(suite)})


def main(argv: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        given = _arguments(argv)
        (given.output_dir / _SUMMARY).unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(prefix="readiness-") as state_dir:
            call = _call(given, state_dir)
            try:
                reply = certification(call)
            except KeyboardInterrupt:
                reply = certification(replace(call, cancelling=True))
        (node,) = json.loads(Path(reply["report_path"]).read_text())["nodes"]
        summary = {"formatVersion": 1, "node": node["name"], "action": node.get("action")}
        summary |= {name: reply[name] for name in ("result", "reason", "simulated", "metrics")}
        (given.output_dir / _SUMMARY).write_text(json.dumps(summary, indent=1) + "\n")
    except (ReadinessError, OSError) as error:
        print(f"probe-machine: {error}", file=sys.stderr)
        return 1
    print(reply["_text"])
    return _EXIT_CODES[reply["result"]]
