"""bin/probe-machine, with an interpreter that prints what the probes printed on a real H200."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.readiness.gpu.plugins.filter.parse_nvidia_smi import parse_nvidia_smi
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.symptoms import Probed
from ansible_collections.readiness.gpu.plugins.module_utils.logs.probes import ProbeScan
from ansible_collections.readiness.gpu.plugins.plugin_utils import probe_machine
from support import DATA, ROOT
from support.probes import STANDARDS, Logged, assess

LOGS = DATA / "probes"


def scan_of(log):
    scan = ProbeScan()
    for line in log.read_text().splitlines():
        scan.feed(line)
    return scan


@pytest.fixture
def probe(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(probe_machine.socket, "gethostname", lambda: "vm")
    (tmp_path / "nvidia-smi").write_text(
        '#!/bin/sh\ncase $1 in --query-gpu=name*) echo "NVIDIA H200, 580.178.04, Disabled";; esac'
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def run(*arguments, **scripts):
        """A probe's script may be given, in which $LOG is its recording."""
        cases = "".join(f"*/{name}.py) {script};;\n" for name, script in scripts.items())
        python = tmp_path / "python"
        python.write_text(
            f'#!/bin/sh\nLOG="{LOGS}/h200-$(basename "$1" .py).log"\ncase $1 in {cases}*) cat "$LOG";; esac'
        )
        python.chmod(0o755)
        code = probe_machine.main(["--python", str(python), "--output-dir", str(tmp_path / "out"), *arguments])
        printed, file = capsys.readouterr(), tmp_path / "out/machine.json"
        return (
            code,
            " ".join(re.sub("[^ -~]", " ", printed.out + printed.err).split()),
            json.loads(file.read_text()) if file.exists() else None,
        )

    return run


def test_a_real_h200_passes_and_every_figure_has_its_limit(probe, tmp_path):
    code, _, summary = probe()
    assert (code, summary["result"], summary["simulated"], summary["action"]) == (0, "PASSED", False, None)
    report = json.loads((tmp_path / "out/report.json").read_text())
    figures = {m["metric"]: (m["value"], m["limit"]) for each in report["categories"] for m in each["measurements"]}
    assert figures["matmulTFLOPS"] == (702.3, "value >= 534.1")
    assert figures["deviceMemoryGBps"] == (4162.926, "value >= 2880")
    assert not list(Path("/tmp").glob(f"readiness.{report['runId']}"))


@pytest.mark.parametrize(
    ("scripts", "code", "action", "said"),
    [
        ({"matmul": f'cat "{LOGS}/h200-matmul-no-cuda.log"; exit 1'}, 2, "fix configuration", "No CUDA GPUs"),
        ({"bandwidth": 'sed s/41.904/3.1/ "$LOG"'}, 2, "reboot", "takes data from the host at 3.1 GB/s"),
        ({"matmul": 'head -n 9 "$LOG"'}, 3, None, "cut off"),
        ({"inventory": 'sed s/row_pending.No/row_pending\\>Yes/ "$LOG"'}, 2, "reset", "row remap"),
    ],
)
def test_a_machine_that_falls_short_does_not_pass(probe, scripts, code, action, said):
    found, printed, report = probe(**scripts)
    assert (found, report["action"], said in printed) == (code, action, True)
    assert ("matmulTFLOPS" in report["metrics"]) == ("bandwidth" in scripts)


def test_counters_that_rise_under_the_load_fail_it(probe, tmp_path):
    later = (
        f'[ -e "{tmp_path}/seen" ] && n=9 || n=0; touch "{tmp_path}/seen"; sed "s/power_brake>0/power_brake>$n/" "$LOG"'
    )
    code, printed, _ = probe(inventory=later)
    assert (code, "hardware slowdown rose from 0 to 9" in printed) == (2, True)


def test_fewer_gpus_than_it_should_have_fail_it(probe):
    code, printed, _ = probe("--gpus", "8")
    assert (code, "has 1 GPU, and 8 were expected" in printed) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "scripts", "said"),
    [
        (["--duration", "60"], {}, "write it like 90s"),
        (["--gpus", "0"], {}, "1 or more"),
        (["--gpus", "x"], {}, "invalid int"),
        (["--fast"], {}, "not an option"),
    ],
)
def test_what_keeps_it_from_running_is_no_verdict(probe, arguments, scripts, said):
    code, printed, report = probe(*arguments, **scripts)
    assert (code, said in printed, report) == (1, True, None)


def test_an_interpreter_without_torch_blames_no_gpu(probe):
    code, printed, _ = probe(matmul="echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1")
    assert (code, "PyTorch" in printed) == (3, True)


def test_it_needs_neither_ansible_nor_kubernetes():
    script = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['ansible', 'kubernetes']));"
        f"sys.argv[1:] = ['--help']; runpy.run_path({str(ROOT / 'bin/probe-machine')!r})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--duration" in done.stdout


@pytest.mark.parametrize("name", ["collectives", "per_rail", "tiny_gpt"])
def test_the_other_probes_passed_on_the_h200_too(name):
    found = assess(name, Probed(scan_of(LOGS / f"h200-{name}.log"), ["vm"], 1, STANDARDS), None)
    assert (found.symptoms, found.failure, found.gap) == ([], None, None)


def test_the_h200_s_whole_xml_reads_like_the_part_that_the_inventory_keeps():
    found = parse_nvidia_smi((DATA / "nvidia-smi/h200.xml").read_text())
    (gpu,) = found["gpus"]
    assert (found["findings"], gpu["unread"], gpu["slowed_microseconds"], gpu["memory_mib"]) == ([], [], 0, 143771)
    assert gpu["uuid"] in (LOGS / "h200-inventory.log").read_text()


@pytest.mark.parametrize("name", ["inventory", "matmul", "bandwidth", "collectives", "per_rail", "tiny_gpt"])
def test_the_lab_imitates_the_records_of_the_real_probe(name):
    real = scan_of(LOGS / f"h200-{name}.log").records
    imitated = {each["kind"]: each.keys() - {"kind"} for each in Logged(name, nodes=(0, 1)).records}
    assert all(own[0].keys() <= imitated[kind] for kind, own in real.items() if kind != "unread")
