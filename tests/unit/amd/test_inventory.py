"""The inventory's own program and its judge, on a stand-in amd-smi."""

import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.inventory.counters import changes
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.logs.amd_smi import read_gpus, read_listing
from support.amd import sound_answers

COMMANDS = list(sound_answers(1))
PAGE = {"page_address": 4096, "page_size": 4096, "status": "RESERVED"}


def change(machine, command, path, value):
    *sections, key = path.split(".")
    entry = machine.entry(command)
    for section in sections:
        entry = entry[section]
    entry[key] = value


def faults(found):
    return [(each.gpu, each.action) for each in found.faults]


def test_a_sound_board_passes_and_is_recorded(machine):
    found, static = machine.assessed(), machine.entry("static")
    assert (found.symptoms, found.gap, found.model) == ([], None, "AMD Instinct MI300X")
    gpu = found.inventory.gpus[3]
    assert (gpu.pci, gpu.serial, gpu.pcie_speed) == ("0000:65:00.0", static["board"]["product_serial"], 63)
    assert (found.inventory.driver, found.inventory.whole) == ("6.14.14", True)
    # The probes under load must call it the same, or a finding would lose its serial number.
    assert gpu.uuid == machine.inventory.amd.uuid_of(machine.folder / "sys/bus/pci/devices" / gpu.pci)


def test_the_forms_of_other_releases_are_read_alike(machine):
    usual = machine.assessed().inventory.gpus
    for static, modes in zip(machine.entries("static"), machine.entries("partition"), strict=True):
        static["ifwi"], static["asic"]["market_name"] = static.pop("vbios"), "0x74a1"
        modes["partition"]["compute_partition"] = modes["partition"].pop("accelerator_partition")
    for links in machine.entries("xgmi"):
        links["link_status"] = ["X", *"UUUUUUU"]
    warning = "WARNING: User is missing the following required groups: render, video.\n"
    machine.said = {command: warning + json.dumps(machine.entries(command)[::-1], indent=4) for command in COMMANDS}
    found = machine.assessed()
    assert (found.symptoms, found.gap, found.inventory.gpus) == ([], None, usual)


@pytest.mark.parametrize(
    ("command", "path", "value", "action", "words"),
    [
        ("metric", "ecc_blocks.XGMI_WAFL.uncorrectable_count", 2, "reboot", "2 uncorrectable ECC errors in XGMI_WAFL"),
        ("metric", "ecc.total_deferred_count", 1, "reboot", "1 uncorrectable ECC error since"),
        ("metric", "pcie.width", 8, "reboot", "8x, not 16x"),
        ("metric", "throttle.prochot_violation_status", "ACTIVE", "replace", "PROCHOT"),
        ("bad-pages", "pending", PAGE, "reset", "1 bad page of memory not yet retired"),
        ("bad-pages", "un_res", [PAGE, PAGE], "reboot", "could not retire 2 bad pages"),
        ("xgmi", "link_status", ["X", *"UUUDUUU"], "reboot", "6 of 7 XGMI links"),
        ("xgmi", "link_status", ["X", *"UUUXUUU"], "reboot", "6 of 7 XGMI links"),
        ("bad-pages", "retired", [PAGE] * 3, None, "retired 3 pages"),
        ("metric", "throttle.hbm_thermal_violation_status", "ACTIVE", None, "too hot"),
        ("metric", "pcie.replay_count", 4, None, "replayed 4"),
    ],
)
def test_a_reading_names_its_gpu(machine, command, path, value, action, words):
    change(machine, command, path, value)
    found = machine.assessed()
    (symptom,) = found.symptoms
    assert (symptom.gpu, symptom.action, symptom.details.pci, found.gap) == (3, action, "0000:65:00.0", None)
    assert words in symptom.message


def test_a_gpu_at_the_driver_s_limit_of_bad_pages_is_replaced(machine):
    change(machine, "static", "ras.bad_page_threshold", 3)
    change(machine, "bad-pages", "retired", [PAGE] * 3)
    assert faults(machine.assessed()) == [(3, "replace")]


def test_the_power_limit_and_corrected_errors_are_normal(machine):
    change(machine, "metric", "throttle.ppt_violation_status", "ACTIVE")
    change(machine, "metric", "ecc.total_correctable_count", 12)
    found = machine.assessed()
    assert (found.symptoms, found.gap) == ([], None)


@pytest.mark.parametrize(
    ("command", "path", "value", "words"),
    [
        ("metric", "ecc_blocks", "N/A", "ECC counters"),  # while the totals still say 0
        ("metric", "ecc_blocks.GFX.uncorrectable_count", "N/A", "ECC counters"),
        ("metric", "pcie", "N/A", "PCIe width"),
        ("metric", "throttle", "N/A", "throttling"),
        ("bad-pages", "pending", "N/A", "bad pages"),
        ("static", "asic.asic_serial", "0x0000000000000000", "serial number"),
        ("partition", "partition.accelerator_partition", "N/A", "partition mode"),
        ("partition", "partition.accelerator_partition", "CPX", "CPX mode"),
        ("xgmi", "link_status", ["N/A", *"UUUUUU", "SELF"], "XGMI"),
    ],
)
def test_a_missing_reading_leaves_the_node_untested(machine, command, path, value, words):
    change(machine, command, path, value)
    found = machine.assessed()
    assert found.faults == []
    assert words in found.gap


