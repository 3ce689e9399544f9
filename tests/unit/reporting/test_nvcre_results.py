"""report.json against NVCRE's results file, field for field. A ? marks what NVCRE leaves out when empty or zero."""

import re
from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.model.measurement import Measurement
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Degraded, Ending
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.outcome import Outcome
from support.builders import category, document, in_racks, node, plan, workload_run
from support.courses import carried_out
from support.results import result

TEXT, GBPS, SPAN = ".*", r"\d+\.\d\d GB/s", r"\d+s|\d+m \d+s|\d+h \d+m"
NAMES = [TEXT]
STAGES = "screening|screening-no-nvl|inter-screening|bisection|confirmation"
EXTREME = {"": GBPS, "Domain": TEXT, "Nodes": NAMES}
CATEGORY = {
    "domain": TEXT,
    "variant": TEXT,
    "status": "Pending|Running|Succeeded|Failed",
    "failureReason?": TEXT,
    "statusDetail?": TEXT,
    "runtime?": SPAN,
    "runtimeSeconds?": int,
    "testScale?": "full-scale|intra-node|intra-rack|diagnose",
    "nodesPerJob?": int,
    "jobs?": int,
    "placement?": "Unpinned",
    "targetNodes?": int,
    "exercisedNodes?": int,
    "mnnvl?": "Enabled|Disabled",
    "env?": NAMES,
    "transport?": NAMES,
    "degradedComponentCount?": int,
    "bandwidth?": [{"size": r"\d+ [KMG]?B", "algBW": GBPS, "busBW": GBPS, "samples": int}],
    "groupBandwidth?": [
        {
            "group?": TEXT,
            "groupName": r"\S+ \((\d+ nodes?|[\w, ]+)\)",
            "nodes": NAMES,
            "busBW": f"({GBPS})?",
            "transport?": NAMES,
            "belowMin": bool,
            "failed": bool,
        }
    ],
    "failedGroups?": [
        {
            "name": TEXT,
            "nodeCount": int,
            "nodes?": NAMES,
            "reason": TEXT,
            "failureLog?": {"podName": TEXT, "nodeName": TEXT, "exitCode?": int, "reason?": TEXT, "tail?": TEXT},
        }
    ],
    "cliques?": [{"name": TEXT, "total": int, "validated": int, "passed": bool}],
    "domains?": [
        {"name": TEXT, "nodeCount": int, "goodput": r"0\.90 \(90%\)", "tflops": r"539\.8", "stepTime": r"2\.85s"}
    ],
    "iterations?": [{"number": int, "status": "Succeeded|Failed", "duration": SPAN}],
    "diagnose?": {
        "stage": "complete",
        "rounds": int,
        "healthyCount": int,
        "suspectCount": int,
        "confirmedFaulty?": NAMES,
        "infrastructureFaults?": [{"domain": TEXT, "groupA": NAMES, "groupB": NAMES, "stage": STAGES}],
        **{f"{end}BW{part}?": shape for end in ("min", "max") for part, shape in EXTREME.items()},
        "tests?": [
            {"stage": STAGES, "name": TEXT, "nodes": NAMES, "domain?": TEXT, "busBW": f"({GBPS})?", "passed": bool}
        ],
    },
    "degradedComponents?": [
        {"node": TEXT, "componentID": TEXT, "index": int, "max?": TEXT, "min?": TEXT, "belowSamples?": int}
    ],
}
REPORT = {
    "title?": "WorkloadRun Report",
    "name": TEXT,
    "platform": TEXT,
    "gpu": TEXT,
    "totalNodes": int,
    "excludedNodes?": NAMES,
    "exclusionReason?": TEXT,
    "categories": [CATEGORY],
    "failedNodes": NAMES,
    "failedNodeDetails?": [
        {"name": TEXT, "reason": "HardwareFailureDetected|ThresholdViolation|WorkloadFailed", "message?": TEXT}
    ],
    "result": "PASSED|FAILED|RUNNING|INCOMPLETE",
    "failureReason?": TEXT,
    "nodeResults?": [{"name": TEXT, "group": TEXT, "rack?": TEXT, "status": "Passed|Failed"}],
}
ADDED = {
    "": "formatVersion simulated namespace runId startedAt endedAt scheduler launcher nodes fabricFaults fabric notes "
    "suite findings heldNodes history",
    ".categories": "measurements isolationRounds images sweep overrides testType goodput interruptions trials "
    "unrepeatedFailures fabric gpusPerNode settingsDigest",
    ".categories.failedGroups": "message evidence",
}
NODES = [node(f"n{index}", labels={"topology.kubernetes.io/rack": "ab"[index // 2]}) for index in range(4)]


def fields_of(shape, path=""):
    shape = shape[0] if isinstance(shape, list) else shape
    names = {key.rstrip("?"): inner for key, inner in shape.items()} if isinstance(shape, dict) else {}
    return {found for name, inner in names.items() for found in (f"{path}.{name}", *fields_of(inner, f"{path}.{name}"))}


def conforming(value, shape, path=""):
    """Returns the fields that it saw."""
    if isinstance(shape, list):
        assert isinstance(value, list), path
        return {found for item in value for found in conforming(item, shape[0], path)}
    if not isinstance(shape, dict):
        assert re.fullmatch(shape, value, re.DOTALL) if isinstance(shape, str) else type(value) is shape, (path, value)
        return set()
    assert value.keys() <= {key.rstrip("?") for key in shape} | set(ADDED.get(path, "").split()), path
    seen = set()
    for key, inner in shape.items():
        name = key.rstrip("?")
        assert value.get(name, "absent") if key.endswith("?") else name in value, f"{path}.{name}"
        if name in value:
            seen |= {f"{path}.{name}", *conforming(value[name], inner, f"{path}.{name}")}
    return seen


def judged(found, **changes):
    return replace(found, judgement=replace(found.judgement, **changes))


def reports():
    checks = [
        category(testScale="intra-rack", repeatCount=2, enableMNNVL=False, env=[{"name": "A", "value": "b"}]),
        category("nemotron5-8b"),
        category("cutlass-gemm"),
        category("dcgm-level4"),
    ]
    figures = {"goodputRatio": 0.9, "avgTFLOPsPerGPU": 539.81, "avgStepTimeSec": 2.851}
    crashed = replace(result(1, "failed", repeat=1, log="boom"), ending=Ending("exited", "", "pod", "n2", 3))
    results = [
        *(result(group, busbw=480.0, repeat=repeat) for group, repeat in ((0, 0), (1, 0), (0, 1))),
        crashed,
        judged(result(check=1), measurements=[Measurement(*each, "", None, None) for each in figures.items()]),
        judged(result(0, check=2), degraded=[Degraded("GPU-1", 1, 30, 20, 2)]),
        judged(result(1, "failed", check=2), reason="WorkloadStalled"),
    ]
    certification = plan(document(*checks), [*NODES, node("off", unschedulable=True)])
    unpinned = plan(workload_run(orchestration={"placement": "Unpinned"}), NODES)
    yield build_report(Outcome(certification, results, "id", 0, 500, "The run was cancelled."))
    yield build_report(Outcome(certification, results[:1], "id", 0, None, None))
    racked = plan(document(testScale="diagnose"), in_racks(12, 4))
    yield build_report(carried_out(racked, {"n1": 0.3, "rack-2": 0.5}))
    yield build_report(Outcome(unpinned, [replace(result(), placed=["n0", "n3"])], "id", 0, 500, None))


def test_every_field_is_written_in_nvcre_s_form_and_only_the_documented_ones_are_added():
    assert {field for report in reports() for field in conforming(report, REPORT)} == fields_of(REPORT)


def test_a_workload_run_is_one_category_named_after_it():
    (check,) = list(reports())[-1]["categories"]
    assert (check["domain"], check["variant"]) == ("workloadrun", "own")
