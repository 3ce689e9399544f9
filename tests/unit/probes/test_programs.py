"""The parts of catalog/probes/ that need no PyTorch, on a sysfs and an nvidia-smi made for the test."""

import re

import pytest
from support import corpus, corpus_names
from support.machine import listing
from support.probes import named


@pytest.mark.parametrize("name", corpus_names("nvidia-smi/*.xml"))
def test_the_corpus_s_cards_pass_the_inventory(machine, name):
    text = corpus(name).read_text()
    links = "".join(f"\t Link {n}: 26.562 GB/s\n" for n in range(18 * ("H100" in text)))
    uuids = re.findall("<uuid>(.*)</uuid>", text)
    machine.answers(q=text, nvlink="".join(f"GPU {n}: Card (UUID: {uuid})\n{links}" for n, uuid in enumerate(uuids)))
    found = machine.assessed()
    assert (found.faults, found.gap, len(found.inventory.gpus)) == ([], None, text.count("<gpu id="))
    assert "PCIe width: nvidia-smi does not give it" not in found.unread


def test_nvlinks_ports_and_the_bus_are_read(machine):
    links = "".join(f"\t Link {n}: {'<inactive>' if n == 4 else '26.562 GB/s'}\n" for n in range(18))
    none = "NVML: Unable to retrieve NVLink information as all links are inActive\n"
    machine.answers(
        q=listing("1A", "9B"), nvlink=f"GPU 0: H100 (UUID: GPU-1A)\n{links}GPU 1: H100 (UUID: GPU-9B)\n{none}"
    )
    for address in ("0000:1a:00.0", "0000:5c:00.0", "0000:9b:00.0"):
        machine.gpu(address, "root")
    machine.nic("mlx5_0", "root", rate="2.5 Gb/sec (1X SDR)", state="1: DOWN")
    found = machine.assessed(gpus=3)
    missing, first, second = (symptom.message for symptom in found.faults)
    assert ("GPU at 0000:5c:00.0" in missing, "17 of 18" in first, "0 of 18" in second) == (True, True, True)
    (port,) = found.inventory.ports
    assert (port.name, port.state, port.gbps, port.counters) == ("mlx5_0", "DOWN", 2.5, {"link_downed": 2})


def test_a_flood_of_application_xids_hides_no_hardware_xid(machine, monkeypatch):
    machine.answers(q=listing("1A", "9B"))
    monkeypatch.setattr(machine.inventory.time, "monotonic", lambda: 2000.0)
    flood = "".join(f"<4>[ {n}.0] NVRM: Xid (PCI:0000:1a:00): 13, pid={n}\n" for n in range(1001, 1500))
    machine.logs("<4>[ 1000.0] NVRM: Xid (PCI:0000:9b:00): 119, Timeout\n" + flood)
    assert named(machine.assessed().symptoms) == [("a", 1, "reset"), ("a", 0, None)]


@pytest.mark.parametrize(
    ("said", "action"),
    [
        ("Unable to determine the device handle for GPU0000:9B:00.0: Unknown Error", "reboot"),
        ("Failed to initialize NVML: Driver/library version mismatch", "reboot"),
        ("Failed to initialize NVML: Unknown Error", "fix configuration"),
    ],
)
def test_a_failing_nvidia_smi_fails_the_node(machine, said, action):
    machine.answers(code=255, q=said)
    (symptom,) = machine.assessed().faults
    assert (symptom.action, said in symptom.message) == (action, True)


def test_each_nic_that_the_pod_may_use_gets_its_nearest_gpu(machine, monkeypatch):
    machine.answers(query="00000000:1A:00.0\n00000000:9B:00.0\n")
    machine.gpu("0000:1a:00.0", "left")
    machine.gpu("0000:9b:00.0", "right")
    machine.nic("mlx5_0", "right")
    machine.nic("mlx5_1", "left")
    machine.nic("mlx5_10", "storage", rate="100 Gb/sec (2X HDR)")
    machine.nic("mlx5_2", "left", given=False)
    ends = machine.rails.own_ends(2)
    assert [(rail[0].nic, rail[0].gpu) for rail in machine.rails.matched([ends, ends], 2)] == [
        ("mlx5_1", 0),
        ("mlx5_0", 1),
    ]
    for setting, names in {"=mlx5_1:1": ["mlx5_1"], "mlx5_1": ["mlx5_1", "mlx5_10"], "^mlx5_1": ["mlx5_0"]}.items():
        monkeypatch.setenv("NCCL_IB_HCA", setting)
        assert [end.nic for end in machine.rails.own_ends(2)] == names


def test_rails_are_matched_by_name_when_a_node_lacks_one(machine):
    end, matched = machine.rails.End, machine.rails.matched
    whole = [end("mlx5_0", 0, 400), end("mlx5_1", 1, 400), end("mlx5_2", 2, 400)]
    short = [end("mlx5_0", 0, 10, "DOWN"), end("mlx5_2", 2, 400)]
    assert [rail[0].state for rail in matched([short, whole], 3)] == ["DOWN", "ABSENT", "ACTIVE"]
    assert [rail[0].nic for rail in matched([[], whole], 2)] == [None, None]
