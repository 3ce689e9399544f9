"""Outputs that are shaped after public bug reports, and others of their kinds."""

import json
from dataclasses import replace

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.readiness.gpu.plugins.filter.parse_dcgm import parse_dcgm
from ansible_collections.readiness.gpu.plugins.filter.parse_nccl import parse_nccl
from ansible_collections.readiness.gpu.plugins.filter.parse_nvidia_smi import parse_nvidia_smi
from ansible_collections.readiness.gpu.plugins.filter.parse_training import parse_training
from ansible_collections.readiness.gpu.plugins.filter.parse_xid import parse_xid
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import judge_job
from ansible_collections.readiness.gpu.plugins.module_utils.checks.restarts import remedy
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending, Interruption
from support import corpus
from support.builders import category, document, nodes, plan
from support.machine import listing
from support.nccl_logs import log
from support.results import ended, judge

FAILED = Ending("exited", exit_code=1)
TABLE = "index, name, pci.bus_id\n0, NVIDIA L4, 00000000:1A:00.0\n"
UNREADABLE = "<dram_uncorrectable>Unknown Error</dram_uncorrectable>"
LOST = "Unable to determine the device handle for GPU"


def reported(name):
    return corpus(f"reported/{name}.txt").read_text()


def failures(text):
    return [(each["gpu"], each["topic"]) for each in parse_nvidia_smi(text)["findings"] if each["action"]]


def diagnostic(status, error_id, severity, words):
    said = [{"error_id": error_id, "error_severity": severity, "warning": words}]
    result = {"entity_group": "GPU", "entity_id": 0, "status": status, "warnings": said}
    tests = [{"name": "software", "results": [result]}]
    tests += [{"name": name, "results": [result | {"status": "Pass", "warnings": []}]} for name in ("memory", "pcie")]
    return json.dumps({"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": tests}]}}, indent=1)


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("smi-fabric-error-absent", "fabric"),
        ("smi-fabric-health-unread", "fabric"),
        ("smi-lost-gpu-line-skipped", "recovery"),
    ],
)
def test_nvidia_smi_s_reported_outputs_fail_gpu_1(name, topic):
    assert failures(reported(name)) == [(1, topic)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("name, ecc.errors.uncorrected.volatile.total\nL4, [Unknown Error]", [(0, "ecc")]),
        ("name, remapped_rows.failure\nL4, ERR!", [(0, "memory")]),
        (listing("1A", more="<fabric><state>Unknown Error</state></fabric>"), [(0, "fabric")]),
        (
            listing("1A", more=f"<ecc_errors><volatile>{UNREADABLE}</volatile></ecc_errors>"),
            [(0, "ecc")],
        ),
        (
            listing("1A", more="<fabric><health><route_unhealthy>True</route_unhealthy></health></fabric>"),
            [(0, "fabric")],
        ),
        (f"{TABLE}{LOST}0000:2A:00.0: GPU is lost. Reboot the system to recover this GPU\n", [(1, "recovery")]),
        (f"{LOST} 0000:2A:00.0: Unknown Error\n", [(0, "recovery")]),
        (f"{listing('1A')}\n{LOST}3: 0000:2A:00.0: Unknown Error", [(3, "recovery")]),
    ],
)
def test_an_error_in_place_of_a_reading_is_a_failure(text, found):
    assert failures(text) == found


def test_an_error_of_a_sensor_is_listed_and_one_beside_the_report_is_refused():
    (finding,) = parse_nvidia_smi("name, fan.speed\nL4, [Unknown Error]")["findings"]
    assert (finding["severity"], "fan.speed" in finding["message"]) == ("warning", True)
    for report in (TABLE, listing("1A")):
        with pytest.raises(AnsibleFilterError, match="also says"):
            parse_nvidia_smi(f"WARNING: infoROM is corrupted at gpu 0000:1A:00.0\n{report}")


