"""The inventory's own program gives what a ticket needs, on a sysfs and a kernel log made for the test."""

import json

import pytest
from support.machine import listing

UUID = "GPU-00000000-1111-2222-3333-444444444444"
FALLEN = (
    f"<4>[ 1000.0] NVRM: GPU at PCI:0000:9b:00: {UUID}\n"
    "<4>[ 1000.0] NVRM: GPU Board Serial Number: 1650000000007\n"
    "<4>[ 1000.0] NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.\n"
)


@pytest.mark.parametrize(("read", "guid"), [("a088:c203:00ab:cdef", "0xa088c20300abcdef"), ("0000:0000:0000:0000", "")])
def test_a_nic_s_guid_and_address_are_read(machine, read, guid):
    machine.answers(q=listing("1A"))
    machine.write("sys/class/infiniband/mlx5_3/ports/1/state", "4: ACTIVE\n")
    machine.write("sys/class/infiniband/mlx5_3/node_guid", f"{read}\n")
    machine.write("sys/devices/pci0000:5b/0000:5c:00.1/vendor", "0x15b3\n")
    machine.link("sys/class/infiniband/mlx5_3/device", "sys/devices/pci0000:5b/0000:5c:00.1")
    machine.write("sys/class/infiniband/rxe0/ports/1/state", "4: ACTIVE\n")
    card, software = machine.assessed().inventory.ports
    assert [(port.guid, port.pci) for port in (card, software)] == [(guid, "0000:5c:00.1"), ("", "")]


def test_a_gpu_that_is_off_the_bus_is_known_from_the_kernel_log(machine, monkeypatch):
    machine.answers(q=listing("1A"))
    machine.logs(FALLEN)
    monkeypatch.setattr(machine.inventory.time, "monotonic", lambda: 1600.0)
    monkeypatch.setattr(machine.inventory.time, "time", lambda: 1.8e9)
    (details,) = [fault.details for fault in machine.assessed().faults]
    assert (details.uuid, details.serial, details.pci) == (UUID, "1650000000007", "0000:9b:00")
    assert details.logged_at == 1.8e9 - 600


def test_an_xid_is_printed_before_the_xml_even_if_starting_cuda_caused_it(machine, monkeypatch, capsys):
    machine.answers(q=listing("1A", "9B"))
    monkeypatch.setattr(machine.inventory, "cuda", lambda: machine.logs(FALLEN))
    machine.inventory.main()
    kinds = [json.loads(line)["kind"] for line in capsys.readouterr().out.splitlines()]
    assert kinds[:7] == ["start", "kernel-log", "xid", "xid", "xid", "gpu", "gpu"]
