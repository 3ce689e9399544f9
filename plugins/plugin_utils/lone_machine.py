"""Runs the single-node probes on this machine, without Kubernetes or Ansible, and judges them as a run would."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import signal
import socket
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from ..module_utils.checks.inventory import counters
from ..module_utils.checks.inventory import versions as fleet
from ..module_utils.checks.shared import probe_assessment as job
from ..module_utils.documents.standards import Standards, Stated
from ..module_utils.errors import ReadinessError
from ..module_utils.logs.probes import ProbeScan
from ..module_utils.model.assessment import Assessment, Probed, gravest
from ..module_utils.text import decode, printable
from ..module_utils.units import parse_duration
from .catalog import CATALOG, load, read_standards

# The name of each step's log, and its probe.
STEPS = {"inventory": "inventory", "matmul": "matmul", "bandwidth": "bandwidth", "inventory-after": "inventory"}
_PATIENCE = 600  # seconds, besides the soak
_SPEED_OPTIONS = {"matmul": "--tflops", "bandwidth": "--host-bandwidth"}
_EXIT_CODES = {"PASSED": 0, "FAILED": 2, "INCOMPLETE": 3}


def _arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="probe-machine",
        description="Checks this machine's GPUs: inventory, matmul, memory bandwidth, and the inventory again.",
        epilog="Exits with 0 for PASSED, 2 for FAILED, 3 for INCOMPLETE and 1 if it cannot run.",
        exit_on_error=False,
    )
    parser.add_argument("--output-dir", type=Path, default=Path("readiness-report"), help="for logs and machine.json")
    parser.add_argument("--duration", default="1m", help="of the matmul soak (default: 1m)")
    parser.add_argument("--gpus", type=int, help="how many it should have (default: as many as nvidia-smi lists)")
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


def _run(given: argparse.Namespace, probe: str, gpus: int, log: Path, node: str) -> str | None:
    """What the way it ended says against it."""
    options = {"matmul": [f"--gpus={gpus}", f"--seconds={given.seconds}"], "bandwidth": [f"--gpus={gpus}"]}
    command = [given.python, "-B", str(CATALOG / "probes" / f"{probe}.py"), *options.get(probe, [])]
    env = os.environ | {"READINESS_NODE": node, "PROBE_DEVICE": "cpu" if given.cpu else "cuda"}
    env.pop("CUDA_VISIBLE_DEVICES", None)  # nvidia-smi ignores it, and both must mean the same GPUs
    with log.open("wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.STDOUT, env=env, start_new_session=True)
    try:
        code = process.wait(given.seconds + _PATIENCE)
    except subprocess.TimeoutExpired:
        return "It did not finish."
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its workers too
    return f"It exited with code {code}." if code else None


def scan_of(log: Path) -> ProbeScan:
    scan = ProbeScan()
    for line in decode(log.read_bytes()).split("\n"):
        scan.feed(line)
    return scan


def assessed(probe: str, probed: Probed, failure: str | None) -> Assessment:
    """A machine's GPUs are each other's peers, and whatever fails there is the machine's."""
    found = job.assess(probe, probed, failure)
    limited = any(each.limit for each in found.measurements if each.unit)
    if probe in _SPEED_OPTIONS and not (limited or found.gap or found.on_cpu):
        found = replace(found, gap=f"Its speed had no limit. Give that of a healthy GPU with {_SPEED_OPTIONS[probe]}.")
    return fleet.compared([(probed.nodes[0], found.showing(found.leads))], probed.limits)[0]


def _standards(given: argparse.Namespace) -> Standards:
    share = load(CATALOG / "figures.yml")["passShare"]
    stated = Stated.model_validate({"tflops": given.tflops, "hostBandwidth": given.host_bandwidth, "share": share})
    return read_standards().model_copy(update={"stated": stated})


def _probe_all(given: argparse.Namespace, node: str, standards: Standards) -> dict[str, Assessment]:
    found: dict[str, Assessment] = {}
    gpus = given.gpus or 1
    for step, probe in STEPS.items():
        print(f"Running {step}", file=sys.stderr, flush=True)
        log = given.output_dir / f"{step}.log"
        failure = _run(given, probe, gpus, log, node)
        found[step] = latest = assessed(probe, Probed(scan_of(log), [node], gpus, standards), failure)
        if failure and "No module named 'torch'" in log.read_text(errors="replace"):
            raise ReadinessError(f"{given.python} has no PyTorch. Install it, or name another with --python.")
        if step == "inventory":
            if latest.faults or latest.failure or not latest.inventory:
                break  # as in a cluster, such a machine gets no load
            gpus = max(gpus, len(latest.inventory.gpus))
    return found


def compared(node: str, found: dict[str, Assessment]) -> dict[str, Assessment]:
    before, after = found["inventory"], found.get("inventory-after")
    if not (after and after.inventory and before.inventory):
        return found
    symptoms = [
        *(each for each in after.symptoms if each.action),
        *counters.changes(node, before.inventory, after.inventory),
    ]
    gap = after.gap or counters.unseen(before.inventory, after.inventory)
    return found | {"inventory-after": replace(after, symptoms=symptoms, unread=[], gap=gap)}


def result_of(found: dict[str, Assessment]) -> str:
    if any(each.faults or each.failure for each in found.values()):
        return "FAILED"
    return "INCOMPLETE" if any(each.gap for each in found.values()) or len(found) < len(STEPS) else "PASSED"


def _lines(step: str, found: Assessment) -> list[str]:
    failed = found.faults or found.failure
    lines = [f"{step}: {'failed' if failed else 'proved nothing' if found.gap else 'passed'}"]
    if step == "inventory" and found.inventory:
        driver = found.inventory.driver
        lines += [f"GPU {gpu.index}: {gpu.name}, {gpu.uuid}, driver {driver}" for gpu in found.inventory.gpus]
    for each in found.measurements:
        limit = f"{each.limit}: {each.basis or each.origin}" if each.limit else "no limit is known"
        lines.append(f"GPU {each.gpu}: {each.metric} {f'{each.value:g} {each.unit}'.strip()} ({limit})")
    lines += [f"{'Fault' if each.action else 'Warning'}: {each.message}" for each in found.symptoms]
    lines += filter(None, [found.failure if failed else found.gap])
    return [lines[0], *(f"  {line}" for line in lines[1:] + [f"Unread: {each}" for each in found.unread])]


def main(argv: list[str]) -> int:
    node = socket.gethostname()
    try:
        given = _arguments(argv)
        given.output_dir.mkdir(parents=True, exist_ok=True)
        for stale in ("machine.json", *(f"{step}.log" for step in STEPS)):
            (given.output_dir / stale).unlink(missing_ok=True)
        found = compared(node, _probe_all(given, node, _standards(given)))
        result, action = result_of(found), gravest(each for step in found.values() for each in step.symptoms)
        report = {"formatVersion": 1, "node": node, "result": result, "simulated": given.cpu, "action": action}
        report["probes"] = {step: asdict(each) for step, each in found.items()}
        (given.output_dir / "machine.json").write_text(json.dumps(report, indent=1) + "\n")
    except (ReadinessError, OSError) as error:
        print(f"probe-machine: {error}", file=sys.stderr)
        return 1
    for step, each in found.items():
        print(*map(printable, _lines(step, each)), sep="\n")
    stamp = " (SIMULATED: CPUs stood in for GPUs)" * given.cpu
    print(f"{node}: {result}{stamp}." + f" Suggested action: {action}." * bool(action), f"Logs: {given.output_dir}")
    return _EXIT_CODES[result]
