import json
import re
from collections import Counter

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.readiness.gpu.plugins.filter.parse_nvidia_smi import parse_nvidia_smi
from ansible_collections.readiness.gpu.plugins.filter.parse_xid import parse_xid
from support import DATA, corpus, corpus_names

CSV = (DATA / "nvidia-smi/two-gpus.csv").read_text()
H100 = "NVIDIA H100 80GB HBM3"


def expected(name):
    return json.loads(corpus("nvidia-smi/expected.json").read_text())[name.removeprefix("nvidia-smi/")]


def xml(inside, name=H100):
    return f"<nvidia_smi_log><gpu><product_name>{name}</product_name>{inside}</gpu></nvidia_smi_log>"


def nested(path, value):
    for tag in reversed(path.split("/")):
        value = f"<{tag}>{value}</{tag}>"
    return value


def actions(text):
    return [finding["action"] for finding in parse_nvidia_smi(text)["findings"]]


@pytest.mark.parametrize("name", corpus_names("nvidia-smi/*.xml") + corpus_names("nvidia-smi/*.csv"))
def test_the_corpus_gives_its_expected_values_and_no_failure(name):
    found, wanted = parse_nvidia_smi(corpus(name).read_text()), expected(name)
    assert (len(found["gpus"]), found["driver"]) == (wanted["gpus"], wanted["driver"])
    assert {(gpu["name"], gpu["mig_enabled"]) for gpu in found["gpus"]} == {(wanted["product"], wanted["mig_enabled"])}
    assert {finding["severity"] for finding in found["findings"]} <= {"warning"}
    noted = {int(fault.split()[1].rstrip(":")) for fault in wanted["faults"]}
    assert {finding["gpu"] for finding in found["findings"] if finding["topic"] != "mig"} == noted
    fields = {
        "replay_counter": "pcie_replays",
        "single_bit/total": "lifetime_ecc_corrected",
        "double_bit/total": "lifetime_ecc_uncorrected",
        "retired_count": "retired_pages",
        "width": "pcie_width",
    }
    sums = Counter()
    for fault in wanted["faults"]:
        gpu, reading, value = re.match(r"gpu (\d+): .*?(\w+/total|\w+)(?: =)? (\d+)", fault).groups()
        sums[int(gpu), fields[reading]] += int(value)
    assert {(gpu, field): found["gpus"][gpu][field] for gpu, field in sums} == sums


@pytest.mark.parametrize("name", corpus_names("nvidia-smi/*.log"))
def test_the_corpus_gives_its_expected_xids(name):
    found = Counter((xid["code"], xid["pci"]) for xid in parse_xid(corpus(name).read_text()))
    assert sorted(f"Xid {code} on {pci} x{n}" for (code, pci), n in found.items()) == sorted(expected(name)["faults"])


@pytest.mark.parametrize(
    ("path", "value", "action"),
    [
        ("ecc_errors/volatile/dram_uncorrectable", "1", "reset"),
        ("ecc_errors/volatile/sram_uncorrectable_parity", "1", "reset"),
        ("ecc_errors/volatile/double_bit/total", "1", "reset"),
        ("ecc_errors/aggregate/sram_threshold_exceeded", "Yes", "replace"),
        ("ecc_errors/aggregate/sram_uncorrectable", "5", "replace"),
        ("ecc_errors/aggregate/sram_uncorrectable", "4", None),
        ("remapped_rows/remapped_row_pending", "Yes", "reset"),
        ("remapped_rows/remapped_row_failure", "Yes", "replace"),
        ("remapped_rows/remapped_row_corr", "11", None),
        ("retired_pages/pending_blacklist", "Yes", "reset"),
        ("pci/pci_gpu_link_info/link_widths/current_link_width", "8x", "reboot"),
        ("clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown", "Active", "replace"),
        ("clocks_throttle_reasons/clocks_throttle_reason_hw_slowdown", "Active", "replace"),
        ("clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown", "Active", None),
        ("fabric/state", "In Progress", "fix configuration"),
        ("fabric/status", "Insufficient Resources", "fix configuration"),
        ("fabric/health/summary", "Unhealthy", "reset"),
        ("gpu_recovery_action", "Node Reboot", "reboot"),
        ("gpu_reset_status/reset_required", "Yes", "reset"),
        ("uuid", "GPU is lost", "reboot"),
        ("ecc_mode/current_ecc", "Disabled", "fix configuration"),
    ],
)
def test_each_reading_leads_to_its_action(path, value, action):
    assert actions(xml(nested(path, value)))[0] == action


