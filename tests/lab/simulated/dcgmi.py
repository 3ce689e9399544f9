"""`dcgmi diag`, as DCGM 4 prints it with --json, against the host engine of the pod's own node or one of its own."""

import argparse
import json
import zlib
from pathlib import PurePosixPath
from typing import NoReturn

from lab.api import Json
from lab.simulated.faults import DCGM_TESTS, Planted
from lab.simulated.nccl_tests import replay
from lab.simulated.program import Exit, Host, Run, not_simulated

# The GPU Operator's Service leads to the caller's own node. Nothing else listens in the lab.
ENGINES = ("nvidia-dcgm.gpu-operator.svc", "nvidia-dcgm.gpu-operator.svc.cluster.local", "nvidia-dcgm.gpu-operator")
CATEGORIES = {"software": "Deployment", "pcie": "Integration"}
CATEGORIES |= dict.fromkeys(("memory_bandwidth", "targeted_stress", "targeted_power"), "Stress")
BAD_ARGUMENT, TEST_FAILED, ISOLATE = 255, 226, 205


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Exit(BAD_ARGUMENT, f"PARSE ERROR: {message}")


def find(argv: list[str]) -> list[str]:
    """The dcgmi command in `argv`, if any. Whatever wraps it is taken on trust."""
    return next((argv[index:] for index, word in enumerate(argv) if PurePosixPath(word).name == "dcgmi"), [])


def run(planted: Planted, argv: list[str], host: Host) -> Run:
    try:
        if recordings := planted.on(host.node, "replay"):
            return replay(recordings[0], planted.cluster.job_seconds)
        return _diagnose(planted, _options(argv), host)
    except Exit as stop:
        return stop.run


def _options(argv: list[str]) -> argparse.Namespace:
    if argv[1:2] != ["diag"]:
        raise not_simulated("dcgmi other than `diag`")
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--host", default="localhost")
    parser.add_argument("-r", "--run", type=int, choices=(1, 2, 3, 4), required=True)
    parser.add_argument("-p", "--parameters", action="append", default=[])
    parser.add_argument("-j", "--json", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true")
    options = parser.parse_args(argv[2:])
    if not options.json:
        raise not_simulated("dcgmi's table")
    return options


def _diagnose(planted: Planted, options: argparse.Namespace, host: Host) -> Run:
    name, _, port = options.host.partition(":")
    embedded = name not in ENGINES or port not in ("", "5555")
    said = f"Error: unable to establish a connection to the specified host: {options.host}\n" if embedded else ""
    if planted.on(host.node, "hang"):
        return Run(code=None)
    # An engine inside the pod sees only the pod's GPUs.
    gpus = range(host.gpus if embedded else planted.cluster.gpus_per_node - bool(planted.on(host.node, "missing-gpu")))
    broken = {fault.value for fault in planted.on(host.node, "dcgm")}
    categories: dict[str, list[Json]] = {}
    failed: list[str] = []
    for test in (test for test, level in DCGM_TESTS.items() if level <= options.run):
        skip = test == "nvbandwidth" and "nvbandwidth.is_allowed=true" not in options.parameters
        results = [_result(test, gpu, skip, test in broken and (test == "software" or gpu == gpus[-1])) for gpu in gpus]
        status = "Skip" if skip else "Fail" if test in broken else "Pass"
        failed += [test] * (status == "Fail")
        entry = {"name": test, "results": results, "test_summary": {"status": status}}
        categories.setdefault(CATEGORIES.get(test, "Hardware"), []).append(entry)
    entities = [{"device_id": "2330", "entity_id": gpu, "serial_num": serial(host.node, gpu)} for gpu in gpus]
    document = {
        "DCGM Diagnostic": {"test_categories": [{"category": c, "tests": tests} for c, tests in categories.items()]},
        "entity_groups": [{"entities": entities, "entity_group": "GPU", "entity_group_id": 1}],
        "metadata": {"Driver Version Detected": "580.82.09", "version": "4.5.2"},
    }
    code = ISOLATE if "memory" in failed else TEST_FAILED if failed else 0
    lines = f"{said}{json.dumps(document, indent=chr(9))}\n".splitlines(keepends=True)
    return Run(rows=[""], tail=lines, seconds=planted.cluster.job_seconds, code=code)


def serial(node: str, gpu: int) -> str:
    return f"16{zlib.crc32(node.encode()):010}{gpu}"


def _result(test: str, gpu: int, skip: bool, fail: bool) -> Json:
    result: Json = {"entity_group": "GPU", "entity_group_id": 1, "entity_id": gpu, "status": "Skip" if skip else "Pass"}
    if fail and not skip:
        if test == "software":
            codes, text = (8, 29, 5), f"Persistence Mode: Persistence mode for GPU {gpu} is disabled."
        else:
            codes, text = (10, 52, 2), f"Found 17 faulty memory elements on GPU {gpu}"
        warning = dict(zip(("error_category", "error_id", "error_severity"), codes, strict=True))
        result |= {"status": "Fail", "warnings": [warning | {"warning": text}]}
    return result
