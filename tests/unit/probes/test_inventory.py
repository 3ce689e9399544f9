"""What a node prints, through the inventory's own program to its verdict."""

import pytest
from ansible_collections.readiness.gpu.plugins.filter.parse_xid import parse_xid
from ansible_collections.readiness.gpu.plugins.module_utils.checks.inventory import counters
from ansible_collections.readiness.gpu.plugins.module_utils.checks.inventory.versions import find_differences
from support import corpus
from support.machine import all_links_up, listing
from support.probes import named

GPUS = ("1A", "9B")
ALL_DOWN = "NVML: Unable to retrieve NVLink information as all links are inActive\n"
XID, SXID = "[ 9.1] NVRM: Xid (PCI:0000:1a:00", "[ 9.1] nvidia-nvswitch0: SXid (PCI:0000:86:00.0): "
FALLEN = "[ 9.1] NVRM: The NVIDIA GPU 0000:9b:00.0\n NVRM: (PCI ID: 10de:2330) installed in this system has\n"
FATAL = {
    "of a MIG instance": f"{XID} GPU-I:03 GPU-CI:00): 48, pid=7, name=python, double bit error",
    "before a mild one of its code": f"{XID}): 145, RLW Fatal XC0\n{XID}): 145, RLW Nonfatal XC0",
    "before many other codes": f"{XID}): 79, gone\n" + "".join(f"{XID[:-2]}{n:02x}): 13, x\n" for n in range(200)),
    "far along its line": f"{XID}): 149, name={'x' * 500} Fatal",
    "of an NVSwitch": f"{SXID}24007, Fatal, Link 3 sourcetrack timeout error",
    "of an NVSwitch, whose first line is lost": f"{SXID}24007, Severity 1 Engine instance 3 Sub-engine instance 00",
    "off the bus without a code": "[ 9.1] NVRM: GPU 0000:9b:00.0: GPU has fallen off the bus.",
    "off the bus in three lines": f"{FALLEN} NVRM: fallen off the bus and is not responding to commands.",
}


@pytest.fixture
def sound(machine, monkeypatch):
    machine.answers(q=listing(*GPUS), nvlink=all_links_up(*GPUS))
    monkeypatch.setattr(machine.inventory.time, "monotonic", lambda: 5000.0)
    return machine


@pytest.mark.parametrize("name", FATAL)
def test_a_fatal_line_fails_the_node_as_the_filter_says(sound, name):
    sound.logs(FATAL[name])
    hardware = [xid["action"] for xid in parse_xid(FATAL[name]) if xid["severity"] == "hardware"]
    assert [fault.action for fault in sound.assessed().faults] == hardware != []


@pytest.mark.parametrize("name", ["xid-mig-dropped", "xid-fatal-hidden", "sxid-fatal-passes"])
def test_the_reported_kernel_logs_fail_the_node(sound, name):
    sound.logs(corpus(f"reported/{name}.txt").read_text())
    assert len(sound.assessed().faults) == 1


def test_an_sxid_that_is_not_fatal_and_an_error_without_a_code_are_listed(sound):
    details = f"{SXID}12028, Severity 0 Engine instance 32\n{SXID}12028, Data {{0x00000000}}\n"
    sound.logs(f"{SXID}12028, Non-fatal, Link 32 egress error\n{details}[ 9.2] NVRM: Check failed: Out of memory")
    found = sound.assessed()
    assert (named(found.symptoms), found.gap) == ([("a", None, None)] * 2, None)


def test_the_host_s_other_messages_stay_on_the_host(sound, capsys):
    sound.logs("[ 1.0] audit: user=someone\n")
    sound.inventory.main()
    assert "someone" not in capsys.readouterr().out


@pytest.mark.parametrize("line", [f"{XID}): 999, new", f"{XID}): garbled", f"{SXID}garbled, Fatal"])
def test_an_xid_that_is_not_understood_proves_nothing(sound, line):
    sound.logs(line)
    found = sound.assessed()
    assert (found.faults, bool(found.gap)) == ([], True)


def test_a_kernel_log_that_cannot_be_read_proves_nothing(sound, monkeypatch):
    def refused():
        raise OSError("Operation not permitted")

    assert sound.assessed().gap is None
    monkeypatch.setattr(sound.inventory, "kernel_log", refused)
    assert "SYSLOG" in (sound.assessed().gap or "")