def test_csv_is_judged_like_xml():
    found = parse_nvidia_smi(CSV)
    assert [(each["gpu"], each["uuid"], each["action"]) for each in found["findings"]] == [(1, "GPU-bb", "reset")] * 2
    assert found["gpus"][0]["throttle_reasons"] == ["gpu_idle", "sw_power_cap"]
    assert actions("name, clocks_throttle_reasons.active\nTesla T4, 0x0000000000000048") == ["replace"]


def test_what_is_not_given_is_unread():
    (gpu,) = parse_nvidia_smi(f"name\n{H100}\n")["gpus"]
    assert gpu["unread"] == ["ECC counters", "row remaps", "PCIe width", "throttle reasons"]


@pytest.mark.parametrize(
    "saved",
    [
        CSV.replace("\n", "\r\n").encode("utf-16"),
        CSV.replace(", ", ";"),
        f"```csv\n{CSV}```\n",
        CSV.replace(", ", "\t").replace(" MiB", ""),
        CSV.replace("81559 MiB", '"81,559 MiB"').replace("Yes", "YES"),
        "root@gpu-7:~# nvidia-smi --query-gpu=index,name,uuid --format=csv\n\n" + CSV + "root@gpu-7:~# ",
        CSV.replace("2, Yes", "0, No") + CSV,  # --loop
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved):
    assert parse_nvidia_smi(saved) == parse_nvidia_smi(CSV)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it is empty"),
        ("name,age\nAda,36\n", "This is not the output"),
        (CSV.split("\n", 1)[1], "with its header"),
        (CSV.split("\n")[0], "no GPU"),
        (CSV.replace("driver_version", "Driver Version"), "with its header"),
        (CSV[:-30], "Row 2 .* has 8 cells, not 11"),
        (CSV.replace("Yes", "Ja"), "remapped_rows.pending is 'Ja'"),
        (CSV.replace("16, 2,", "16, two,"), "is 'two'"),
        (xml("")[:-9], "cut off"),
        (xml("<uuid>"), "damaged"),
        ('<!DOCTYPE a [<!ENTITY e "x">]>' + xml("&e;"), "damaged"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "NVIDIA-SMI has failed"),
        (["a"], "not list"),
    ],
)
def test_other_text_is_refused(text, said):
    with pytest.raises(AnsibleFilterError, match=said):
        parse_nvidia_smi(text)


@pytest.mark.parametrize(
    ("rest", "severity", "action"),
    [
        ("13, pid=1, name=python, Graphics Exception", "application", None),
        ("63, Row Remapper", "warning", None),
        ("48, DBE", "hardware", "reset"),
        ("79, GPU has fallen off the bus.", "hardware", "reboot"),
        ("149, NETIR_LINK_EVT Fatal XC0", "hardware", "reset"),
        ("145, RLW_RXPIPE Nonfatal XC0", "warning", None),
        ("154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", "hardware", "reboot"),
        ("154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)", "hardware", "reset"),
        ("154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", "warning", None),
        ("14, Channel 00000001", "unknown", None),
    ],
)
def test_an_xid_has_a_severity_and_an_action(rest, severity, action):
    (xid,) = parse_xid(f"Mar  3 10:00:00 gpu-7 kernel: NVRM: Xid (PCI:0000:9B:00): {rest}\r\n")
    assert (xid["pci"], xid["severity"], xid["action"]) == ("0000:9b:00", severity, action)


def test_a_kernel_log_without_xids_has_none_and_other_text_is_refused():
    assert parse_xid("[    0.000000] Linux version 6.8.0") == []
    assert parse_xid("") == []
    with pytest.raises(AnsibleFilterError, match="not a kernel log"):
        parse_xid("dmesg: read kernel buffer failed: Operation not permitted")
    with pytest.raises(AnsibleFilterError, match="cut"):
        parse_xid("[ 1.0] NVRM: Xid (PCI:0000:9b")
