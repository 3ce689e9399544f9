"""Hosts with AMD's GPUs: the programs that run there, and what is made of their answers."""

import json
import os
from pathlib import Path

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.hosts.machines import read_machines
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.slurm.launching import apptainer_command
from ansible_collections.readiness.gpu.plugins.plugin_utils import probe_machine
from support.builders import CATALOG
from support.probes import Logged


def host_program(name, machine):
    """Return its globals, with /sys in the machine's folder."""
    names = {"__name__": name}
    exec(CATALOG.host_scripts[name], names)
    names["Path"] = lambda path: Path(f"{machine.folder}{path}" if str(path).startswith("/sys") else path)
    return names


def discovered(machine):
    machine.save()
    host_program("facts.py", machine)["main"]("readiness-facts", "true", "/none")
    return read_machines(machine.capsys.readouterr().out)["-"]


def test_a_host_is_discovered_by_amd_smi(machine):
    node = discovered(machine).as_node("a", CATALOG)
    assert (node.vendor, node.product, node.architecture) == ("amd", "AMD-Instinct-MI300X", "mi300x")
    assert (node.gpus, node.gpus_installed, node.partitioning, node.ready_detail) == (8, 8, None, "")
    assert (node.identity["driverLabel"], node.identity["gpuCount"]) == ("6.14.14", "8")


def test_a_gpu_that_the_driver_lacks_still_counts_as_installed(machine):
    machine.entries("static").pop()
    node = discovered(machine).as_node("a", CATALOG)
    assert (node.gpus, node.gpus_installed) == (7, 8)
    machine.link("sys/bus/pci/devices/0000:e5:00.0/driver", "sys/drivers/vfio-pci")
    assert discovered(machine).as_node("a", CATALOG).gpus_installed == 7


def test_partitions_are_seen(machine):
    machine.entry("partition", 0)["partition"]["accelerator_partition"] = "CPX"
    assert discovered(machine).as_node("a", CATALOG).partitioning == "CPX partitioning"


@pytest.mark.parametrize(("damage", "words"), [("cut", "cut off"), ("fails", "not loaded"), ("absent", "No such file")])
def test_a_host_whose_amd_smi_fails_shows_no_gpu(machine, damage, words):
    machine.said["static"] = '{"gpu_data": [{"gpu": 0}, ' if damage == "cut" else "ERROR: amdgpu is not loaded"
    if damage == "fails":
        machine.write("static.fails", "")
    if damage == "absent":
        (machine.folder / "amd-smi").unlink()
    node = discovered(machine).as_node("a", CATALOG)
    assert (node.smi, node.gpus, node.gpus_installed, words in node.ready_detail) == ("amd-smi", 0, 8, True)


@pytest.mark.parametrize(("held", "busy"), [("0", False), ("1073741824", True)])
def test_only_a_process_that_holds_memory_is_a_tenant(machine, held, busy):
    machine.write(f"sys/class/kfd/kfd/proc/{os.getpid()}/vram_28851", f"{held}\n")
    runner = host_program("runner.py", machine)
    runner["KFD_PROCESSES"] = machine.folder / "sys/class/kfd/kfd/proc"
    for found in (" ".join(discovered(machine).gpu_users), runner["find_tenant"]()):
        assert (f"(process {os.getpid()})" in found) == busy


def test_a_host_is_certified_from_its_discovery_to_its_report(machine, monkeypatch):
    """Its Python prints the lab's logs, but only in a job that was told whose GPUs it has."""
    monkeypatch.setattr(probe_machine.socket, "gethostname", lambda: "gpu-0000")
    machine.save()
    for probe in ("inventory", "matmul", "bandwidth"):
        lines = [json.dumps(record, separators=(",", ":")) for record in Logged(probe, gpu="mi300x").records]
        machine.write(f"{probe}.py.log", "\n".join([*lines, ""]))
    machine.write("python", f'#!/bin/sh\n[ "$PROBE_VENDOR" = amd ] && cat "{machine.folder}/${{1##*/}}.log"\n')
    (machine.folder / "python").chmod(0o755)
    code = probe_machine.main([f"--python={machine.folder}/python", f"--output-dir={machine.folder}/out"])
    assert code == 0, machine.capsys.readouterr()
    (node,) = json.loads((machine.folder / "out/report.json").read_text())["nodes"]
    assert (node["verdict"], node["driver"], len(node["gpus"])) == ("passed", "6.14.14", 8)


def test_apptainer_passes_on_the_right_gpus():
    assert [apptainer_command("a.sif", ["/run"], vendor)[2] for vendor in ("amd", "nvidia")] == ["--rocm", "--nv"]
