"""The probes under load: what they ask of ROCm's PyTorch, which is a stand-in here, and their limits."""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from lab.simulated import amd_smi
from support.amd import amd_node
from support.probes import STANDARDS, Logged, named, parts, reported

HIP_ORDER = (3, 0, 2, 1, 7, 4, 6, 5)  # as in the corpus's run of rccl-tests


@pytest.fixture
def torch(monkeypatch):
    stand_in = MagicMock(target="gfx942")
    stand_in.device = lambda _, ordinal: ordinal
    stand_in.cuda.device_count.return_value = 8
    stand_in.cuda.get_device_properties = lambda ordinal: SimpleNamespace(
        name="",
        total_memory=1,
        gcnArchName=f"{stand_in.target}:sramecc+:xnack-",
        pci_domain_id=0,
        pci_bus_id=amd_smi.BUSES[HIP_ORDER[ordinal]],
        pci_device_id=0,
    )
    monkeypatch.setitem(sys.modules, "torch", stand_in)
    return stand_in


def test_a_gpu_has_the_inventory_s_number_and_identity(machine, probes, torch):
    for gpu in machine.assessed().inventory.gpus:
        device = probes("devices").Device.open(gpu.index)
        assert (device.uuid, HIP_ORDER[device.place]) == (gpu.uuid, gpu.index)
        torch.cuda.set_device.assert_called_with(device.place)
        assert STANDARDS.cards.of(device.name) == STANDARDS.cards.cards["MI300X"]


@pytest.mark.parametrize(
    ("target", "fp8", "tf32"),
    [("gfx90a", None, False), ("gfx942", "float8_e4m3fnuz", True), ("gfx950", "float8_e4m3fn", False)],
)
def test_each_generation_has_its_own_datatypes(machine, probes, torch, target, fp8, tf32):
    torch.target = target
    own = {each.name: each.operand for each in probes("datatypes").datatypes_of(probes("devices").Device.open(0))}
    assert (own.pop("FP8", None), bool(own.pop("TF32", None))) == (fp8, tf32)
    assert list(own) == ["FP64", "FP32", "FP16", "BF16", "INT8"]


def test_sysfs_answers_for_the_gpus_that_the_job_was_given(machine, probes):
    files = {"max_link_speed": "32.0 GT/s PCIe", "current_link_width": "16", "hwmon/hwmon4/power1_input": "712000000"}
    for name, text in files.items():
        machine.write(f"sys/bus/pci/devices/0000:49:00.0/{name}", f"{text}\n")
    machine.write("dri/renderD130", "")
    rows = probes("vendors").query("pci.bus_id", "pcie.link.gen.max", "pcie.link.width.current", "power.draw")
    assert rows == [["0000:49:00.0", "5", "16", "712 W"]]


@pytest.mark.parametrize(
    ("probe", "kind", "field"),
    [("matmul", "sample", "tflops"), ("bandwidth", "memory", "within"), ("copies", "copy", "speed")],
)
def test_a_board_at_half_its_speed_fails(probe, kind, field):
    logged = Logged(probe, gpu="mi300x")
    found = logged.assessed(bandwidth=0)
    assert (found.faults, found.gap, all(each.passed for each in found.measurements)) == ([], None, True)
    assert logged.changing(kind, None, **{field: lambda speed: speed / 2}).assessed(bandwidth=0).faults


def test_one_slow_xgmi_link_is_named_by_its_peers():
    found = Logged("copies", gpu="mi300x").changing("copy", 2, speed=38).assessed(bandwidth=0)
    assert named(found.faults) == [("gpu-0000", None, "reboot")]
    assert ("GPU 0 to GPU 3" in found.faults[0].message, "amd-smi xgmi" in found.faults[0].message) == (True, True)


def test_each_planted_fault_ends_with_its_node_and_its_gpu_s_serial_number():
    entries, names = ["preflight/inventory", "compute/matmul"], [f"gpu-{index:04}" for index in range(5)]
    planted = ("gpu-0000:ras", "gpu-0001:xgmi", "gpu-0002:slow-gpu=0.8")
    report = reported(entries, *planted, count=5, gpu="mi300x", objects=[amd_node(name) for name in names])
    assert parts(report) == {names[0]: ("reboot", 7), names[1]: ("reboot", 0, 7), names[2]: ("replace", 7)}
    assert all(f"serial {node['gpus'][7]['serial']}" in node["message"] for node in report["nodes"][:3])
