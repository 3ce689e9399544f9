"""network/rdma. Its program runs on a made-up sysfs, against a stand-in for perftest."""

import json
import os
import socket
import subprocess
import sys

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.rdma.perftest import read_bandwidth, read_latency
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from support import ROOT
from support.builders import RDMA, category, document, nodes, plan
from support.own_entries import report_of, verdicts
from support.probes import named, parts
from support.results import judge

BANDWIDTH = " #bytes     #iterations    BW peak[{0}]    BW average[{0}]   MsgRate[Mpps]\n"
LATENCY = " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    99% percentile[usec] \n"
WARNING = "Conflicting CPU frequency values detected: 1500.000000 != 3300.000000. CPU Frequency is not max.\n"
TESTS = [("bandwidth", ""), ("bandwidth", "client"), ("bandwidth", "server"), ("latency", ""), ("latency", "client")]
START = (
    "import pathlib, sys, machine, rails, rdma; folder = pathlib.Path(sys.argv.pop(1)); "
    "machine.SYS, rails.VERBS = folder / 'sys', folder / 'dev'; rdma.main()"
)


def planned(count=2):
    return plan(document(category("rdma")), nodes(count, devices={RDMA: "63"}))


@pytest.mark.parametrize(
    ("text", "gbits"),
    [
        (BANDWIDTH.format("Gb/sec") + WARNING + " 65536   5000   0.00   97.50 \t\t 0.18\n-----", 97.5),
        (BANDWIDTH.format("MB/sec") + " 2 5000 9.1 9.0 4.7\n 65536 5000 11921.0 11920.93 0.19", 100),
        (BANDWIDTH.format("Gb/sec") + " 2 5000 0.1 0.1 4.7\n 65536 5000 391.0 39", None),
        (
            BANDWIDTH.format("Gb/sec") + " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81",
            None,
        ),
    ],
)
def test_a_table_is_read_only_if_its_last_row_is_whole(text, gbits):
    assert read_bandwidth(text) == (gbits and pytest.approx(gbits))
    assert read_latency(LATENCY + WARNING + " 2  1000  1.2  5.1  1.3 \t 1.4 \t\t1.9 ") == 1.3


@pytest.mark.parametrize(
    ("fault", "status", "blamed"),
    [("no-peermem", "passed", []), ("slow", "failed", ["n1"]), ("no-gpudirect", "failed", ["n1"])],
)
def test_the_program_tells_which_end_s_gpudirect_is_faulty(machine, tmp_path, fault, status, blamed):
    machine.answers(query="00000000:1A:00.0\n")
    machine.gpu("0000:1a:00.0", "left")
    machine.nic("mlx5_0", "left")
    for name in ("ib_write_bw", "ib_read_lat"):
        code = (ROOT / "tests/support/perftest_stand_in.py").read_text()
        machine.write(name, f"#!{sys.executable} -IS\n{code}")
        (tmp_path / name).chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        env = {"PET_NNODES": "2", "PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": str(free.getsockname()[1])}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-BSc", START, tmp_path, "--gpus=1", "--iterations=10"],
            env=os.environ | env | {"PET_NODE_RANK": str(rank), "READINESS_NODE": f"n{rank}", "FAULT": fault * rank},
            cwd=ROOT / "catalog/probes",
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    logs = [rank.communicate(timeout=100)[0] for rank in ranks]
    judgement = judge(planned(), Ending("exited", exit_code=0), *logs)
    assert judgement.status == status, judgement.message
    assert named(judgement.assessment.faults) == [(node, 0, "fix configuration") for node in blamed]


def log(names, slow=(), flapping=(), gpu_says=""):
    """Of two rails. The second is faulty on the nodes that are named."""
    records = [{"kind": "start", "format": 1, "node": names[0], "device": "cuda", "rails": 2}]
    for rail in range(2):
        gbits = 100 if rail and set(slow) & set(names) else 390
        texts = {"bandwidth": BANDWIDTH.format("Gb/sec") + f" 1 2 3 {gbits} 4", "latency": LATENCY + " 8 9 1 9 3.1 3 4"}
        for sender in range(len(names)):
            for test, gpu_at in TESTS:
                side = {"code": 1, "text": gpu_says} if gpu_at and gpu_says else {"code": 0, "text": texts[test]}
                ranks = {"sender": sender, "receiver": (sender + 1) % len(names), "client": side, "server": side}
                records.append({"kind": "perftest", "rail": rail, "test": test, "gpu_at": gpu_at} | ranks)
        end = {"nic": f"mlx5_{rail}", "gpu": rail, "gbps": 400, "state": "ACTIVE", "result": None}
        end["before"] = {"link_downed": 1}
        ends = [end | {"node": name, "after": {"link_downed": 1 + rail * (name in flapping)}} for name in names]
        records.append({"kind": "rail", "rail": rail, "ends": ends})
    return "\n".join(json.dumps({"probe": "rdma"} | each) for each in [*records, {"kind": "end"}])


@pytest.mark.parametrize("fault", ["slow", "flapping"])
def test_a_bad_cable_is_traced_to_its_nic(fault):
    report = report_of(planned(5), lambda names: log(names, **{fault: ["n2"]}))
    assert (parts(report), verdicts(report).count("passed")) == ({"n2": ("replace", "mlx5_1")}, 4)


def test_a_gpu_is_not_blamed_for_a_link_that_host_memory_only_just_passes():
    def marginal(record):
        return json.loads(json.dumps(record).replace(" 390 ", " 230 " if record.get("gpu_at") else " 245 "))

    text = "\n".join(json.dumps(marginal(json.loads(line))) for line in log(["n0", "n1"]).splitlines())
    judgement = judge(planned(), Ending("exited", exit_code=0), text)
    assert (judgement.status, judgement.culprits) == ("failed", set())


def test_a_perftest_without_cuda_proves_nothing():
    report = report_of(planned(4), lambda names: log(names, gpu_says=" Unsupported memory type"))
    assert (set(verdicts(report)), "built with CUDA" in report["failureReason"]) == ({"untested"}, True)


def test_no_line_may_be_missing():
    made, lines = planned(), log(["n0", "n1"]).splitlines()
    cut = ["\n".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines) + 1)]
    statuses = [judge(made, Ending("exited", exit_code=0), each).status for each in cut]
    assert statuses == ["unproven"] * len(lines) + ["passed"]