@pytest.mark.parametrize(("oldest", "lost"), [(4000, False), (5500, True)])
def test_a_kernel_log_that_lost_lines_during_the_run_proves_nothing(sound, monkeypatch, oldest, lost):
    sound.logs("[ 0.0] Linux")
    before = sound.assessed().inventory
    monkeypatch.setattr(sound.inventory.time, "monotonic", lambda: 6000.0)
    sound.logs(f"[ {oldest}.0] eth0: link up")
    assert bool(counters.unseen(before, sound.assessed().inventory)) == lost


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ({"q": listing(*GPUS, more="<mig_mode><current_mig>Enabled</current_mig></mig_mode>")}, "MIG mode"),
        ({"q": listing(*GPUS, more="<ecc_mode><current_ecc>Enabled</current_ecc></ecc_mode>")}, "no ECC counters"),
        ({"q": "Failed to query a thing: Unknown Error\n" + listing(*GPUS)}, "Unknown Error"),
        ({"nvlink": "GPU 0: Card (UUID: GPU-1A)\nNVML: Unknown Error\n"}, "Unknown Error"),
        ({"nvlink": ""}, "no state for the NVLinks"),
    ],
)
def test_what_was_read_only_in_part_proves_nothing(sound, answers, words):
    sound.answers(**{"q": listing(*GPUS), "nvlink": all_links_up(*GPUS)} | answers)
    found = sound.assessed()
    assert (found.faults, words in (found.gap or "")) == ([], True)


def test_a_gpu_that_nvidia_smi_leaves_out_of_its_xml_fails_the_node(sound):
    lost = "Unable to determine the device handle for GPU2: 0000:AB:00.0: Unknown Error\n"
    sound.answers(q=lost + listing(*GPUS), nvlink=all_links_up(*GPUS))
    assert named(sound.assessed().faults) == [("a", 2, "reboot")]


@pytest.mark.parametrize("model", ["NVIDIA L40S", "NVIDIA H100 80GB HBM3", "NVIDIA X1"])
def test_ecc_that_is_turned_off_fails_the_node(machine, model):
    machine.answers(q=listing("1A", model=model, more="<ecc_mode><current_ecc>Disabled</current_ecc></ecc_mode>"))
    assert named(machine.assessed().faults) == [("a", 0, "fix configuration")]


@pytest.mark.parametrize("model", ["NVIDIA H20", "NVIDIA H100 PCIe", "NVIDIA H200 NVL"])
def test_a_gpu_whose_nvlinks_are_all_down_fails_on_any_model(machine, model):
    machine.answers(q=listing(*GPUS, model=model), nvlink=all_links_up("1A") + f"GPU 1: x (UUID: GPU-9B)\n{ALL_DOWN}")
    assert named(machine.assessed().faults) == [("a", 1, "reset")]


def test_a_node_whose_nvlinks_are_all_down_fails_beside_its_peers(machine):
    down = "".join(f"GPU {n}: x (UUID: GPU-{name})\n{ALL_DOWN}" for n, name in enumerate(GPUS))
    jobs = []
    for node, links in (("a", all_links_up(*GPUS)), ("b", all_links_up(*GPUS)), ("c", down)):
        machine.answers(q=listing(*GPUS, model="NVIDIA H20"), nvlink=links)
        jobs.append((node, machine.assessed()))
    assert [len(found.faults) for found in find_differences(jobs)] == [0, 0, 2]


def test_the_reported_nvlinks_fail_the_node(machine):
    status = corpus("reported/nvlink-all-down-passes.txt").read_text()
    machine.answers(q=listing("0", "1", "2", "3", model="NVIDIA H20"), nvlink=status)
    assert named(machine.assessed().faults) == [("a", 2, "reset")]


def test_the_fastest_ethernet_that_is_up_is_read(sound):
    nics = {"eno1": ("25000", "up"), "eno2": ("100000", "down"), "ens5": ("-1", "up"), "veth0": ("400000", "up")}
    for name, (speed, state) in nics.items():
        sound.write(f"sys/class/net/{name}/speed", f"{speed}\n")
        sound.write(f"sys/class/net/{name}/operstate", f"{state}\n")
        sound.write(f"sys/class/net/{name}/{'virtual' if name == 'veth0' else 'device'}/vendor", "")
    assert sound.assessed().inventory.ethernet_gbps == 25