def test_links_that_all_read_down_blame_no_gpu(machine):
    for links in machine.entries("xgmi"):
        links["link_status"] = ["D"] * 8
    found = machine.assessed()
    assert (found.faults, "XGMI" in found.gap) == ([], True)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("damage", ["cut", "error", "exit code", "short"])
def test_a_cut_or_failed_answer_never_passes(machine, command, damage):
    if damage == "cut":
        machine.said[command] = json.dumps(machine.said[command], indent=4)[:-20]
    elif damage == "error":
        machine.said[command] = '{"error": "Command requires elevation", "code": -10}'
    elif damage == "short":
        machine.entries(command).pop()
    else:
        machine.write(f"{command}.fails", "")
    found = machine.assessed()
    if (command, damage) == ("static", "short"):
        assert "7 GPUs, not 8: the GPU at 0000:e5:00.0 is on the PCI bus" in found.faults[0].message
    else:
        assert (found.faults, bool(found.gap)) == ([], True)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_part_of_an_answer_is_taken_for_the_whole(command):
    text = json.dumps(sound_answers(2)[command], indent=4)
    assert list(read_listing(text)) == [0, 1]
    for length in range(len(text)):
        with pytest.raises(ReadinessError):
            read_listing(text[:length])


def test_the_kernel_s_own_driver_is_named_by_its_version():
    static = {"gpu": 0, "driver": {"version": "Linuxversion6.8.0-85-generic(builder@host)(gcc13)#85-UbuntuSMP"}}
    assert read_gpus({"static": {0: static}})[0].driver == "6.8.0-85-generic"


def test_without_amd_smi_nothing_is_proven(machine):
    (machine.folder / "amd-smi").unlink()
    found = machine.assessed()
    assert (found.faults, "no amd-smi" in found.gap) == ([], True)


def test_a_hung_amd_smi_fails_the_node(machine, monkeypatch):
    machine.write("amd-smi", "#!/bin/sh\nexec sleep 5\n")
    monkeypatch.setattr(machine.inventory.machine, "_PATIENCE", 0.2)
    assert faults(machine.assessed()) == [(None, "reboot")]


@pytest.mark.parametrize(
    ("program", "actions", "proven"),
    [
        ("print(100, 'hipErrorNoDevice')", ["fix configuration"], True),
        ("print(3, 'hipErrorNotInitialized')", ["reboot"], True),
        ("raise OSError('libamdhip64.so: cannot open shared object file')", [], False),
    ],
)
def test_hip_must_start(machine, program, actions, proven):
    machine.hip(program)
    found = machine.assessed()
    assert ([each.action for each in found.faults], found.gap is None) == (actions, proven)


@pytest.mark.parametrize(
    ("said", "actions", "proven"),
    [
        ("{1}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!", ["reboot"], True),
        ("{2}socket: 3, die: 0, 10 new uncorrectable hardware errors detected in gfx block", ["reboot"], True),
        ("amdgpu: device lost from bus!", ["reboot"], True),
        ("amdgpu: GPU reset(2) failed", ["reboot"], True),
        ("amdgpu: RAS records:300 exceed threshold:256", ["replace"], True),
        ("amdgpu: RAS records:240 exceeds 90% of threshold:256", [None], True),
        ("socket: 3, die: 0, 5 new correctable hardware errors detected in umc block", [None], True),
        ("amdgpu: [gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:3 pasid:32770)", [None], True),
        ("amdgpu: The cp might be in an unrecoverable state", [None], False),
        ("amdgpu: 0 uncorrectable hardware errors detected in umc block", [], True),
        ("amdgpu: RAS INFO: ras initialized successfully", [], True),
    ],
)
def test_the_driver_s_lines_are_judged(machine, monkeypatch, said, actions, proven):
    monkeypatch.setattr(machine.inventory.time, "monotonic", lambda: 9000.0)
    machine.logs(f"<3>[ 8390.785329] amdgpu 0000:65:00.0: {said}\n<3>[ 8391.0] EXT4-fs: fatal error\n")
    found = machine.assessed()
    assert [(each.gpu, each.action) for each in found.symptoms] == [(3, action) for action in actions]
    assert (found.gap is None) == proven


def test_an_old_error_is_only_listed(machine, monkeypatch):
    monkeypatch.setattr(machine.inventory.time, "monotonic", lambda: 200000.0)
    machine.logs("<3>[ 8390.785329] amdgpu 0000:65:00.0: amdgpu: GPU reset(2) failed\n")
    (symptom,) = machine.assessed().symptoms
    assert (symptom.action, "over 24h ago" in symptom.message) == (None, True)


def test_an_unread_kernel_log_leaves_the_node_untested(machine, monkeypatch):
    def refuse():
        raise OSError("Operation not permitted")

    monkeypatch.setattr(machine.inventory, "kernel_log", refuse)
    assert "Operation not permitted" in machine.assessed().gap


def test_a_page_that_is_retired_under_load_fails_its_gpu(machine):
    before = machine.assessed().inventory
    change(machine, "bad-pages", "retired", PAGE)
    (symptom,) = changes("a", before, machine.assessed().inventory)
    assert (symptom.gpu, symptom.action) == (3, "reset")