@pytest.mark.parametrize(
    "stamp", ["kern  :err   : 2026-03-02T10:34:54,859532+00:00", "[  +0.000021]", "[<    0.000021>]", "[ 1.5 <  0.1>]"]
)
def test_dmesg_is_read_in_each_of_its_formats(stamp):
    assert parse_xid(f"{stamp} nvme nvme1: I/O 12 QID 3 timeout") == []


def test_the_reported_logs_of_dmesg_nccl_and_training():
    assert parse_xid(reported("dmesg-decoded-iso-refused")) == []
    tagged = parse_nccl(reported("nccl-rank-tag-in-row"))
    assert (len(tagged["rows"]), tagged["bus_bandwidth"]) == (2, 46.0)
    assert parse_nccl(reported("nccl-peer-missed"))["peers"] == ["192.0.2.8"]
    assert [nan["rank"] for nan in parse_training(reported("training-nan-rank-missed"))["nans"]] == [5]


def test_a_fall_off_the_bus_is_one_event_with_or_without_its_code():
    fallen = "[ 2.1] NVRM: GPU 0000:9b:00.0: GPU has fallen off the bus."
    for text in (fallen, f"[ 2.0] NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n{fallen}"):
        assert [(xid["code"], xid["pci"]) for xid in parse_xid(text)] == [(79, "0000:9b:00")]


@pytest.mark.parametrize("tag", ["[0] ", "[1,0] ", "[12]: "])
def test_a_tag_between_the_pieces_of_a_row_costs_no_row(tag):
    clean = log(["a", "b"], 46)
    assert parse_nccl(clean.replace(" -1 ", f" -1{tag}"))["rows"] == parse_nccl(clean)["rows"] != []


def test_a_lost_peer_and_the_nic_are_named():
    warning = "a:1:2 [0] net.c:9 NCCL WARN NET/IBext: Got completion from peer 10.1.0.8<402> with status=12 hca mlx5_3"
    job = ended(plan(document(), nodes(2)), FAILED, f"{log(['a', 'b'], None)}\n{warning}")
    assert "connection to 10.1.0.8. It names NIC mlx5_3." in judge_job(job).message
    assert "connection to n1 (10.1.0.8)" in judge_job(replace(job, addresses={"10.1.0.8": "n1"})).message


@pytest.mark.parametrize("own", [True, False])
def test_a_gpu_that_was_not_idle_is_tested_once_more_and_not_blamed(own):
    words = "The SM utilization for the GPU: 0 is greater than 10%."
    text = diagnostic("Fail", 38, 2, words) if own else reported("dcgm-busy-memory-blamed")
    job = ended(plan(document(category("dcgm-level2")), nodes(1, 1)), FAILED, text)
    judgement = judge_job(job)
    assert (judgement.status, parse_dcgm(text)["findings"][0]["cause"]) == ("unproven", "unknown")
    assert [remedy(job, judgement, tries) for tries in ([], [Interruption("retry", "", "", [])])] == ["retry", None]


@pytest.mark.parametrize("own", [True, False])
def test_a_warning_of_dcgm_is_named_and_not_called_a_skip(own):
    text = diagnostic("Warn", 29, 5, "Persistence mode is disabled.") if own else reported("dcgm-warn-called-skip")
    judgement = judge(plan(document(category("dcgm-level2")), nodes(1, 1)), Ending("exited", exit_code=0), text)
    assert "Persistence mode" in " ".join([judgement.message, *judgement.notes])
    assert "skipped" not in judgement.message


@pytest.mark.parametrize(
    "line", ["Unexpected result inf on rank 5 at iteration #3", "rank 5: found NaN in local grad norm"]
)
def test_the_rank_that_met_a_nan_is_named(line):
    step = " iteration 1/ 9 | elapsed time per iteration (ms): 1210.4 | lm loss: 1.1E+01 |\n"
    assert [nan["rank"] for nan in parse_training(step + line)["nans"]] == [5]
